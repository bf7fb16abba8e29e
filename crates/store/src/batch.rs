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
use crate::{Allowance, CommitError, Event, NotLoaded, Reservation, SMALL_GROWTH, Size, Snapshot, Txn};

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

pub(crate) enum Reply {
    Done(Result<Vec<Arc<Event>>, CommitError>),
    /// The transaction cannot be judged until this cluster is loaded.
    Asleep(Box<Txn>, NotLoaded),
}

pub(crate) struct Pending {
    pub txn: Txn,
    pub reply: oneshot::Sender<Reply>,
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
        let _ = self.reply.send(Reply::Done(Err(error)));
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
    /// Each of these may take an operation on etcd, for its mark.
    clusters: Vec<ClusterName>,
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
pub(crate) fn take_small(waiting: &mut VecDeque<Pending>, hub: &Hub) -> (Vec<Pending>, u64) {
    let (mut small, others) = waiting.drain(..).partition(Pending::is_small_and_quiet);
    *waiting = others;
    let batch = take(&mut small, hub);
    small.into_iter().rev().for_each(|pending| waiting.push_front(pending));
    batch
}

/// Takes the next batch from the front of `waiting`, and refuses what the present rules out. It never waits for more.
/// Also returns the version against which it has checked. The clusters that the batch changes stay awake with it.
pub(crate) fn take(waiting: &mut VecDeque<Pending>, hub: &Hub) -> (Vec<Pending>, u64) {
    let _writer = hub.writer();
    let (state, ledger) = (hub.snapshot(), hub.ledger.lock());
    let reserved = Reservation::outstanding(&state);
    let mut batch = Batch::default();
    let mut held_back = Vec::new();
    while held_back.len() < MAX_HELD_BACK
        && let Some(pending) = waiting.pop_front_if(|pending| batch.has_room_for(&pending.txn))
    {
        match batch.admits(&pending.txn, &state, &ledger, reserved) {
            Ok(true) => batch.push(pending, &state),
            Ok(false) => held_back.push(pending),
            Err(Refusal::Error(error)) => pending.fail(error),
            Err(Refusal::Asleep(missed)) => drop(pending.reply.send(Reply::Asleep(Box::new(pending.txn), missed))),
        }
    }
    held_back.into_iter().rev().for_each(|pending| waiting.push_front(pending));
    (batch.taken, state.version())
}

#[derive(Debug, thiserror::Error)]
enum Refusal {
    #[error(transparent)]
    Error(#[from] CommitError),
    #[error(transparent)]
    Asleep(#[from] NotLoaded),
}

impl Batch {
    fn has_room_for(&self, txn: &Txn) -> bool {
        let markers = self.markers.len() + txn.limits.len();
        let marks =
            self.clusters.len() + txn.changed_clusters().filter(|cluster| !self.clusters.contains(cluster)).count();
        self.written.len() + markers + txn.changes.len() <= MAX_CHANGES
            && self.taken.len() + markers + 3 + self.largest.max(txn.conditions()).max(marks) <= MAX_OPERATIONS
            && self.bytes + txn.bytes <= MAX_BYTES
            && self.erased_bytes < MAX_ERASED_BYTES
    }

    /// Returns false if the answer depends on the batch, whose transactions may yet fail.
    fn admits(&self, txn: &Txn, state: &Snapshot, ledger: &Ledger, reserved: Size) -> Result<bool, Refusal> {
        if txn.guards.iter().any(|(key, _)| self.written.contains(key)) {
            return Ok(false);
        }
        for (key, version) in &txn.guards {
            if state.get(key)?.map(|now| now.version()) != *version {
                return Err(CommitError::Guard(Box::new(key.clone())).into());
            }
        }
        txn.changed_clusters().try_for_each(|cluster| state.open(cluster).map(drop))?;
        if let Some((limit, used)) = txn.first_reached_limit(state)? {
            return Err(CommitError::Count { limit, used }.into());
        }
        for limit in &txn.limits {
            let changes = self.taken.iter().flat_map(|earlier| &earlier.txn.changes);
            let added = changes.filter(|change| matches!(change, Change::Create(_)) && limit.counts(change.key()));
            if limit.used(state)? + added.count() >= limit.max {
                return Ok(false);
            }
        }
        if is_exempt(txn) {
            return Ok(true);
        }
        if ledger.is_etcd_full && txn.growth.bytes >= 0 {
            return Err(CommitError::EtcdFull.into());
        }
        check_room(txn, state, ledger, reserved, |_| Size::default())?;
        let payer = if let Allowance::Share { payer, .. } = &txn.allowance { Some(payer) } else { None };
        ledger.check_rate(payer, txn)?;
        // A share is asked as if the whole batch were the tenant's. That can only hold a transaction back.
        let in_batch = |cluster: &ClusterName| {
            let bills =
                self.taken.iter().flat_map(|earlier| &earlier.txn.bills).filter(|bill| bill.cluster == *cluster);
            bills.fold(Size::default(), |sum, bill| sum + bill.growth.positive())
        };
        Ok(self.taken.is_empty() || check_room(txn, state, ledger, reserved + self.growth, in_batch).is_ok())
    }

    fn push(&mut self, mut pending: Pending, state: &Snapshot) {
        let mut pins = std::mem::take(&mut pending.txn.pins);
        for cluster in pending.txn.changed_clusters() {
            if !self.clusters.contains(cluster) {
                self.clusters.push(cluster.clone());
                pins.push(state.pin(cluster));
            }
        }
        pending.txn.pins = pins;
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
        let resident =
            txn.required.memory + txn.bills.iter().map(|bill| ledger.resident_growth(state, bill)).sum::<i64>();
        return ledger.check(Demand { growth: txn.growth, resident, promised, headroom }, state, None);
    };
    for bill @ Bill { cluster, growth, .. } in txn.bills.iter().filter(|bill| bill.growth.is_growth()) {
        if let Some(max) = txn.byte_limit_of(cluster).filter(|_| growth.bytes > 0) {
            let used = state.bytes_in(cluster);
            let allowed = max.saturating_add((max / 16).max(LEAST_HEADROOM) * headroom);
            if used.saturating_add_signed(growth.bytes + in_batch(cluster).bytes) > allowed {
                return Err(CommitError::ClusterFull { used, max });
            }
        }
        let demand =
            Demand { growth: *growth, resident: ledger.resident_growth(state, bill), promised, headroom: *headroom };
        ledger.check_cluster(demand, state, cluster, in_batch(cluster))?;
        let answering = if state.size_of(cluster) == Size::default() { payer } else { cluster };
        ledger.check(demand, state, Some(answering))?;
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
