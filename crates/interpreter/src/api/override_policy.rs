//! policy.karmada.io: how a manifest differs from cluster to cluster.
//!
//! Propagation policies have resource selectors and cluster affinities too, so these types leave both open.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use warren_apis::typed::{ObjectMeta, TypedObject};

/// A policy may have a rule for each cluster of a large fleet.
const MAX_RULES: usize = 1_000;
const MAX_ITEMS: usize = 256;
const MAX_PATH_LENGTH: usize = 1_024;

/// Changes the manifests that chosen clusters get for templates in its namespace.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct OverridePolicy<Selector: Default, Affinity: Default> {
    #[schemars(skip)]
    pub metadata: ObjectMeta,
    /// What is changed, and where.
    pub spec: OverrideSpec<Selector, Affinity>,
}

impl<Selector: Default + Serialize, Affinity: Default + Serialize> TypedObject for OverridePolicy<Selector, Affinity> {
    const API_VERSION: &str = "policy.karmada.io/v1alpha1";
    const KIND: &str = "OverridePolicy";
}

/// Changes the manifests that chosen clusters get for any template. It applies before every OverridePolicy.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct ClusterOverridePolicy<Selector: Default, Affinity: Default> {
    #[schemars(skip)]
    pub metadata: ObjectMeta,
    /// What is changed, and where.
    pub spec: OverrideSpec<Selector, Affinity>,
}

impl<Selector: Default + Serialize, Affinity: Default + Serialize> TypedObject
    for ClusterOverridePolicy<Selector, Affinity>
{
    const API_VERSION: &str = "policy.karmada.io/v1alpha1";
    const KIND: &str = "ClusterOverridePolicy";
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct OverrideSpec<Selector: Default, Affinity: Default> {
    /// The templates, or all if there is no selector. Policies apply from the least to the most specific match, and
    /// then by name, so the last one wins.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = MAX_ITEMS))]
    pub resource_selectors: Vec<Selector>,
    /// The rules, which apply in this order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = MAX_RULES))]
    pub override_rules: Vec<OverrideRule<Affinity>>,
    /// The clusters of a policy that has no overrideRules. All by default.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target_cluster: Option<Affinity>,
    /// The changes of a policy that has no overrideRules.
    #[serde(default, skip_serializing_if = "Overriders::is_empty")]
    pub overriders: Overriders,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct OverrideRule<Affinity: Default> {
    /// The clusters. All by default.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target_cluster: Option<Affinity>,
    /// The changes. Images come first, then commands, arguments, labels, annotations, fields and plaintext.
    pub overriders: Overriders,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct Overriders {
    /// Changes to any field, as in a JSON patch.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = MAX_ITEMS))]
    pub plaintext: Vec<PlaintextOverrider>,
    /// Changes to a part of an image's name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = MAX_ITEMS))]
    pub image_overrider: Vec<ImageOverrider>,
    /// Changes to a container's command.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = MAX_ITEMS))]
    pub command_overrider: Vec<CommandArgsOverrider>,
    /// Changes to a container's arguments.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = MAX_ITEMS))]
    pub args_overrider: Vec<CommandArgsOverrider>,
    /// Changes to the object's labels.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = MAX_ITEMS))]
    pub labels_overrider: Vec<LabelAnnotationOverrider>,
    /// Changes to the object's annotations.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = MAX_ITEMS))]
    pub annotations_overrider: Vec<LabelAnnotationOverrider>,
    /// Changes inside a string that holds JSON or YAML.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = MAX_ITEMS))]
    pub field_overrider: Vec<FieldOverrider>,
}

impl Overriders {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Operator {
    Add,
    Remove,
    Replace,
    #[default]
    #[serde(other)]
    #[schemars(skip)]
    Unknown,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct PlaintextOverrider {
    /// A JSON pointer, such as /spec/replicas.
    #[schemars(length(max = MAX_PATH_LENGTH))]
    pub path: String,
    /// What is done there. Only add takes a path that does not exist yet.
    pub operator: Operator,
    /// The new value, for add and replace.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("x-kubernetes-preserve-unknown-fields" = true))]
    pub value: Option<Value>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct ImageOverrider {
    /// Which image. By default, that of each container of a Pod, ReplicaSet, Deployment, DaemonSet, StatefulSet or Job,
    /// without its init containers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub predicate: Option<ImagePredicate>,
    /// The part of registry/repository:tag. Tag also stands for a digest.
    pub component: ImageComponent,
    /// What is done to that part. With add, the value is appended.
    pub operator: Operator,
    /// The text, for add and replace.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    #[schemars(length(max = 255))]
    pub value: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct ImagePredicate {
    /// A JSON pointer to the image, such as /spec/template/spec/initContainers/0/image.
    #[schemars(length(max = MAX_PATH_LENGTH))]
    pub path: String,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum ImageComponent {
    Registry,
    Repository,
    Tag,
    #[default]
    #[serde(other)]
    #[schemars(skip)]
    Unknown,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct CommandArgsOverrider {
    /// The container of a Pod, ReplicaSet, Deployment, DaemonSet, StatefulSet or Job.
    #[schemars(length(max = 63))]
    pub container_name: String,
    /// With add, the values are appended. With remove, each item that equals one of them is dropped.
    pub operator: ListOperator,
    /// The items.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = MAX_ITEMS))]
    pub value: Vec<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ListOperator {
    Add,
    Remove,
    #[default]
    #[serde(other)]
    #[schemars(skip)]
    Unknown,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct LabelAnnotationOverrider {
    /// With add, each key is set. Replace and remove skip a key that the object lacks.
    pub operator: Operator,
    /// The keys and their values. Remove ignores the values.
    #[schemars(extend("maxProperties" = MAX_ITEMS))]
    pub value: BTreeMap<String, String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct FieldOverrider {
    /// A JSON pointer to the string, such as /data/config.yaml. Its document is written anew, with sorted keys and
    /// without comments.
    #[schemars(length(max = MAX_PATH_LENGTH))]
    pub field_path: String,
    /// The changes, if the string holds JSON.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = MAX_ITEMS))]
    pub json: Vec<DocumentPatch>,
    /// The changes, if the string holds one YAML document.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = MAX_ITEMS))]
    pub yaml: Vec<DocumentPatch>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct DocumentPatch {
    /// A JSON pointer into the document.
    #[schemars(length(max = MAX_PATH_LENGTH))]
    pub sub_path: String,
    /// What is done there. Only add takes a path that does not exist yet.
    pub operator: Operator,
    /// The new value, for add and replace.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("x-kubernetes-preserve-unknown-fields" = true))]
    pub value: Option<Value>,
}
