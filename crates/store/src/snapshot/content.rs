//! The records and the index of a cluster that is awake.

use std::ops::Bound;
use std::sync::{Arc, LazyLock};

use imbl::OrdMap;
use warren_meta::{ClusterName, Key, Resource};

use super::collection::Collection;
use super::sharers::Sharers;
use super::summary::{Heading, Line, Summary};
use crate::pin::Presence;
use crate::{Record, Scope, Term};

#[derive(Clone)]
pub(crate) struct Content {
    name: ClusterName,
    collections: OrdMap<Resource, Collection>,
    /// A record's version tells it from the others under the same term.
    index: OrdMap<(Term, u64), Arc<Record>>,
    /// The number of records under each heading that is not a resource.
    counts: OrdMap<Heading, usize>,
    /// Their terms are in neither `index` nor `counts`.
    pub sharers: Sharers,
    /// No collection that is empty now has changed after this version.
    last_emptied: u64,
    /// Every version of this content shares it, from the load to the last snapshot that has one.
    pub presence: Arc<Presence>,
}

impl Content {
    pub fn new(name: &ClusterName, last_emptied: u64) -> Self {
        Self {
            name: name.clone(),
            collections: OrdMap::new(),
            index: OrdMap::new(),
            counts: OrdMap::new(),
            sharers: Sharers::default(),
            last_emptied,
            presence: Arc::default(),
        }
    }

    pub fn open(&self) -> Cluster<'_> {
        Cluster { content: self, missing: None }
    }

    /// Returns the record that it replaces.
    pub fn put(&mut self, record: &Arc<Record>, changed: u64) -> Option<Arc<Record>> {
        let collection = self.collections.entry(record.key().resource.clone()).or_default();
        collection.last_change = changed;
        let previous = collection.put(record);
        if let Some(previous) = &previous {
            self.unfile(previous);
        }
        self.file(record);
        previous
    }

    pub fn remove(&mut self, key: &Key, changed: u64) -> Option<Arc<Record>> {
        let collection = self.collections.get_mut(&key.resource)?;
        let previous = collection.remove(key)?;
        collection.last_change = changed;
        if collection.count(None) == 0 {
            self.collections.remove(&key.resource);
            self.last_emptied = changed;
        }
        self.unfile(&previous);
        Some(previous)
    }

    fn file(&mut self, record: &Arc<Record>) {
        let terms = if self.sharers.add(record) { &[] } else { record.terms() };
        for term in terms {
            self.index.insert((*term, record.version()), Arc::clone(record));
        }
        for heading in Heading::beside_resource(record, terms) {
            *self.counts.entry(heading).or_default() += 1;
        }
    }

    fn unfile(&mut self, record: &Arc<Record>) {
        let terms = if self.sharers.remove(record) { &[] } else { record.terms() };
        for term in terms {
            self.index.remove(&(*term, record.version()));
        }
        for heading in Heading::beside_resource(record, terms) {
            match self.counts.get_mut(&heading) {
                Some(count @ 2..) => *count -= 1,
                _ => drop(self.counts.remove(&heading)),
            }
        }
    }

    pub(super) fn count(&self, heading: &Heading) -> usize {
        let counted = || self.counts.get(heading).copied().unwrap_or(0);
        match heading {
            Heading::Resource(resource) => self.open().count(resource, None),
            Heading::Sealed(_) => counted(),
            Heading::Term(term) => counted() + self.sharers.under((*term).into()).count(),
        }
    }

    pub(super) fn last_change(&self, resource: &Resource) -> u64 {
        self.collections.get(resource).map_or(self.last_emptied, |collection| collection.last_change)
    }

    /// A term counts twice if both a sharer and another record have it.
    pub(super) fn headings(&self) -> usize {
        self.collections.len() + self.counts.len() + self.sharers.headings()
    }

    /// Returns what the directory keeps while the cluster sleeps.
    pub(super) fn summary(&self) -> Summary {
        let resources = self.collections.iter().map(|(resource, collection)| Line {
            heading: Heading::Resource(resource.clone()),
            count: collection.count(None),
            last_change: collection.last_change,
        });
        let mut counts = self.counts.clone();
        for term in self.sharers.shared_terms() {
            *counts.entry(Heading::Term(term)).or_default() += 1;
        }
        let others = counts.into_iter().map(|(heading, count)| Line { heading, count, last_change: 0 });
        Summary::of(resources.chain(others).collect(), self.last_emptied)
    }

    /// Takes over when each collection last changed, which the backend does not know.
    pub(super) fn date_from(&mut self, summary: &Summary) {
        self.last_emptied = summary.last_emptied();
        for resource in summary.resources() {
            if let Some(collection) = self.collections.get_mut(resource) {
                collection.last_change = summary.last_change(resource);
            }
        }
    }
}

/// One logical cluster that is open in a snapshot. What it lacks does not exist.
#[derive(Clone, Copy)]
pub struct Cluster<'a> {
    content: &'a Content,
    /// A checksum of the name, if no such cluster exists.
    missing: Option<u32>,
}

impl<'a> Cluster<'a> {
    pub(super) fn empty(name: &ClusterName) -> Self {
        static NOTHING: LazyLock<Content> = LazyLock::new(|| Content::new(&ClusterName::ROOT, 0));
        Self { content: &NOTHING, missing: Some(crc32fast::hash(name.as_str().as_bytes())) }
    }

    /// Panics for a key of another cluster, whose object must not pass for absent.
    pub fn get(self, key: &Key) -> Option<&'a Arc<Record>> {
        let is_own = match self.missing {
            None => key.cluster == self.content.name,
            Some(checksum) => checksum == crc32fast::hash(key.cluster.as_str().as_bytes()),
        };
        assert!(is_own, "{key} is looked for in another cluster");
        self.find(&key.resource, &key.namespace, &key.name)
    }

    pub fn find(self, resource: &Resource, namespace: &str, name: &str) -> Option<&'a Arc<Record>> {
        self.content.collections.get(resource)?.get(namespace, name)
    }

    /// Returns the records of a resource, in one namespace or in all.
    pub fn list(
        self,
        resource: &Resource,
        namespace: Option<&'a str>,
    ) -> impl Iterator<Item = &'a Arc<Record>> + use<'a> {
        self.list_after(resource, namespace, None)
    }

    /// Does the same, but starts after the key if that is of this resource.
    pub fn list_after(
        self,
        resource: &Resource,
        namespace: Option<&'a str>,
        after: Option<&'a Key>,
    ) -> impl Iterator<Item = &'a Arc<Record>> + use<'a> {
        self.part(resource, namespace, None, after.filter(|key| key.resource == *resource))
    }

    /// Returns this cluster's records of `scope` in key order, starting after the given key of this cluster.
    pub fn scan(self, scope: &'a Scope, after: Option<&'a Key>) -> impl Iterator<Item = &'a Arc<Record>> {
        let is_one = !scope.resource.has_any_identity();
        let all = (!is_one).then(|| self.resources().filter(|stored| scope.resource.covers(stored)));
        let resources = is_one.then_some(&scope.resource).into_iter().chain(all.into_iter().flatten());
        resources.filter(move |stored| after.is_none_or(|key| **stored >= key.resource)).flat_map(move |stored| {
            let after = after.filter(|key| key.resource == *stored);
            self.part(stored, scope.namespace.as_deref(), scope.name.as_deref(), after)
        })
    }

    pub(super) fn part(
        self,
        resource: &Resource,
        namespace: Option<&'a str>,
        name: Option<&'a str>,
        after: Option<&'a Key>,
    ) -> impl Iterator<Item = &'a Arc<Record>> + use<'a> {
        self.content.collections.get(resource).into_iter().flat_map(move |records| records.scan(namespace, name, after))
    }

    /// Returns every record, in key order.
    pub fn content(self) -> impl Iterator<Item = &'a Arc<Record>> {
        self.content.collections.values().flat_map(Collection::records)
    }

    /// Returns those that follow the given key.
    pub fn content_after(self, after: Option<&'a Key>) -> impl Iterator<Item = &'a Arc<Record>> {
        let resources = self.resources().filter(move |own| after.is_none_or(|key| **own >= key.resource));
        resources.flat_map(move |resource| self.list_after(resource, None, after))
    }

    /// Returns the resources of which the cluster has objects.
    pub fn resources(self) -> impl Iterator<Item = &'a Resource> {
        self.content.collections.keys()
    }

    pub fn count(self, resource: &Resource, namespace: Option<&str>) -> usize {
        self.content.collections.get(resource).map_or(0, |collection| collection.count(namespace))
    }

    /// Returns the records that an indexer filed under `term`, least recently changed first.
    pub fn lookup<T: Into<Term>>(self, term: T) -> impl Iterator<Item = &'a Arc<Record>> + use<'a, T> {
        let term = term.into();
        let filed = self.content.index.range((term, 0)..=(term, u64::MAX)).map(|(_, record)| record);
        by_version(filed, self.content.sharers.under(term))
    }

    /// Returns those of them that were last changed after `version`.
    pub fn lookup_after<T: Into<Term>>(
        self,
        term: T,
        version: u64,
    ) -> impl Iterator<Item = &'a Arc<Record>> + use<'a, T> {
        let term = term.into();
        let range = (Bound::Excluded((term, version)), Bound::Included((term, u64::MAX)));
        let filed = self.content.index.range(range).map(|(_, record)| record);
        by_version(filed, self.content.sharers.under(term).filter(move |record| record.version() > version))
    }

    /// Returns how many references the cluster has to one of its records.
    pub(crate) fn references_to(self, record: &Arc<Record>) -> usize {
        1 + if self.content.sharers.contains(record) { 1 } else { record.terms().len() }
    }
}

/// Merges two lists that are in the order of their versions.
fn by_version<'a>(
    filed: impl Iterator<Item = &'a Arc<Record>>,
    sharers: impl Iterator<Item = &'a Arc<Record>>,
) -> impl Iterator<Item = &'a Arc<Record>> {
    let (mut filed, mut sharers) = (filed.peekable(), sharers.peekable());
    std::iter::from_fn(move || match sharers.peek() {
        Some(sharer) => filed.next_if(|record| record.version() < sharer.version()).or_else(|| sharers.next()),
        None => filed.next(),
    })
}
