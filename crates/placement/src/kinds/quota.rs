//! policy.karmada.io: limits on what a namespace uses in all clusters together.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use warren_apis::typed::{ObjectMeta, TypedObject};

use super::values::ResourceList;

/// Limits what the workloads of a namespace request, over all clusters.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct FederatedResourceQuota {
    #[schemars(skip)]
    pub metadata: ObjectMeta,
    /// The limits.
    pub spec: QuotaSpec,
    /// What is in use.
    #[schemars(with = "Option<QuotaStatus>")]
    pub status: QuotaStatus,
}

impl TypedObject for FederatedResourceQuota {
    const API_VERSION: &str = "policy.karmada.io/v1alpha1";
    const KIND: &str = "FederatedResourceQuota";
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct QuotaSpec {
    /// The limit for all clusters together.
    #[schemars(extend("maxProperties" = 128))]
    pub overall: ResourceList,
    /// Shares of that limit, each of which becomes a ResourceQuota in its member.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 5000))]
    pub static_assignments: Vec<StaticAssignment>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct StaticAssignment {
    /// The member.
    #[schemars(length(max = 253))]
    pub cluster_name: String,
    /// Its share.
    #[schemars(extend("maxProperties" = 128))]
    pub hard: ResourceList,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct QuotaStatus {
    /// The limit that is in force.
    #[serde(default, skip_serializing_if = "ResourceList::is_empty")]
    #[schemars(extend("maxProperties" = 128))]
    pub overall: ResourceList,
    /// What is in use in all clusters together.
    #[serde(default, skip_serializing_if = "ResourceList::is_empty")]
    #[schemars(extend("maxProperties" = 128))]
    pub overall_used: ResourceList,
    /// The status of each member's ResourceQuota.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 5000))]
    pub aggregated_status: Vec<MemberQuotaStatus>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct MemberQuotaStatus {
    /// The member.
    #[schemars(length(max = 253))]
    pub cluster_name: String,
    /// Its limit.
    #[serde(default, skip_serializing_if = "ResourceList::is_empty")]
    #[schemars(extend("maxProperties" = 128))]
    pub hard: ResourceList,
    /// What is in use there.
    #[serde(default, skip_serializing_if = "ResourceList::is_empty")]
    #[schemars(extend("maxProperties" = 128))]
    pub used: ResourceList,
}
