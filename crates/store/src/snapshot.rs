//! Everything at one version. The maps are persistent, so a copy shares all that it does not change.

use std::cmp::Ordering;
use std::ops::Bound;
use std::sync::Arc;

use equivalent::{Comparable, Equivalent};
use imbl::{OrdMap, OrdSet};
use warren_meta::{ClusterName, Key, Resource, SmolStr, compare_names};

use crate::{Record, Size, Term};

/// The objects of one resource that a list or watch covers. `None` covers all.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Scope {
    pub cluster: Option<ClusterName>,
    pub resource: Resource,
    pub namespace: Option<SmolStr>,
    pub name: Option<SmolStr>,
}

impl Scope {
    pub fn everywhere(resource: &Resource) -> Self {
        Self { cluster: None, resource: resource.clone(), namespace: None, name: None }
    }

    pub fn of(key: &Key) -> Self {
        let Key { cluster, resource, namespace, name } = key.clone();
        Self { cluster: Some(cluster), resource, namespace: Some(namespace), name: Some(name) }
    }

    pub fn contains(&self, key: &Key) -> bool {
        self.resource.covers(&key.resource)
            && self.cluster.as_ref().is_none_or(|cluster| *cluster == key.cluster)
            && self.namespace.as_ref().is_none_or(|namespace| *namespace == key.namespace)
            && self.name.as_ref().is_none_or(|name| *name == key.name)
    }
}

#[derive(Clone, Default)]
pub struct Snapshot {
    version: u64,
    /// What changed before this version is unknown.
    loaded_at: u64,
    clusters: OrdMap<ClusterName, Cluster>,
    /// The second order, which serves wildcard requests.
    by_resource: OrdSet<(Resource, ClusterName)>,
    /// A record's version tells it from the others under the same term.
    index: OrdMap<(Term, u64), Arc<Record>>,
    /// What each cluster pays for outside itself.
    copies: OrdMap<ClusterName, Size>,
    objects: usize,
    size: Size,
}

#[derive(Clone)]
struct Cluster {
    collections: OrdMap<Resource, Collection>,
    objects: usize,
    /// This leaves out the records for which another cluster pays.
    size: Size,
    /// No collection that is empty now has changed after this version.
    last_emptied: u64,
}

#[derive(Clone, Default)]
struct Collection {
    records: OrdMap<Name, Arc<Record>>,
    per_namespace: OrdMap<SmolStr, usize>,
    last_change: u64,
}

impl Snapshot {
    /// The resourceVersion of a list of this snapshot.
    pub fn version(&self) -> u64 {
        self.version
    }

    pub fn objects(&self) -> usize {
        self.objects
    }

    /// The size of all objects' JSON.
    pub fn bytes(&self) -> u64 {
        self.size.bytes as u64
    }

    /// Returns an estimate of the memory that all objects take.
    pub fn memory(&self) -> u64 {
        self.size.memory as u64
    }

    pub fn get(&self, key: &Key) -> Option<&Arc<Record>> {
        self.find(&key.cluster, &key.resource, &key.namespace, &key.name)
    }

    pub fn find(
        &self,
        cluster: &ClusterName,
        resource: &Resource,
        namespace: &str,
        name: &str,
    ) -> Option<&Arc<Record>> {
        self.collection(cluster, resource)?.records.get(&NamespacedName(namespace, name))
    }

    /// The records of `scope` in key order, starting after the given key.
    pub fn scan<'a>(&'a self, scope: &'a Scope, after: Option<&'a Key>) -> impl Iterator<Item = &'a Arc<Record>> {
        let is_one = !scope.resource.has_any_identity();
        let all = (!is_one).then(|| {
            self.identities(&scope.resource).filter(move |stored| after.is_none_or(|key| **stored >= key.resource))
        });
        let resources = is_one.then_some(&scope.resource).into_iter().chain(all.into_iter().flatten());
        resources.flat_map(move |stored| self.scan_one(scope, stored, after.filter(|key| key.resource == *stored)))
    }

    /// Returns each way in which the resource is stored.
    fn identities<'a>(&'a self, resource: &'a Resource) -> impl Iterator<Item = &'a Resource> {
        let first = self.clusters.keys().next().unwrap_or(&ClusterName::ROOT).clone();
        let from =
            self.by_resource.range((Resource::from_text(resource.qualified()), first)..).map(|(stored, _)| stored);
        let mut last = None;
        from.take_while(|stored| stored.as_str().starts_with(resource.qualified()))
            .filter(move |stored| resource.covers(stored) && last.replace(*stored) != Some(*stored))
    }

    fn scan_one<'a>(
        &'a self,
        scope: &'a Scope,
        resource: &'a Resource,
        after: Option<&'a Key>,
    ) -> impl Iterator<Item = &'a Arc<Record>> {
        let first = after.map(|key| &key.cluster);
        let every = scope.cluster.is_none().then(|| self.holders(resource, first));
        let clusters = scope.cluster.iter().filter(move |cluster| first.is_none_or(|first| *cluster >= first));
        clusters.chain(every.into_iter().flatten()).flat_map(move |cluster| {
            let after =
                after.filter(|key| key.cluster == *cluster).map(|key| NamespacedName(&key.namespace, &key.name));
            let collection = self.collection(cluster, resource);
            let namespace = scope.namespace.as_deref();
            let name = scope.name.as_deref();
            collection.into_iter().flat_map(move |collection| collection.scan(namespace, name, after))
        })
    }

    /// Returns one cluster's records of a resource, in one namespace or in all.
    pub fn list<'a>(
        &'a self,
        cluster: &ClusterName,
        resource: &Resource,
        namespace: Option<&'a str>,
    ) -> impl Iterator<Item = &'a Arc<Record>> + use<'a> {
        self.collection(cluster, resource).into_iter().flat_map(move |records| records.scan(namespace, None, None))
    }

    /// Does the same, but starts after the key if that is of this resource.
    pub fn list_after<'a>(
        &'a self,
        cluster: &ClusterName,
        resource: &Resource,
        namespace: Option<&'a str>,
        after: Option<&'a Key>,
    ) -> impl Iterator<Item = &'a Arc<Record>> + use<'a> {
        let after = after.filter(|key| key.resource == *resource).map(|key| NamespacedName(&key.namespace, &key.name));
        self.collection(cluster, resource).into_iter().flat_map(move |records| records.scan(namespace, None, after))
    }

    /// Returns the records of a cluster in key order, starting after the given key.
    pub fn content_after<'a>(
        &'a self,
        cluster: &'a ClusterName,
        after: Option<&'a Key>,
    ) -> impl Iterator<Item = &'a Arc<Record>> {
        let resources = self.resources(cluster).filter(move |own| after.is_none_or(|key| **own >= key.resource));
        resources.flat_map(move |resource| self.list_after(cluster, resource, None, after))
    }

    pub fn count(&self, cluster: &ClusterName, resource: &Resource, namespace: Option<&str>) -> usize {
        self.collection(cluster, resource).map_or(0, |collection| match namespace {
            None => collection.records.len(),
            Some(namespace) => collection.per_namespace.get(namespace).copied().unwrap_or(0),
        })
    }

    pub fn objects_in(&self, cluster: &ClusterName) -> usize {
        self.clusters.get(cluster).map_or(0, |cluster| cluster.objects)
    }

    /// Returns the size of the JSON that counts for a cluster: its objects, and the shard's copies of its schemas.
    pub fn bytes_in(&self, cluster: &ClusterName) -> u64 {
        self.size_of(cluster).bytes as u64
    }

    /// Returns an estimate of the memory that the same objects take.
    pub fn memory_in(&self, cluster: &ClusterName) -> u64 {
        self.size_of(cluster).memory as u64
    }

    pub(crate) fn size_of(&self, cluster: &ClusterName) -> Size {
        let own = self.clusters.get(cluster).map(|cluster| cluster.size).unwrap_or_default();
        own + self.copies.get(cluster).copied().unwrap_or_default()
    }

    /// Returns each cluster for which something counts, some of them twice.
    pub(crate) fn payers(&self) -> impl Iterator<Item = &ClusterName> {
        self.clusters.keys().chain(self.copies.keys())
    }

    pub fn clusters(&self) -> impl Iterator<Item = &ClusterName> {
        self.clusters.keys()
    }

    /// The clusters that have objects of a resource.
    pub fn holders_of<'a>(&'a self, resource: &'a Resource) -> impl Iterator<Item = &'a ClusterName> {
        self.holders(resource, None)
    }

    /// The resources of which a cluster has objects.
    pub fn resources<'a>(&'a self, cluster: &ClusterName) -> impl Iterator<Item = &'a Resource> + use<'a> {
        self.clusters.get(cluster).into_iter().flat_map(|cluster| cluster.collections.keys())
    }

    /// Every record of a cluster.
    pub fn content<'a>(&'a self, cluster: &ClusterName) -> impl Iterator<Item = &'a Arc<Record>> + use<'a> {
        let collections = self.clusters.get(cluster).into_iter().flat_map(|cluster| cluster.collections.values());
        collections.flat_map(|collection| collection.records.values())
    }

    /// The records that an indexer filed under `term`, least recently changed first.
    pub fn lookup(&self, term: Term) -> impl Iterator<Item = &Arc<Record>> {
        self.index.range((term, 0)..=(term, u64::MAX)).map(|(_, record)| record)
    }

    /// Returns those of them that were last changed after `version`.
    pub fn lookup_after(&self, term: Term, version: u64) -> impl Iterator<Item = &Arc<Record>> {
        let range = (Bound::Excluded((term, version)), Bound::Included((term, u64::MAX)));
        self.index.range(range).map(|(_, record)| record)
    }

    /// Nothing in `scope` has changed after this version.
    pub(crate) fn last_change(&self, scope: &Scope) -> u64 {
        let cluster = scope.cluster.as_ref().and_then(|cluster| self.clusters.get(cluster));
        let known = cluster.map_or(self.version, |cluster| {
            cluster.collections.get(&scope.resource).map_or(cluster.last_emptied, |collection| collection.last_change)
        });
        known.max(self.loaded_at)
    }

    pub(crate) fn finish_load(&mut self, version: u64) {
        (self.version, self.loaded_at) = (version, version);
    }

    pub(crate) fn set_version(&mut self, version: u64) {
        self.version = version;
    }

    /// Returns the record that it replaces. `changed` is the version at which the collection counts as changed.
    pub(crate) fn put(&mut self, record: Arc<Record>, changed: u64) -> Option<Arc<Record>> {
        let key = record.key();
        let new_cluster =
            || Cluster { collections: OrdMap::new(), objects: 0, size: Size::default(), last_emptied: changed };
        let cluster = self.clusters.entry(key.cluster.clone()).or_insert_with(new_cluster);
        let collection = cluster.collections.entry(key.resource.clone()).or_insert_with(|| {
            self.by_resource.insert((key.resource.clone(), key.cluster.clone()));
            Collection::default()
        });
        collection.last_change = changed;
        let previous = match collection.records.get_mut(&NamespacedName(&key.namespace, &key.name)) {
            Some(place) => Some(std::mem::replace(place, Arc::clone(&record))),
            None => collection.records.insert(Name::of(key), Arc::clone(&record)),
        };
        if previous.is_none() && !key.namespace.is_empty() {
            *collection.per_namespace.entry(key.namespace.clone()).or_default() += 1;
        }
        cluster.objects += usize::from(previous.is_none());
        cluster.count(&mut self.copies, &record, record.footprint());
        if let Some(previous) = &previous {
            cluster.count(&mut self.copies, previous, -previous.footprint());
        }
        if let Some(previous) = &previous {
            self.forget(previous);
        }
        self.objects += 1;
        self.size += record.footprint();
        for term in record.terms() {
            self.index.insert((*term, record.version()), Arc::clone(&record));
        }
        previous
    }

    pub(crate) fn remove(&mut self, key: &Key, changed: u64) -> Option<Arc<Record>> {
        let cluster = self.clusters.get_mut(&key.cluster)?;
        let collection = cluster.collections.get_mut(&key.resource)?;
        let previous = collection.records.remove(&NamespacedName(&key.namespace, &key.name))?;
        collection.last_change = changed;
        cluster.objects -= 1;
        match collection.per_namespace.get_mut(&key.namespace) {
            Some(1) => drop(collection.per_namespace.remove(&key.namespace)),
            Some(count) => *count -= 1,
            None => {}
        }
        let is_emptied = collection.records.is_empty();
        cluster.count(&mut self.copies, &previous, -previous.footprint());
        if is_emptied {
            cluster.collections.remove(&key.resource);
            cluster.last_emptied = changed;
            self.by_resource.remove(&(key.resource.clone(), key.cluster.clone()));
            if cluster.collections.is_empty() {
                self.clusters.remove(&key.cluster);
            }
        }
        self.forget(&previous);
        Some(previous)
    }

    fn forget(&mut self, record: &Record) {
        self.objects -= 1;
        self.size += -record.footprint();
        for term in record.terms() {
            self.index.remove(&(*term, record.version()));
        }
    }

    fn collection(&self, cluster: &ClusterName, resource: &Resource) -> Option<&Collection> {
        self.clusters.get(cluster)?.collections.get(resource)
    }

    /// The clusters, from `first` on, that have objects of `resource`.
    fn holders<'a>(
        &'a self,
        resource: &'a Resource,
        first: Option<&ClusterName>,
    ) -> impl Iterator<Item = &'a ClusterName> + use<'a> {
        let first = first.or_else(|| self.clusters.keys().next()).unwrap_or(&ClusterName::ROOT).clone();
        let from = self.by_resource.range((resource.clone(), first)..);
        from.take_while(move |(held, _)| held == resource).map(|(_, cluster)| cluster)
    }
}

impl Cluster {
    /// Counts a change in the size of one of its records for whoever pays for that.
    fn count(&mut self, copies: &mut OrdMap<ClusterName, Size>, record: &Record, change: Size) {
        let payer = record.payer();
        if *payer == record.key().cluster {
            self.size += change;
            return;
        }
        let size = copies.remove(&*payer).unwrap_or_default() + change;
        if size != Size::default() {
            copies.insert(payer.into_owned(), size);
        }
    }
}

impl Collection {
    fn scan<'a>(
        &'a self,
        namespace: Option<&'a str>,
        name: Option<&'a str>,
        after: Option<NamespacedName<'a>>,
    ) -> impl Iterator<Item = &'a Arc<Record>> {
        // A name narrows the range only inside one namespace.
        let only = name.filter(|_| namespace.is_some());
        let first = NamespacedName(namespace.unwrap_or(""), only.unwrap_or(""));
        let start = after.filter(|after| *after >= first).map_or(Bound::Included(first), Bound::Excluded);
        let records = self.records.range::<_, NamespacedName<'_>>((start, Bound::Unbounded)).map(|(_, record)| record);
        records
            .take_while(move |record| {
                namespace.is_none_or(|namespace| record.key().namespace == namespace)
                    && only.is_none_or(|name| record.key().name == name)
            })
            .filter(move |record| name.is_none_or(|name| record.key().name == name))
    }
}

/// Namespace and name.
#[derive(Clone, Copy, PartialEq, Eq)]
struct NamespacedName<'a>(&'a str, &'a str);

impl Ord for NamespacedName<'_> {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        compare_names(self.0, other.0).then_with(|| compare_names(self.1, other.1))
    }
}

impl PartialOrd for NamespacedName<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// The map's inner nodes keep copies of keys that have left it. A key must therefore not hold on to its record.
#[derive(Clone, PartialEq, Eq)]
struct Name(Arc<(SmolStr, SmolStr)>);

impl Ord for Name {
    fn cmp(&self, other: &Self) -> Ordering {
        self.borrowed().cmp(&other.borrowed())
    }
}

impl PartialOrd for Name {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Name {
    fn of(key: &Key) -> Self {
        Self(Arc::new((key.namespace.clone(), key.name.clone())))
    }

    fn borrowed(&self) -> NamespacedName<'_> {
        NamespacedName(&self.0.0, &self.0.1)
    }
}

impl Equivalent<Name> for NamespacedName<'_> {
    fn equivalent(&self, name: &Name) -> bool {
        *self == name.borrowed()
    }
}

impl Comparable<Name> for NamespacedName<'_> {
    fn compare(&self, name: &Name) -> Ordering {
        self.cmp(&name.borrowed())
    }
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
        (0..1000).for_each(|number| drop(state.put(record(number), 1)));
        for number in 0..1000 {
            let old =
                if number % 2 == 0 { state.put(record(number), 2) } else { state.remove(record(number).key(), 2) };
            assert_eq!(Arc::strong_count(&old.unwrap()), 1);
        }
    }
}
