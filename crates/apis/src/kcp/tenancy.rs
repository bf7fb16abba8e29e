//! tenancy.kcp.io: workspaces and their types.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::common::{Condition, HOOK, LabelSelector, PATH, Phase, immutable, rules};

const NAME: &str = "^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$";
const TYPE_NAME: &str = "^[a-z]([a-z0-9-]{0,61}[a-z0-9])?";
const STAYS_PLACED: &[(&str, &str)] = &[
    ("!has(oldSelf.URL) || has(self.URL)", "URL cannot be unset"),
    ("!has(oldSelf.cluster) || has(self.cluster)", "cluster cannot be unset"),
];
const SAME_TYPE: &[(&str, &str)] = &[
    ("self.name == oldSelf.name", "name is immutable"),
    ("has(self.path) ? has(oldSelf.path) && self.path == oldSelf.path : !has(oldSelf.path)", "path is immutable"),
];

/// A child of this workspace. To clients it is a cluster of its own.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct Workspace {
    pub metadata: Option<WorkspaceMeta>,
    /// What it is, and where.
    #[schemars(extend("default" = {}), extend("x-kubernetes-validations" = rules(STAYS_PLACED)))]
    pub spec: WorkspaceSpec,
    /// Where it is in its life.
    #[schemars(extend("default" = {}))]
    pub status: Option<WorkspaceStatus>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct WorkspaceMeta {
    #[schemars(length(min = 1, max = 63), regex(pattern = NAME))]
    pub name: Option<String>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct WorkspaceSpec {
    /// Its WorkspaceType; by default the one that the parent's type names. It cannot change.
    #[schemars(extend("x-kubernetes-validations" = rules(SAME_TYPE)))]
    pub r#type: Option<TypeReference>,
    /// Which shards may hold it.
    pub location: Option<Location>,
    /// Makes it a view of another server. It cannot change.
    #[schemars(extend("x-kubernetes-validations" = immutable("mount is immutable")))]
    pub mount: Option<Mount>,
    /// The name of its logical cluster. The server sets it.
    #[schemars(extend("x-kubernetes-validations" = immutable("cluster is immutable")))]
    pub cluster: Option<String>,
    /// Where it is served. The server sets it.
    #[serde(rename = "URL")]
    pub url: Option<String>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct TypeReference {
    /// The WorkspaceType's name.
    #[schemars(regex(pattern = TYPE_NAME))]
    pub name: String,
    /// The workspace that holds the type.
    #[schemars(regex(pattern = PATH))]
    pub path: Option<String>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct Location {
    /// The labels that the shard must have.
    pub selector: Option<LabelSelector>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct Mount {
    /// An object in this workspace whose status has the URL and phase.
    pub r#ref: MountReference,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct MountReference {
    /// The object's group and version.
    pub api_version: String,
    /// The object's kind.
    pub kind: String,
    /// The object's namespace, if it has one.
    pub namespace: Option<String>,
    /// The object's name.
    pub name: String,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct WorkspaceStatus {
    /// The stage of its life.
    #[schemars(extend("default" = "Scheduling"))]
    pub phase: Option<Phase>,
    /// The controllers that must still act before it is Ready.
    #[schemars(inner(regex(pattern = HOOK)))]
    pub initializers: Option<Vec<String>>,
    /// The controllers that must still act before it goes.
    #[schemars(inner(regex(pattern = HOOK)))]
    pub terminators: Option<Vec<String>>,
    /// The details behind the phase.
    pub conditions: Option<Vec<Condition>>,
}

/// What workspaces of one sort start with, and where they may be.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct WorkspaceType {
    pub metadata: Option<WorkspaceTypeMeta>,
    /// The type's rules.
    pub spec: Option<WorkspaceTypeSpec>,
    /// Where its controllers connect.
    pub status: Option<WorkspaceTypeStatus>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct WorkspaceTypeMeta {
    #[schemars(length(min = 1, max = 63), regex(pattern = NAME), extend("not" = {"enum": ["system", "any"]}))]
    pub name: Option<String>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WorkspaceTypeSpec {
    /// The types whose rules this one inherits.
    pub extend: Option<Extension>,
    /// Whether a new workspace waits for this type's controller.
    pub initializer: Option<bool>,
    /// What that controller may do in the workspace.
    pub initializer_permissions: Option<Vec<PolicyRule>>,
    /// Whether a deleted workspace waits for this type's controller.
    pub terminator: Option<bool>,
    /// What that controller may do in the workspace.
    pub terminator_permissions: Option<Vec<PolicyRule>>,
    /// Labels that a new workspace gets unless it sets them.
    pub additional_workspace_labels: Option<BTreeMap<String, String>>,
    /// The type of a child that names none.
    #[schemars(extend("default" = {"name": "universal", "path": "root"}))]
    pub default_child_workspace_type: Option<TypeReference>,
    /// The types that children may have.
    #[schemars(extend("oneOf" = [{"required": ["none"]}, {"required": ["types"]}]))]
    pub limit_allowed_children: Option<TypeLimit>,
    /// The types that the parent may have.
    #[schemars(extend("oneOf" = [{"required": ["none"]}, {"required": ["types"]}]))]
    pub limit_allowed_parents: Option<TypeLimit>,
    /// The exports that a new workspace is bound to.
    #[serde(rename = "defaultAPIBindings")]
    pub default_api_bindings: Option<Vec<DefaultBinding>>,
    /// Whether those bindings are kept in step afterwards.
    #[serde(rename = "defaultAPIBindingLifecycle")]
    pub default_api_binding_lifecycle: Option<BindingLifecycle>,
    /// More token issuers that its workspaces accept.
    pub authentication_configurations: Option<Vec<AuthenticationReference>>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct Extension {
    /// The types to inherit from.
    pub with: Option<Vec<TypeReference>>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct TypeLimit {
    /// No type is allowed.
    pub none: Option<bool>,
    /// These are allowed, and any that extends one.
    #[schemars(length(min = 1))]
    pub types: Option<Vec<TypeReference>>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct DefaultBinding {
    /// The export's workspace. The type's own by default.
    #[schemars(regex(pattern = PATH))]
    pub path: Option<String>,
    /// The APIExport's name.
    pub export: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
pub enum BindingLifecycle {
    InitializeOnly,
    Maintain,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct AuthenticationReference {
    /// A WorkspaceAuthenticationConfiguration beside the type.
    pub name: String,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PolicyRule {
    /// The verbs allowed, or `*`.
    #[schemars(extend("x-kubernetes-list-type" = "atomic"))]
    pub verbs: Vec<String>,
    /// The API groups of the resources.
    #[schemars(extend("x-kubernetes-list-type" = "atomic"))]
    pub api_groups: Option<Vec<String>>,
    /// The resources.
    #[schemars(extend("x-kubernetes-list-type" = "atomic"))]
    pub resources: Option<Vec<String>>,
    /// If set, only objects of these names.
    #[schemars(extend("x-kubernetes-list-type" = "atomic"))]
    pub resource_names: Option<Vec<String>>,
    /// Paths that are not resources.
    #[serde(rename = "nonResourceURLs")]
    #[schemars(extend("x-kubernetes-list-type" = "atomic"))]
    pub non_resource_urls: Option<Vec<String>>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WorkspaceTypeStatus {
    /// For each shard, one URL for initializers and one for terminators.
    pub virtual_workspaces: Option<Vec<TypeEndpoint>>,
    /// Whether the type is ready.
    pub conditions: Option<Vec<Condition>>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct TypeEndpoint {
    /// The base URL.
    #[schemars(length(min = 1))]
    pub url: String,
    /// Which workspaces it shows.
    pub r#type: Option<EndpointPurpose>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
pub enum EndpointPurpose {
    #[serde(rename = "initializing")]
    Initializing,
    #[serde(rename = "terminating")]
    Terminating,
}
