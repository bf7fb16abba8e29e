//! Puts what a published restore has staged in the place of the old tree. Each step follows from the store alone, so
//! any replica can take the next after a crash.

use std::sync::Arc;

use serde_json::Value;
use warren_catalog::{LogicalCluster, MOVING_FIELD, Residence};
use warren_meta::well_known::resources::LOGICAL_CLUSTERS;
use warren_meta::{ClusterName, Key, Object, Result, Status};
use warren_registry::Plan;
use warren_store::{Draft, Record, Snapshot};

use super::journal::{Journal, RestorePhase, RestoreWrite, TXN_SLACK, staged};
use super::obsolete::Obsolete;
use super::request::Progress;
use crate::tree::Tree;

/// Tells the clusters that a restore has closed from those of a migration.
const MARK: &str = "restore";

pub(super) fn close(key: Key, mut logical: Value) -> Result<RestoreWrite> {
    logical.set(&["metadata", MOVING_FIELD], MARK);
    Draft::new(key, &logical).map(RestoreWrite::put)
}

/// Closes a live cluster, and changes nothing else in it, since it may have to be opened again.
pub(super) fn close_live(logical: &Arc<Record>) -> Result<RestoreWrite> {
    let change = close(logical.key().clone(), logical.value());
    let blame = |error: Status| Status::too_large(format_args!("cannot close {}: {}", logical.key(), error.message));
    Ok(RestoreWrite { source: Some(Arc::clone(logical)), ..change.map_err(blame)? })
}

fn reopen(record: &Record) -> Result<RestoreWrite> {
    let mut logical = record.value();
    Residence::reopen(&mut logical);
    Draft::new(record.key().clone(), &logical).map(RestoreWrite::put)
}

pub(super) fn is_closed(logical: &Record) -> bool {
    Residence::told_by(logical) == Residence::Moving && logical.metadata()[MOVING_FIELD] == MARK
}

/// The LogicalClusters that the restore has closed.
fn closed(state: &Snapshot) -> impl Iterator<Item = &Arc<Record>> {
    let all = state.holders_of(&LOGICAL_CLUSTERS).filter_map(|cluster| LogicalCluster::record(state, cluster));
    all.filter(|logical| is_closed(logical))
}

/// Does what the journal's phase leaves to do in `state`. Once that is nothing, moves on to the next.
pub(super) fn advance(mut journal: Journal<'_>, state: &Snapshot, progress: Progress<'_>) -> Result<()> {
    let total = state.content(&ClusterName::STAGING).count() - 1;
    let (done, next) = match journal.phase {
        RestorePhase::Staging => {
            let reopened = journal.apply(closed(state).map(|logical| reopen(logical)), &|_| ())?;
            let changes = staged(state).map(|(_, record)| Ok(RestoreWrite::delete(record)));
            (reopened + journal.apply(changes, &|done| progress("discarding", done, total))?, None)
        }
        RestorePhase::Closing => {
            let open = still_open(state, journal.replaced.as_ref());
            let changes = open.iter().map(|(key, logical)| close(key.clone(), logical.value()));
            (journal.apply(changes, &|done| progress("closing", done, open.len()))?, Some(RestorePhase::Clearing))
        }
        RestorePhase::Clearing => {
            let obsolete = Obsolete::find(state, closed(state).map(|logical| &logical.key().cluster));
            let marked = mark_deleted(&mut journal, state, &obsolete.finalized)?;
            let total = obsolete.erased.len();
            let changes = obsolete.erased.iter().map(|record| Ok(RestoreWrite::delete(record)));
            (marked + journal.apply(changes, &|done| progress("removing", done, total))?, Some(RestorePhase::Filling))
        }
        RestorePhase::Filling => {
            // A cluster opens with its LogicalCluster, so those come after all content.
            let content = staged(state).filter(|(key, _)| key.resource != LOGICAL_CLUSTERS);
            let all = content.chain(staged(state).filter(|(key, _)| key.resource == LOGICAL_CLUSTERS));
            let store = journal.store;
            let changes = all.map(|(key, record)| put_in_place(key, record, &store.snapshot()));
            (journal.apply(changes, &|done| progress("restoring", done, total))?, None)
        }
    };
    match (done, next) {
        (0, Some(next)) => journal.move_on_to(next),
        (0, None) => journal.end(),
        _ => Ok(()),
    }
}

/// The LogicalClusters of both trees. A workspace that is made meanwhile is found the next time round.
fn still_open<'a>(state: &'a Snapshot, replaced: Option<&ClusterName>) -> Vec<(Key, &'a Arc<Record>)> {
    let old = replaced.map(|top| Tree::of(state, top).clusters).unwrap_or_default();
    let new = staged(state).filter(|(key, _)| key.resource == LOGICAL_CLUSTERS && !old.contains(&key.cluster));
    let old = old.iter().filter_map(|cluster| LogicalCluster::record(state, cluster));
    let both = old.map(|logical| (logical.key().clone(), logical)).chain(new);
    both.filter(|(key, _)| !state.get(key).is_some_and(|logical| is_closed(logical))).collect()
}

/// Deletes objects as a client would. Returns how many had not been deleted before.
fn mark_deleted(journal: &mut Journal<'_>, state: &Snapshot, records: &[&Arc<Record>]) -> Result<usize> {
    let mut plan = Plan::for_any_replica(state);
    let mut marked = 0;
    for record in records.iter().filter(|record| !record.is_deleting()) {
        if !plan.has_room_for(TXN_SLACK + record.size()) {
            journal.commit(plan, journal.phase)?;
            plan = Plan::for_any_replica(state);
        }
        plan.delete(record, None)?;
        marked += 1;
    }
    if !plan.is_empty() {
        journal.commit(plan, journal.phase)?;
    }
    Ok(marked)
}

fn put_in_place(key: Key, staged: &Arc<Record>, now: &Snapshot) -> Result<RestoreWrite> {
    let mut object = staged.value();
    if key.resource == LOGICAL_CLUSTERS {
        LogicalCluster::note_arrival(&mut object, now);
    }
    Ok(RestoreWrite { put: Some(Draft::new(key, &object)?), ..RestoreWrite::delete(staged) })
}
