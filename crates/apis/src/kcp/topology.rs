//! topology.kcp.io: sets of shards.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::common::{Condition, LabelSelector, rules};

const LABEL_KEY: &str = "^([a-z0-9]([-.a-z0-9]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$";
const LABEL_VALUE: &str = "^[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$";
const VALUES_FIT: &[(&str, &str)] = &[(
    "self.operator in ['In', 'NotIn'] ? has(self.values) && size(self.values) > 0 : !has(self.values)",
    "In and NotIn need values, and Exists and DoesNotExist take none",
)];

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
    pub shard_selector: Option<ShardSelector>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-map-type" = "atomic"))]
pub struct ShardSelector {
    /// Labels that must all be present.
    #[schemars(extend("maxProperties" = 10, "x-kubernetes-validations" = rules(&[
        (&format!("self.all(key, key.matches('{LABEL_KEY}'))"), "each key must be a valid label key"),
    ])))]
    pub match_labels: Option<BTreeMap<String, LabelValue>>,
    /// Requirements that must all hold.
    #[schemars(length(max = 10), extend("x-kubernetes-list-type" = "atomic"))]
    pub match_expressions: Option<Vec<ShardRequirement>>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[schemars(extend("x-kubernetes-validations" = rules(VALUES_FIT)))]
pub struct ShardRequirement {
    /// The label.
    #[schemars(length(max = 317), regex(pattern = LABEL_KEY))]
    pub key: String,
    /// How it is tested.
    pub operator: Operator,
    /// For In and NotIn.
    #[schemars(extend("x-kubernetes-list-type" = "atomic"))]
    pub values: Option<Vec<LabelValue>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
pub enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct LabelValue(#[schemars(length(max = 63), regex(pattern = LABEL_VALUE))] pub String);

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct PartitionSetStatus {
    /// The number of partitions.
    pub count: Option<i64>,
    /// Whether they are up to date.
    pub conditions: Option<Vec<Condition>>,
}
