//! apis.kcp.io: publishing APIs, and taking them.

use schemars::JsonSchema;
use serde::Deserialize;

use super::common::{
    Condition, Empty, Endpoint, EndpointSliceStatus, GROUP, Identity, LabelRequirement, RESOURCE, Reference, immutable,
    rules,
};

const ONE_STORAGE: &[(&str, &str)] =
    &[("has(self.crd) != has(self.virtual)", "Exactly one of crd or virtual must be set")];
/// A claim may still move between all objects and some.
const FIXED_SELECTOR: &[(&str, &str)] =
    &[("self == oldSelf || has(self.matchAll) != has(oldSelf.matchAll)", "Permission claim selector is immutable")];

/// Offers APIs to other workspaces, which take them with an APIBinding.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct ApiExport {
    /// What is offered, and what is asked in return.
    pub spec: Option<ApiExportSpec>,
    /// What the server made of it.
    pub status: Option<ApiExportStatus>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ApiExportSpec {
    /// The resources on offer. A change reaches all consumers at once.
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name", "group"]))]
    pub resources: Option<Vec<ExportedResource>>,
    /// Keeps this export's objects apart from those of others with the same resource names.
    pub identity: Option<Identity>,
    /// An upper bound on what consumers may do with the resources.
    #[schemars(extend("oneOf" = [{"required": ["local"]}]))]
    pub maximal_permission_policy: Option<MaximalPermissionPolicy>,
    /// Other resources that the provider asks to reach in each consumer's workspace.
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["group", "resource"]))]
    pub permission_claims: Option<Vec<PermissionClaim>>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct ExportedResource {
    /// The resource's plural.
    pub name: String,
    /// The resource's API group; empty for the core group.
    pub group: String,
    /// The name of an APIResourceSchema in this workspace.
    pub schema: String,
    /// Where the objects live.
    #[schemars(extend("default" = {"crd": {}}), extend("oneOf" = [{"required": ["crd"]}, {"required": ["virtual"]}]), extend("x-kubernetes-validations" = rules(ONE_STORAGE)))]
    pub storage: Option<Storage>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct Storage {
    /// Each consumer has objects of its own.
    pub crd: Option<Empty>,
    /// Consumers see the provider's objects.
    pub r#virtual: Option<VirtualStorage>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct VirtualStorage {
    /// The endpoint slice that serves the objects.
    #[schemars(extend("x-kubernetes-map-type" = "atomic"))]
    pub reference: TypedReference,
    /// The identity of the virtual resource.
    pub identity_hash: String,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TypedReference {
    /// The object's API group.
    pub api_group: Option<String>,
    /// The object's kind.
    pub kind: String,
    /// The object's name.
    pub name: String,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct MaximalPermissionPolicy {
    /// Requests must also pass this workspace's RBAC, with names prefixed by `apis.kcp.io:binding:`.
    pub local: Option<Empty>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PermissionClaim {
    /// The resource's API group; empty for the core group.
    #[schemars(extend("default" = ""), regex(pattern = GROUP))]
    pub group: Option<String>,
    /// The resource's plural.
    #[schemars(regex(pattern = RESOURCE))]
    pub resource: String,
    /// The identity of the export that provides the resource; empty for built-in ones.
    #[schemars(extend("default" = ""))]
    pub identity_hash: Option<String>,
    /// What the provider may do.
    #[schemars(length(min = 1), extend("x-kubernetes-list-type" = "set"))]
    pub verbs: Vec<String>,
    /// The objects covered when a workspace type makes the binding.
    pub default_selector: Option<ClaimSelector>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-map-type" = "atomic"))]
pub struct ClaimSelector {
    /// Every object. Excludes the other fields.
    pub match_all: Option<bool>,
    /// Labels that must all be present.
    pub match_labels: Option<std::collections::BTreeMap<String, String>>,
    /// Requirements that must all hold.
    #[schemars(extend("x-kubernetes-list-type" = "atomic"))]
    pub match_expressions: Option<Vec<LabelRequirement>>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ApiExportStatus {
    /// The SHA-256 of the identity, in hex. It never changes.
    pub identity_hash: Option<String>,
    /// Whether the export can be bound.
    pub conditions: Option<Vec<Condition>>,
    /// Deprecated: read the export's APIExportEndpointSlice.
    pub virtual_workspaces: Option<Vec<Endpoint>>,
}

/// Serves the APIs of an APIExport in this workspace. Deleting it deletes their objects.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct ApiBinding {
    /// Which export, and which of its claims are granted.
    pub spec: ApiBindingSpec,
    /// What is bound.
    pub status: Option<ApiBindingStatus>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ApiBindingSpec {
    /// What to bind. It cannot change.
    #[schemars(extend("x-kubernetes-validations" = immutable("APIExport reference must not be changed")))]
    pub reference: BindingReference,
    /// The answers to the export's claims.
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["group", "resource", "identityHash"]))]
    pub permission_claims: Option<Vec<AnsweredClaim>>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct BindingReference {
    /// The APIExport. Binding it takes the verb `bind` in its workspace.
    pub export: Option<Reference>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct AnsweredClaim {
    #[serde(flatten)]
    pub claim: PermissionClaim,
    /// The objects that the provider may reach.
    #[schemars(extend("x-kubernetes-validations" = rules(FIXED_SELECTOR)))]
    pub selector: ClaimSelector,
    /// Whether the claim is granted.
    pub state: ClaimState,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct AppliedClaim {
    #[serde(flatten)]
    pub claim: PermissionClaim,
    /// The objects that the provider may reach.
    pub selector: ClaimSelector,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
pub enum ClaimState {
    Accepted,
    Rejected,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ApiBindingStatus {
    /// Binding at first, then Bound for good.
    pub phase: Option<BindingPhase>,
    /// The logical cluster of the export.
    pub api_export_cluster_name: Option<String>,
    /// The resources served here. None is ever removed.
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["group", "resource"]))]
    pub bound_resources: Option<Vec<BoundResource>>,
    /// What the export asks for.
    pub export_permission_claims: Option<Vec<PermissionClaim>>,
    /// The granted claims that are in effect.
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["group", "resource", "identityHash"]))]
    pub applied_permission_claims: Option<Vec<AppliedClaim>>,
    /// How far the binding has come.
    pub conditions: Option<Vec<Condition>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
pub enum BindingPhase {
    #[serde(rename = "")]
    Unset,
    Binding,
    Bound,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct BoundResource {
    /// The resource's API group.
    pub group: String,
    /// The resource's plural.
    pub resource: String,
    /// The APIResourceSchema in use.
    pub schema: BoundSchema,
    /// Every version that objects were ever stored in.
    #[schemars(extend("x-kubernetes-list-type" = "set"))]
    pub storage_versions: Option<Vec<String>>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct BoundSchema {
    /// The schema's name.
    #[schemars(length(min = 1))]
    pub name: String,
    /// The schema's UID.
    #[serde(rename = "UID")]
    #[schemars(length(min = 1))]
    pub uid: String,
    /// The export's identity.
    #[schemars(length(min = 1))]
    pub identity_hash: String,
}

/// Lists the URLs at which a provider's controllers reach the consumers of an APIExport.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct ApiExportEndpointSlice {
    /// Which export, on which shards.
    pub spec: Option<ApiExportEndpointSliceSpec>,
    /// The URLs.
    pub status: Option<EndpointSliceStatus>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct ApiExportEndpointSliceSpec {
    /// The APIExport. It cannot change.
    #[schemars(extend("x-kubernetes-validations" = immutable("APIExport reference must not be changed")))]
    pub export: Reference,
    /// A Partition in this workspace that narrows the shards.
    pub partition: Option<String>,
}
