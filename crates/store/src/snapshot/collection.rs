//! One cluster's records of one resource, in the order of their names.

use std::cmp::Ordering;
use std::ops::Bound;
use std::sync::Arc;

use equivalent::{Comparable, Equivalent};
use imbl::OrdMap;
use warren_meta::{Key, SmolStr, compare_names};

use crate::Record;

#[derive(Clone, Default)]
pub(super) struct Collection {
    records: OrdMap<Name, Arc<Record>>,
    per_namespace: OrdMap<SmolStr, usize>,
    pub last_change: u64,
}

impl Collection {
    pub fn get(&self, namespace: &str, name: &str) -> Option<&Arc<Record>> {
        self.records.get(&NamespacedName(namespace, name))
    }

    pub fn count(&self, namespace: Option<&str>) -> usize {
        match namespace {
            None => self.records.len(),
            Some(namespace) => self.per_namespace.get(namespace).copied().unwrap_or(0),
        }
    }

    pub fn records(&self) -> impl Iterator<Item = &Arc<Record>> {
        self.records.values()
    }

    /// Returns the record that it replaces.
    pub fn put(&mut self, record: &Arc<Record>) -> Option<Arc<Record>> {
        let key = record.key();
        if let Some(place) = self.records.get_mut(&NamespacedName(&key.namespace, &key.name)) {
            return Some(std::mem::replace(place, Arc::clone(record)));
        }
        if !key.namespace.is_empty() {
            *self.per_namespace.entry(key.namespace.clone()).or_default() += 1;
        }
        self.records.insert(Name::of(key), Arc::clone(record))
    }

    pub fn remove(&mut self, key: &Key) -> Option<Arc<Record>> {
        let previous = self.records.remove(&NamespacedName(&key.namespace, &key.name))?;
        match self.per_namespace.get_mut(&key.namespace) {
            Some(1) => drop(self.per_namespace.remove(&key.namespace)),
            Some(count) => *count -= 1,
            None => {}
        }
        Some(previous)
    }

    pub fn scan<'a>(
        &'a self,
        namespace: Option<&'a str>,
        name: Option<&'a str>,
        after: Option<&'a Key>,
    ) -> impl Iterator<Item = &'a Arc<Record>> {
        let after = after.map(|key| NamespacedName(&key.namespace, &key.name));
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
