//! Whether a logical cluster and a Workspace belong together.
//!
//! They can be on different shards, and one shard can be put back from a copy while the other is not. A cluster that no
//! Workspace names any more is an *orphan*: its shard labels it, which closes it and takes its path away.

use std::sync::Arc;

use serde::Deserialize;
use warren_meta::well_known::resources::WORKSPACES;
use warren_meta::{ClusterName, Key, SmolStr, WorkspacePath};
use warren_store::{Loaded, Record, Snapshot};

use crate::{LogicalCluster, Residence, is_orphaned, root_resource};

/// The fields by which a Workspace and its LogicalCluster name each other.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Stored {
    spec: Spec,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    cluster: SmolStr,
    owner: Owner,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Owner {
    cluster: SmolStr,
    name: SmolStr,
    uid: SmolStr,
}

/// The Workspace that a LogicalCluster was made for, which may no longer exist.
pub struct WorkspaceRef {
    pub key: Key,
    pub uid: SmolStr,
}

impl WorkspaceRef {
    /// Returns `None` for a cluster without a parent, such as root or a home.
    pub fn of(state: &Snapshot, logical: &Record) -> Option<Self> {
        let Owner { cluster, name, uid } = logical.parse::<Stored>().ok()?.spec.owner;
        let key = Key::new(&ClusterName::parse(&cluster)?, &root_resource(state, &WORKSPACES)?, "", &name);
        Some(Self { key, uid })
    }

    /// Returns the Workspace or its mirror, if it still names this cluster.
    pub fn naming<'a>(&self, state: &'a Snapshot, cluster: &ClusterName) -> Loaded<Option<&'a Arc<Record>>> {
        let workspace = state.get(&self.key)?.filter(|workspace| workspace.uid() == self.uid);
        Ok(workspace.filter(|workspace| named_cluster(workspace).as_ref() == Some(cluster)))
    }
}

/// Returns a Workspace's `spec.cluster`.
pub fn named_cluster(workspace: &Record) -> Option<ClusterName> {
    ClusterName::parse(&workspace.parse::<Stored>().ok()?.spec.cluster)
}

/// Whether this shard can tell that a cluster is an orphan, though the cluster's own shard may not have said so yet.
pub(crate) fn is_disowned(state: &Snapshot, cluster: &ClusterName) -> Loaded<bool> {
    let mut cluster = cluster.clone();
    for _ in 0..WorkspacePath::MAX_DEPTH {
        let Some(logical) = LogicalCluster::record(state, &cluster)? else { return Ok(false) };
        if is_orphaned(logical) {
            return Ok(true);
        }
        let Some(owner) = WorkspaceRef::of(state, logical) else { return Ok(false) };
        let would_know = Residence::holds(state, &owner.key.cluster) || state.get(&owner.key)?.is_some();
        if would_know && owner.naming(state, &cluster)?.is_none() {
            return Ok(true);
        }
        cluster = owner.key.cluster;
    }
    Ok(false)
}
