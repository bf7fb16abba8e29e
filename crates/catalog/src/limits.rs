//! The operator's limits on a workspace.

use serde_json::Value;
use warren_meta::well_known::annotations::{MAX_BYTES, MAX_WATCHES, MAX_WORKSPACES};
use warren_meta::{ClusterName, Object};
use warren_store::Snapshot;

use crate::LogicalCluster;

/// As they are set: `None` leaves one to the server's default, and 0 lifts it.
#[derive(Debug, Clone, Copy, Default)]
pub struct Limits {
    pub bytes: Option<usize>,
    pub watches: Option<usize>,
    /// All below it, at any depth.
    pub workspaces: Option<usize>,
}

impl Limits {
    pub(crate) fn read(logical_cluster: &Value) -> Self {
        let number = |key| logical_cluster.annotation(key).and_then(|max| max.parse().ok());
        Self { bytes: number(MAX_BYTES), watches: number(MAX_WATCHES), workspaces: number(MAX_WORKSPACES) }
    }

    /// Those in force in a cluster, given these defaults. `None` is then no limit.
    pub fn of(self, state: &Snapshot, cluster: &ClusterName) -> Self {
        let own = LogicalCluster::get(state, cluster).map(|logical| logical.limits).unwrap_or_default();
        let pick = |own: Option<usize>, default| own.or(default).filter(|max| *max > 0);
        Self {
            bytes: pick(own.bytes, self.bytes.filter(|_| !cluster.is_system())),
            watches: pick(own.watches, self.watches),
            // All tenants are below root.
            workspaces: pick(own.workspaces, self.workspaces.filter(|_| *cluster != ClusterName::ROOT)),
        }
    }
}
