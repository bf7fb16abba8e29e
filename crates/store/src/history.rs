//! The recent changes, which all watches and paged lists share.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicIsize, AtomicUsize};
use std::time::{Duration, Instant};

use imbl::Vector;
use warren_meta::Key;

use crate::{Expired, Record};

/// What an event costs besides the record that it replaced.
const EVENT_BYTES: usize = 256;
/// This marks an event that has left the history.
const TRIMMED: usize = usize::MAX;

/// One change to one key. At least one of the records is there.
#[derive(Debug)]
pub struct Event {
    pub version: u64,
    /// `None` after a delete.
    pub current: Option<Arc<Record>>,
    /// `None` before a create.
    pub previous: Option<Arc<Record>>,
    at: Instant,
    /// The memory of `current` once its cluster has fallen asleep, or [`TRIMMED`].
    left_behind: AtomicUsize,
}

impl Event {
    pub(crate) fn new(version: u64, previous: Option<Arc<Record>>, current: Option<Arc<Record>>, at: Instant) -> Self {
        Self { version, current, previous, at, left_behind: AtomicUsize::new(0) }
    }

    /// The object after the change, or before it if that was a delete.
    pub fn record(&self) -> &Arc<Record> {
        self.current.as_ref().or(self.previous.as_ref()).expect("an event has a record")
    }

    pub fn key(&self) -> &Key {
        self.record().key()
    }

    /// What only the history keeps alive.
    fn retained_bytes(&self) -> usize {
        EVENT_BYTES + self.previous.as_ref().map_or(0, |previous| previous.memory() as usize)
    }
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Retention {
    pub bytes: usize,
    pub age: Duration,
    /// An event is kept this long whatever its size, so that its writer and its live watchers can read it.
    pub min_age: Duration,
}

/// Cloning is cheap, so it is searched outside the lock.
#[derive(Clone, Default)]
pub(crate) struct History {
    events: Vector<Arc<Event>>,
    bytes: usize,
    /// The memory of the current records that only the history keeps, since their clusters have fallen asleep. Clones
    /// share it.
    left_behind: Arc<AtomicIsize>,
    /// Every change after this version is here.
    floor: u64,
    /// Versions that this history has never had. A client that holds one got it from another history.
    skipped: Range<u64>,
}

impl History {
    pub fn starting_at(floor: u64) -> Self {
        Self { floor, ..Self::default() }
    }

    pub fn floor(&self) -> u64 {
        self.floor
    }

    pub fn skip(&mut self, versions: Range<u64>) {
        self.skipped = versions;
    }

    pub fn check_not_skipped(&self, version: u64) -> Result<(), Expired> {
        if self.skipped.contains(&version) { Err(Expired { asked: version, oldest: self.skipped.end }) } else { Ok(()) }
    }

    pub fn push(&mut self, event: Arc<Event>) {
        self.bytes += event.retained_bytes();
        self.events.push_back(event);
    }

    /// Returns what it dropped, to be freed outside the lock.
    pub fn trim(&mut self, retention: Retention) -> Vec<Arc<Event>> {
        let now = Instant::now();
        let mut dropped = Vec::new();
        while let Some(oldest) = self.events.front() {
            let age = now - oldest.at;
            let bytes = self.bytes.saturating_add_signed(self.left_behind.load(Relaxed));
            if age < retention.age && (bytes <= retention.bytes || age < retention.min_age) {
                break;
            }
            self.floor = oldest.version;
            self.bytes -= oldest.retained_bytes();
            self.left_behind.fetch_sub(oldest.left_behind.swap(TRIMMED, Relaxed) as isize, Relaxed);
            dropped.extend(self.events.pop_front());
        }
        dropped
    }

    /// Counts a record against the history's size, if the history has it and the snapshot no longer does. Returns
    /// whether the history has it.
    pub fn adopt(&self, record: &Arc<Record>) -> bool {
        let event = (record.version() > self.floor).then(|| self.after(record.version() - 1).next()).flatten();
        let Some(event) = event.filter(|event| event.current.as_ref().is_some_and(|own| Arc::ptr_eq(own, record)))
        else {
            return false;
        };
        if event.left_behind.compare_exchange(0, record.memory() as usize, Relaxed, Relaxed).is_ok() {
            self.left_behind.fetch_add(record.memory() as isize, Relaxed);
        }
        true
    }

    pub fn after(&self, version: u64) -> impl DoubleEndedIterator<Item = &Arc<Event>> {
        let first = match self.events.binary_search_by_key(&version, |event| event.version) {
            Ok(same) => same + 1,
            Err(later) => later,
        };
        (first..self.events.len()).map(|at| &self.events[at])
    }
}
