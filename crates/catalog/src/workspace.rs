//! What requests need of a Workspace: whether it is a mount, or unavailable.

use std::sync::Arc;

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
        let record =
            state.find(&locate(state, &path.parent()?)?, &root_resource(state, &WORKSPACES)?, "", path.base())?;
        Option::clone(&record.memo(|record| {
            let workspace = record.value();
            let url = workspace["spec"]["URL"].as_str().filter(|_| workspace["status"]["phase"] == "Ready");
            workspace["spec"]["mount"].is_object().then(|| Arc::new(Self { url: url.map(String::from) }))
        }))
    }
}

fn unavailable_term(cluster: &str) -> Term {
    Term::new(&["unavailable", cluster])
}

pub(crate) fn index(workspace: &Record, terms: &mut Vec<Term>) {
    if workspace.label(labels::PHASE) == Some("Unavailable") {
        terms.push(unavailable_term(workspace.value()["spec"]["cluster"].text()));
    }
}

/// Whether a condition of the cluster's Workspace has closed it.
pub fn is_unavailable(state: &Snapshot, cluster: &ClusterName) -> bool {
    state.lookup(unavailable_term(cluster.as_str())).next().is_some()
}
