//! tenancy.kcp.io: workspaces and their types.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::common::{HOOK, LabelSelector, PATH, Phase, immutable, rules};
use crate::typed::{Conditions, ObjectMeta, string_enum, typed_object};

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
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(!default)]
pub struct Workspace {
    #[schemars(with = "Option<WorkspaceMeta>")]
    pub metadata: ObjectMeta,
    /// What it is, and where.
    #[schemars(extend("default" = {}), extend("x-kubernetes-validations" = rules(STAYS_PLACED)))]
    pub spec: WorkspaceSpec,
    /// Where it is in its life.
    #[schemars(with = "Option<WorkspaceStatus>", extend("default" = {}))]
    pub status: WorkspaceStatus,
}

typed_object!(Workspace, "tenancy.kcp.io/v1alpha1", "Workspace");

#[derive(JsonSchema)]
pub struct WorkspaceMeta {
    #[schemars(length(min = 1, max = 63), regex(pattern = NAME))]
    pub name: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(!default)]
pub struct WorkspaceSpec {
    /// Its WorkspaceType; by default the one that the parent's type names. It cannot change.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("x-kubernetes-validations" = rules(SAME_TYPE)))]
    pub r#type: Option<TypeReference>,
    /// Which shards may hold it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub location: Option<Location>,
    /// Makes it a view of another server. It cannot change.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("x-kubernetes-validations" = immutable("mount is immutable")))]
    pub mount: Option<Mount>,
    /// The name of its logical cluster. The server sets it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("x-kubernetes-validations" = immutable("cluster is immutable")))]
    pub cluster: Option<String>,
    /// Where it is served. The server sets it.
    #[serde(rename = "URL", skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(!default)]
pub struct TypeReference {
    /// The WorkspaceType's name.
    #[serde(deserialize_with = "crate::typed::null_as_empty")]
    #[schemars(regex(pattern = TYPE_NAME))]
    pub name: String,
    /// The workspace that holds the type.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(regex(pattern = PATH))]
    pub path: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(!default)]
pub struct Location {
    /// The labels that the shard must have.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub selector: Option<LabelSelector>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(!default)]
pub struct Mount {
    /// An object in this workspace whose status has the URL and phase.
    pub r#ref: MountReference,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct MountReference {
    /// The object's group and version.
    pub api_version: String,
    /// The object's kind.
    pub kind: String,
    /// The object's namespace, if it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    /// The object's name.
    pub name: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(!default)]
pub struct WorkspaceStatus {
    /// The stage of its life.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("default" = "Scheduling"))]
    pub phase: Option<Phase>,
    /// The controllers that must still act before it is Ready.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(inner(regex(pattern = HOOK)))]
    pub initializers: Option<Vec<String>>,
    /// The controllers that must still act before it goes.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(inner(regex(pattern = HOOK)))]
    pub terminators: Option<Vec<String>>,
    /// The details behind the phase.
    #[serde(default, skip_serializing_if = "Conditions::is_empty")]
    pub conditions: Conditions,
}

/// What workspaces of one sort start with, and where they may be.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(!default)]
pub struct WorkspaceType {
    #[schemars(with = "Option<WorkspaceTypeMeta>")]
    pub metadata: ObjectMeta,
    /// The type's rules.
    #[schemars(with = "Option<WorkspaceTypeSpec>")]
    pub spec: WorkspaceTypeSpec,
    /// Where its controllers connect.
    #[schemars(with = "Option<WorkspaceTypeStatus>")]
    pub status: WorkspaceTypeStatus,
}

typed_object!(WorkspaceType, "tenancy.kcp.io/v1alpha1", "WorkspaceType");

#[derive(JsonSchema)]
pub struct WorkspaceTypeMeta {
    #[schemars(length(min = 1, max = 63), regex(pattern = NAME), extend("not" = {"enum": ["system", "any"]}))]
    pub name: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct WorkspaceTypeSpec {
    /// The types whose rules this one inherits.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extend: Option<Extension>,
    /// Whether a new workspace waits for this type's controller.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub initializer: Option<bool>,
    /// What that controller may do in the workspace.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub initializer_permissions: Vec<PolicyRule>,
    /// Whether a deleted workspace waits for this type's controller.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub terminator: Option<bool>,
    /// What that controller may do in the workspace.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub terminator_permissions: Vec<PolicyRule>,
    /// Labels that a new workspace gets unless it sets them.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub additional_workspace_labels: BTreeMap<String, String>,
    /// The type of a child that names none.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("default" = {"name": "universal", "path": "root"}))]
    pub default_child_workspace_type: Option<TypeReference>,
    /// The types that children may have.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("oneOf" = [{"required": ["none"]}, {"required": ["types"]}]))]
    pub limit_allowed_children: Option<TypeLimit>,
    /// The types that the parent may have.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("oneOf" = [{"required": ["none"]}, {"required": ["types"]}]))]
    pub limit_allowed_parents: Option<TypeLimit>,
    /// The exports that a new workspace is bound to.
    #[serde(rename = "defaultAPIBindings", default, skip_serializing_if = "Vec::is_empty")]
    pub default_api_bindings: Vec<DefaultBinding>,
    /// Whether those bindings are kept in step afterwards.
    #[serde(rename = "defaultAPIBindingLifecycle", skip_serializing_if = "Option::is_none")]
    pub default_api_binding_lifecycle: Option<BindingLifecycle>,
    /// More token issuers that its workspaces accept.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub authentication_configurations: Vec<AuthenticationReference>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(!default)]
pub struct Extension {
    /// The types to inherit from.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub with: Vec<TypeReference>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(!default)]
pub struct TypeLimit {
    /// No type is allowed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub none: Option<bool>,
    /// These are allowed, and any that extends one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(min = 1))]
    pub types: Vec<TypeReference>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(!default)]
pub struct DefaultBinding {
    /// The export's workspace. The type's own by default.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(regex(pattern = PATH))]
    pub path: Option<String>,
    /// The APIExport's name.
    pub export: String,
}

string_enum! {
    BindingLifecycle {
        InitializeOnly,
        Maintain,
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(!default)]
pub struct AuthenticationReference {
    /// A WorkspaceAuthenticationConfiguration beside the type.
    pub name: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct PolicyRule {
    /// The verbs allowed, or `*`.
    #[schemars(extend("x-kubernetes-list-type" = "atomic"))]
    pub verbs: Vec<String>,
    /// The API groups of the resources.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("x-kubernetes-list-type" = "atomic"))]
    pub api_groups: Option<Vec<String>>,
    /// The resources.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("x-kubernetes-list-type" = "atomic"))]
    pub resources: Option<Vec<String>>,
    /// If set, only objects of these names.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("x-kubernetes-list-type" = "atomic"))]
    pub resource_names: Option<Vec<String>>,
    /// Paths that are not resources.
    #[serde(rename = "nonResourceURLs", skip_serializing_if = "Option::is_none")]
    #[schemars(extend("x-kubernetes-list-type" = "atomic"))]
    pub non_resource_urls: Option<Vec<String>>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct WorkspaceTypeStatus {
    /// For each shard, one URL for initializers and one for terminators.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub virtual_workspaces: Vec<TypeEndpoint>,
    /// Whether the type is ready.
    #[serde(default, skip_serializing_if = "Conditions::is_empty")]
    pub conditions: Conditions,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(!default)]
pub struct TypeEndpoint {
    /// The base URL.
    #[schemars(length(min = 1))]
    pub url: String,
    /// Which workspaces it shows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub r#type: Option<EndpointPurpose>,
}

string_enum! {
    EndpointPurpose {
        Initializing = "initializing",
        Terminating = "terminating",
    }
}
