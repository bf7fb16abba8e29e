//! topology.kcp.io: sets of shards.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::common::{LabelSelector, rules};
use crate::typed::{Conditions, ObjectMeta, typed_object, whole_number};

const LABEL_KEY: &str = "^([a-z0-9]([-.a-z0-9]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$";
const LABEL_VALUE: &str = "^[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$";
const VALUES_FIT: &[(&str, &str)] = &[(
    "self.operator in ['In', 'NotIn'] ? has(self.values) && size(self.values) > 0 : !has(self.values)",
    "In and NotIn need values, and Exists and DoesNotExist take none",
)];

/// A set of shards, to which an endpoint slice can be narrowed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(!default)]
pub struct Partition {
    #[schemars(skip)]
    pub metadata: ObjectMeta,
    /// Which shards.
    pub spec: PartitionSpec,
}

typed_object!(Partition, "topology.kcp.io/v1alpha1", "Partition");

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(!default)]
pub struct PartitionSpec {
    /// The labels that they have.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub selector: Option<LabelSelector>,
}

/// Keeps one Partition for each combination of some shard labels.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(!default)]
pub struct PartitionSet {
    #[schemars(skip)]
    pub metadata: ObjectMeta,
    /// How shards are divided.
    pub spec: PartitionSetSpec,
    /// The outcome.
    #[schemars(with = "Option<PartitionSetStatus>")]
    pub status: PartitionSetStatus,
}

typed_object!(PartitionSet, "topology.kcp.io/v1alpha1", "PartitionSet");

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct PartitionSetSpec {
    /// The labels to divide by.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub dimensions: Vec<String>,
    /// The shards to divide. All by default.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<ShardSelector>")]
    pub shard_selector: Option<LabelSelector>,
}

#[derive(JsonSchema)]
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

#[derive(JsonSchema)]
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

#[derive(JsonSchema)]
pub enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
}

#[derive(JsonSchema)]
pub struct LabelValue(#[schemars(length(max = 63), regex(pattern = LABEL_VALUE))] pub String);

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(!default)]
pub struct PartitionSetStatus {
    /// The number of partitions.
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "whole_number")]
    #[schemars(with = "Option<i64>")]
    pub count: Option<i64>,
    /// Whether they are up to date.
    #[serde(default, skip_serializing_if = "Conditions::is_empty")]
    pub conditions: Conditions,
}
