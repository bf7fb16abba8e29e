//! A set of records that a tenant can make as large as it likes, and that is therefore read in slices.

use std::sync::Arc;

use warren_meta::{ClusterName, Key, Resource};
use warren_store::{Record, Scope, Snapshot, Term};

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Audience {
    /// The objects of a resource, in one cluster or in all.
    Scope(Scope),
    /// What an indexer has filed under this term. A record that changes moves to the end, and so may be met twice.
    Term(Term),
    /// All that a cluster holds.
    Content(ClusterName),
}

/// The last record that was read.
#[derive(Clone)]
pub(crate) struct Cursor {
    key: Key,
    version: u64,
}

impl Cursor {
    pub fn at(record: &Record) -> Self {
        Self { key: record.key().clone(), version: record.version() }
    }
}

impl Audience {
    pub fn everywhere(resource: &Resource) -> Self {
        Self::Scope(Scope::everywhere(resource))
    }

    pub fn records<'a>(
        &'a self,
        state: &'a Snapshot,
        after: Option<&'a Cursor>,
    ) -> Box<dyn Iterator<Item = &'a Arc<Record>> + 'a> {
        let key = after.map(|after| &after.key);
        match self {
            Self::Scope(scope) => Box::new(state.scan(scope, key)),
            Self::Term(term) => Box::new(state.lookup_after(*term, after.map_or(0, |after| after.version))),
            Self::Content(cluster) => Box::new(state.content_after(cluster, key)),
        }
    }
}
