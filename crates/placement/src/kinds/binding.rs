//! work.karmada.io: the clusters that were chosen for a template.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use warren_apis::typed::{Conditions, ObjectMeta, TypedObject};

use super::common::{Health, Toleration};
use super::failover::{Failover, PurgeMode};
use super::placement::Placement;
use super::propagation::{ConflictResolution, Suspension};
use super::values::{RawObject, ResourceList, is_default, optional_whole_number, whole_number};

/// Records where one namespaced template is placed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct ResourceBinding {
    #[schemars(skip)]
    pub metadata: ObjectMeta,
    /// The template, its policy's settings, and the chosen clusters.
    pub spec: BindingSpec,
    /// How scheduling went, and what the copies report.
    #[schemars(with = "Option<BindingStatus>")]
    pub status: BindingStatus,
}

impl TypedObject for ResourceBinding {
    const API_VERSION: &str = "work.karmada.io/v1alpha2";
    const KIND: &str = "ResourceBinding";
}

/// Records where one cluster-scoped template is placed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct ClusterResourceBinding {
    #[schemars(skip)]
    pub metadata: ObjectMeta,
    /// The template, its policy's settings, and the chosen clusters.
    pub spec: BindingSpec,
    /// How scheduling went, and what the copies report.
    #[schemars(with = "Option<BindingStatus>")]
    pub status: BindingStatus,
}

impl TypedObject for ClusterResourceBinding {
    const API_VERSION: &str = "work.karmada.io/v1alpha2";
    const KIND: &str = "ClusterResourceBinding";
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct BindingSpec {
    /// The template.
    pub resource: TemplateReference,
    /// Whether what the template refers to is placed with it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub propagate_deps: bool,
    /// What each replica needs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replica_requirements: Option<ReplicaRequirements>,
    /// The template's number of replicas.
    #[serde(skip_serializing_if = "is_default", deserialize_with = "whole_number")]
    #[schemars(with = "Option<i32>", range(min = 0, max = i32::MAX))]
    pub replicas: i64,
    /// The parts of a workload that has several pod templates.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64))]
    pub components: Vec<Component>,
    /// The chosen clusters.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 5000))]
    pub clusters: Vec<TargetCluster>,
    /// The policy's placement. A binding that only follows others has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub placement: Option<Placement>,
    /// The clusters that the workload is leaving.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 5000))]
    pub graceful_eviction_tasks: Vec<EvictionTask>,
    /// The bindings whose templates refer to this one. It follows them to their clusters.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 5000))]
    pub required_by: Vec<RequiringBinding>,
    /// The scheduler that chooses the clusters.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    #[schemars(length(max = 253))]
    pub scheduler_name: String,
    /// How the workload leaves a cluster.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failover: Option<Failover>,
    /// What happens if a member already has an object of the same name.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("default" = "Abort"))]
    pub conflict_resolution: Option<ConflictResolution>,
    /// If this is later than `status.lastScheduledTime`, the replicas are divided afresh.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("format" = "date-time"))]
    pub reschedule_triggered_at: Option<String>,
    /// Holds back scheduling, or changes from members.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suspension: Option<BindingSuspension>,
    /// Leaves the copies in the members when the template is deleted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preserve_resources_on_deletion: Option<bool>,
    /// Which bindings are scheduled first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schedule_priority: Option<SchedulePriority>,
    /// The groups that the template's labels put it in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workload_affinity_groups: Option<WorkloadGroups>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct TemplateReference {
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
    /// The template's UID.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    #[schemars(length(max = 253))]
    pub uid: String,
    /// The version of the template that was last seen.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    #[schemars(length(max = 253))]
    pub resource_version: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct ReplicaRequirements {
    /// The nodes on which a replica can run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node_claim: Option<NodeClaim>,
    /// What a replica requests.
    #[serde(default, skip_serializing_if = "ResourceList::is_empty")]
    #[schemars(extend("maxProperties" = 128))]
    pub resource_request: ResourceList,
    /// The namespace in which it runs.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    #[schemars(length(max = 63))]
    pub namespace: String,
    /// Its PriorityClass.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    #[schemars(length(max = 253))]
    pub priority_class_name: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct NodeClaim {
    /// The Pod's required node affinity.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hard_node_affinity: Option<RawObject>,
    /// The labels that a node must have.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(extend("maxProperties" = 256))]
    pub node_selector: BTreeMap<String, String>,
    /// The nodes' taints that the Pod tolerates.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 256))]
    pub tolerations: Vec<Toleration>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct Component {
    /// The component's name, which is unique in the workload.
    #[schemars(length(max = 32))]
    pub name: String,
    /// Its number of replicas.
    #[serde(deserialize_with = "whole_number")]
    #[schemars(with = "i32", range(min = 0, max = i32::MAX))]
    pub replicas: i64,
    /// What each of them needs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replica_requirements: Option<ReplicaRequirements>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct TargetCluster {
    /// The cluster.
    #[schemars(length(max = 253))]
    pub name: String,
    /// The replicas that it runs.
    #[serde(skip_serializing_if = "is_default", deserialize_with = "whole_number")]
    #[schemars(with = "Option<i32>", range(min = 0, max = i32::MAX))]
    pub replicas: i64,
    /// The components that it runs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64))]
    pub components: Vec<TargetComponent>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct TargetComponent {
    /// The component.
    #[schemars(length(max = 32))]
    pub name: String,
    /// Its replicas in this cluster.
    #[serde(deserialize_with = "whole_number")]
    #[schemars(with = "i32", range(min = 0, max = i32::MAX))]
    pub replicas: i64,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct EvictionTask {
    /// The cluster that is being left.
    #[schemars(length(max = 253))]
    pub from_cluster: String,
    /// When its copy is removed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub purge_mode: Option<PurgeMode>,
    /// The replicas that it ran.
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "optional_whole_number")]
    #[schemars(with = "Option<i32>", range(min = 0, max = i32::MAX))]
    pub replicas: Option<i64>,
    /// Why, in one word.
    #[schemars(length(max = 32), extend("pattern" = "^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$"))]
    pub reason: String,
    /// Why, for people.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    #[schemars(length(max = 1024))]
    pub message: String,
    /// Who began the eviction.
    #[schemars(length(max = 253))]
    pub producer: String,
    /// How long the copy waits for healthy new ones. 600 by default.
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "optional_whole_number")]
    #[schemars(with = "Option<i32>", range(min = 0, max = i32::MAX))]
    pub grace_period_seconds: Option<i64>,
    /// While this is true the copy stays. Setting it to false removes the copy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suppress_deletion: Option<bool>,
    /// The labels that the new copy gets from the old one's status.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(extend("maxProperties" = 32))]
    pub preserved_label_state: BTreeMap<String, String>,
    /// When the eviction began.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("format" = "date-time"))]
    pub creation_timestamp: Option<String>,
    /// The clusters that ran the workload until then.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 5000))]
    pub clusters_before_failover: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct RequiringBinding {
    /// The binding's namespace.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    #[schemars(length(max = 63))]
    pub namespace: String,
    /// The binding's name.
    #[schemars(length(max = 253))]
    pub name: String,
    /// The binding's clusters.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 5000))]
    pub clusters: Vec<TargetCluster>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct BindingSuspension {
    #[serde(flatten)]
    pub dispatch: Suspension,
    /// Keeps the scheduler from choosing or changing the clusters.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scheduling: Option<bool>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct SchedulePriority {
    /// Higher values go first.
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "optional_whole_number")]
    #[schemars(with = "Option<i32>", range(min = i32::MIN, max = i32::MAX), extend("default" = 0))]
    pub priority: Option<i64>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct WorkloadGroups {
    /// The label, as `key=value`, of the workloads that this one stays with.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    #[schemars(length(max = 512))]
    pub affinity_group: String,
    /// The label, as `key=value`, of the workloads that this one avoids.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    #[schemars(length(max = 512))]
    pub anti_affinity_group: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct BindingStatus {
    /// The generation that the scheduler last saw.
    #[serde(skip_serializing_if = "is_default", deserialize_with = "whole_number")]
    #[schemars(with = "Option<i64>")]
    pub scheduler_observed_generation: i64,
    /// The term of `clusterAffinities` that is in use.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    #[schemars(length(max = 32))]
    pub scheduler_observing_affinity_name: String,
    /// When the clusters were last chosen.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("format" = "date-time"))]
    pub last_scheduled_time: Option<String>,
    /// Scheduled and FullyApplied.
    #[serde(default, skip_serializing_if = "Conditions::is_empty")]
    #[schemars(extend("maxItems" = 64))]
    pub conditions: Conditions,
    /// What each copy reports.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 5000))]
    pub aggregated_status: Vec<CopyStatus>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct CopyStatus {
    /// The copy's cluster.
    #[schemars(length(max = 253))]
    pub cluster_name: String,
    /// The copy's status.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<RawObject>,
    /// Whether the member has accepted the copy.
    #[serde(default, skip_serializing_if = "is_default")]
    pub applied: bool,
    /// Why it has not.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    #[schemars(length(max = 32768))]
    pub applied_message: String,
    /// Whether the copy is healthy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub health: Option<Health>,
}
