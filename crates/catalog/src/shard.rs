//! Shards, and which clusters this one holds.
//!
//! Objects of other shards are in the snapshot too, as *mirrors* under their own keys, so that a lookup across
//! workspaces is the same on one shard and on many. A mirror is never served or reconciled.

use std::sync::Arc;

use serde_json::Value;
use warren_meta::well_known::labels;
use warren_meta::well_known::resources::SHARDS;
use warren_meta::{ClusterName, Object, SmolStr, Status};
use warren_store::{Record, Snapshot};

use crate::{LogicalCluster, MOVING_FIELD, root_resource};

/// Returns the reason, if the record is a mirror that lacks its original's content.
pub fn why_withheld(record: &Record) -> Option<String> {
    let is_withheld = record.is_mirror() && record.label(labels::WITHHELD).is_some();
    is_withheld.then(|| record.metadata()["annotations"][labels::WITHHELD].text().into())
}

pub struct Shard {
    pub name: SmolStr,
    pub base_url: String,
    pub external_url: String,
    pub virtual_workspace_url: String,
    pub is_schedulable: bool,
}

impl Shard {
    /// Returns the Shard objects in root, by name.
    pub fn all(state: &Snapshot) -> impl Iterator<Item = &Arc<Record>> {
        root_resource(state, &SHARDS).into_iter().flat_map(|shards| state.root().list(&shards, None))
    }

    pub fn record<'a>(state: &'a Snapshot, name: &str) -> Option<&'a Arc<Record>> {
        state.root().find(&root_resource(state, &SHARDS)?, "", name)
    }

    pub fn of(record: &Record) -> Arc<Self> {
        record.memo(|record| {
            let object = record.value();
            let spec = &object["spec"];
            let url = |url: &Value| url.as_str().unwrap_or(spec["baseURL"].text()).trim_end_matches('/').to_owned();
            Self {
                name: record.key().name.clone(),
                base_url: url(&spec["baseURL"]),
                external_url: url(&spec["externalURL"]),
                virtual_workspace_url: url(&spec["virtualWorkspaceURL"]),
                is_schedulable: object.annotation("experimental.core.kcp.io/unschedulable").is_none(),
            }
        })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Residence {
    /// A cluster of which nothing is known also counts as here.
    Here,
    /// The cluster is on its way from or to this shard, or out of an archive. Only that work may change it.
    Moving,
    Elsewhere,
}

impl Residence {
    pub fn of(state: &Snapshot, cluster: &ClusterName) -> Self {
        match state.listing(cluster) {
            Some(listing) if listing.is_mirror => Self::Elsewhere,
            Some(listing) if listing.is_moving => Self::Moving,
            Some(_) => Self::Here,
            None if *cluster == ClusterName::STAGING => Self::Moving,
            None if !cluster.is_system() && state.has_mirrors(cluster) => Self::Elsewhere,
            None => Self::Here,
        }
    }

    /// Returns the residence of the cluster whose LogicalCluster this is.
    pub fn told_by(logical: &Record) -> Self {
        match logical.is_mirror() {
            true => Self::Elsewhere,
            false if LogicalCluster::of(logical).is_moving => Self::Moving,
            false => Self::Here,
        }
    }

    /// Marks a LogicalCluster as being moved, which closes its cluster.
    pub fn close_for_move(logical: &mut Value) {
        logical.set(&["metadata", MOVING_FIELD], true);
    }

    /// Takes the mark of a move or a restore off a LogicalCluster.
    pub fn reopen(logical: &mut Value) {
        logical.unset(&["metadata", MOVING_FIELD]);
    }

    /// Returns the answer to a request for a cluster that is moving.
    pub fn moving() -> Status {
        Status::unavailable("the logical cluster is being moved to another shard, or restored").retry_after(1)
    }

    /// Whether the cluster's own LogicalCluster is on this shard, even if it is closed.
    pub fn is_own(state: &Snapshot, cluster: &ClusterName) -> bool {
        state.listing(cluster).is_some_and(|listing| !listing.is_mirror)
    }

    /// Whether the cluster exists, and is settled on this shard.
    pub fn holds(state: &Snapshot, cluster: &ClusterName) -> bool {
        state.listing(cluster).is_some_and(|listing| !listing.is_mirror && !listing.is_moving)
    }
}
