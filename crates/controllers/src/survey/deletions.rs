//! Finds the clusters that a deletion may have concerned, if no controller saw it.
//!
//! A look shows only what exists. That is enough within a cluster, where everything is reconciled again. It is not for
//! the other clusters that relied on what is gone, and whose checkpoints still say that they are settled.

use std::collections::{BTreeSet, HashSet};

use warren_catalog::{named_cluster, root_resource};
use warren_meta::well_known::resources::{
    API_EXPORTS, API_RESOURCE_SCHEMAS, CACHED_RESOURCES, CACHED_SLICES, CRDS, ENDPOINT_SLICES, SHARDS, WORKSPACES,
};
use warren_meta::{ClusterName, Resource, SmolStr};
use warren_store::Snapshot;

use crate::binding::reliance_term;
use crate::bound_crds;
use crate::cluster::Cluster;
use crate::shard_followers::FOLLOWERS;
use crate::workspace::waiting_term;

/// A checkpoint has the number of a cluster's Shards above this bit, and that of its other offers below.
const SHARDS_SHIFT: u32 = 32;

/// Counts the objects that other clusters rely on, Workspaces aside.
fn count_offers(state: &Snapshot, cluster: &ClusterName, count: impl Fn(&Resource) -> usize) -> u64 {
    let others: usize = [&API_EXPORTS, &API_RESOURCE_SCHEMAS, &CACHED_RESOURCES].into_iter().map(&count).sum();
    let shards = if *cluster == ClusterName::ROOT { root_resource(state, &SHARDS) } else { None };
    ((shards.map_or(0, |shards| count(&shards)) as u64) << SHARDS_SHIFT) + others as u64
}

/// Returns the `offers` of a checkpoint, from the directory.
pub(crate) fn offers(state: &Snapshot, cluster: &ClusterName) -> u64 {
    count_offers(state, cluster, |resource| state.count(cluster, resource))
}

/// Returns the clusters that may rely on an export, a schema, a CachedResource or a Shard that has gone from this one.
pub(super) fn concerned(cluster: Cluster<'_>) -> BTreeSet<ClusterName> {
    let (state, name) = (cluster.across_clusters(), cluster.name());
    let consumers = || state.clusters_under(reliance_term(name), None).cloned().collect();
    let Some(checkpoint) = state.checkpoint(name) else { return consumers() };
    // An offer that has been changed cannot be told from one that was deleted while another was created.
    let untouched = count_offers(state, name, |resource| {
        cluster.list(resource).filter(|record| record.version() <= checkpoint.version).count()
    });
    let differences = untouched ^ checkpoint.offers;
    let mut concerned = BTreeSet::new();
    let mut resources = Vec::new();
    if differences as u32 != 0 {
        concerned = consumers();
        resources.extend([ENDPOINT_SLICES.clone(), CACHED_SLICES.clone()]);
    }
    if differences >> SHARDS_SHIFT != 0 {
        let stored_as = |resource: &Resource| root_resource(state, resource).unwrap_or_else(|| resource.clone());
        resources.extend(FOLLOWERS.into_iter().chain([&WORKSPACES]).map(stored_as));
    }
    for resource in &resources {
        concerned.extend(state.holders_of(resource).cloned());
    }
    concerned
}

/// Returns the clusters that may have a Workspace whose LogicalCluster has gone without it, as when a master takes the
/// finalizers off by hand.
pub(super) fn bereft_parents(cluster: Cluster<'_>) -> Vec<ClusterName> {
    let (state, name) = (cluster.across_clusters(), cluster.name());
    // Every start looks this cluster over. If nothing is left of a child, its Workspace is being deleted.
    if *name == ClusterName::ADMIN {
        return state.clusters_under(waiting_term(), None).cloned().collect();
    }
    let is_headless =
        !name.is_system() && state.contains(name) && state.listing(name).is_none() && !state.has_mirrors(name);
    match root_resource(state, &WORKSPACES) {
        Some(workspaces) if is_headless => state.holders_of(&workspaces).cloned().collect(),
        _ => Vec::new(),
    }
}

/// Given the shard's copies of schemas, returns their providers that have gone while bindings still rely on them.
pub(super) fn vanished_providers(cluster: Cluster<'_>) -> BTreeSet<ClusterName> {
    if *cluster.name() != ClusterName::BOUND_CRDS {
        return BTreeSet::new();
    }
    let state = cluster.across_clusters();
    let providers = cluster.list(&CRDS).filter_map(|copy| bound_crds::provider_of(copy));
    providers.filter(|provider| !state.contains(provider) && state.count_under(reliance_term(provider)) > 0).collect()
}

/// Clusters from which a Workspace may have gone, and the children that their Workspaces still name.
#[derive(Default)]
pub(super) struct Parents {
    paths: HashSet<SmolStr>,
    named: HashSet<ClusterName>,
}

impl Parents {
    pub fn is_empty(&self) -> bool {
        self.paths.is_empty()
    }

    /// Returns whether the cluster counts as a parent. One that is new, and has no Workspace, does not.
    pub fn add(&mut self, cluster: Cluster<'_>) -> bool {
        let state = cluster.across_clusters();
        let (Some(listing), Some(workspaces)) = (state.listing(cluster.name()), root_resource(state, &WORKSPACES))
        else {
            return false;
        };
        if state.checkpoint(cluster.name()).is_none() && cluster.count(&workspaces, None) == 0 {
            return false;
        }
        self.paths.insert(listing.path.as_str().into());
        self.named.extend(cluster.list(&workspaces).filter_map(|workspace| named_cluster(workspace)));
        true
    }

    pub fn extend(&mut self, others: Self) {
        self.paths.extend(others.paths);
        self.named.extend(others.named);
    }

    /// Whether a cluster of this shard has its path below one of the parents, though none of them named it.
    pub fn may_have_disowned(&self, state: &Snapshot, cluster: &ClusterName) -> bool {
        let Some(listing) = state.listing(cluster).filter(|listing| !listing.is_mirror && !listing.is_orphaned) else {
            return false;
        };
        let parent = listing.path.as_str().rsplit_once(':');
        parent.is_some_and(|(parent, _)| self.paths.contains(parent)) && !self.named.contains(cluster)
    }
}
