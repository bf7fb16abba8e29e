//! Which clusters may have something to publish, by the directory alone. Only those are read when a session begins.

use std::collections::{BTreeSet, HashMap};

use warren_catalog::{Receipt, Residence, Shard};
use warren_meta::well_known::annotations;
use warren_meta::well_known::resources::WORKSPACES;
use warren_meta::{ClusterName, SmolStr, WorkspacePath};
use warren_store::{Record, SharedTerm, Snapshot, Term};

use crate::selection::is_always_shared;

/// Returns the term of the Workspaces whose cluster is on this shard, or on any.
fn scheduled_term(shard: Option<&str>) -> SharedTerm {
    shard.map_or_else(|| SharedTerm::new(&["scheduled"]), |shard| SharedTerm::new(&["scheduled to", shard]))
}

pub(crate) fn index(record: &Record, terms: &mut Vec<Term>) {
    if record.key().resource.is(&WORKSPACES)
        && !record.is_mirror()
        && let Some(shard) = record.metadata()["annotations"][annotations::SHARD].as_str()
    {
        terms.extend([None, Some(shard)].map(|shard| Term::from(scheduled_term(shard))));
    }
}

/// Returns each cluster of which [`Selection::stamp`](crate::selection::Selection::stamp) may stamp an object.
pub(crate) fn candidates(state: &Snapshot, shard: &str) -> BTreeSet<ClusterName> {
    let mut found = BTreeSet::from([ClusterName::ROOT, Receipt::presence_key(shard).cluster]);
    for (resource, _) in state.totals().filter(|(resource, _)| is_always_shared(resource)) {
        found.extend(state.holders_of(resource).cloned());
    }

    let mut others = BTreeSet::from_iter(Receipt::shards(state));
    others.extend(Shard::all(state).map(|record| record.key().name.clone()));
    others.remove(shard);
    found.extend(parents_of_remote(state, shard, &others).cloned());
    // A shard that is alone has nobody to tell of its LogicalClusters, and need not go through all of them.
    if !others.is_empty() || !Residence::holds(state, &ClusterName::ROOT) {
        found.extend(apart_from_parent(state).cloned());
    }
    found.retain(|cluster| Residence::of(state, cluster) != Residence::Elsewhere);
    found
}

/// Returns the clusters that have a Workspace which is scheduled to another shard.
fn parents_of_remote<'a>(
    state: &'a Snapshot,
    shard: &str,
    others: &BTreeSet<SmolStr>,
) -> impl Iterator<Item = &'a ClusterName> + use<'a> {
    let mut terms = Vec::from_iter(others.iter().map(|other| scheduled_term(Some(other))));
    let known: usize = terms.iter().chain([&scheduled_term(Some(shard))]).map(|term| state.count_under(*term)).sum();
    // Some Workspace names a shard that is gone, so any parent may have it.
    if known < state.count_under(scheduled_term(None)) {
        terms = vec![scheduled_term(None)];
    }
    terms.into_iter().flat_map(|term| state.clusters_under(term, None))
}

/// Returns the clusters that are closed or orphaned, or whose parent this shard does not hold.
fn apart_from_parent(state: &Snapshot) -> impl Iterator<Item = &ClusterName> {
    let mut held: HashMap<WorkspacePath, bool> = HashMap::new();
    state.clusters().filter(move |cluster| {
        let Some(listing) = state.listing(cluster) else { return false };
        // A cluster without a parent, such as a home, is asked for in root.
        let parent = listing.path.parent().unwrap_or_else(|| (&ClusterName::ROOT).into());
        let is_beside_parent = *held.entry(parent).or_insert_with_key(|parent| {
            let all = Vec::from_iter(state.clusters_at(parent.as_str()));
            !all.is_empty() && all.iter().all(|one| Residence::holds(state, one))
        });
        listing.is_moving || listing.is_orphaned || !is_beside_parent
    })
}
