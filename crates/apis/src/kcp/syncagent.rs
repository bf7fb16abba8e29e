//! syncagent.kcp.io: what a service cluster offers to workspaces. It is served there, and never by Warren.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::common::{Empty, LabelSelector, rules};
use super::generate::{AGE, Definition};
use crate::typed::Condition;

const RELATED_RULES: &[(&str, &str)] = &[
    ("has(self.kind) != has(self.resource)", "give either resource or kind"),
    ("has(self.resource) == has(self.version)", "resource and version go together"),
];
const WATCH_RULES: &[(&str, &str)] = &[("has(self.byOwner) != has(self.bySelector)", "give byOwner or bySelector")];

pub fn crd() -> Value {
    let columns = &[
        ("Kind", "string", ".spec.resource.kind"),
        ("Schema", "string", ".status.resourceSchemaName"),
        ("Ready", "string", r#".status.conditions[?(@.type=="Ready")].status"#),
        AGE,
    ];
    let definition = Definition::new::<PublishedResource>("syncagent.kcp.io", "PublishedResource", columns);
    Definition { categories: &[], ..definition }.crd()
}

/// Offers one kind of this cluster to the workspaces that bind an APIExport.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct PublishedResource {
    pub spec: Spec,
    pub status: Option<Status>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Spec {
    pub resource: Source,
    pub filter: Option<Filter>,
    pub naming: Option<Naming>,
    /// Looks up each workspace's path, for templates and for an annotation on the copy.
    pub enable_workspace_paths: Option<bool>,
    pub projection: Option<Projection>,
    pub mutation: Option<Mutations>,
    /// Other objects that travel with each object.
    pub related: Option<Vec<Related>>,
    pub synchronization: Option<Synchronization>,
    pub deletion: Option<Deletion>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    /// The APIResourceSchema that describes the kind to workspaces.
    pub resource_schema_name: Option<String>,
    /// The generation that the conditions speak of.
    pub observed_generation: Option<i64>,
    /// Valid, Published and Ready.
    pub conditions: Option<Vec<Condition>>,
}

/// The kind, as this cluster knows it.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Source {
    /// Empty for the core group.
    pub api_group: String,
    pub kind: String,
    /// All by default.
    pub versions: Option<Vec<String>>,
    /// The older way to name one version.
    pub version: Option<String>,
}

/// Only objects that pass have a copy.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
pub struct Filter {
    /// For the labels of the object's namespace.
    #[schemars(with = "Option<LabelSelector>")]
    pub namespace: Option<Value>,
    /// For the object's own labels.
    #[schemars(with = "Option<LabelSelector>")]
    pub resource: Option<Value>,
}

/// Where a new copy goes. Each is a Go template over .Object, .ClusterName and .ClusterPath.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
pub struct Naming {
    /// By default, hashes of the object's namespace and name.
    pub name: Option<String>,
    /// By default, the name of the workspace's logical cluster.
    pub namespace: Option<String>,
}

/// What the kind is called in workspaces.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Projection {
    pub group: Option<String>,
    /// From a version's name here to its name there.
    pub versions: Option<BTreeMap<String, String>>,
    /// The older way to rename the only version.
    pub version: Option<String>,
    #[schemars(extend("enum" = ["Cluster", "Namespaced"]))]
    pub scope: Option<String>,
    /// Also sets the singular, and the plural to that with an "s".
    pub kind: Option<String>,
    pub plural: Option<String>,
    /// An empty list removes them.
    pub short_names: Option<Vec<String>>,
    /// An empty list removes them.
    pub categories: Option<Vec<String>>,
}

/// Changes on the way, made in order.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
pub struct Mutations {
    /// From the original to its copy.
    pub spec: Option<Vec<Mutation>>,
    /// For the status that is passed on.
    pub status: Option<Vec<Mutation>>,
}

/// Exactly one of its fields. Paths are in gjson's syntax, such as spec.ports.0.name.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct Mutation {
    pub delete: Option<DeleteMutation>,
    pub regex: Option<RegexMutation>,
    pub template: Option<TemplateMutation>,
    pub cel: Option<CelMutation>,
}

/// Removes a field.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct DeleteMutation {
    pub path: String,
}

/// Rewrites a field as a string.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct RegexMutation {
    pub path: String,
    #[serde(flatten)]
    pub regex: Replacement,
}

/// Sets a field to a string.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct TemplateMutation {
    pub path: String,
    /// Over .Value, .LocalObject (the object that is changed) and .RemoteObject (its counterpart).
    pub template: String,
}

/// Sets a field to a value of any type.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct CelMutation {
    pub path: String,
    /// Over value, self (the object that is changed) and other (its counterpart).
    pub expression: String,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct Replacement {
    /// With none, the whole value is replaced.
    pub pattern: Option<String>,
    /// $1 stands for the first group.
    pub replacement: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Side {
    Service,
    Kcp,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = rules(RELATED_RULES)))]
pub struct Related {
    /// Names it in the annotations of the tenant's object.
    pub identifier: String,
    /// Where the original is.
    pub origin: Side,
    #[serde(flatten)]
    pub resource: RelatedResource,
    /// The older way to name a resource.
    #[schemars(extend("enum" = ["ConfigMap", "Secret"]))]
    pub kind: Option<String>,
    /// The identity of the APIExport that provides the resource in workspaces, if that is another one.
    pub identity_hash: Option<String>,
    /// Deletes the copy in the workspace with the tenant's object. A copy in this cluster always goes.
    pub cleanup: Option<bool>,
    /// The resource of the copy, where it differs.
    pub projection: Option<RelatedResource>,
    pub object: RelatedObject,
    /// Namespaces of this cluster, beside the tenant's own, that its object may name. A lone * opens all of the cluster.
    pub allowed_namespaces: Option<Vec<String>>,
    pub mutation: Option<Mutations>,
    pub watch: Option<Watch>,
    /// Also passes the original's status to the copy.
    pub sync_status: Option<bool>,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
pub struct RelatedResource {
    pub group: Option<String>,
    pub version: Option<String>,
    /// The plural, such as secrets.
    pub resource: Option<String>,
}

/// The names of the original and of its copy, by exactly one of reference, selector and template.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct RelatedObject {
    #[serde(flatten)]
    pub name: Locator,
    /// Their namespaces, in the same way. By default, those of the tenant's object and of its copy.
    pub namespace: Option<Locator>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct Locator {
    pub reference: Option<Reference>,
    pub selector: Option<Selector>,
    /// Rendered for each side, over .Side, .Object, .ClusterName and .ClusterPath.
    pub template: Option<Template>,
}

/// A field that holds one name or a list of them, read on each side.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct Reference {
    pub path: String,
    pub regex: Option<Replacement>,
}

/// Finds originals by their labels.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Selector {
    /// Keys and values are templates over .LocalObject, .RemoteObject, .ClusterName and .ClusterPath.
    pub match_labels: Option<BTreeMap<String, String>>,
    #[schemars(with = "Option<Vec<super::common::LabelRequirement>>")]
    pub match_expressions: Option<Value>,
    pub rewrite: Rewrite,
}

/// From the original's name to the copy's, by exactly one of its fields.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct Rewrite {
    pub regex: Option<Replacement>,
    /// Sees what the labels see, and .Value and .RelatedObject.
    pub template: Option<Template>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct Template {
    pub template: Option<String>,
}

/// Asks that changes be followed. They always are, since the agent knows what each object refers to.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = rules(WATCH_RULES)))]
pub struct Watch {
    pub by_owner: Option<Empty>,
    pub by_selector: Option<LabelSelector>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct Synchronization {
    /// If false, only the schema is published. That is for a kind that is related to another publication.
    pub enabled: bool,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Deletion {
    /// The copy stays while the tenant's object has one of these finalizers.
    pub wait_for_finalizers: Vec<String>,
}
