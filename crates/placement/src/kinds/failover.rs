//! The part of a policy that says how a workload leaves a cluster. Bindings carry a copy.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::values::optional_whole_number;
use warren_apis::string_enum;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct Failover {
    /// Moves a copy that stays unhealthy. It needs `propagateDeps`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub application: Option<ApplicationFailover>,
    /// Says how a copy leaves a cluster that has a NoExecute taint.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster: Option<ClusterFailover>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct ApplicationFailover {
    /// When a copy is moved.
    pub decision_conditions: DecisionConditions,
    /// When the old copy is removed.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("default" = "Gracefully"))]
    pub purge_mode: Option<PurgeMode>,
    /// With Gracefully, how long the old copy waits for healthy new ones. 600 by default.
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "optional_whole_number")]
    #[schemars(with = "Option<i32>", range(min = 0, max = i32::MAX))]
    pub grace_period_seconds: Option<i64>,
    /// With Directly, what the new copy learns from the old one's status.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state_preservation: Option<StatePreservation>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct DecisionConditions {
    /// How long a copy may be unhealthy.
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "optional_whole_number")]
    #[schemars(with = "Option<i32>", range(min = 0, max = i32::MAX), extend("default" = 300))]
    pub toleration_seconds: Option<i64>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct ClusterFailover {
    /// When the old copy is removed: Directly or Gracefully.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("default" = "Gracefully"))]
    pub purge_mode: Option<PurgeMode>,
    /// With Directly, what the new copy learns from the old one's status.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state_preservation: Option<StatePreservation>,
}

string_enum! {
    PurgeMode {
        Directly,
        Gracefully,
        Never,
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct StatePreservation {
    /// Each gives the new copy one label.
    #[schemars(length(max = 32))]
    pub rules: Vec<StateRule>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct StateRule {
    /// The label's key.
    #[schemars(length(max = 317))]
    pub alias_label_name: String,
    /// Where its value is in the old copy's status, such as `{.jobStatus.jobId}`.
    #[schemars(length(max = 1024))]
    pub json_path: String,
}
