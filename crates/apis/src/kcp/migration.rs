//! migration.kcp.io: moving a logical cluster between shards.

use schemars::JsonSchema;
use serde::Deserialize;

use super::common::{Condition, Empty};

/// Moves a logical cluster to another shard. Its clients are told to retry meanwhile.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct LogicalClusterMigration {
    /// What moves, and where to.
    pub spec: Option<MigrationSpec>,
    /// How far it has come.
    pub status: Option<MigrationStatus>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct MigrationSpec {
    /// The cluster's name.
    #[schemars(length(min = 1))]
    pub logical_cluster: String,
    /// The name of the Shard to move to.
    #[schemars(length(min = 1))]
    pub destination_shard: String,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct MigrationStatus {
    /// The present step.
    #[schemars(extend("default" = "Preparing"))]
    pub phase: Option<MigrationPhase>,
    /// The name of the Shard that held it.
    pub origin_shard: Option<String>,
    /// The details behind the phase.
    pub conditions: Option<Vec<Condition>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
pub enum MigrationPhase {
    Preparing,
    Migrating,
    OriginCleanup,
    DestinationFinalize,
    Completed,
    Failed,
}

/// A request for all that a logical cluster stores.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct LogicalClusterDump {
    /// The request has no options.
    pub spec: Option<Empty>,
    /// The answer.
    pub status: Option<DumpStatus>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct DumpStatus {
    /// One for each object.
    pub entries: Option<Vec<DumpEntry>>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct DumpEntry {
    /// The storage key.
    pub key: String,
    /// The stored bytes.
    #[schemars(extend("format" = "byte"))]
    pub value: String,
}
