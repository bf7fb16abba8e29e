//! topology.kcp.io: sets of shards.

use schemars::JsonSchema;
use serde::Deserialize;

use super::common::{Condition, LabelSelector};

/// A set of shards, to which an endpoint slice can be narrowed.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct Partition {
    /// Which shards.
    pub spec: PartitionSpec,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct PartitionSpec {
    /// The labels that they have.
    pub selector: Option<LabelSelector>,
}

/// Keeps one Partition for each combination of some shard labels.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct PartitionSet {
    /// How shards are divided.
    pub spec: PartitionSetSpec,
    /// The outcome.
    pub status: Option<PartitionSetStatus>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PartitionSetSpec {
    /// The labels to divide by.
    pub dimensions: Option<Vec<String>>,
    /// The shards to divide. All by default.
    pub shard_selector: Option<LabelSelector>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct PartitionSetStatus {
    /// The number of partitions.
    pub count: Option<i64>,
    /// Whether they are up to date.
    pub conditions: Option<Vec<Condition>>,
}
