//! policy.karmada.io: which objects are placed, and how.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use warren_apis::kcp::common::LabelSelector;
use warren_apis::typed::{ObjectMeta, TypedObject};

use super::failover::Failover;
use super::placement::Placement;
use super::values::{is_default, optional_whole_number};
use warren_apis::string_enum;

/// Places objects of its own namespace on clusters.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct PropagationPolicy {
    #[schemars(skip)]
    pub metadata: ObjectMeta,
    /// Which objects, and where they go.
    pub spec: PropagationSpec,
}

impl TypedObject for PropagationPolicy {
    const API_VERSION: &str = "policy.karmada.io/v1alpha1";
    const KIND: &str = "PropagationPolicy";
}

/// Places objects of any namespace, and cluster-scoped ones, on clusters.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct ClusterPropagationPolicy {
    #[schemars(skip)]
    pub metadata: ObjectMeta,
    /// Which objects, and where they go.
    pub spec: PropagationSpec,
}

impl TypedObject for ClusterPropagationPolicy {
    const API_VERSION: &str = "policy.karmada.io/v1alpha1";
    const KIND: &str = "ClusterPropagationPolicy";
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct PropagationSpec {
    /// The objects that the policy claims as templates.
    #[schemars(length(max = 1000), extend("minItems" = 1))]
    pub resource_selectors: Vec<ResourceSelector>,
    /// Not supported. Use `propagateDeps`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub association: bool,
    /// Also places what a template refers to, such as its ConfigMaps and Secrets.
    #[serde(default, skip_serializing_if = "is_default")]
    pub propagate_deps: bool,
    /// The clusters, and the replicas for each.
    #[schemars(with = "Option<Placement>")]
    pub placement: Placement,
    /// Of the policies that select a template, the one with the highest priority claims it.
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "optional_whole_number")]
    #[schemars(with = "Option<i32>", range(min = i32::MIN, max = i32::MAX), extend("default" = 0))]
    pub priority: Option<i64>,
    /// Whether the policy takes templates that a weaker one has claimed.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("default" = "Never"))]
    pub preemption: Option<Preemption>,
    /// Override policies that must exist before anything is placed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 100))]
    pub dependent_overrides: Vec<String>,
    /// The scheduler that chooses the clusters.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    #[schemars(length(max = 253), extend("default" = "default-scheduler"))]
    pub scheduler_name: String,
    /// How a workload leaves a cluster.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failover: Option<Failover>,
    /// What happens if a member already has an object of the same name.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("default" = "Abort"))]
    pub conflict_resolution: Option<ConflictResolution>,
    /// With Lazy, a change of the policy waits for the next edit of each template.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub activation_preference: Option<ActivationPreference>,
    /// Holds back changes from members.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suspension: Option<Suspension>,
    /// Leaves the copies in the members when their template is deleted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preserve_resources_on_deletion: Option<bool>,
    /// Which bindings are scheduled first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schedule_priority: Option<PriorityReference>,
}

string_enum! {
    Preemption {
        Always,
        Never,
    }
}

string_enum! {
    ConflictResolution {
        Abort,
        Overwrite,
    }
}

string_enum! {
    ActivationPreference {
        Lazy,
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct ResourceSelector {
    /// The objects' API version.
    #[schemars(length(max = 317))]
    pub api_version: String,
    /// The objects' kind.
    #[schemars(length(max = 253))]
    pub kind: String,
    /// The objects' namespace. By default it is the policy's, or any for a cluster-wide policy.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    #[schemars(length(max = 63))]
    pub namespace: String,
    /// One object's name. With it, `labelSelector` is ignored.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    #[schemars(length(max = 253))]
    pub name: String,
    /// The labels that the objects must have.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label_selector: Option<LabelSelector>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct Suspension {
    /// Holds back changes from all members.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dispatching: Option<bool>,
    /// Holds back changes from these members.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dispatching_on_clusters: Option<ClusterNames>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct ClusterNames {
    /// The names of the clusters.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 5000))]
    pub cluster_names: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct PriorityReference {
    /// The kind of the class.
    pub priority_class_source: PriorityClassSource,
    /// The PriorityClass whose value the bindings get.
    #[schemars(length(max = 253))]
    pub priority_class_name: String,
}

string_enum! {
    PriorityClassSource {
        KubePriorityClass,
    }
}
