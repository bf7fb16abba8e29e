//! The objects that say something about every shard, and so change when a Shard does.

use warren_meta::well_known::resources::{API_EXPORTS, CACHED_SLICES, ENDPOINT_SLICES, WORKSPACE_TYPES};
use warren_meta::{Key, Resource};
use warren_store::{Record, SharedTerm, Term};

use crate::audience::Audience;

pub(crate) static PARTITION_SETS: Resource = Resource::from_static("partitionsets.topology.kcp.io");

/// Root exports some of these, which are then stored under its identity.
pub(crate) static FOLLOWERS: [&Resource; 5] =
    [&API_EXPORTS, &CACHED_SLICES, &ENDPOINT_SLICES, &PARTITION_SETS, &WORKSPACE_TYPES];

fn term(stored_as: &Resource) -> SharedTerm {
    SharedTerm::new(&["follows shards", stored_as.as_str()])
}

pub(crate) fn index(record: &Record, terms: &mut Vec<Term>) {
    let Key { resource, namespace, .. } = record.key();
    if namespace.is_empty() && FOLLOWERS.iter().any(|follower| resource.qualified() == follower.as_str()) {
        terms.push(term(resource).into());
    }
}

/// Returns the objects of one of those resources, in all clusters.
pub(crate) fn all_of(stored_as: &Resource) -> Audience {
    Audience::Shared(term(stored_as))
}
