//! work.karmada.io: what one member is to hold.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use warren_apis::typed::{Conditions, ObjectMeta, TypedObject};

use super::common::Health;
use super::values::{RawObject, whole_number};

/// The manifests for one member. It lives in that member's namespace `karmada-es-<cluster>`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct Work {
    #[schemars(skip)]
    pub metadata: ObjectMeta,
    /// What is applied.
    pub spec: WorkSpec,
    /// What the member reports.
    #[schemars(with = "Option<WorkStatus>")]
    pub status: WorkStatus,
}

impl TypedObject for Work {
    const API_VERSION: &str = "work.karmada.io/v1alpha1";
    const KIND: &str = "Work";
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct WorkSpec {
    /// The objects to apply.
    #[schemars(with = "Option<Manifests>")]
    pub workload: Manifests,
    /// Holds back changes from the member. Its status is still gathered.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suspend_dispatching: Option<bool>,
    /// Leaves the copies in the member when the Work is deleted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preserve_resources_on_deletion: Option<bool>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct Manifests {
    /// Whole objects, as the member is to have them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 100))]
    pub manifests: Vec<RawObject>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct WorkStatus {
    /// Applied and Dispatching.
    #[serde(default, skip_serializing_if = "Conditions::is_empty")]
    #[schemars(extend("maxItems" = 64))]
    pub conditions: Conditions,
    /// One for each manifest.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 100))]
    pub manifest_statuses: Vec<ManifestStatus>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct ManifestStatus {
    /// The manifest.
    pub identifier: ManifestIdentifier,
    /// Its copy's status.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<RawObject>,
    /// Whether its copy is healthy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub health: Option<Health>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct ManifestIdentifier {
    /// The manifest's position in the Work, from 0.
    #[serde(deserialize_with = "whole_number")]
    #[schemars(with = "i32", range(min = 0, max = i32::MAX))]
    pub ordinal: i64,
    /// Its API group.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    #[schemars(length(max = 253))]
    pub group: String,
    /// Its version.
    #[schemars(length(max = 253))]
    pub version: String,
    /// Its kind.
    #[schemars(length(max = 253))]
    pub kind: String,
    /// The kind's plural name.
    #[schemars(length(max = 253))]
    pub resource: String,
    /// Its namespace.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    #[schemars(length(max = 63))]
    pub namespace: String,
    /// Its name.
    #[schemars(length(max = 253))]
    pub name: String,
}
