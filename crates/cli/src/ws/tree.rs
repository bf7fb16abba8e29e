//! `ws tree`.

use anyhow::Result;
use clap::Args;
use serde_json::Value;
use warren_meta::{Object, WorkspacePath};

use crate::api::{Api, WORKSPACES, refusal};
use crate::session::{Session, Target};

#[derive(Debug, Args)]
pub struct Tree {
    /// Show whole paths
    #[arg(short, long)]
    full: bool,
    /// Show the phases of each Workspace and its LogicalCluster
    #[arg(long)]
    wide: bool,
    /// Browse the tree, and pick a workspace to go to
    #[arg(short, long)]
    interactive: bool,
    #[command(flatten)]
    target: Target,
}

struct Node {
    path: WorkspacePath,
    /// Null at the top.
    workspace: Value,
    /// The lines that pass by on the left.
    indent: String,
    last: bool,
}

impl Tree {
    pub async fn run(self, session: Session) -> Result<()> {
        let place = session.locate(&self.target)?;
        if self.interactive {
            return super::browse::run(session, &place, self.full).await;
        }
        let path = place.path;
        let api = session.connect().await?;
        let mut pending = vec![Node { path, workspace: Value::Null, indent: String::new(), last: true }];
        let mut rows = Vec::new();
        while let Some(node) = pending.pop() {
            rows.push(self.row(&api, &node).await);
            pending.extend(children(&api, &node).await?.into_iter().rev());
        }
        let width = |column: usize| rows.iter().map(|row| row[column].chars().count() + 2).max().unwrap_or(0);
        let (names, phases) = (width(0), width(1));
        say!(".")?;
        for [name, workspace, cluster] in &rows {
            say!("{}", format!("{name:names$}{workspace:phases$}{cluster}").trim_end())?;
        }
        Ok(if self.wide { Ok(()) } else { say!("") }?)
    }

    async fn row(&self, api: &Api, node: &Node) -> [String; 3] {
        let branch = if node.last { "└── " } else { "├── " };
        let name =
            [node.indent.as_str(), branch, if self.full { node.path.as_str() } else { node.path.base() }].concat();
        if is_mount(&node.workspace) {
            return [name + " [m]", String::new(), String::new()];
        }
        if !self.wide {
            return [name, String::new(), String::new()];
        }
        let cluster =
            api.get(&node.path, "apis/core.kcp.io/v1alpha1/logicalclusters/cluster").await.unwrap_or_default();
        let workspace = format!("ws={}", node.workspace["status"]["phase"].as_str().unwrap_or("-"));
        [name, workspace, format!("lc={}", cluster["status"]["phase"].as_str().unwrap_or("Unknown"))]
    }
}

pub fn is_mount(workspace: &Value) -> bool {
    workspace["spec"]["mount"].is_object()
}

async fn children(api: &Api, parent: &Node) -> Result<Vec<Node>> {
    if is_mount(&parent.workspace) {
        return Ok(Vec::new());
    }
    let list = api.get(&parent.path, WORKSPACES).await;
    let list = match refusal(&list) {
        // A type need not offer child workspaces.
        Some(404) => Value::Null,
        Some(403) if !parent.workspace.is_null() => {
            eprintln!("Warning: you may not list the workspaces in {}", parent.path);
            Value::Null
        }
        _ => list?,
    };
    let indent = [parent.indent.as_str(), if parent.last { "    " } else { "│   " }].concat();
    let node = |workspace: &Value| {
        let path = parent.path.join(workspace.name())?;
        Some(Node { path, workspace: workspace.clone(), indent: indent.clone(), last: false })
    };
    let mut nodes: Vec<Node> =
        list["items"].items().iter().filter(|item| !item.is_deleting()).filter_map(node).collect();
    if let Some(node) = nodes.last_mut() {
        node.last = true;
    }
    Ok(nodes)
}
