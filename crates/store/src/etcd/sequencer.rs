//! Sends batches to etcd, one at a time.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use etcd_client::{Compare, CompareOp, TxnOp, TxnOpResponse};
use tokio::sync::mpsc::UnboundedReceiver;

use super::markers;
use super::options::TIMEOUT;
use super::replica::Replica;
use crate::batch::{self, Pending};
use crate::error::describe;
use crate::format::encode_value;
use crate::hub::Hub;
use crate::{CommitError, Txn, metrics};

pub(super) async fn run(replica: Arc<Replica>, hub: Arc<Hub>, mut writes: UnboundedReceiver<Pending>) {
    let mut waiting = VecDeque::new();
    loop {
        if waiting.is_empty() {
            let Some(first) = writes.recv().await else { return };
            waiting.push_back(first);
        }
        batch::gather(&mut waiting, &mut writes);
        let state = hub.snapshot();
        let batch = batch::take(&mut waiting, &state, &hub);
        if batch.is_empty() {
            continue;
        }
        let request = request(&replica, &batch, replica.format.revision_of(state.version()));
        drop(state);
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
            Ok((revision, succeeded)) => {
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
fn request(replica: &Replica, batch: &[Pending], seen: u64) -> etcd_client::Txn {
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
    operations.push(TxnOp::put(&*replica.layout.head, "", None));
    etcd_client::Txn::new().and_then(operations)
}

fn conditions(replica: &Replica, txn: &Txn, seen: u64) -> Vec<Compare> {
    let guards = txn.guards.iter().map(|(key, version)| {
        let revision = version.map_or(0, |version| replica.format.revision_of(version));
        Compare::mod_revision(replica.layout.object(key), CompareOp::Equal, revision as i64)
    });
    let limits = txn.limits.iter().map(|limit| markers::is_unchanged(&replica.layout, limit.marker(), seen));
    guards.chain(limits).collect()
}

/// The batch's revision, once it is applied here, and which of its transactions succeeded.
async fn send(replica: &Replica, hub: &Hub, request: etcd_client::Txn) -> Result<(u64, Vec<bool>), String> {
    let response = replica.members.kv().txn(request).await.map_err(|error| describe(&error))?;
    let revision = response.header().ok_or("the answer has no revision")?.revision() as u64;
    let parts = response.op_responses();
    let succeeded = parts.iter().map(|part| matches!(part, TxnOpResponse::Txn(nested) if nested.succeeded())).collect();
    hub.reach(replica.format.version_after(revision)).await;
    Ok((revision, succeeded))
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
            let _ = pending.reply.send(Ok(events.by_ref().take(pending.txn.changes.len()).collect()));
        }
    }
    lost
}
