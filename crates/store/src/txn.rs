//! A write: changes to single keys, and the conditions under which all of them happen.

use warren_meta::{ClusterName, Key, Resource, SmolStr};

use crate::limits::{MAX_BYTES, MAX_KEYS};
use crate::{Draft, MAX_SEALING_BYTES, Options, Record, Snapshot};

/// Framing, key prefix and encryption around one key in a request to etcd.
const BYTES_PER_KEY: usize = 256;
/// A page in the log, and its part of a checkpoint.
const PAGE_WEIGHT: usize = 12 << 10;

#[derive(Debug, Default)]
pub struct Txn {
    /// The version at which each key must be; `None` for absent. Every changed key is among them.
    pub(crate) guards: Vec<(Key, Option<u64>)>,
    pub(crate) limits: Vec<CountLimit>,
    pub(crate) changes: Vec<Change>,
    pub(crate) bytes: usize,
    /// By how many bytes the stored JSON grows.
    pub(crate) growth: i64,
    /// The most JSON that a cluster may hold after growing by that.
    pub(crate) byte_limit: Option<(ClusterName, u64)>,
    /// Whether it may go before transactions that wait already.
    pub overtakes: bool,
    /// Whether a full store takes it too. That is for what has its room reserved, and for what a start needs.
    pub ignores_ceiling: bool,
}

#[derive(Debug)]
pub(crate) enum Change {
    Create(Draft),
    Replace(Draft),
    Delete(Key),
}

/// Demands that fewer than `max` objects exist before the transaction. The sequencer counts, so concurrent creates
/// neither overshoot nor retry against each other.
#[derive(Debug, Clone)]
pub struct CountLimit {
    pub cluster: ClusterName,
    pub counted: Counted,
    pub max: usize,
}

#[derive(Debug, Clone)]
pub enum Counted {
    /// The objects of a resource count, in one namespace or in all.
    Resource(Resource, Option<SmolStr>),
    AllBut(Resource),
}

impl Txn {
    pub fn create(&mut self, draft: Draft) {
        self.guard_absent(draft.record().key());
        self.growth += draft.record().size() as i64;
        self.change(Change::Create(draft));
    }

    pub fn replace(&mut self, old: &Record, draft: Draft) {
        self.guard(old);
        self.growth += draft.record().size() as i64 - old.size() as i64;
        self.change(Change::Replace(draft));
    }

    pub fn delete(&mut self, old: &Record) {
        self.guard(old);
        self.growth -= old.size() as i64;
        self.change(Change::Delete(old.key().clone()));
    }

    /// Commits only if the record is still the current one.
    pub fn guard(&mut self, record: &Record) {
        self.add_guard(record.key(), Some(record.version()));
    }

    pub fn guard_absent(&mut self, key: &Key) {
        self.add_guard(key, None);
    }

    pub fn limit(&mut self, limit: CountLimit) {
        self.bytes += 2 * (BYTES_PER_KEY + limit.key_prefix().len());
        self.limits.push(limit);
    }

    /// Limits a transaction that changes only this cluster. One that does not add to it always passes.
    pub fn limit_bytes(&mut self, cluster: &ClusterName, max: u64) {
        self.byte_limit = Some((cluster.clone(), max));
    }

    /// Commits only if the store has room for this many bytes more. It is for the write of a [`crate::Reservation`].
    pub fn require_room(&mut self, bytes: u64) {
        self.growth = self.growth.saturating_add_unsigned(bytes);
    }

    /// The number of changes.
    pub fn len(&self) -> usize {
        self.changes.len()
    }

    /// How much of a batch it takes, in bytes. New rows share pages on disk, but an old one dirties a page of its own.
    pub fn weight(&self) -> usize {
        self.bytes + PAGE_WEIGHT * self.changes.iter().filter(|change| !matches!(change, Change::Create(_))).count()
    }

    pub fn is_empty(&self) -> bool {
        self.changes.is_empty()
    }

    /// Whether the transaction changes this key already.
    pub fn touches(&self, key: &Key) -> bool {
        self.changes.iter().any(|change| change.key() == key)
    }

    /// Whether one more object of this size fits, with a few guards. The first always does.
    pub fn has_room_for(&self, bytes: usize) -> bool {
        let puts = 2 + self.changes.iter().filter_map(Change::draft).count();
        self.is_empty()
            || (self.conditions() + 8 <= MAX_KEYS && self.bytes + bytes + puts * MAX_SEALING_BYTES <= MAX_BYTES)
    }

    /// Which limit, if any, would refuse the transaction now, and how many objects it counts.
    pub fn first_reached_limit(&self, state: &Snapshot) -> Option<(usize, usize)> {
        self.limits.iter().map(|limit| limit.used(state)).enumerate().find(|(at, used)| *used >= self.limits[*at].max)
    }

    pub(crate) fn conditions(&self) -> usize {
        self.guards.len() + self.limits.len()
    }

    /// The work that need not wait for the sequencer.
    pub(crate) fn index_and_seal(&mut self, options: &Options) {
        for change in &mut self.changes {
            if let Change::Create(draft) | Change::Replace(draft) = change {
                draft.index(&options.indexers);
                self.bytes += options.cipher.as_deref().map_or(0, |cipher| draft.seal(cipher));
            }
        }
    }

    fn add_guard(&mut self, key: &Key, version: Option<u64>) {
        if !self.guards.iter().any(|(guarded, at)| guarded == key && *at == version) {
            self.bytes += key_bytes(key);
            self.guards.push((key.clone(), version));
        }
    }

    fn change(&mut self, change: Change) {
        assert!(!self.touches(change.key()), "a transaction changes {} twice", change.key());
        self.bytes += key_bytes(change.key()) + change.draft().map_or(0, |draft| draft.record().size());
        self.changes.push(change);
    }
}

fn key_bytes(key: &Key) -> usize {
    BYTES_PER_KEY + key.cluster.as_str().len() + key.resource.as_str().len() + key.namespace.len() + key.name.len()
}

impl Change {
    pub fn key(&self) -> &Key {
        match self {
            Self::Create(draft) | Self::Replace(draft) => draft.record().key(),
            Self::Delete(key) => key,
        }
    }

    pub fn draft(&self) -> Option<&Draft> {
        match self {
            Self::Create(draft) | Self::Replace(draft) => Some(draft),
            Self::Delete(_) => None,
        }
    }
}

impl CountLimit {
    pub(crate) fn used(&self, state: &Snapshot) -> usize {
        match &self.counted {
            Counted::Resource(resource, namespace) => state.count(&self.cluster, resource, namespace.as_deref()),
            Counted::AllBut(exempt) => state.objects_in(&self.cluster) - state.count(&self.cluster, exempt, None),
        }
    }

    pub(crate) fn counts(&self, key: &Key) -> bool {
        self.cluster == key.cluster
            && match &self.counted {
                Counted::Resource(resource, namespace) => {
                    *resource == key.resource && namespace.as_ref().is_none_or(|namespace| *namespace == key.namespace)
                }
                Counted::AllBut(exempt) => *exempt != key.resource,
            }
    }

    /// What all the counted keys start with.
    pub(crate) fn key_prefix(&self) -> String {
        match &self.counted {
            Counted::Resource(resource, Some(namespace)) => {
                format!("{}/{}/{namespace}/", self.cluster, resource.as_str())
            }
            Counted::Resource(resource, None) => format!("{}/{}/", self.cluster, resource.as_str()),
            Counted::AllBut(_) => format!("{}/", self.cluster),
        }
    }
}
