//! A write: changes to single keys, and the conditions under which all of them happen.

use warren_meta::{ClusterName, Key, Resource, SmolStr};

use crate::cipher::sealing_bytes;
use crate::limits::{COUNT_MARKERS, MAX_BYTES, MAX_ERASED_BYTES, MAX_KEYS};
use crate::snapshot::is_resident;
use crate::{Draft, Loaded, Options, Pin, Record, Size, Snapshot};

/// Framing, key prefix and encryption around one key in a request to etcd.
const BYTES_PER_KEY: usize = 256;
/// A page in the log, and its part of a checkpoint.
const PAGE_WEIGHT: usize = 12 << 10;
/// A label, an annotation or a few conditions add no more than this to an object.
pub const SMALL_GROWTH: usize = 4 << 10;

#[derive(Debug, Default)]
pub struct Txn {
    /// The version at which each key must be; `None` for absent. Every changed key is among them.
    pub(crate) guards: Vec<(Key, Option<u64>)>,
    pub(crate) limits: Vec<CountLimit>,
    pub(crate) changes: Vec<Change>,
    pub(crate) bytes: usize,
    /// The size of the JSON that it replaces or deletes.
    pub(crate) erased_bytes: usize,
    /// By how much the store grows. New records are counted once they are indexed.
    pub(crate) growth: Size,
    /// The same for each cluster that pays for one of the records.
    pub(crate) bills: Vec<Bill>,
    /// The most JSON that each of these clusters may hold, if it grows.
    pub(crate) byte_limits: Vec<(ClusterName, u64)>,
    /// These keep the clusters awake that it changes, or that had to be loaded for it.
    pub(crate) pins: Vec<Pin>,
    /// The room that [`Txn::require_room`] has asked for.
    pub(crate) required: Size,
    /// Whether it may go before transactions that wait already.
    pub overtakes: bool,
    pub allowance: Allowance,
}

/// How much of the store's room a transaction may take.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Allowance {
    /// Each cluster that grows stays within its limit and its tenant's share, or exceeds them by so many steps of
    /// `headroom`. The tenant of `payer` answers for new clusters, and for the rate of writes.
    Share { payer: ClusterName, headroom: u64 },
    /// It stays below the store's ceiling.
    #[default]
    Ceiling,
    /// A full store takes it too. That is for what deletes or restricts, what has its room reserved, and what a start
    /// needs.
    Unlimited,
}

#[derive(Debug)]
pub(crate) struct Bill {
    pub cluster: ClusterName,
    pub growth: Size,
    /// How much of that memory is in root or a system cluster, which never sleep.
    pub resident: i64,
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
        self.change(Change::Create(draft));
    }

    pub fn replace(&mut self, old: &Record, draft: Draft) {
        self.guard(old);
        self.release(old);
        self.change(Change::Replace(draft));
    }

    pub fn delete(&mut self, old: &Record) {
        self.guard(old);
        self.release(old);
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
        // On etcd it becomes a put and two comparisons of a short key.
        self.bytes += 3 * BYTES_PER_KEY;
        self.limits.push(limit);
    }

    /// Limits the JSON that counts for this cluster. A transaction that does not add to it always passes.
    pub fn limit_bytes(&mut self, cluster: &ClusterName, max: u64) {
        self.byte_limits.push((cluster.clone(), max));
    }

    /// Commits only if the store has this much room. It is for the write of a [`crate::Reservation`].
    pub fn require_room(&mut self, size: Size) {
        self.growth += size;
        self.required += size;
    }

    /// Returns the records that it puts.
    pub fn puts(&self) -> impl Iterator<Item = &Record> {
        self.changes.iter().filter_map(Change::draft).map(Draft::record)
    }

    /// Whether it puts more JSON than it replaces and deletes.
    pub fn adds_bytes(&self) -> bool {
        self.puts().map(Record::size).sum::<usize>() > self.erased_bytes
    }

    /// The number of changes.
    pub fn len(&self) -> usize {
        self.changes.len()
    }

    /// How much of a batch it takes, in bytes. New rows share pages on disk, but an old one dirties a page of its own,
    /// and is overwritten with zeros.
    pub fn weight(&self) -> usize {
        let old_rows = self.changes.iter().filter(|change| !matches!(change, Change::Create(_))).count();
        self.bytes + self.erased_bytes + PAGE_WEIGHT * old_rows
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
        let fits = self.conditions() + 8 <= MAX_KEYS && self.bytes + bytes + puts * sealing_bytes() <= MAX_BYTES;
        self.is_empty() || (fits && self.erased_bytes < MAX_ERASED_BYTES)
    }

    /// Which limit, if any, would refuse the transaction now, and how many objects it counts.
    pub fn first_reached_limit(&self, state: &Snapshot) -> Loaded<Option<(usize, usize)>> {
        for (at, limit) in self.limits.iter().enumerate() {
            let used = limit.used(state)?;
            if used >= limit.max {
                return Ok(Some((at, used)));
            }
        }
        Ok(None)
    }

    /// Returns the clusters that it changes, some of them more than once.
    pub(crate) fn changed_clusters(&self) -> impl Iterator<Item = &ClusterName> {
        let mut last = None;
        self.changes
            .iter()
            .map(|change| &change.key().cluster)
            .filter(move |cluster| last.replace(*cluster) != Some(*cluster))
    }

    pub(crate) fn conditions(&self) -> usize {
        self.guards.len() + self.limits.len()
    }

    pub(crate) fn byte_limit_of(&self, cluster: &ClusterName) -> Option<u64> {
        self.byte_limits.iter().find(|(limited, _)| limited == cluster).map(|(_, max)| *max)
    }

    /// The work that need not wait for the sequencer.
    pub(crate) fn index_and_pack(&mut self, options: &Options) {
        let mut changes = std::mem::take(&mut self.changes);
        for change in &mut changes {
            if let Change::Create(draft) | Change::Replace(draft) = change {
                draft.index(&options.indexers);
                self.bill(draft.record(), draft.record().footprint());
                self.bytes += draft.pack(options.cipher.as_deref());
            }
        }
        self.changes = changes;
    }

    fn release(&mut self, old: &Record) {
        self.erased_bytes += old.size();
        self.bill(old, -old.footprint());
    }

    fn bill(&mut self, record: &Record, growth: Size) {
        self.growth += growth;
        let payer = record.payer();
        let resident = if is_resident(&record.key().cluster) { growth.memory } else { 0 };
        match self.bills.iter_mut().find(|bill| bill.cluster == *payer) {
            Some(bill) => (bill.growth, bill.resident) = (bill.growth + growth, bill.resident + resident),
            None => self.bills.push(Bill { cluster: payer.into_owned(), growth, resident }),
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
        self.bytes += key_bytes(change.key()) + change.draft().map_or(0, Draft::weight);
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
    pub(crate) fn used(&self, state: &Snapshot) -> Loaded<usize> {
        Ok(match &self.counted {
            Counted::Resource(resource, namespace) => state.open(&self.cluster)?.count(resource, namespace.as_deref()),
            Counted::AllBut(exempt) => state.objects_in(&self.cluster) - state.count(&self.cluster, exempt),
        })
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

    /// Returns the number of the marker in etcd by which replicas learn of each other's counted creates. Every release
    /// must give the same number.
    pub(crate) fn marker(&self) -> u32 {
        crc32fast::hash(self.cluster.as_str().as_bytes()) % COUNT_MARKERS
    }
}
