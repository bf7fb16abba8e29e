//! Follows a `{path, name}` reference from one workspace into another.

use std::sync::Arc;

use serde_json::Value;
use warren_apis::kcp::cache::CachedResourceEndpointSlice;
use warren_apis::kcp::common::Reference;
use warren_meta::well_known::resources::CACHED_SLICES;
use warren_meta::{ClusterName, Object, Resource};
use warren_store::{Loaded, Snapshot};

use crate::Export;
use crate::paths::follow;

/// Returns the cluster that a reference in an object of `from` points to.
pub fn referred_cluster(state: &Snapshot, from: &ClusterName, reference: &Reference) -> Loaded<Option<ClusterName>> {
    follow(state, from, reference.path.as_deref().unwrap_or_default())
}

impl Export {
    pub fn named_by(state: &Snapshot, from: &ClusterName, reference: &Reference) -> Loaded<Option<Arc<Self>>> {
        let Some(cluster) = referred_cluster(state, from, reference)? else { return Ok(None) };
        Self::get(state, &cluster, &reference.name)
    }

    /// Does the same for a reference in an archive, whose objects are handled as JSON.
    pub fn referred_to(state: &Snapshot, from: &ClusterName, reference: &Value) -> Loaded<Option<Arc<Self>>> {
        let Some(cluster) = follow(state, from, reference["path"].text())? else { return Ok(None) };
        Self::get(state, &cluster, reference["name"].text())
    }

    /// Returns the part of an export that a CachedResourceEndpointSlice serves.
    pub fn of_slice(state: &Snapshot, cluster: &ClusterName, slice: &str) -> Loaded<Option<Arc<Self>>> {
        let Some(record) = state.find(cluster, &CACHED_SLICES, "", slice)? else { return Ok(None) };
        let Ok(stored) = record.parse::<CachedResourceEndpointSlice>() else { return Ok(None) };
        let export = Self::named_by(state, cluster, &stored.spec.export)?.filter(|export| export.cluster == *cluster);
        let Some(export) = export else { return Ok(None) };
        let is_served = |resource: &Resource| export.cached.iter().any(|(own, via, _)| own == resource && via == slice);
        let resources = export.resources.iter().filter(|(resource, _)| is_served(resource)).cloned().collect();
        Ok(Some(Arc::new(Self { resources, claims: Vec::new(), ..Self::clone(&export) })))
    }
}
