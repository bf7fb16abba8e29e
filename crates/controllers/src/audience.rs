//! A set of records that a tenant can make as large as it likes, and that is therefore read in slices.

use std::sync::Arc;

use warren_meta::{ClusterName, Key};
use warren_store::{Cluster, Record, Scope, SharedTerm, Snapshot, Term};

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Audience {
    /// The objects of a resource. The scope must name a cluster.
    Scope(Scope),
    /// What an indexer has filed under this term in a cluster. A record that changes moves to the end, and so may be met
    /// twice.
    Term(ClusterName, Term),
    /// The same in all clusters. Each that has such a record is woken, so the term should cover no more than is concerned.
    Shared(SharedTerm),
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
    /// Returns the cluster that has all its records, unless it spans clusters.
    pub fn only_cluster(&self) -> Option<&ClusterName> {
        match self {
            Self::Scope(scope) => scope.cluster.as_ref(),
            Self::Term(cluster, _) | Self::Content(cluster) => Some(cluster),
            Self::Shared(_) => None,
        }
    }

    /// Returns the clusters that may have some of its records, by name.
    pub fn clusters<'a>(
        &'a self,
        state: &'a Snapshot,
        after: Option<&'a ClusterName>,
    ) -> Box<dyn Iterator<Item = &'a ClusterName> + 'a> {
        match self {
            Self::Shared(term) => Box::new(state.clusters_under(*term, after)),
            _ => Box::new(self.only_cluster().filter(|_| after.is_none()).into_iter()),
        }
    }

    /// Returns its records in one of those clusters.
    pub fn records<'a>(
        &'a self,
        cluster: Cluster<'a>,
        after: Option<&'a Cursor>,
    ) -> Box<dyn Iterator<Item = &'a Arc<Record>> + 'a> {
        let key = after.map(|after| &after.key);
        let version = after.map_or(0, |after| after.version);
        match self {
            Self::Scope(scope) => Box::new(cluster.scan(scope, key)),
            Self::Term(_, term) => Box::new(cluster.lookup_after(*term, version)),
            Self::Shared(term) => Box::new(cluster.lookup_after(*term, version)),
            Self::Content(_) => Box::new(cluster.content_after(key)),
        }
    }
}
