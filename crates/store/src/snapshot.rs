//! Everything at one version: the directory of all clusters, and the records of those that are awake.
//!
//! The maps are persistent, so a copy shares all that it does not change. Records are reached only through
//! [`Snapshot::open`], which fails for a cluster that sleeps, so "not loaded" cannot be taken for "absent".

mod change;
mod collection;
mod content;
mod directory;
mod entry;
mod headings;
mod sharers;
mod stored;
mod summary;

use std::sync::Arc;

use imbl::{OrdMap, OrdSet};
use warren_meta::{ClusterName, Key, Resource};

pub(crate) use self::change::Filling;
pub use self::content::Cluster;
pub use self::directory::Sealing;
use self::entry::Body;
pub use self::entry::{Checkpoint, Listing};
pub(crate) use self::entry::{ENTRY_BYTES, Entry};
use self::headings::Headings;
pub(crate) use self::sharers::{Sharer, Sharers};
pub(crate) use self::stored::StoredDirectory;
use self::summary::Heading;
use crate::source::Part;
use crate::{Loaded, NotLoaded, Record, Scope, SharedTerm, Size};

#[derive(Clone, Default)]
pub struct Snapshot {
    version: u64,
    /// What changed before this version is unknown.
    loaded_at: u64,
    clusters: OrdMap<ClusterName, Arc<Entry>>,
    /// Each cluster that has a path, by a hash of that.
    paths: OrdSet<(u64, ClusterName)>,
    headings: Headings,
    /// What each cluster pays for outside itself.
    copies: OrdMap<ClusterName, Size>,
    objects: usize,
    size: Size,
}

/// Whether a cluster is one of those that never sleep.
pub(crate) fn is_resident(cluster: &ClusterName) -> bool {
    *cluster == ClusterName::ROOT || cluster.is_system()
}

impl Snapshot {
    /// Returns a cluster's records, and counts as a use of it. One that does not exist has none.
    pub fn open<'a>(&'a self, cluster: &ClusterName) -> Loaded<Cluster<'a>> {
        self.open_for(cluster, None)
    }

    pub fn root(&self) -> Cluster<'_> {
        self.open(&ClusterName::ROOT).expect("root never sleeps")
    }

    /// Panics unless the name is that of a system cluster.
    pub fn system(&self, cluster: &ClusterName) -> Cluster<'_> {
        assert!(cluster.is_system(), "{cluster} is no system cluster");
        self.open(cluster).expect("system clusters never sleep")
    }

    /// A cluster that has nothing of the only resource that will be read need not be awake, and is not kept so.
    fn open_for<'a>(&'a self, cluster: &ClusterName, only: Option<&Resource>) -> Loaded<Cluster<'a>> {
        match self.clusters.get(cluster).map(|entry| &entry.body) {
            Some(Body::Awake(content)) => {
                content.presence.note_use();
                Ok(content.open())
            }
            Some(Body::Asleep(summary))
                if only.is_none_or(|only| summary.count(&Heading::Resource(only.clone())) > 0) =>
            {
                Err(NotLoaded { cluster: cluster.clone() })
            }
            Some(Body::Asleep(_)) | None => Ok(Cluster::empty(cluster)),
        }
    }

    /// Reading across clusters keeps none of them awake.
    fn visit<'a>(&'a self, cluster: &ClusterName) -> Loaded<Cluster<'a>> {
        match self.clusters.get(cluster).map(|entry| &entry.body) {
            Some(Body::Awake(content)) => Ok(content.open()),
            _ => self.open(cluster),
        }
    }

    pub fn get(&self, key: &Key) -> Loaded<Option<&Arc<Record>>> {
        self.find(&key.cluster, &key.resource, &key.namespace, &key.name)
    }

    pub fn find(
        &self,
        cluster: &ClusterName,
        resource: &Resource,
        namespace: &str,
        name: &str,
    ) -> Loaded<Option<&Arc<Record>>> {
        Ok(self.open_for(cluster, Some(resource))?.find(resource, namespace, name))
    }

    /// Returns one cluster's records of a resource, in one namespace or in all.
    pub fn list<'a>(
        &'a self,
        cluster: &ClusterName,
        resource: &Resource,
        namespace: Option<&'a str>,
    ) -> Loaded<impl Iterator<Item = &'a Arc<Record>> + use<'a>> {
        Ok(self.open_for(cluster, Some(resource))?.list(resource, namespace))
    }

    /// Returns the records of `scope` by resource, cluster, namespace and name, starting after the given key. A sleeping
    /// cluster that has objects of the resource gives one error in their place.
    pub fn scan<'a>(
        &'a self,
        scope: &'a Scope,
        after: Option<&'a Key>,
    ) -> impl Iterator<Item = Loaded<&'a Arc<Record>>> {
        self.collections(scope, after).flat_map(move |(resource, cluster)| {
            let opened =
                if scope.cluster.is_some() { self.open_for(cluster, Some(resource)) } else { self.visit(cluster) };
            let after = after.filter(|key| key.cluster == *cluster && key.resource == *resource);
            each(opened.map(|opened| opened.part(resource, scope.namespace.as_deref(), scope.name.as_deref(), after)))
        })
    }

    /// Returns the records of `scope` in one of its collections, after the given key if that is in there too.
    pub(crate) fn part<'a>(
        &'a self,
        part: &Part,
        scope: &'a Scope,
        after: Option<&'a Key>,
    ) -> Loaded<impl Iterator<Item = &'a Arc<Record>> + use<'a>> {
        let (resource, after) =
            (part.resource.as_ref().unwrap_or(&scope.resource), after.filter(|key| part.contains(key)));
        Ok(self.visit(&part.cluster)?.part(resource, scope.namespace.as_deref(), scope.name.as_deref(), after))
    }

    /// Returns the collections that a scope covers, from that of the given key on.
    pub(crate) fn collections<'a>(
        &'a self,
        scope: &'a Scope,
        after: Option<&'a Key>,
    ) -> impl Iterator<Item = (&'a Resource, &'a ClusterName)> {
        let is_one = !scope.resource.has_any_identity();
        let all = (!is_one).then(|| {
            self.identities(&scope.resource).filter(move |stored| after.is_none_or(|key| **stored >= key.resource))
        });
        let resources = is_one.then_some(&scope.resource).into_iter().chain(all.into_iter().flatten());
        resources.flat_map(move |stored| {
            let first = after.filter(|key| key.resource == *stored).map(|key| &key.cluster);
            let every = scope.cluster.is_none().then(|| self.holders(Heading::Resource(stored.clone()), first));
            let one = scope.cluster.iter().filter(move |cluster| first.is_none_or(|first| *cluster >= first));
            one.chain(every.into_iter().flatten()).map(move |cluster| (stored, cluster))
        })
    }

    /// Returns the records of all clusters under a term. A sleeping cluster that has any gives one error in their place.
    pub fn lookup(&self, term: SharedTerm) -> impl Iterator<Item = Loaded<&Arc<Record>>> {
        self.clusters_under(term, None)
            .flat_map(move |cluster| each(self.open(cluster).map(|opened| opened.lookup(term))))
    }
}

/// Turns a failure to open a cluster into a single item.
fn each<T>(items: Loaded<impl Iterator<Item = T>>) -> impl Iterator<Item = Loaded<T>> {
    let (items, missed) = match items {
        Ok(items) => (Some(items), None),
        Err(missed) => (None, Some(Err(missed))),
    };
    items.into_iter().flatten().map(Ok).chain(missed)
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use warren_meta::well_known::resources::CONFIG_MAPS;

    use super::*;

    #[test]
    fn a_record_that_is_replaced_or_removed_is_let_go() {
        let record = |number: u64| {
            let key = Key::new(&ClusterName::ROOT, &CONFIG_MAPS, "n", &number.to_string());
            Record::detached(&key, &json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {}}), 1).unwrap()
        };
        let mut state = Snapshot::default();
        (0..1000).for_each(|number| drop(state.put(&record(number), 1)));
        for number in 0..1000 {
            let old =
                if number % 2 == 0 { state.put(&record(number), 2) } else { state.remove(record(number).key(), 2) };
            assert_eq!(Arc::strong_count(&old.unwrap().unwrap()), 1);
        }
    }
}
