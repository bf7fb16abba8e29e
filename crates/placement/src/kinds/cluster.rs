//! cluster.karmada.io: the members on which workloads are placed.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use warren_apis::typed::{Conditions, ObjectMeta, TypedObject};

use super::common::Taint;
use super::values::{QuantityText, ResourceList, is_default, whole_number};
use warren_apis::string_enum;

/// A member: a Kubernetes cluster on which workloads can be placed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct Cluster {
    #[schemars(skip)]
    pub metadata: ObjectMeta,
    /// How the member is reached, and where it is.
    pub spec: ClusterSpec,
    /// What the member last reported.
    #[schemars(with = "Option<ClusterStatus>")]
    pub status: ClusterStatus,
}

impl TypedObject for Cluster {
    const API_VERSION: &str = "cluster.karmada.io/v1alpha1";
    const KIND: &str = "Cluster";
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct ClusterSpec {
    /// Tells members apart. It is usually the UID of the member's namespace kube-system.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    #[schemars(length(max = 128000))]
    pub id: String,
    /// With Push the server writes to the member, and with Pull an agent in the member fetches its Works.
    pub sync_mode: SyncMode,
    /// The URL of the member's API server.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    #[schemars(length(max = 2048))]
    pub api_endpoint: String,
    /// The Secret whose entries `token` and `caBundle` give access to the member.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret_ref: Option<SecretReference>,
    /// The Secret whose entry `token` the cluster proxy uses.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub impersonator_secret_ref: Option<SecretReference>,
    /// Accepts any certificate from the member.
    #[serde(rename = "insecureSkipTLSVerification", default, skip_serializing_if = "is_default")]
    pub insecure_skip_tls_verification: bool,
    /// A proxy through which the member is reached.
    #[serde(rename = "proxyURL", default, skip_serializing_if = "String::is_empty")]
    #[schemars(length(max = 2048))]
    pub proxy_url: String,
    /// Headers that are sent to that proxy.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(extend("maxProperties" = 32))]
    pub proxy_header: BTreeMap<String, String>,
    /// Who runs the member.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    #[schemars(length(max = 63))]
    pub provider: String,
    /// The member's region.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    #[schemars(length(max = 63))]
    pub region: String,
    /// The member's only zone. Prefer `zones`.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    #[schemars(length(max = 63))]
    pub zone: String,
    /// The member's zones.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64))]
    pub zones: Vec<String>,
    /// What a workload must tolerate to be placed here.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64))]
    pub taints: Vec<Taint>,
    /// The grades by which nodes are counted. There are nine by default.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 32), extend("default" = default_resource_models()))]
    pub resource_models: Vec<ResourceModel>,
}

string_enum! {
    SyncMode {
        Push,
        Pull,
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct SecretReference {
    /// The Secret's namespace.
    #[schemars(length(max = 63))]
    pub namespace: String,
    /// The Secret's name.
    #[schemars(length(max = 253))]
    pub name: String,
}

/// A grade of nodes, by what they have free.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct ResourceModel {
    /// The grade's number. Larger nodes have higher ones.
    #[serde(deserialize_with = "whole_number")]
    #[schemars(with = "i32", range(min = 0, max = i32::MAX))]
    pub grade: i64,
    /// What a node of this grade has free.
    #[schemars(length(max = 8))]
    pub ranges: Vec<ResourceRange>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct ResourceRange {
    /// The resource, such as cpu.
    #[schemars(length(max = 317))]
    pub name: String,
    /// The least amount.
    pub min: QuantityText,
    /// The amount at which the next grade starts.
    pub max: QuantityText,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct ClusterStatus {
    /// The member's version.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    #[schemars(length(max = 253))]
    pub kubernetes_version: String,
    /// The APIs that the member serves.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 2000))]
    pub api_enablements: Vec<ApiEnablement>,
    /// Ready, CompleteAPIEnablements, and any that others write.
    #[serde(default, skip_serializing_if = "Conditions::is_empty")]
    #[schemars(extend("maxItems" = 64))]
    pub conditions: Conditions,
    /// How many nodes the member has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node_summary: Option<NodeSummary>,
    /// What the nodes offer, and how much of it is taken.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resource_summary: Option<ResourceSummary>,
    /// The actions of the Remedies that match the member.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 16))]
    pub remedy_actions: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct ApiEnablement {
    /// An API version, such as apps/v1.
    #[schemars(length(max = 317))]
    pub group_version: String,
    /// What it serves.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 1000))]
    pub resources: Vec<ApiResource>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct ApiResource {
    /// The plural name.
    #[schemars(length(max = 253))]
    pub name: String,
    /// The kind.
    #[schemars(length(max = 253))]
    pub kind: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct NodeSummary {
    /// The number of nodes.
    #[serde(skip_serializing_if = "is_default", deserialize_with = "whole_number")]
    #[schemars(with = "Option<i32>", range(min = 0, max = i32::MAX))]
    pub total_num: i64,
    /// The number of ready nodes.
    #[serde(skip_serializing_if = "is_default", deserialize_with = "whole_number")]
    #[schemars(with = "Option<i32>", range(min = 0, max = i32::MAX))]
    pub ready_num: i64,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct ResourceSummary {
    /// What the nodes offer to Pods.
    #[serde(default, skip_serializing_if = "ResourceList::is_empty")]
    #[schemars(extend("maxProperties" = 128))]
    pub allocatable: ResourceList,
    /// What Pods that wait for a node request.
    #[serde(default, skip_serializing_if = "ResourceList::is_empty")]
    #[schemars(extend("maxProperties" = 128))]
    pub allocating: ResourceList,
    /// What Pods on nodes request.
    #[serde(default, skip_serializing_if = "ResourceList::is_empty")]
    #[schemars(extend("maxProperties" = 128))]
    pub allocated: ResourceList,
    /// The number of nodes in each grade of `spec.resourceModels`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 32))]
    pub allocatable_modelings: Vec<GradeCount>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct GradeCount {
    /// The grade.
    #[serde(deserialize_with = "whole_number")]
    #[schemars(with = "i32", range(min = 0, max = i32::MAX))]
    pub grade: i64,
    /// The number of its nodes.
    #[serde(deserialize_with = "whole_number")]
    #[schemars(with = "i32", range(min = 0, max = i32::MAX))]
    pub count: i64,
}

/// Each grade starts where the one before it ends.
fn default_resource_models() -> Vec<ResourceModel> {
    const UNBOUNDED: &str = "9223372036854775807";
    const CPU: [&str; 10] = ["0", "1", "2", "4", "8", "16", "32", "64", "128", UNBOUNDED];
    const MEMORY: [&str; 10] = ["0", "4Gi", "16Gi", "32Gi", "64Gi", "128Gi", "256Gi", "512Gi", "1Ti", UNBOUNDED];
    let model = |grade: usize| {
        let range = |name: &str, bounds: [&str; 10]| ResourceRange {
            name: name.into(),
            min: bounds[grade].into(),
            max: bounds[grade + 1].into(),
        };
        ResourceModel { grade: grade as i64, ranges: vec![range("cpu", CPU), range("memory", MEMORY)] }
    };
    (0..9).map(model).collect()
}
