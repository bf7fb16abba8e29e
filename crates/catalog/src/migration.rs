//! LogicalClusterMigrations, and the receipts in which the two shards say how far one is.
//!
//! The shards act on each other's receipts alone. The migration's status only shows them, so whoever may write it
//! cannot make a shard let go of data.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use warren_apis::kcp::migration::{LogicalClusterMigration, MigrationPhase};
use warren_meta::well_known::resources::API_EXPORTS;
use warren_meta::{ClusterName, Key, Resource, SmolStr};
use warren_store::{Record, Snapshot};

use crate::{Export, LogicalCluster, Receipt};

pub static MIGRATIONS: Resource = Resource::from_static("logicalclustermigrations.migration.kcp.io");

pub struct Migration {
    pub key: Key,
    pub uid: SmolStr,
    pub cluster: Option<ClusterName>,
    pub destination: SmolStr,
    /// Whether it is neither finished nor being deleted. One that cannot be read asks for nothing.
    pub is_pending: bool,
}

impl Migration {
    /// Returns the resource under which migrations are stored.
    pub fn resource(state: &Snapshot) -> Option<Resource> {
        let export = Export::of(state.root().find(&API_EXPORTS, "", MIGRATIONS.group())?);
        Some(MIGRATIONS.with_identity(export.identity.as_ref()?))
    }

    pub fn of(record: &Record) -> Arc<Self> {
        record.memo(|record| {
            let object = record.parse::<LogicalClusterMigration>().ok();
            let is_unfinished = |object: &LogicalClusterMigration| {
                !matches!(object.status.phase, Some(MigrationPhase::Completed | MigrationPhase::Failed))
            };
            let is_pending = !record.is_deleting() && object.as_ref().is_some_and(is_unfinished);
            let spec = object.unwrap_or_default().spec;
            Self {
                key: record.key().clone(),
                uid: record.uid().into(),
                cluster: ClusterName::parse(&spec.logical_cluster),
                destination: spec.destination_shard.into(),
                is_pending,
            }
        })
    }

    /// Whether the move is the one that this object asks for now.
    pub fn asks_for(&self, cluster: &ClusterName, wanted: &Move) -> bool {
        self.uid == wanted.uid && self.destination == wanted.to && self.cluster.as_ref() == Some(cluster)
    }
}

/// The steps are in the order of a migration that succeeds, and then come the ways out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum MoveStep {
    /// The origin has closed the cluster, and is failing the writes that were under way.
    Freezing,
    Frozen,
    /// The destination is storing the origin's objects.
    Copying,
    /// The destination has them all.
    Copied,
    /// From here on there is no way back.
    Releasing,
    Released,
    /// The destination has opened the cluster.
    Done,
    /// The destination holds nothing of the cluster.
    Abandoned,
    /// The origin has opened the cluster again.
    Cancelled,
}

/// What one shard's receipt about a LogicalCluster says.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Move {
    /// The migration's key, encoded, and its UID.
    pub migration: String,
    pub uid: SmolStr,
    pub from: SmolStr,
    pub to: SmolStr,
    pub step: MoveStep,
    /// The last key that has been copied.
    pub after: Option<String>,
    /// Why it was given up.
    pub why: Option<String>,
    /// The cluster's resources that the origin encrypts at rest. The destination must do so too.
    #[serde(default)]
    pub encrypted: Vec<SmolStr>,
}

impl Move {
    pub fn told_by(state: &Snapshot, cluster: &ClusterName, shard: &str) -> Option<Self> {
        Self::of(&*Receipt::get(state, &LogicalCluster::key(cluster), shard)?)
    }

    pub fn of(receipt: &Receipt) -> Option<Self> {
        Self::deserialize(&receipt.says).ok()
    }
}
