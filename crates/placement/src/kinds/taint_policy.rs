//! policy.karmada.io: taints that follow the conditions of clusters.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use warren_apis::typed::{ConditionStatus, TypedObject};

use super::common::TaintEffect;
use super::placement::{ClusterAffinity, SetOperator};
use super::values::DatedMeta;

/// Adds taints to clusters and removes them, as their conditions change.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct ClusterTaintPolicy {
    #[schemars(skip)]
    pub metadata: DatedMeta,
    /// Which taints, and when.
    pub spec: TaintPolicySpec,
}

impl TypedObject for ClusterTaintPolicy {
    const API_VERSION: &str = "policy.karmada.io/v1alpha1";
    const KIND: &str = "ClusterTaintPolicy";
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct TaintPolicySpec {
    /// The clusters that the policy looks at. All by default.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target_clusters: Option<ClusterAffinity>,
    /// The taints are added when all of these hold.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 32))]
    pub add_on_conditions: Vec<ConditionMatch>,
    /// The taints are removed when all of these hold.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 32))]
    pub remove_on_conditions: Vec<ConditionMatch>,
    /// The taints.
    #[schemars(length(max = 32), extend("minItems" = 1))]
    pub taints: Vec<PolicyTaint>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct ConditionMatch {
    /// The type of a condition. A cluster that lacks it does not match.
    #[schemars(length(max = 317))]
    pub condition_type: String,
    /// How its status is tested.
    pub operator: SetOperator,
    /// The statuses that it is tested against.
    #[schemars(length(max = 3))]
    pub status_values: Vec<ConditionStatus>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct PolicyTaint {
    /// The taint's name.
    #[schemars(length(max = 317))]
    pub key: String,
    /// NoSchedule keeps new workloads away, and NoExecute also evicts those that are there.
    pub effect: TaintEffect,
    /// A value that tolerations can ask for.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    #[schemars(length(max = 63))]
    pub value: String,
}
