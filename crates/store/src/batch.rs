//! Group commit: which of the waiting transactions become the next revision. Both backends share these rules.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{mpsc, oneshot, watch};
use warren_meta::{ClusterName, Key};

use crate::hub::Hub;
use crate::ledger::{Demand, Ledger};
use crate::limits::{MAX_BYTES, MAX_CHANGES, MAX_ERASED_BYTES, MAX_OPERATIONS};
use crate::txn::{Bill, Change};
use crate::{Allowance, CommitError, Event, Reservation, SMALL_GROWTH, Size, Snapshot, Txn};

/// One step of headroom above a workspace's limit is a sixteenth of that, and at least this much.
const LEAST_HEADROOM: u64 = 64 << 10;
/// With this many steps of headroom, a ceiling is an eighth higher.
const HEADROOM_FOR_DELETIONS: u64 = 8;
/// This bounds the work of forming one batch while many transactions wait for the same key.
const MAX_HELD_BACK: usize = 512;
/// The most transactions that may overtake others in one batch.
const MAX_OVERTAKING: usize = 16;
/// After a commit or a checkpoint that took this long, small writes get a commit of their own.
pub(crate) const LONG_STEP: Duration = Duration::from_millis(5);
/// The transaction that makes a workspace Ready is within these.
const SMALL_BYTES: usize = 32 << 10;
const SMALL_CHANGES: usize = 24;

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
    pub fn is_small_and_quiet(&self) -> bool {
        self.txn.overtakes && self.txn.bytes <= SMALL_BYTES && self.txn.changes.len() <= SMALL_CHANGES
    }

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
    erased_bytes: usize,
    largest: usize,
    growth: Size,
    /// Each of these takes an operation and a position on etcd.
    markers: HashSet<u32>,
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

/// Takes a batch of only the small transactions that may overtake, so that they need not share a commit with large ones.
pub(crate) fn take_small(waiting: &mut VecDeque<Pending>, state: &Snapshot, hub: &Hub) -> Vec<Pending> {
    let (mut small, others) = waiting.drain(..).partition(Pending::is_small_and_quiet);
    *waiting = others;
    let batch = take(&mut small, state, hub);
    small.into_iter().rev().for_each(|pending| waiting.push_front(pending));
    batch
}

/// Takes the next batch from the front of `waiting`, and refuses what `state` rules out. It never waits for more.
pub(crate) fn take(waiting: &mut VecDeque<Pending>, state: &Snapshot, hub: &Hub) -> Vec<Pending> {
    let ledger = hub.ledger.lock();
    let reserved = Reservation::outstanding(state);
    let mut batch = Batch::default();
    let mut held_back = Vec::new();
    while held_back.len() < MAX_HELD_BACK
        && let Some(pending) = waiting.pop_front_if(|pending| batch.has_room_for(&pending.txn))
    {
        match batch.admits(&pending.txn, state, &ledger, reserved) {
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
        let markers = self.markers.len() + txn.limits.len();
        self.written.len() + markers + txn.changes.len() <= MAX_CHANGES
            && self.taken.len() + markers + 2 + self.largest.max(txn.conditions()) <= MAX_OPERATIONS
            && self.bytes + txn.bytes <= MAX_BYTES
            && self.erased_bytes < MAX_ERASED_BYTES
    }

    /// Returns false if the answer depends on the batch, whose transactions may yet fail.
    fn admits(&self, txn: &Txn, state: &Snapshot, ledger: &Ledger, reserved: Size) -> Result<bool, CommitError> {
        if txn.guards.iter().any(|(key, _)| self.written.contains(key)) {
            return Ok(false);
        }
        if let Some((key, _)) = txn.guards.iter().find(|(key, at)| state.get(key).unwrap().map(|now| now.version()) != *at) {
            return Err(CommitError::Guard(Box::new(key.clone())));
        }
        if let Some((limit, used)) = txn.first_reached_limit(state).unwrap() {
            return Err(CommitError::Count { limit, used });
        }
        for limit in &txn.limits {
            let changes = self.taken.iter().flat_map(|earlier| &earlier.txn.changes);
            let added = changes.filter(|change| matches!(change, Change::Create(_)) && limit.counts(change.key()));
            if limit.used(state).unwrap() + added.count() >= limit.max {
                return Ok(false);
            }
        }
        if is_exempt(txn) {
            return Ok(true);
        }
        if ledger.is_etcd_full && txn.growth.bytes >= 0 {
            return Err(CommitError::EtcdFull);
        }
        check_room(txn, state, ledger, reserved, |_| Size::default())?;
        let payer = if let Allowance::Share { payer, .. } = &txn.allowance { Some(payer) } else { None };
        ledger.check_rate(payer, txn.bytes as u64)?;
        // A share is asked as if the whole batch were the tenant's. That can only hold a transaction back.
        let in_batch = |cluster: &ClusterName| {
            let bills =
                self.taken.iter().flat_map(|earlier| &earlier.txn.bills).filter(|bill| bill.cluster == *cluster);
            bills.fold(Size::default(), |sum, bill| sum + bill.growth.positive())
        };
        Ok(self.taken.is_empty() || check_room(txn, state, ledger, reserved + self.growth, in_batch).is_ok())
    }

    fn push(&mut self, pending: Pending) {
        self.written.extend(pending.txn.changes.iter().map(|change| change.key().clone()));
        self.bytes += pending.txn.bytes;
        self.largest = self.largest.max(pending.txn.conditions());
        self.erased_bytes += pending.txn.erased_bytes;
        self.growth += pending.txn.growth.positive();
        self.markers.extend(pending.txn.limits.iter().map(|limit| limit.marker()));
        self.taken.push(pending);
    }
}

/// Deletes always pass. So does the election of the replica that finishes a deletion.
fn is_exempt(txn: &Txn) -> bool {
    let is_own = |change: &Change| change.key().cluster == ClusterName::ADMIN;
    txn.allowance == Allowance::Unlimited
        || txn.puts().next().is_none()
        || (txn.growth.bytes <= SMALL_GROWTH as i64 && txn.changes.iter().all(is_own))
}

/// Fails unless the transaction fits beside what is `promised` to others, and what its clusters have `in_batch`.
fn check_room(
    txn: &Txn,
    state: &Snapshot,
    ledger: &Ledger,
    promised: Size,
    in_batch: impl Fn(&ClusterName) -> Size,
) -> Result<(), CommitError> {
    let Allowance::Share { payer, headroom } = &txn.allowance else {
        // The news that another shard's object is being deleted makes its mirror larger.
        let headroom = if txn.puts().all(|record| record.is_deleting()) { HEADROOM_FOR_DELETIONS } else { 0 };
        return ledger.check(Demand { growth: txn.growth, promised, headroom }, None);
    };
    for Bill { cluster, growth } in txn.bills.iter().filter(|bill| bill.growth.is_growth()) {
        if let Some(max) = txn.byte_limit_of(cluster).filter(|_| growth.bytes > 0) {
            let used = state.bytes_in(cluster);
            let allowed = max.saturating_add((max / 16).max(LEAST_HEADROOM) * headroom);
            if used.saturating_add_signed(growth.bytes + in_batch(cluster).bytes) > allowed {
                return Err(CommitError::ClusterFull { used, max });
            }
        }
        let answering = if ledger.knows(cluster) { cluster } else { payer };
        ledger.check(Demand { growth: *growth, promised, headroom: *headroom }, Some(answering))?;
    }
    Ok(())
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
