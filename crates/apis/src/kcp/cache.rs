//! cache.kcp.io: objects that every shard can read.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::common::{EndpointSliceStatus, GROUP, Identity, LabelSelector, RESOURCE, Reference, immutable};
use crate::typed::{Conditions, ObjectMeta, string_enum, typed_object, whole_number};

/// Copies this workspace's objects of one cluster-scoped resource to the cache server.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(!default)]
pub struct CachedResource {
    #[schemars(skip)]
    pub metadata: ObjectMeta,
    /// Which objects.
    pub spec: CachedResourceSpec,
    /// How far the copying has come.
    #[schemars(with = "Option<CachedResourceStatus>")]
    pub status: CachedResourceStatus,
}

typed_object!(CachedResource, "cache.kcp.io/v1alpha1", "CachedResource");

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct CachedResourceSpec {
    /// The resource's API group; empty for the core group.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(regex(pattern = GROUP))]
    pub group: Option<String>,
    /// The version to copy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// The resource's plural.
    #[schemars(regex(pattern = RESOURCE))]
    pub resource: String,
    /// The objects to copy. All by default.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label_selector: Option<LabelSelector>,
    /// Keeps these copies apart from others of the same resource.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub identity: Option<Identity>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct CachedResourceStatus {
    /// The stage of its life.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("default" = "Initializing"))]
    pub phase: Option<CachePhase>,
    /// The SHA-256 of the identity, in hex.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub identity_hash: Option<String>,
    /// How many objects there are.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resource_counts: Option<ResourceCounts>,
    /// The details behind the phase.
    #[serde(default, skip_serializing_if = "Conditions::is_empty")]
    pub conditions: Conditions,
}

string_enum! {
    CachePhase {
        Scheduling,
        Initializing,
        Ready,
        Deleting,
        Deleted,
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(!default)]
pub struct ResourceCounts {
    /// In this workspace.
    #[serde(deserialize_with = "whole_number")]
    #[schemars(with = "i64")]
    pub local: Option<i64>,
    /// In the cache server.
    #[serde(deserialize_with = "whole_number")]
    #[schemars(with = "i64")]
    pub cache: Option<i64>,
}

/// Lists the URLs that serve the copies of a CachedResource.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(!default)]
pub struct CachedResourceEndpointSlice {
    #[schemars(skip)]
    pub metadata: ObjectMeta,
    /// Which copies, on which shards.
    #[schemars(with = "Option<CachedResourceEndpointSliceSpec>")]
    pub spec: CachedResourceEndpointSliceSpec,
    /// The URLs.
    #[schemars(with = "Option<EndpointSliceStatus>")]
    pub status: EndpointSliceStatus,
}

typed_object!(CachedResourceEndpointSlice, "cache.kcp.io/v1alpha1", "CachedResourceEndpointSlice");

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(!default)]
pub struct CachedResourceEndpointSliceSpec {
    /// The CachedResource. It cannot change.
    #[schemars(extend("x-kubernetes-validations" = immutable("CachedResource reference must not be changed")))]
    pub cached_resource: Reference,
    /// The APIExport that offers it. It cannot change.
    #[schemars(extend("x-kubernetes-validations" = immutable("APIExport reference must not be changed")))]
    pub export: Reference,
    /// A Partition in this workspace that narrows the shards.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub partition: Option<String>,
}

/// The copy of one object, in the cache server.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct CachedObject {
    /// The copy.
    pub spec: CachedObjectSpec,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct CachedObjectSpec {
    /// The object as its workspace has it.
    #[schemars(extend("x-kubernetes-preserve-unknown-fields" = true))]
    pub raw: Map<String, Value>,
}
