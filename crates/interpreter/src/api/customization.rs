//! config.karmada.io: scripts that say what is inside the objects of a kind.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use warren_apis::typed::{ObjectMeta, TypedObject};

/// Compiling cannot be interrupted, and its time can grow with the square of the length. Large scripts have 10 KiB.
pub const MAX_SCRIPT_BYTES: usize = 32 << 10;

/// Teaches placement a kind, with scripts in Lua 5.1. Each script takes the place of one built-in rule.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(!default)]
pub struct ResourceInterpreterCustomization {
    #[schemars(skip)]
    pub metadata: ObjectMeta,
    /// The kind and its scripts.
    pub spec: CustomizationSpec,
}

impl TypedObject for ResourceInterpreterCustomization {
    const API_VERSION: &str = "config.karmada.io/v1alpha1";
    const KIND: &str = "ResourceInterpreterCustomization";
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(!default)]
pub struct CustomizationSpec {
    /// The kind that the scripts are for.
    pub target: CustomizationTarget,
    /// The scripts. Of a kind's customizations, only one may have each, except for dependencyInterpretation.
    pub customizations: Scripts,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct CustomizationTarget {
    /// Its group and version, such as apps/v1.
    #[schemars(length(min = 1, max = 317))]
    pub api_version: String,
    /// Its name, such as Deployment.
    #[schemars(length(min = 1, max = 63))]
    pub kind: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct Scripts {
    /// Defines Retain(desired, observed), which returns the manifest with those of a member's values that must stay.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retention: Option<Script>,
    /// Defines GetReplicas(desired), which returns the number of replicas, and what each one requires.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replica_resource: Option<Script>,
    /// Defines GetComponents(desired), which returns a list with the name, replicas and requirements of each part.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub component_resource: Option<Script>,
    /// Defines ReviseReplica(desired, replicas), which returns the manifest with that number of replicas.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replica_revision: Option<Script>,
    /// Defines ReflectStatus(observed), which returns what is reported of a copy's status.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status_reflection: Option<Script>,
    /// Defines AggregateStatus(desired, items), which returns the template with a status made of its copies' reports.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status_aggregation: Option<Script>,
    /// Defines InterpretHealth(observed), which returns whether a copy is healthy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub health_interpretation: Option<Script>,
    /// Defines GetDependencies(desired), which returns a list of the objects that must go where the template goes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dependency_interpretation: Option<Script>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct Script {
    /// The source. It runs anew for each call, and keeps nothing between calls.
    #[schemars(length(max = MAX_SCRIPT_BYTES))]
    pub lua_script: String,
}

/// What a script can be for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    Retention,
    ReplicaResource,
    ComponentResource,
    ReplicaRevision,
    StatusReflection,
    StatusAggregation,
    HealthInterpretation,
    DependencyInterpretation,
}

impl Operation {
    pub const ALL: [Self; 8] = [
        Self::Retention,
        Self::ReplicaResource,
        Self::ComponentResource,
        Self::ReplicaRevision,
        Self::StatusReflection,
        Self::StatusAggregation,
        Self::HealthInterpretation,
        Self::DependencyInterpretation,
    ];

    /// Returns its field in `spec.customizations`.
    pub fn field(self) -> &'static str {
        match self {
            Self::Retention => "retention",
            Self::ReplicaResource => "replicaResource",
            Self::ComponentResource => "componentResource",
            Self::ReplicaRevision => "replicaRevision",
            Self::StatusReflection => "statusReflection",
            Self::StatusAggregation => "statusAggregation",
            Self::HealthInterpretation => "healthInterpretation",
            Self::DependencyInterpretation => "dependencyInterpretation",
        }
    }

    /// Returns the name of the function that its script defines.
    pub fn function(self) -> &'static str {
        match self {
            Self::Retention => "Retain",
            Self::ReplicaResource => "GetReplicas",
            Self::ComponentResource => "GetComponents",
            Self::ReplicaRevision => "ReviseReplica",
            Self::StatusReflection => "ReflectStatus",
            Self::StatusAggregation => "AggregateStatus",
            Self::HealthInterpretation => "InterpretHealth",
            Self::DependencyInterpretation => "GetDependencies",
        }
    }
}

impl Scripts {
    /// Returns the source for an operation. An empty one counts as none, as it does in Karmada.
    pub fn source(&self, operation: Operation) -> Option<&str> {
        let script = match operation {
            Operation::Retention => &self.retention,
            Operation::ReplicaResource => &self.replica_resource,
            Operation::ComponentResource => &self.component_resource,
            Operation::ReplicaRevision => &self.replica_revision,
            Operation::StatusReflection => &self.status_reflection,
            Operation::StatusAggregation => &self.status_aggregation,
            Operation::HealthInterpretation => &self.health_interpretation,
            Operation::DependencyInterpretation => &self.dependency_interpretation,
        };
        script.as_ref().map(|script| script.lua_script.as_str()).filter(|source| !source.is_empty())
    }
}
