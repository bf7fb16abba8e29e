//! What a request does when it meets a sleeping cluster: it wakes the cluster, or reads a private copy of it.
//!
//! Either way it has no seat while it waits, and the time counts for the share whose turn it is.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use warren_fairness::Share;
use warren_meta::{ClusterName, Result, Status};
use warren_store::{Peeker, Pins, Snapshot, Store};

/// All watches of a cluster may want a private copy at once, so each gets only a small one.
const COPIED_PER_WATCH: u64 = 256 << 10;

/// If the error is only that a cluster sleeps, wakes it for as long as the pins last, and returns a snapshot in which
/// to try again. Any other error is returned.
pub async fn wake_missed(store: &Store, pins: &mut Pins, error: Status) -> Result<Arc<Snapshot>> {
    if error.not_loaded_cluster().is_none() {
        return Err(error);
    }
    let before = pins.time_loading();
    // The box spares every request the room that a load needs.
    Box::pin(store.load_missed(pins, error)).await?;
    charge(pins.time_loading().saturating_sub(before));
    Ok(store.snapshot())
}

/// Awaits a read of the backend, and charges its time.
pub(crate) async fn charged<T>(read: impl Future<Output = T>) -> T {
    let started = Instant::now();
    let outcome = Box::pin(read).await;
    charge(started.elapsed());
    outcome
}

fn charge(time: Duration) {
    if let Some(share) = Share::current() {
        share.charge(time);
    }
}

/// A snapshot that gains the clusters which are found to be missing from it.
pub(crate) struct Reader<'a> {
    store: &'a Store,
    pub state: Arc<Snapshot>,
    way: Way,
}

enum Way {
    Waking(Pins),
    /// It turns to waking at a cluster that takes more than `most_memory`.
    Peeking {
        most_memory: u64,
    },
}

impl<'a> Reader<'a> {
    /// It moves to the present whenever it has woken a cluster.
    pub fn waking(store: &'a Store, state: Arc<Snapshot>) -> Self {
        Self { store, state, way: Way::Waking(Pins::default()) }
    }

    /// It stays at the version of `state`.
    pub fn peeking(store: &'a Store, state: Arc<Snapshot>) -> Self {
        Self::peeking_up_to(store, state, u64::MAX)
    }

    /// It reads the present, and wakes only a cluster that is too large for each of its watches to have a copy.
    pub fn sparing(store: &'a Store) -> Self {
        Self::peeking_up_to(store, store.snapshot(), COPIED_PER_WATCH)
    }

    fn peeking_up_to(store: &'a Store, state: Arc<Snapshot>, most_memory: u64) -> Self {
        Self { store, way: Way::Peeking { most_memory }, state }
    }

    /// Opens the cluster that the error has missed. Any other error is returned.
    pub async fn recover(&mut self, error: Status) -> Result<()> {
        if let Way::Peeking { most_memory } = self.way
            && error.not_loaded_cluster().is_some_and(|missed| self.state.memory_in(missed) > most_memory)
        {
            self.way = Way::Waking(Pins::default());
        }
        self.state = match &mut self.way {
            Way::Waking(pins) => wake_missed(self.store, pins, error).await?,
            Way::Peeking { .. } => charged(self.store.peek(&self.state, &[missed_by(error)?])).await?,
        };
        Ok(())
    }

    /// Repeats `look` until it misses no cluster.
    pub async fn read<T>(&mut self, mut look: impl FnMut(&Snapshot) -> Result<T>) -> Result<T> {
        loop {
            match look(&self.state) {
                Ok(found) => return Ok(found),
                Err(error) => self.recover(error).await?,
            }
        }
    }
}

fn missed_by(error: Status) -> Result<ClusterName> {
    error.not_loaded_cluster().cloned().ok_or(error)
}

/// An item that has to be looked at again, with the sleeping clusters that it is known to need.
struct Postponed {
    position: usize,
    needs: Vec<ClusterName>,
}

/// Returns what `look` makes of each item. The sleeping clusters that it needs are read many at a time, and sleep on.
pub(crate) async fn peek_at_each<I: Sync, T: Send>(
    store: &Store,
    state: &Arc<Snapshot>,
    items: &[I],
    look: impl Fn(&Snapshot, &I) -> Result<T> + Send,
) -> Result<Vec<T>> {
    let mut outcomes = Vec::with_capacity(items.len());
    let mut postponed = VecDeque::new();
    for (position, item) in items.iter().enumerate() {
        match look(state, item) {
            Ok(outcome) => outcomes.push(Some(outcome)),
            Err(error) => {
                outcomes.push(None);
                postponed.push_back(Postponed { position, needs: vec![missed_by(error)?] });
            }
        }
    }
    while !postponed.is_empty() {
        let (batch, clusters) = next_batch(state, &mut postponed);
        let copy = charged(store.peek(state, &clusters)).await?;
        for mut item in batch {
            match look(&copy, &items[item.position]) {
                Ok(outcome) => outcomes[item.position] = Some(outcome),
                Err(error) => {
                    item.needs.push(missed_by(error)?);
                    postponed.push_back(item);
                }
            }
        }
    }
    Ok(outcomes.into_iter().flatten().collect())
}

/// Takes as many items as one copy has room for, and returns them with the clusters that they need.
fn next_batch(state: &Snapshot, postponed: &mut VecDeque<Postponed>) -> (Vec<Postponed>, Vec<ClusterName>) {
    let mut batch = Vec::new();
    let mut clusters = BTreeSet::new();
    let mut memory = 0;
    while let Some(item) = postponed.pop_front() {
        let new = Vec::from_iter(item.needs.iter().filter(|cluster| !clusters.contains(*cluster)).cloned());
        // What the first item needs does not count, since a provider is often among it that all the others need too.
        if !batch.is_empty() && !new.is_empty() {
            memory += new.iter().map(|cluster| state.memory_in(cluster)).sum::<u64>();
            if memory > Peeker::PIECE_MEMORY || clusters.len() >= Peeker::PIECE_CLUSTERS {
                postponed.push_front(item);
                break;
            }
        }
        clusters.extend(new);
        batch.push(item);
    }
    (batch, clusters.into_iter().collect())
}
