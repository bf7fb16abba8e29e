//! A collection in memory, packed and without managedFields. While its server is away it stays as it was.

mod packer;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt::{self, Display};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use anyhow::{Result, ensure};
use parking_lot::RwLock;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::watch;
use tokio::time::timeout;
use warren_client::{Change, Detail, Failure, Follower, version_of};
use warren_fairness::Work;
use warren_meta::well_known::annotations::CLUSTER;
use warren_meta::{ClusterName, Object};

use self::packer::{Packed, Packer};

const CATCH_UP: Duration = Duration::from_secs(5);

/// An object's cluster, namespace and name. The first two may be empty.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Id(Arc<str>);

impl Id {
    pub fn new(cluster: &str, namespace: &str, name: &str) -> Self {
        Self(format!("{cluster}/{namespace}/{name}").into())
    }

    pub fn of(object: &Value) -> Self {
        Self::new(object.annotation(CLUSTER).unwrap_or_default(), object.namespace(), object.name())
    }

    pub fn cluster(&self) -> &str {
        self.part(0)
    }

    pub fn namespace(&self) -> &str {
        self.part(1)
    }

    pub fn name(&self) -> &str {
        self.part(2)
    }

    fn part(&self, place: usize) -> &str {
        self.0.splitn(3, '/').nth(place).unwrap_or_default()
    }
}

impl Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Work for Id {
    fn cluster(&self) -> ClusterName {
        ClusterName::parse(self.part(0)).unwrap_or(ClusterName::ROOT)
    }
}

/// Objects are filed under keys. That of a copy is its original's id.
#[derive(Default)]
struct Table {
    /// By their own ids.
    objects: BTreeMap<Id, Entry>,
    /// A key, and the id of an object under it.
    index: BTreeSet<(Id, Id)>,
    /// The sum of the objects' weights, by namespace.
    weights: HashMap<Box<str>, u64>,
    packer: Packer,
}

struct Entry {
    packed: Packed,
    keys: Box<[Id]>,
    weight: u64,
}

impl Table {
    fn ids_under(&self, key: &Id) -> impl Iterator<Item = &Id> {
        self.index.range((key.clone(), Id::default())..).take_while(move |(own, _)| own == key).map(|(_, id)| id)
    }

    /// Returns the keys.
    fn put(&mut self, mut object: Value, is_weighed: bool, file: &impl Fn(&mut Value) -> Vec<Id>) -> Vec<Id> {
        let weight = if is_weighed { object.to_string().len() as u64 } else { 0 };
        object.unset(&["metadata", "managedFields"]);
        let (keys, id) = (file(&mut object), Id::of(&object));
        let id = keys.iter().find(|key| **key == id).cloned().unwrap_or(id);
        self.index.extend(keys.iter().map(|key| (key.clone(), id.clone())));
        if !keys.is_empty() {
            if is_weighed {
                *self.weights.entry(id.namespace().into()).or_default() += weight;
            }
            self.objects.insert(id, Entry { packed: self.packer.pack(object), keys: keys.as_slice().into(), weight });
        }
        keys
    }

    /// Returns it, and the keys that it was under.
    fn remove(&mut self, object: &Value) -> (Option<Packed>, Vec<Id>) {
        let Some((id, old)) = self.objects.remove_entry(&Id::of(object)) else { return (None, Vec::new()) };
        old.keys.iter().for_each(|key| _ = self.index.remove(&(key.clone(), id.clone())));
        match self.weights.get_mut(id.namespace()) {
            Some(sum) if *sum > old.weight => *sum -= old.weight,
            _ => drop(self.weights.remove(id.namespace())),
        }
        (Some(old.packed), old.keys.into())
    }
}

#[derive(Default)]
pub struct Cache {
    table: RwLock<Table>,
    /// The newest version seen. `None` until a list is whole.
    progress: watch::Sender<Option<u64>>,
    /// The newest version that this process has written.
    written: AtomicU64,
    is_weighed: bool,
}

fn number(version: &str) -> u64 {
    version.parse().unwrap_or(0)
}

impl Cache {
    /// Returns one that also adds up the size of its objects' JSON, as the server has it.
    pub(crate) fn weighed() -> Self {
        Self { is_weighed: true, ..Self::default() }
    }

    pub(crate) fn bytes_in(&self, namespace: &str) -> u64 {
        self.table.read().weights.get(namespace).copied().unwrap_or(0)
    }

    /// `file` gives an object's keys, and may trim it. One without keys is left out. `changed` is told each key once
    /// the cache shows the change.
    pub async fn fill(
        &self,
        from: Follower,
        file: impl Fn(&mut Value) -> Vec<Id> + Sync,
        changed: impl Fn(&Id) + Sync,
    ) {
        let mut next = Table::default();
        let visit = |change: Change<'_>| {
            let (version, keys) = match change {
                Change::Listing => {
                    next = Table::default();
                    // The server may have come back with lower versions.
                    self.written.store(0, Relaxed);
                    self.progress.send_replace(None);
                    return;
                }
                Change::Item(object) => return drop(next.put(object, self.is_weighed, &file)),
                Change::Listed(version) => {
                    let old = self.keys();
                    *self.table.write() = std::mem::take(&mut next);
                    (number(version), [old, self.keys()].concat())
                }
                Change::Put(object) => {
                    let mut table = self.table.write();
                    // While the old version lives, the parts that have not changed need no deflating.
                    let (_old, keys) = table.remove(&object);
                    (number(version_of(&object)), [keys, table.put(object, self.is_weighed, &file)].concat())
                }
                Change::Removed(object) => (number(version_of(&object)), self.table.write().remove(&object).1),
            };
            self.progress.send_replace(Some(version));
            keys.iter().for_each(&changed);
        };
        from.run(Detail::Whole, visit).await;
    }

    pub async fn filled(&self) {
        let _ = self.progress.subscribe().wait_for(Option::is_some).await;
    }

    /// Makes [`Cache::current`] wait for this write.
    pub fn expect(&self, written: &Value) {
        self.written.fetch_max(number(version_of(written)), Relaxed);
    }

    /// Fails unless the cache shows all that this process has written, so that no step is taken twice.
    pub async fn current(&self) -> Result<&Self> {
        let (written, mut progress) = (self.written.load(Relaxed), self.progress.subscribe());
        let settled = progress.wait_for(|seen| seen.is_none_or(|seen| seen >= written));
        let is_current = matches!(timeout(CATCH_UP, settled).await, Ok(Ok(seen)) if seen.is_some());
        ensure!(is_current, Failure::Unreachable("its watch is not established, or is behind".into()));
        Ok(self)
    }

    pub fn keys(&self) -> Vec<Id> {
        self.table.read().index.iter().map(|(key, _)| key.clone()).collect()
    }

    /// Returns the keys that start with `prefix`, each once.
    pub fn keys_from(&self, prefix: &str) -> Vec<Id> {
        let table = self.table.read();
        let from = table.index.range((Id(prefix.into()), Id::default())..).map(|(key, _)| key);
        let mut keys = Vec::from_iter(from.take_while(|key| key.0.starts_with(prefix)).cloned());
        keys.dedup();
        keys
    }

    /// Returns the keys that the object with this id is filed under.
    pub fn keys_of(&self, id: &Id) -> Box<[Id]> {
        self.table.read().objects.get(id).map(|entry| entry.keys.clone()).unwrap_or_default()
    }

    /// Returns the ids of the objects under a key, and unpacks none.
    pub fn ids_under(&self, key: &Id) -> Vec<Id> {
        self.table.read().ids_under(key).cloned().collect()
    }

    pub fn has(&self, key: &Id) -> bool {
        self.table.read().ids_under(key).next().is_some()
    }

    pub fn get(&self, key: &Id) -> Vec<Value> {
        let table = self.table.read();
        table.ids_under(key).filter_map(|id| table.objects.get(id)?.packed.open()).collect()
    }

    pub fn all(&self) -> Vec<Value> {
        self.table.read().objects.values().filter_map(|entry| entry.packed.open()).collect()
    }
}

/// Files an object under its own id.
pub fn by_id(object: &mut Value) -> Vec<Id> {
    vec![Id::of(object)]
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn objects_are_found_by_their_key_and_have_no_managed_fields() {
        let (cache, key) = (Cache::default(), Id::new("a", "b", "c"));
        let named = |name: &str| json!({"metadata": {"name": name, "managedFields": [{"manager": "m"}]}});
        for (key, name) in [(key.clone(), "one"), (Id::new("a", "b", "cd"), "two"), (key.clone(), "three")] {
            cache.table.write().put(named(name), true, &|_| vec![key.clone()]);
        }
        cache.table.write().remove(&named("three"));
        assert_eq!(cache.get(&key), [json!({"metadata": {"name": "one"}})]);
        assert_eq!(cache.bytes_in(""), 2 * named("one").to_string().len() as u64);
    }
}
