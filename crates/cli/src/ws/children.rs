//! Lists and describes a workspace's children, for the printed tree and for the one that is browsed.

use anyhow::{Context, Result};
use serde_json::Value;
use warren_meta::{Object, WorkspacePath};

use crate::api::{Api, WORKSPACES, refusal};
use crate::print::plain;

pub fn is_mount(workspace: &Value) -> bool {
    workspace["spec"]["mount"].is_object()
}

/// What follows a workspace's name, such as ` [deleting]`.
pub fn marks(workspace: &Value, problem: Option<&str>) -> String {
    let phase = workspace["status"]["phase"].text();
    let state = match phase {
        _ if workspace.is_deleting() => Some("deleting".into()),
        "" | "Ready" => None,
        other => Some(other.to_lowercase()),
    };
    let mount = is_mount(workspace).then(|| "m".into());
    let marks = [mount, state, problem.map(|problem| format!("not listed: {problem}"))];
    marks.into_iter().flatten().map(|mark| format!(" [{}]", plain(&mark))).collect()
}

/// It does not wait for a workspace that cannot answer now.
pub async fn workspaces_in(api: &Api, path: &WorkspacePath) -> Result<Vec<Value>> {
    let list = api.glance(path, WORKSPACES).await;
    // The server's words for this would fill the line.
    anyhow::ensure!(refusal(&list) != Some(403), "forbidden");
    items(list)
}

/// Without these there is no tree to show.
pub async fn top_level(api: &Api, path: &WorkspacePath) -> Result<Vec<Value>> {
    items(api.get(path, WORKSPACES).await).with_context(|| format!("cannot list the workspaces in {path}"))
}

fn items(list: Result<Value>) -> Result<Vec<Value>> {
    // A type need not offer child workspaces.
    if refusal(&list) == Some(404) { Ok(Vec::new()) } else { Ok(list?["items"].items().to_vec()) }
}
