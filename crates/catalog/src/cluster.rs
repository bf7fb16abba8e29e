//! What requests need of a logical cluster.

use std::sync::Arc;

use warren_meta::well_known::resources::LOGICAL_CLUSTERS;
use warren_meta::well_known::{LOGICAL_CLUSTER_NAME, annotations, labels};
use warren_meta::{ClusterName, Key, Object, SmolStr, WorkspacePath};
use warren_store::{Loaded, Record, Snapshot};

use crate::limits::Limits;
use crate::type_ref::TypeRef;

/// A field in the `metadata` of a LogicalCluster that is being moved or restored. No client can write it: metadata is pruned.
pub const MOVING_FIELD: &str = "warren.io/moving";
/// An annotation of a LogicalCluster: the version of this shard at which it arrived.
const ARRIVED_AT: &str = "warren.io/arrived-at";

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
    pub terminators: Vec<SmolStr>,
    /// Whether the cluster is closed to everybody, but for this object.
    pub is_inactive: bool,
    /// Whether a migration or a restore has closed it, which also makes it inactive.
    pub is_moving: bool,
    /// The version at which a migration or a restore brought it to this shard.
    pub arrived_at: Option<u64>,
    /// The limit that takes the place of the server's; 0 is none.
    pub max_objects: Option<usize>,
    /// Its own limits, as they are set. [`Limits::of`] has those that are in force.
    pub limits: Limits,
    /// The annotation of a limit that is no number. Nothing can be created until it is repaired.
    pub unreadable_limit: Option<&'static str>,
}

impl LogicalCluster {
    pub fn key(cluster: &ClusterName) -> Key {
        Key::new(cluster, &LOGICAL_CLUSTERS, "", LOGICAL_CLUSTER_NAME)
    }

    pub fn record<'a>(state: &'a Snapshot, cluster: &ClusterName) -> Loaded<Option<&'a Arc<Record>>> {
        state.find(cluster, &LOGICAL_CLUSTERS, "", LOGICAL_CLUSTER_NAME)
    }

    /// Returns the record, unless it only mirrors another shard's.
    pub fn own_record<'a>(state: &'a Snapshot, cluster: &ClusterName) -> Loaded<Option<&'a Arc<Record>>> {
        if state.listing(cluster).is_some_and(|listing| listing.is_mirror) {
            return Ok(None);
        }
        Self::record(state, cluster)
    }

    pub fn get(state: &Snapshot, cluster: &ClusterName) -> Loaded<Option<Arc<Self>>> {
        Ok(Self::record(state, cluster)?.map(|record| Self::of(record)))
    }

    /// Returns the canonical path, or the name where there is no other.
    pub fn path_of(state: &Snapshot, cluster: &ClusterName) -> WorkspacePath {
        state.listing(cluster).map_or_else(|| cluster.into(), |listing| listing.path.clone())
    }

    pub fn is_marked_inactive(object: &serde_json::Value) -> bool {
        annotations::INACTIVE.iter().any(|key| object.annotation(key) == Some("true"))
    }

    /// Makes watches from before `state` list again.
    pub fn note_arrival(object: &mut serde_json::Value, state: &Snapshot) {
        object.set_annotation(ARRIVED_AT, &state.version().to_string());
    }

    pub fn of(record: &Record) -> Arc<Self> {
        record.memo(Self::read)
    }

    fn read(record: &Record) -> Self {
        let object = record.value();
        let path = object.annotation(annotations::PATH).and_then(WorkspacePath::parse);
        let is_moving = !object["metadata"][MOVING_FIELD].is_null();
        let is_malformed = |key: &&str| object.annotation(key).is_some_and(|max| max.parse::<usize>().is_err());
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
            arrived_at: object.annotation(ARRIVED_AT).and_then(|version| version.parse().ok()),
            max_objects: object.annotation(annotations::MAX_OBJECTS).and_then(|max| max.parse().ok()),
            limits: Limits::read(&object),
            unreadable_limit: annotations::LIMITS.into_iter().find(is_malformed),
            workspace_type: object.annotation(annotations::TYPE).and_then(TypeRef::parse),
            required_groups: object.annotation(annotations::REQUIRED_GROUPS).unwrap_or_default().into(),
        }
    }
}

/// Whether a LogicalCluster is labelled as an orphan, or a Workspace as being in one.
pub fn is_orphaned(record: &Record) -> bool {
    record.label(labels::ORPHANED).is_some()
}

impl Limits {
    /// Returns the limits that are in force in a cluster, given these defaults. `None` is then no limit.
    pub fn of(self, state: &Snapshot, cluster: &ClusterName) -> Loaded<Self> {
        let own = LogicalCluster::get(state, cluster)?.map(|logical| logical.limits).unwrap_or_default();
        let pick = |own: Option<usize>, default| own.or(default).filter(|max| *max > 0);
        Ok(Self {
            bytes: pick(own.bytes, self.bytes.filter(|_| !cluster.is_system())),
            watches: pick(own.watches, self.watches),
            // All tenants are below root.
            workspaces: pick(own.workspaces, self.workspaces.filter(|_| *cluster != ClusterName::ROOT)),
        })
    }
}
