//! Logical clusters and their paths.

use std::borrow::Cow;
use std::sync::Arc;

use warren_meta::well_known::resources::LOGICAL_CLUSTERS;
use warren_meta::well_known::{LOGICAL_CLUSTER_NAME, annotations};
use warren_meta::{ClusterName, Key, Object, SmolStr, WorkspacePath};
use warren_store::{Record, Snapshot, Term};

use crate::orphan::is_disowned;
use crate::{Limits, TypeRef, is_orphaned};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    Scheduling,
    Initializing,
    Ready,
    Deleting,
}

/// What requests need of a LogicalCluster object.
pub struct LogicalCluster {
    pub path: WorkspacePath,
    pub phase: Phase,
    pub workspace_type: Option<TypeRef>,
    pub required_groups: SmolStr,
    /// The entries that are still in its status.
    pub(crate) initializers: Vec<SmolStr>,
    pub(crate) terminators: Vec<SmolStr>,
    /// Closed to everybody, but for this object.
    pub is_inactive: bool,
    /// Closed by a migration or a restore, which also makes it inactive.
    pub is_moving: bool,
    /// The version at which a migration or a restore brought it to this shard.
    pub arrived_at: Option<u64>,
    /// In place of the server's limit; 0 is none.
    pub max_objects: Option<usize>,
    pub(crate) limits: Limits,
}

impl LogicalCluster {
    pub fn key(cluster: &ClusterName) -> Key {
        Key::new(cluster, &LOGICAL_CLUSTERS, "", LOGICAL_CLUSTER_NAME)
    }

    pub fn record<'a>(state: &'a Snapshot, cluster: &ClusterName) -> Option<&'a Arc<Record>> {
        state.find(cluster, &LOGICAL_CLUSTERS, "", LOGICAL_CLUSTER_NAME)
    }

    /// The record, unless it only mirrors another shard's.
    pub fn own_record<'a>(state: &'a Snapshot, cluster: &ClusterName) -> Option<&'a Arc<Record>> {
        Self::record(state, cluster).filter(|record| !record.is_mirror())
    }

    pub fn get(state: &Snapshot, cluster: &ClusterName) -> Option<Arc<Self>> {
        Self::record(state, cluster).map(|record| Self::of(record))
    }

    /// The canonical path, or the name where there is no other.
    pub fn path_of(state: &Snapshot, cluster: &ClusterName) -> WorkspacePath {
        Self::get(state, cluster).map_or_else(|| cluster.into(), |logical| logical.path.clone())
    }

    pub fn is_marked_inactive(object: &serde_json::Value) -> bool {
        annotations::INACTIVE.iter().any(|key| object.annotation(key) == Some("true"))
    }

    /// Makes watches from before `state` list again.
    pub fn note_arrival(object: &mut serde_json::Value, state: &Snapshot) {
        object.set_annotation(crate::Migration::ARRIVED_AT, &state.version().to_string());
    }

    pub fn of(record: &Record) -> Arc<Self> {
        record.memo(Self::read)
    }

    fn read(record: &Record) -> Self {
        let object = record.value();
        let path = object.annotation(annotations::PATH).and_then(WorkspacePath::parse);
        let is_moving = !object["metadata"][crate::MOVING_FIELD].is_null();
        Self {
            path: path.unwrap_or_else(|| (&record.key().cluster).into()),
            phase: match object["status"]["phase"].text() {
                _ if record.is_deleting() => Phase::Deleting,
                "Ready" | "Inactive" | "Unavailable" => Phase::Ready,
                "Initializing" => Phase::Initializing,
                _ => Phase::Scheduling,
            },
            initializers: object["status"]["initializers"].texts().map(SmolStr::from).collect(),
            terminators: object["status"]["terminators"].texts().map(SmolStr::from).collect(),
            is_inactive: is_moving || is_orphaned(record) || Self::is_marked_inactive(&object),
            is_moving,
            arrived_at: object.annotation(crate::Migration::ARRIVED_AT).and_then(|version| version.parse().ok()),
            max_objects: object.annotation(annotations::MAX_OBJECTS).and_then(|max| max.parse().ok()),
            limits: Limits::read(&object),
            workspace_type: object.annotation(annotations::TYPE).and_then(TypeRef::parse),
            required_groups: object.annotation(annotations::REQUIRED_GROUPS).unwrap_or_default().into(),
        }
    }
}

fn path_term(path: &str) -> Term {
    Term::new(&["path", path])
}

pub(crate) fn index(record: &Record, terms: &mut Vec<Term>) {
    if !is_orphaned(record) {
        terms.push(path_term(LogicalCluster::of(record).path.as_str()));
    }
}

/// Returns the cluster that has this canonical path. An orphan has none, even before it is labelled.
fn at_path(state: &Snapshot, path: &str) -> Option<ClusterName> {
    let mut candidates = state.lookup(path_term(path));
    let first = candidates.next()?;
    let second = candidates.next();
    // This shard labels its own orphans at once, so the usual request needs no further look.
    if second.is_none() && !first.is_mirror() {
        return Some(first.key().cluster.clone());
    }
    let named = [first].into_iter().chain(second).chain(candidates).filter(|logical| !is_disowned(state, logical));
    named.min_by_key(|logical| logical.is_mirror()).map(|logical| logical.key().cluster.clone())
}

/// The cluster at a path, which may also be a cluster's name or start with one.
pub fn locate(state: &Snapshot, path: &WorkspacePath) -> Option<ClusterName> {
    if let Some(name) = ClusterName::parse(path.as_str()) {
        return (name.is_system() || LogicalCluster::record(state, &name).is_some()).then_some(name);
    }
    at_path(state, path.as_str()).or_else(|| {
        let (first, rest) = path.as_str().split_once(':')?;
        let top = LogicalCluster::record(state, &ClusterName::parse(first)?)?;
        // An orphan's former path may be another tenant's by now.
        if is_orphaned(top) || (top.is_mirror() && is_disowned(state, top)) {
            return None;
        }
        at_path(state, &format!("{}:{rest}", LogicalCluster::of(top).path))
    })
}

/// The cluster that a reference in an object of `from` names. No path means `from` itself.
pub(crate) fn follow(state: &Snapshot, from: &ClusterName, path: &str) -> Option<ClusterName> {
    if path.is_empty() {
        return Some(from.clone());
    }
    locate(state, &WorkspacePath::parse(path)?).filter(|cluster| !cluster.is_system())
}

/// The name of a user's home workspace.
pub fn home_cluster(user: &str) -> ClusterName {
    ClusterName::parse(&warren_meta::digest::sha224_base36(user, 8)).expect("letters and digits are a name")
}

/// `user:<name>` stands for that user's home, whatever the name is made of.
pub fn without_home_alias(path: &str) -> Cow<'_, str> {
    let Some(rest) = path.strip_prefix("user:") else { return path.into() };
    let (user, below) = rest.split_at(rest.find(':').unwrap_or(rest.len()));
    format!("{}{below}", home_cluster(user)).into()
}
