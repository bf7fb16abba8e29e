//! The parts that Kubernetes defines, and that several of these kinds have.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::values::optional_whole_number;
use warren_apis::string_enum;

/// Keeps workloads away from a cluster, unless they tolerate it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct Taint {
    /// The taint's name.
    #[schemars(length(max = 317))]
    pub key: String,
    /// A value that tolerations can ask for.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    #[schemars(length(max = 63))]
    pub value: String,
    /// NoSchedule keeps new workloads away, and NoExecute also evicts those that are there.
    pub effect: TaintEffect,
    /// When the taint was added. A toleration's seconds count from then.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("format" = "date-time"))]
    pub time_added: Option<String>,
}

string_enum! {
    TaintEffect {
        NoSchedule,
        PreferNoSchedule,
        NoExecute,
    }
}

/// Lets a workload be on a cluster that has a taint.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct Toleration {
    /// The taint's key. An empty one, with the operator Exists, stands for every taint.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    #[schemars(length(max = 317))]
    pub key: String,
    /// Equal or Exists. Equal by default.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    #[schemars(length(max = 16))]
    pub operator: String,
    /// The taint's value, for Equal.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    #[schemars(length(max = 63))]
    pub value: String,
    /// The taint's effect. Any by default.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    #[schemars(length(max = 16))]
    pub effect: String,
    /// How long a NoExecute taint is tolerated. For ever by default.
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "optional_whole_number")]
    #[schemars(with = "Option<i64>")]
    pub toleration_seconds: Option<i64>,
}

string_enum! {
    Health {
        Healthy,
        Unhealthy,
        Unknown,
    }
}
