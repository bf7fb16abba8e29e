//! `ws tree`.

use anyhow::Result;
use clap::Args;
use serde_json::Value;
use warren_meta::{Object, WorkspacePath};

use super::children::{is_mount, marks, top_level, workspaces_in};
use crate::api::Api;
use crate::session::{Session, WorkspaceFlag};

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
    target: WorkspaceFlag,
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
            let listed = match &node.workspace {
                Value::Null => Ok(top_level(&api, &node.path).await?),
                workspace if is_mount(workspace) => Ok(Vec::new()),
                _ => workspaces_in(&api, &node.path).await,
            };
            let problem = listed.as_ref().err().map(ToString::to_string);
            rows.push(self.row(&api, &node, problem.as_deref()).await);
            pending.extend(children(&node, listed.unwrap_or_default()).into_iter().rev());
        }
        let width = |column: usize| rows.iter().map(|row| row[column].chars().count() + 2).max().unwrap_or(0);
        let (names, phases) = (width(0), width(1));
        say!(".")?;
        for [name, workspace, cluster] in &rows {
            say!("{}", format!("{name:names$}{workspace:phases$}{cluster}").trim_end())?;
        }
        Ok(if self.wide { Ok(()) } else { say!("") }?)
    }

    /// `problem` tells why its children could not be listed.
    async fn row(&self, api: &Api, node: &Node, problem: Option<&str>) -> [String; 3] {
        let branch = if node.last { "└── " } else { "├── " };
        let name =
            [node.indent.as_str(), branch, if self.full { node.path.as_str() } else { node.path.base() }].concat();
        let name = name + &marks(&node.workspace, problem);
        if !self.wide || is_mount(&node.workspace) {
            return [name, String::new(), String::new()];
        }
        let cluster =
            api.glance(&node.path, "apis/core.kcp.io/v1alpha1/logicalclusters/cluster").await.unwrap_or_default();
        let workspace = format!("ws={}", node.workspace["status"]["phase"].as_str().unwrap_or("-"));
        [name, workspace, format!("lc={}", cluster["status"]["phase"].as_str().unwrap_or("Unknown"))]
    }
}

fn children(parent: &Node, workspaces: Vec<Value>) -> Vec<Node> {
    let indent = [parent.indent.as_str(), if parent.last { "    " } else { "│   " }].concat();
    let node = |workspace: Value| {
        let path = parent.path.join(workspace.name())?;
        Some(Node { path, workspace, indent: indent.clone(), last: false })
    };
    let mut nodes: Vec<Node> = workspaces.into_iter().filter_map(node).collect();
    if let Some(node) = nodes.last_mut() {
        node.last = true;
    }
    nodes
}
