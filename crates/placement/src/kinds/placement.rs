//! The part of a policy that chooses clusters and divides replicas. Bindings carry a copy.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use warren_apis::kcp::common::LabelSelector;

use super::common::Toleration;
use super::values::{is_default, whole_number};
use warren_apis::string_enum;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct Placement {
    /// The clusters that may be chosen. All by default.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster_affinity: Option<ClusterAffinity>,
    /// Groups of clusters that are tried in order, in place of `clusterAffinity`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 32))]
    pub cluster_affinities: Vec<AffinityTerm>,
    /// The taints that do not keep the workload away.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64))]
    pub cluster_tolerations: Vec<Toleration>,
    /// Over how many clusters and regions the workload is spread.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 4))]
    pub spread_constraints: Vec<SpreadConstraint>,
    /// How many replicas each cluster gets. Without it, each gets all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replica_scheduling: Option<ReplicaScheduling>,
    /// Keeps workloads of one namespace together or apart.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workload_affinity: Option<WorkloadAffinity>,
}

/// Selects the clusters that match all of its parts.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct ClusterAffinity {
    /// The labels that a cluster must have.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label_selector: Option<LabelSelector>,
    /// Where a cluster must be.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub field_selector: Option<FieldSelector>,
    /// The names of which a cluster must have one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 5000))]
    pub cluster_names: Vec<String>,
    /// The names that a cluster must not have.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 5000))]
    pub exclude: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct FieldSelector {
    /// Requirements that must all hold.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 16))]
    pub match_expressions: Vec<FieldRequirement>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct FieldRequirement {
    /// The field of the cluster.
    pub key: ClusterField,
    /// How it is tested.
    pub operator: SetOperator,
    /// The values that it is tested against.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 1000))]
    pub values: Vec<String>,
}

string_enum! {
    ClusterField {
        Provider = "provider",
        Region = "region",
        Zone = "zone",
    }
}

string_enum! {
    SetOperator {
        In,
        NotIn,
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct AffinityTerm {
    /// The group's name, which is unique in the policy.
    #[schemars(length(max = 32))]
    pub affinity_name: String,
    #[serde(flatten)]
    pub affinity: ClusterAffinity,
    /// Further groups, which in order take the replicas for which this one has no room.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 16))]
    pub overflow_affinities: Vec<OverflowAffinity>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct OverflowAffinity {
    /// The group's name, which is unique in its term.
    #[schemars(length(max = 32))]
    pub affinity_name: String,
    #[serde(flatten)]
    pub affinity: ClusterAffinity,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct SpreadConstraint {
    /// What is counted. Zone and provider only require a cluster to have that field.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("default" = "cluster"))]
    pub spread_by_field: Option<SpreadField>,
    /// Not supported.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    #[schemars(length(max = 317))]
    pub spread_by_label: String,
    /// The most clusters or regions. There is no limit by default.
    #[serde(skip_serializing_if = "is_default", deserialize_with = "whole_number")]
    #[schemars(with = "Option<i32>", range(min = 0, max = i32::MAX))]
    pub max_groups: i64,
    /// The fewest clusters or regions.
    #[serde(skip_serializing_if = "is_default", deserialize_with = "whole_number")]
    #[schemars(with = "Option<i32>", range(min = 0, max = i32::MAX), extend("default" = 1))]
    pub min_groups: i64,
}

string_enum! {
    SpreadField {
        Cluster = "cluster",
        Region = "region",
        Zone = "zone",
        Provider = "provider",
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct ReplicaScheduling {
    /// Whether each cluster gets all replicas, or a share.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("default" = "Divided"))]
    pub replica_scheduling_type: Option<SchedulingType>,
    /// Whether shares follow weights, or fill as few clusters as possible. Weighted by default.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replica_division_preference: Option<DivisionPreference>,
    /// The weights. All clusters weigh the same by default.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub weight_preference: Option<WeightPreference>,
}

string_enum! {
    SchedulingType {
        Duplicated,
        Divided,
    }
}

string_enum! {
    DivisionPreference {
        Aggregated,
        Weighted,
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct WeightPreference {
    /// Fixed weights. A cluster has the largest one that selects it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 1000))]
    pub static_weight_list: Vec<StaticWeight>,
    /// Weighs clusters by their free capacity, in place of the fixed weights.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dynamic_weight: Option<DynamicWeight>,
}

string_enum! {
    DynamicWeight {
        AvailableReplicas,
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct StaticWeight {
    /// The clusters that have this weight.
    pub target_cluster: ClusterAffinity,
    /// The weight of each.
    #[serde(deserialize_with = "whole_number")]
    #[schemars(with = "i64", extend("minimum" = 1))]
    pub weight: i64,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct WorkloadAffinity {
    /// Workloads of one group go to the same clusters.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub affinity: Option<WorkloadGroup>,
    /// Workloads of one group go to different clusters.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub anti_affinity: Option<WorkloadGroup>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct WorkloadGroup {
    /// Templates that have the same value for this label are a group.
    #[schemars(length(max = 317))]
    pub group_by_label_key: String,
}
