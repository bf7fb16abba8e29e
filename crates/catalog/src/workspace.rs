//! What requests need of a Workspace: whether it is a mount, unavailable or lost.

use std::sync::Arc;

use serde_json::Value;
use warren_apis::typed::ConditionType;
use warren_meta::well_known::labels;
use warren_meta::well_known::resources::WORKSPACES;
use warren_meta::{ClusterName, Object, WorkspacePath};
use warren_store::{Record, Snapshot, Term};

use crate::{locate, root_resource};

/// A Workspace that stands for a URL, and has no cluster.
pub struct Mount {
    /// `None` while it is not ready.
    pub url: Option<String>,
}

impl Mount {
    pub fn at(state: &Snapshot, path: &WorkspacePath) -> Option<Arc<Self>> {
        Option::clone(&workspace_at(state, path)?.memo(|record| {
            let workspace = record.value();
            let url = workspace["spec"]["URL"].as_str().filter(|_| workspace["status"]["phase"] == "Ready");
            workspace["spec"]["mount"].is_object().then(|| Arc::new(Self { url: url.map(String::from) }))
        }))
    }
}

/// A Workspace whose shard no longer has its cluster, as after that shard was put back from an older copy.
pub struct Lost;

impl Lost {
    pub fn is_shown_by(workspace: &Value) -> bool {
        let mut conditions = workspace["status"]["conditions"].items().iter();
        conditions.any(|condition| {
            condition["type"] == ConditionType::WorkspaceClusterFound.as_str() && condition["status"] == "False"
        })
    }

    pub fn is_at(state: &Snapshot, path: &WorkspacePath) -> bool {
        let workspace = workspace_at(state, path).filter(|found| found.label(labels::PHASE) == Some("Unavailable"));
        workspace.is_some_and(|workspace| Self::is_shown_by(&workspace.value()))
    }
}

fn workspace_at<'a>(state: &'a Snapshot, path: &WorkspacePath) -> Option<&'a Arc<Record>> {
    state.find(&locate(state, &path.parent()?)?, &root_resource(state, &WORKSPACES)?, "", path.base())
}

fn unavailable_term(cluster: &str) -> Term {
    Term::new(&["unavailable", cluster])
}

pub(crate) fn index(workspace: &Record, terms: &mut Vec<Term>) {
    if workspace.label(labels::PHASE) == Some("Unavailable") {
        let workspace = workspace.value();
        // A cluster of that name may have been adopted by another Workspace.
        if !Lost::is_shown_by(&workspace) {
            terms.push(unavailable_term(workspace["spec"]["cluster"].text()));
        }
    }
}

/// Whether a condition of the cluster's Workspace has closed it.
pub fn is_unavailable(state: &Snapshot, cluster: &ClusterName) -> bool {
    state.lookup(unavailable_term(cluster.as_str())).next().is_some()
}
