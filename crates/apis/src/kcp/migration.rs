//! migration.kcp.io: moving a logical cluster between shards.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::common::Empty;
use crate::typed::{Conditions, ObjectMeta, string_enum, typed_object};

/// Moves a logical cluster to another shard. Its clients are told to retry meanwhile.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(!default)]
pub struct LogicalClusterMigration {
    #[schemars(skip)]
    pub metadata: ObjectMeta,
    /// What moves, and where to.
    #[schemars(with = "Option<MigrationSpec>")]
    pub spec: MigrationSpec,
    /// How far it has come.
    #[schemars(with = "Option<MigrationStatus>")]
    pub status: MigrationStatus,
}

typed_object!(LogicalClusterMigration, "migration.kcp.io/v1alpha1", "LogicalClusterMigration");

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct MigrationSpec {
    /// The cluster's name.
    #[schemars(length(min = 1))]
    pub logical_cluster: String,
    /// The name of the Shard to move to.
    #[schemars(length(min = 1))]
    pub destination_shard: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct MigrationStatus {
    /// The present step.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("default" = "Preparing"))]
    pub phase: Option<MigrationPhase>,
    /// The name of the Shard that held it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub origin_shard: Option<String>,
    /// The details behind the phase.
    #[serde(default, skip_serializing_if = "Conditions::is_empty")]
    pub conditions: Conditions,
}

string_enum! {
    MigrationPhase {
        Preparing,
        Migrating,
        OriginCleanup,
        DestinationFinalize,
        Completed,
        Failed,
    }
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
