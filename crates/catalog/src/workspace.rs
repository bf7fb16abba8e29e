//! What requests need of a Workspace: whether it is a mount, unavailable or lost.

use std::sync::Arc;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use warren_apis::typed::ConditionType;
use warren_meta::well_known::labels;
use warren_meta::well_known::resources::WORKSPACES;
use warren_meta::{ClusterName, Object, Resource, WorkspacePath};
use warren_store::{Loaded, Record, SharedTerm, Snapshot, Term};

use crate::{locate, root_resource};

/// A Workspace that stands for a URL, and has no cluster.
pub struct Mount {
    /// `None` while it is not ready.
    pub url: Option<String>,
}

impl Mount {
    pub fn at(state: &Snapshot, path: &WorkspacePath) -> Loaded<Option<Arc<Self>>> {
        let Some(record) = mount_at(state, path)? else { return Ok(None) };
        Ok(Option::clone(&record.memo(|record| {
            let workspace = record.value();
            let url = workspace["spec"]["URL"].as_str().filter(|_| workspace["status"]["phase"] == "Ready");
            workspace["spec"]["mount"].is_object().then(|| Arc::new(Self { url: url.map(String::from) }))
        })))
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

    pub fn is_at(state: &Snapshot, path: &WorkspacePath) -> Loaded<bool> {
        let (Some(parent), Some(workspaces)) = (parent_of(state, path)?, root_resource(state, &WORKSPACES)) else {
            return Ok(false);
        };
        Ok(state.has_term(&parent, lost_term(&workspaces, path.base())))
    }
}

fn parent_of(state: &Snapshot, path: &WorkspacePath) -> Loaded<Option<ClusterName>> {
    path.parent().map_or(Ok(None), |parent| locate(state, &parent))
}

/// Returns the Workspace at a path, if it is a mount. Anybody can ask for a path, so no other answer wakes the parent.
fn mount_at<'a>(state: &'a Snapshot, path: &WorkspacePath) -> Loaded<Option<&'a Arc<Record>>> {
    let parent = parent_of(state, path)?.filter(|parent| state.has_term(parent, mount_term(path.base())));
    let (Some(parent), Some(workspaces)) = (parent, root_resource(state, &WORKSPACES)) else { return Ok(None) };
    state.find(&parent, &workspaces, "", path.base())
}

fn mount_term(name: &str) -> SharedTerm {
    SharedTerm::new(&["mount at", name])
}

fn lost_term(workspaces: &Resource, name: &str) -> SharedTerm {
    SharedTerm::new(&["lost", workspaces.as_str(), name])
}

fn unavailable_term(cluster: &str) -> SharedTerm {
    SharedTerm::new(&["unavailable", cluster])
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Stored {
    spec: StoredSpec,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct StoredSpec {
    mount: Option<IgnoredAny>,
}

pub(crate) fn index(record: &Record, terms: &mut Vec<Term>) {
    let key = record.key();
    if record.parse::<Stored>().is_ok_and(|stored| stored.spec.mount.is_some()) {
        terms.push(mount_term(&key.name).into());
    }
    if record.label(labels::PHASE) == Some("Unavailable") {
        let workspace = record.value();
        // The cluster of a lost Workspace may have been adopted by another.
        let term = if Lost::is_shown_by(&workspace) {
            lost_term(&key.resource, &key.name)
        } else {
            unavailable_term(workspace["spec"]["cluster"].text())
        };
        terms.push(term.into());
    }
}

/// Whether a condition of the cluster's Workspace has closed it.
pub fn is_unavailable(state: &Snapshot, cluster: &ClusterName) -> bool {
    state.count_under(unavailable_term(cluster.as_str())) > 0
}
