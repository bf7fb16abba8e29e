//! cache.kcp.io: objects that every shard can read.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::common::{Condition, EndpointSliceStatus, GROUP, Identity, LabelSelector, RESOURCE, Reference, immutable};

/// Copies this workspace's objects of one cluster-scoped resource to the cache server.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct CachedResource {
    /// Which objects.
    pub spec: CachedResourceSpec,
    /// How far the copying has come.
    pub status: Option<CachedResourceStatus>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CachedResourceSpec {
    /// The resource's API group; empty for the core group.
    #[schemars(regex(pattern = GROUP))]
    pub group: Option<String>,
    /// The version to copy.
    pub version: Option<String>,
    /// The resource's plural.
    #[schemars(regex(pattern = RESOURCE))]
    pub resource: String,
    /// The objects to copy. All by default.
    pub label_selector: Option<LabelSelector>,
    /// Keeps these copies apart from others of the same resource.
    pub identity: Option<Identity>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CachedResourceStatus {
    /// The stage of its life.
    #[schemars(extend("default" = "Initializing"))]
    pub phase: Option<CachePhase>,
    /// The SHA-256 of the identity, in hex.
    pub identity_hash: Option<String>,
    /// How many objects there are.
    pub resource_counts: Option<ResourceCounts>,
    /// The details behind the phase.
    pub conditions: Option<Vec<Condition>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
pub enum CachePhase {
    Scheduling,
    Initializing,
    Ready,
    Deleting,
    Deleted,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct ResourceCounts {
    /// In this workspace.
    pub local: i64,
    /// In the cache server.
    pub cache: i64,
}

/// Lists the URLs that serve the copies of a CachedResource.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct CachedResourceEndpointSlice {
    /// Which copies, on which shards.
    pub spec: Option<CachedResourceEndpointSliceSpec>,
    /// The URLs.
    pub status: Option<EndpointSliceStatus>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CachedResourceEndpointSliceSpec {
    /// The CachedResource. It cannot change.
    #[schemars(extend("x-kubernetes-validations" = immutable("CachedResource reference must not be changed")))]
    pub cached_resource: Reference,
    /// The APIExport that offers it. It cannot change.
    #[schemars(extend("x-kubernetes-validations" = immutable("APIExport reference must not be changed")))]
    pub export: Reference,
    /// A Partition in this workspace that narrows the shards.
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
