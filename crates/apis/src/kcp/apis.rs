//! apis.kcp.io: publishing APIs, and taking them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::common::{
    Empty, Endpoint, EndpointSliceStatus, GROUP, Identity, LabelRequirement, Reference, immutable, rules,
};
use crate::typed::{Conditions, ObjectMeta, string_enum, typed_object};

const CLAIMED: &str = "^[a-z][-a-z0-9]*[a-z0-9](/[a-z][-a-z0-9]*[a-z0-9])?$";
const ONE_STORAGE: &[(&str, &str)] =
    &[("has(self.crd) != has(self.virtual)", "Exactly one of crd or virtual must be set")];
/// A claim may still move between all objects and some.
const FIXED_SELECTOR: &[(&str, &str)] =
    &[("self == oldSelf || has(self.matchAll) != has(oldSelf.matchAll)", "Permission claim selector is immutable")];

/// Offers APIs to other workspaces, which take them with an APIBinding.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(!default)]
pub struct ApiExport {
    #[schemars(skip)]
    pub metadata: ObjectMeta,
    /// What is offered, and what is asked in return.
    #[schemars(with = "Option<ApiExportSpec>")]
    pub spec: ApiExportSpec,
    /// What the server made of it.
    #[schemars(with = "Option<ApiExportStatus>")]
    pub status: ApiExportStatus,
}

typed_object!(ApiExport, "apis.kcp.io/v1alpha2", "APIExport");

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct ApiExportSpec {
    /// The resources on offer. A change reaches all consumers at once.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name", "group"]))]
    pub resources: Vec<ExportedResource>,
    /// Keeps this export's objects apart from those of others with the same resource names.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub identity: Option<Identity>,
    /// An upper bound on what consumers may do with the resources.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("oneOf" = [{"required": ["local"]}]))]
    pub maximal_permission_policy: Option<MaximalPermissionPolicy>,
    /// Other resources that the provider asks to reach in each consumer's workspace.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["group", "resource"]))]
    pub permission_claims: Vec<PermissionClaim>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(!default)]
pub struct ExportedResource {
    /// The resource's plural.
    pub name: String,
    /// The resource's API group; empty for the core group.
    pub group: String,
    /// The name of an APIResourceSchema in this workspace.
    pub schema: String,
    /// Where the objects live.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("default" = {"crd": {}}), extend("oneOf" = [{"required": ["crd"]}, {"required": ["virtual"]}]), extend("x-kubernetes-validations" = rules(ONE_STORAGE)))]
    pub storage: Option<Storage>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(!default)]
pub struct Storage {
    /// Each consumer has objects of its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub crd: Option<Empty>,
    /// Consumers see the provider's objects.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub r#virtual: Option<VirtualStorage>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct VirtualStorage {
    /// The endpoint slice that serves the objects.
    #[schemars(extend("x-kubernetes-map-type" = "atomic"))]
    pub reference: TypedReference,
    /// The identity of the virtual resource.
    pub identity_hash: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct TypedReference {
    /// The object's API group.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub api_group: Option<String>,
    /// The object's kind.
    pub kind: String,
    /// The object's name.
    pub name: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(!default)]
pub struct MaximalPermissionPolicy {
    /// Requests must also pass this workspace's RBAC, with names prefixed by `apis.kcp.io:binding:`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub local: Option<Empty>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct PermissionClaim {
    /// The resource's API group; empty for the core group.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("default" = ""), regex(pattern = GROUP))]
    pub group: Option<String>,
    /// The resource's plural. With a subresource, such as `serviceaccounts/token`, the resource must be claimed too.
    #[schemars(regex(pattern = CLAIMED))]
    pub resource: String,
    /// The identity of the export that provides the resource; empty for built-in ones.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("default" = ""))]
    pub identity_hash: Option<String>,
    /// What the provider may do.
    #[schemars(length(min = 1), extend("x-kubernetes-list-type" = "set"))]
    pub verbs: Vec<String>,
    /// The objects covered when a workspace type makes the binding.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default_selector: Option<ClaimSelector>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default, extend("x-kubernetes-map-type" = "atomic"))]
pub struct ClaimSelector {
    /// Every object. Excludes the other fields.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub match_all: Option<bool>,
    /// Labels that must all be present.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub match_labels: Option<std::collections::BTreeMap<String, String>>,
    /// Requirements that must all hold.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("x-kubernetes-list-type" = "atomic"))]
    pub match_expressions: Option<Vec<LabelRequirement>>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct ApiExportStatus {
    /// The SHA-256 of the identity, in hex. It never changes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub identity_hash: Option<String>,
    /// Whether the export can be bound.
    #[serde(default, skip_serializing_if = "Conditions::is_empty")]
    pub conditions: Conditions,
    /// Deprecated: read the export's APIExportEndpointSlice.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub virtual_workspaces: Vec<Endpoint>,
}

/// Serves the APIs of an APIExport in this workspace. Deleting it deletes their objects.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(!default)]
pub struct ApiBinding {
    #[schemars(skip)]
    pub metadata: ObjectMeta,
    /// Which export, and which of its claims are granted.
    pub spec: ApiBindingSpec,
    /// What is bound.
    #[schemars(with = "Option<ApiBindingStatus>")]
    pub status: ApiBindingStatus,
}

typed_object!(ApiBinding, "apis.kcp.io/v1alpha2", "APIBinding");

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct ApiBindingSpec {
    /// What to bind. It cannot change.
    #[schemars(extend("x-kubernetes-validations" = immutable("APIExport reference must not be changed")))]
    pub reference: BindingReference,
    /// The answers to the export's claims.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["group", "resource", "identityHash"]))]
    pub permission_claims: Vec<AnsweredClaim>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(!default)]
pub struct BindingReference {
    /// The APIExport. Binding it takes the verb `bind` in its workspace.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub export: Option<Reference>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(!default)]
pub struct AnsweredClaim {
    #[serde(flatten)]
    pub claim: PermissionClaim,
    /// The objects that the provider may reach.
    #[schemars(extend("x-kubernetes-validations" = rules(FIXED_SELECTOR)))]
    pub selector: ClaimSelector,
    /// Whether the claim is granted.
    pub state: ClaimState,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(!default)]
pub struct AppliedClaim {
    #[serde(flatten)]
    pub claim: PermissionClaim,
    /// The objects that the provider may reach.
    pub selector: ClaimSelector,
}

string_enum! {
    ClaimState {
        Accepted,
        Rejected,
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct ApiBindingStatus {
    /// Binding at first, then Bound for good.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub phase: Option<BindingPhase>,
    /// The logical cluster of the export.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub api_export_cluster_name: Option<String>,
    /// The resources served here. None is ever removed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["group", "resource"]))]
    pub bound_resources: Vec<BoundResource>,
    /// What the export asks for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub export_permission_claims: Vec<PermissionClaim>,
    /// The granted claims that are in effect.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["group", "resource", "identityHash"]))]
    pub applied_permission_claims: Vec<AppliedClaim>,
    /// How far the binding has come.
    #[serde(default, skip_serializing_if = "Conditions::is_empty")]
    pub conditions: Conditions,
}

string_enum! {
    BindingPhase {
        Unset = "",
        Binding,
        Bound,
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct BoundResource {
    /// The resource's API group.
    pub group: String,
    /// The resource's plural.
    pub resource: String,
    /// The APIResourceSchema in use.
    pub schema: BoundSchema,
    /// Every version that objects were ever stored in.
    #[schemars(with = "Option<Vec<String>>", extend("x-kubernetes-list-type" = "set"))]
    pub storage_versions: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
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
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(!default)]
pub struct ApiExportEndpointSlice {
    #[schemars(skip)]
    pub metadata: ObjectMeta,
    /// Which export, on which shards.
    #[schemars(with = "Option<ApiExportEndpointSliceSpec>")]
    pub spec: ApiExportEndpointSliceSpec,
    /// The URLs.
    #[schemars(with = "Option<EndpointSliceStatus>")]
    pub status: EndpointSliceStatus,
}

typed_object!(ApiExportEndpointSlice, "apis.kcp.io/v1alpha1", "APIExportEndpointSlice");

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(!default)]
pub struct ApiExportEndpointSliceSpec {
    /// The APIExport. It cannot change.
    #[schemars(extend("x-kubernetes-validations" = immutable("APIExport reference must not be changed")))]
    pub export: Reference,
    /// A Partition in this workspace that narrows the shards.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub partition: Option<String>,
}

impl PermissionClaim {
    pub fn group(&self) -> &str {
        self.group.as_deref().unwrap_or_default()
    }

    /// Returns what tells one claim from another: its group, its resource and its identity.
    pub fn key(&self) -> [&str; 3] {
        [self.group(), &self.resource, self.identity_hash.as_deref().unwrap_or_default()]
    }

    /// Returns a binding's answer to this claim. It covers the objects that the claim proposes, or else all.
    pub fn answer(mut self, state: ClaimState) -> AnsweredClaim {
        let all = ClaimSelector { match_all: Some(true), ..ClaimSelector::default() };
        let selector = self.default_selector.take().unwrap_or(all);
        AnsweredClaim { claim: self, selector, state }
    }
}
