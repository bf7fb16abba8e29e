//! Group commit: which of the waiting transactions become the next revision. Both backends share these rules.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

use tokio::sync::{mpsc, oneshot, watch};
use warren_meta::{ClusterName, Key};

use crate::limits::{MAX_BYTES, MAX_CHANGES, MAX_OPERATIONS};
use crate::txn::Change;
use crate::{CommitError, Event, Reservation, Snapshot, Txn};

/// This bounds the work of forming one batch while many transactions wait for the same key.
const MAX_HELD_BACK: usize = 512;
/// The most transactions that may overtake others in one batch.
const MAX_OVERTAKING: usize = 16;

pub(crate) type Outcome = Result<Vec<Arc<Event>>, CommitError>;

pub(crate) struct Pending {
    pub txn: Txn,
    pub reply: oneshot::Sender<Outcome>,
}

/// What a running backend takes from the store's handle.
pub(crate) struct BackendLink {
    pub writes: mpsc::UnboundedReceiver<Pending>,
    /// The backend sets this if it must not go on, and drops it when it has stopped.
    pub fault: watch::Sender<Option<String>>,
}

impl Pending {
    pub fn fail(self, error: CommitError) {
        // The caller may have gone.
        let _ = self.reply.send(Err(error));
    }
}

#[derive(Default)]
struct Batch {
    taken: Vec<Pending>,
    written: HashSet<Key>,
    bytes: usize,
    largest: usize,
    growth: i64,
}

/// Adds the writes that have arrived. Those of clients that hung up must not fill the queue.
pub(crate) fn gather(waiting: &mut VecDeque<Pending>, writes: &mut mpsc::UnboundedReceiver<Pending>) {
    // Never before the first, so that the queue always moves.
    let mut early_places = 1..=MAX_OVERTAKING;
    while let Ok(pending) = writes.try_recv() {
        let place = pending.txn.overtakes.then(|| early_places.next()).flatten();
        waiting.insert(place.unwrap_or(usize::MAX).min(waiting.len()), pending);
    }
    waiting.retain(|pending| !pending.reply.is_closed());
}

/// Takes the next batch from the front of `waiting`, and refuses what `state` rules out. It never waits for more.
pub(crate) fn take(waiting: &mut VecDeque<Pending>, state: &Snapshot, max_bytes: u64) -> Vec<Pending> {
    let mut batch = Batch::default();
    let mut held_back = Vec::new();
    while held_back.len() < MAX_HELD_BACK
        && let Some(pending) = waiting.pop_front_if(|pending| batch.has_room_for(&pending.txn))
    {
        match batch.admits(&pending.txn, state, max_bytes) {
            Ok(true) => batch.push(pending),
            Ok(false) => held_back.push(pending),
            Err(error) => pending.fail(error),
        }
    }
    held_back.into_iter().rev().for_each(|pending| waiting.push_front(pending));
    batch.taken
}

impl Batch {
    fn has_room_for(&self, txn: &Txn) -> bool {
        self.written.len() + txn.changes.len() <= MAX_CHANGES
            && self.taken.len() + 2 + self.largest.max(txn.conditions()) <= MAX_OPERATIONS
            && self.bytes + txn.bytes <= MAX_BYTES
    }

    /// Returns false if the answer depends on the batch, whose transactions may yet fail.
    fn admits(&self, txn: &Txn, state: &Snapshot, max_bytes: u64) -> Result<bool, CommitError> {
        if txn.guards.iter().any(|(key, _)| self.written.contains(key)) {
            return Ok(false);
        }
        if let Some((key, _)) = txn.guards.iter().find(|(key, at)| state.get(key).map(|now| now.version()) != *at) {
            return Err(CommitError::Guard(Box::new(key.clone())));
        }
        if let Some((limit, used)) = txn.first_reached_limit(state) {
            return Err(CommitError::Count { limit, used });
        }
        for limit in &txn.limits {
            let changes = self.taken.iter().flat_map(|earlier| &earlier.txn.changes);
            let added = changes.filter(|change| matches!(change, Change::Create(_)) && limit.counts(change.key()));
            if limit.used(state) + added.count() >= limit.max {
                return Ok(false);
            }
        }
        if let Some((cluster, max)) = txn.byte_limit.as_ref().filter(|_| txn.growth > 0) {
            let used = state.bytes_in(cluster);
            if used.saturating_add_signed(txn.growth) > *max {
                return Err(CommitError::ClusterFull { used, max: *max });
            }
            let earlier = self.taken.iter().map(|earlier| &earlier.txn).filter(|own| own.byte_limit == txn.byte_limit);
            if used.saturating_add_signed(txn.growth + earlier.map(|own| own.growth.max(0)).sum::<i64>()) > *max {
                return Ok(false);
            }
        }
        // Marking an object as deleted makes it larger, and must work on a full server.
        let deletes = txn.changes.iter().all(|change| change.draft().is_none_or(|draft| draft.record().is_deleting()));
        // So must the election of the replica that finishes the deletion.
        let is_own = txn.changes.iter().all(|change| change.key().cluster == ClusterName::ADMIN);
        let ceiling = if deletes || is_own { max_bytes.saturating_add(max_bytes / 8) } else { max_bytes };
        let needs_room = txn.growth > 0 && !txn.ignores_ceiling;
        if needs_room && Reservation::bytes_taken(state).saturating_add_signed(self.growth + txn.growth) > ceiling {
            return Err(CommitError::Full(max_bytes));
        }
        Ok(true)
    }

    fn push(&mut self, pending: Pending) {
        self.written.extend(pending.txn.changes.iter().map(|change| change.key().clone()));
        self.bytes += pending.txn.bytes;
        self.largest = self.largest.max(pending.txn.conditions());
        self.growth += pending.txn.growth;
        self.taken.push(pending);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_few_writes_overtake_all_but_the_first() {
        let (sender, mut writes) = mpsc::unbounded_channel();
        let send = |number: usize| {
            let (txn, (reply, outcome)) =
                (Txn { bytes: number, overtakes: number >= 3, ..Txn::default() }, oneshot::channel());
            assert!(sender.send(Pending { txn, reply }).is_ok());
            outcome
        };
        let _outcomes = Vec::from_iter((0..20).map(send));
        let mut waiting = VecDeque::new();
        gather(&mut waiting, &mut writes);
        let expected = Vec::from_iter([0].into_iter().chain(3..19).chain([1, 2, 19]));
        assert_eq!(Vec::from_iter(waiting.iter().map(|pending| pending.txn.bytes)), expected);
    }
}
