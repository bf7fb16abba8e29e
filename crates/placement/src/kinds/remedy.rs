//! remedy.karmada.io: actions that follow the conditions of clusters.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use warren_apis::typed::{ObjectMeta, TypedObject};

use super::propagation::ClusterNames;
use warren_apis::string_enum;

/// Lists actions in the status of the clusters whose conditions match.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct Remedy {
    #[schemars(skip)]
    pub metadata: ObjectMeta,
    /// Which actions, and when.
    pub spec: RemedySpec,
}

impl TypedObject for Remedy {
    const API_VERSION: &str = "remedy.karmada.io/v1alpha1";
    const KIND: &str = "Remedy";
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct RemedySpec {
    /// The clusters that the Remedy looks at. All by default.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster_affinity: Option<ClusterNames>,
    /// The actions apply when one of these holds, or always if there is none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 32))]
    pub decision_matches: Vec<DecisionMatch>,
    /// The actions.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 16))]
    pub actions: Vec<RemedyAction>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct DecisionMatch {
    /// A test of one of the cluster's conditions.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster_condition_match: Option<ConditionRequirement>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct ConditionRequirement {
    /// The type of a condition. A cluster that lacks it does not match.
    #[schemars(length(max = 317))]
    pub condition_type: String,
    /// How its status is tested.
    pub operator: EqualityOperator,
    /// The status that it is tested against.
    #[schemars(length(max = 16))]
    pub condition_status: String,
}

string_enum! {
    EqualityOperator {
        Equal,
        NotEqual,
    }
}

string_enum! {
    RemedyAction {
        TrafficControl,
    }
}
