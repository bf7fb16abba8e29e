//! Sends batches to etcd, one at a time.

use std::collections::{BTreeSet, HashSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use etcd_client::{Compare, CompareOp, TxnOp, TxnOpResponse};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::{Instant, timeout_at};
use warren_meta::ClusterName;

use super::barrier::read_head;
use super::markers;
use super::options::TIMEOUT;
use super::pace::Pace;
use super::replica::Replica;
use crate::batch::{self, Pending, Reply};
use crate::error::{describe, is_out_of_space};
use crate::format::encode_value;
use crate::hub::Hub;
use crate::txn::Change;
use crate::{CommitError, Event, Txn, metrics};

const FULL_PAUSE: Duration = Duration::from_millis(100);

enum Sent {
    /// The batch is in memory too. `succeeded` has an entry for each of its transactions.
    Applied { revision: u64, succeeded: Vec<bool> },
    /// etcd says this of some requests that it has applied. Memory shows whether it did.
    OutOfSpace,
    /// Nothing was written, because there has been a sweep. This replica knows of it now.
    Swept,
}

/// The clusters that this replica has marked as unsettled since a sweep.
#[derive(Default)]
struct Marks {
    sweep: i64,
    clusters: HashSet<ClusterName>,
}

impl Marks {
    /// Returns the clusters that the batch has to mark.
    fn missing_for(&mut self, replica: &Replica, batch: &[Pending]) -> BTreeSet<ClusterName> {
        let sweep = replica.sweep.lock().revision;
        if sweep != self.sweep {
            *self = Self { sweep, clusters: HashSet::new() };
        }
        let changed = batch.iter().flat_map(|pending| pending.txn.changed_clusters());
        changed.filter(|cluster| !self.clusters.contains(*cluster)).cloned().collect()
    }
}

pub(super) async fn run(replica: Arc<Replica>, hub: Arc<Hub>, mut writes: UnboundedReceiver<Pending>) {
    let mut waiting = VecDeque::new();
    let mut refused_since = None;
    let mut pace = Pace::default();
    let mut marks = Marks::default();
    loop {
        if waiting.is_empty() {
            let Some(first) = writes.recv().await else { return };
            waiting.push_back(first);
        }
        batch::gather(&mut waiting, &mut writes);
        let rest = pace.next_rest(Instant::now());
        let (batch, checked_at) = if rest.is_some() { batch::take_small } else { batch::take }(&mut waiting, &hub);
        if batch.is_empty() {
            if let Some(ends) = rest.filter(|ends| *ends > Instant::now()) {
                waiting.extend(timeout_at(ends, writes.recv()).await.ok().flatten());
            }
            continue;
        }
        let started = Instant::now();
        let was_full = hub.ledger.lock().is_etcd_full;
        let unmarked = marks.missing_for(&replica, &batch);
        let request = request(&replica, &batch, &unmarked, replica.format.revision_of(checked_at), was_full);
        let is_unswept = Compare::mod_revision(&*replica.layout.sweep, CompareOp::Equal, marks.sweep);
        let request = etcd_client::Txn::new().when([is_unswept]).and_then(request);
        let sent = async {
            tokio::select! {
                biased;
                () = replica.members.upheaval() => Err("etcd changed its leader, or the member was lost".into()),
                sent = tokio::time::timeout(TIMEOUT, send(&replica, &hub, request)) => {
                    sent.unwrap_or_else(|_| Err("etcd did not answer in time".into()))
                }
            }
        };
        match metrics::etcd("txn", sent).await {
            Ok(Sent::OutOfSpace) => {
                hub.ledger.lock().is_etcd_full = true;
                let unapplied = answer_from_history(&hub, batch, checked_at);
                if !was_full {
                    tracing::warn!("etcd has reached its quota, so only deletes work until it has room again");
                } else if refused_since.get_or_insert_with(Instant::now).elapsed() < TIMEOUT {
                    // It takes nothing at all until it has been defragmented.
                    tokio::time::sleep(FULL_PAUSE).await;
                } else {
                    unapplied.into_iter().for_each(|pending| pending.fail(CommitError::EtcdFull));
                    continue;
                }
                unapplied.into_iter().rev().for_each(|pending| waiting.push_front(pending));
            }
            Ok(Sent::Swept) => batch.into_iter().rev().for_each(|pending| waiting.push_front(pending)),
            Ok(Sent::Applied { revision, succeeded }) => {
                marks.clusters.extend(unmarked);
                refused_since = None;
                pace.note(&batch, started.elapsed(), Instant::now());
                // Another replica got in the way of these. Memory now shows how, or that a count still allows them.
                let lost = answer(&replica, &hub, batch, revision, &succeeded);
                lost.into_iter().rev().for_each(|pending| waiting.push_front(pending));
            }
            // Never retried: etcd may have applied it.
            Err(cause) => {
                tracing::warn!(cause, "a commit to etcd has no known outcome");
                // Only etcd's own messages are for tenants. Others may name its addresses.
                let told = if cause.starts_with("etcd") { &cause } else { "etcd did not answer" };
                batch.into_iter().for_each(|pending| pending.fail(CommitError::Unknown(told.into())));
            }
        }
    }
}

/// `seen` is the revision against which the batch was checked.
fn request(
    replica: &Replica,
    batch: &[Pending],
    unmarked: &BTreeSet<ClusterName>,
    seen: u64,
    is_full: bool,
) -> Vec<TxnOp> {
    let mut positions = 0..;
    let nested = batch.iter().map(|Pending { txn, .. }| {
        let changes = txn.changes.iter().zip(&mut positions).map(|(change, position)| {
            let key = replica.layout.object(change.key());
            match change.draft() {
                Some(draft) => TxnOp::put(key, encode_value(draft, position), None),
                None => TxnOp::delete(key, None),
            }
        });
        TxnOp::txn(etcd_client::Txn::new().when(conditions(replica, txn, seen)).and_then(changes.collect::<Vec<_>>()))
    });
    let mut operations = Vec::from_iter(nested);
    let marked = BTreeSet::from_iter(batch.iter().flat_map(|pending| &pending.txn.limits).map(|limit| limit.marker()));
    operations
        .extend(marked.into_iter().zip(positions).map(|(marker, at)| markers::put(&replica.layout, marker, at, seen)));
    if !unmarked.is_empty() {
        let marks = unmarked.iter().map(|cluster| TxnOp::put(replica.layout.mark(cluster), "", None));
        operations.push(TxnOp::txn(etcd_client::Txn::new().and_then(Vec::from_iter(marks))));
    }
    let head = TxnOp::put(&*replica.layout.head, "", None);
    // A full etcd refuses only puts that are not nested. What may still be written then has been decided here.
    operations.push(if is_full { TxnOp::txn(etcd_client::Txn::new().and_then([head])) } else { head });
    operations
}

fn conditions(replica: &Replica, txn: &Txn, seen: u64) -> Vec<Compare> {
    let guards = txn.guards.iter().map(|(key, version)| {
        let revision = version.map_or(0, |version| replica.format.revision_of(version));
        Compare::mod_revision(replica.layout.object(key), CompareOp::Equal, revision as i64)
    });
    let limits = txn.limits.iter().map(|limit| markers::is_unchanged(&replica.layout, limit.marker(), seen));
    guards.chain(limits).collect()
}

async fn send(replica: &Replica, hub: &Hub, request: etcd_client::Txn) -> Result<Sent, String> {
    let response = match replica.members.kv().txn(request).await {
        Err(error) if is_out_of_space(&error) => {
            hub.reach(read_head(replica).await?).await;
            return Ok(Sent::OutOfSpace);
        }
        answer => answer.map_err(|error| describe(&error))?,
    };
    if !response.succeeded() {
        hub.reach(read_head(replica).await?).await;
        return Ok(Sent::Swept);
    }
    let revision = response.header().ok_or("the answer has no revision")?.revision() as u64;
    let parts = response.op_responses();
    let succeeded = parts.iter().map(|part| matches!(part, TxnOpResponse::Txn(nested) if nested.succeeded())).collect();
    hub.reach(replica.format.version_after(revision)).await;
    Ok(Sent::Applied { revision, succeeded })
}

/// Answers the transactions that succeeded from the watch stream's events, and returns the others.
fn answer(replica: &Replica, hub: &Hub, batch: Vec<Pending>, revision: u64, succeeded: &[bool]) -> Vec<Pending> {
    let (_, history) = hub.observe(|| ());
    let before = replica.format.version_after(revision - 1);
    let mut events = history.after(before).cloned();
    let mut lost = Vec::new();
    for (pending, succeeded) in batch.into_iter().zip(succeeded) {
        if !succeeded {
            lost.push(pending);
        } else if history.floor() > before {
            pending.fail(CommitError::Unknown("this replica fell behind etcd".into()));
        } else {
            let _ = pending.reply.send(Reply::Done(Ok(events.by_ref().take(pending.txn.changes.len()).collect())));
        }
    }
    lost
}

/// Answers the transactions whose changes have happened since `checked_at`, and returns the others.
fn answer_from_history(hub: &Hub, batch: Vec<Pending>, checked_at: u64) -> Vec<Pending> {
    let (_, history) = hub.observe(|| ());
    let events = Vec::from_iter(history.after(checked_at).cloned());
    let is_same = |(change, event): (&Change, &Arc<Event>)| match (change.draft(), &event.current) {
        (Some(draft), Some(current)) => change.key() == event.key() && draft.equals(current),
        (None, None) => change.key() == event.key(),
        _ => false,
    };
    let mut unapplied = Vec::new();
    for pending in batch {
        let changes = &pending.txn.changes;
        match events.windows(changes.len()).find(|own| changes.iter().zip(*own).all(is_same)) {
            Some(own) => drop(pending.reply.send(Reply::Done(Ok(own.to_vec())))),
            None if history.floor() > checked_at => {
                pending.fail(CommitError::Unknown("this replica fell behind etcd".into()))
            }
            None => unapplied.push(pending),
        }
    }
    unapplied
}
