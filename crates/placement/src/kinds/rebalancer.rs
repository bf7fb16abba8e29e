//! apps.karmada.io: requests to divide workloads afresh.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use warren_apis::typed::TypedObject;

use super::values::{DatedMeta, is_default, optional_whole_number, whole_number};
use warren_apis::string_enum;

/// Has some workloads scheduled afresh, once, without regard to where they are.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct WorkloadRebalancer {
    #[schemars(skip)]
    pub metadata: DatedMeta,
    /// Which workloads.
    pub spec: RebalancerSpec,
    /// The outcome for each.
    #[schemars(with = "Option<RebalancerStatus>")]
    pub status: RebalancerStatus,
}

impl TypedObject for WorkloadRebalancer {
    const API_VERSION: &str = "apps.karmada.io/v1alpha1";
    const KIND: &str = "WorkloadRebalancer";
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct RebalancerSpec {
    /// The templates.
    #[schemars(length(max = 1000), extend("minItems" = 1))]
    pub workloads: Vec<WorkloadReference>,
    /// How long the rebalancer is kept once it has finished. For ever by default.
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "optional_whole_number")]
    #[schemars(with = "Option<i32>", range(min = 0, max = i32::MAX))]
    pub ttl_seconds_after_finished: Option<i64>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct WorkloadReference {
    /// The template's API version.
    #[schemars(length(max = 317))]
    pub api_version: String,
    /// The template's kind.
    #[schemars(length(max = 253))]
    pub kind: String,
    /// The template's namespace.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    #[schemars(length(max = 63))]
    pub namespace: String,
    /// The template's name.
    #[schemars(length(max = 253))]
    pub name: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct RebalancerStatus {
    /// The outcome for each workload.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 1000))]
    pub observed_workloads: Vec<ObservedWorkload>,
    /// The generation that the outcomes are for.
    #[serde(skip_serializing_if = "is_default", deserialize_with = "whole_number")]
    #[schemars(with = "Option<i64>")]
    pub observed_generation: i64,
    /// When the last workload was dealt with.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("format" = "date-time"))]
    pub finish_time: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct ObservedWorkload {
    /// The template.
    pub workload: WorkloadReference,
    /// Whether its scheduling was triggered.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<RebalanceResult>,
    /// Why it was not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<RebalanceFailure>,
}

string_enum! {
    RebalanceResult {
        Failed,
        Successful,
    }
}

string_enum! {
    RebalanceFailure {
        ReferencedBindingNotFound,
    }
}
