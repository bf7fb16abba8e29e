//! Puts what a published restore has staged in the place of the old tree. Each step follows from the store alone, so
//! any replica can take the next after a crash.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::Value;
use warren_catalog::{LogicalCluster, MOVING_FIELD, Residence};
use warren_meta::well_known::resources::LOGICAL_CLUSTERS;
use warren_meta::{ClusterName, Key, Object, Result, Status};
use warren_registry::Plan;
use warren_store::{Draft, Record, SharedTerm, Snapshot, Store, Term};

use super::journal::{Journal, RestorePhase, RestoreWrite, TXN_SLACK, staged, wake};
use super::obsolete::Obsolete;
use super::request::Progress;
use crate::reader::Reader;
use crate::tree::Tree;

/// Tells the clusters that a restore has closed from those of a migration.
const MARK: &str = "restore";

/// The obsolete objects of several clusters are removed together, once there are this many.
const REMOVALS_AT_ONCE: usize = 1000;

fn closed_term() -> SharedTerm {
    SharedTerm::new(&["closed by a restore"])
}

pub(super) fn index(record: &Record, terms: &mut Vec<Term>) {
    if record.key().resource == LOGICAL_CLUSTERS
        && Residence::told_by(record) == Residence::Moving
        && record.metadata()[MOVING_FIELD] == MARK
    {
        terms.push(closed_term().into());
    }
}

pub(super) fn is_closed(state: &Snapshot, cluster: &ClusterName) -> bool {
    state.has_term(cluster, closed_term())
}

pub(super) fn closed_copy(key: Key, mut logical: Value) -> Result<Draft> {
    logical.set(&["metadata", MOVING_FIELD], MARK);
    Draft::new(key, &logical)
}

/// Closes a live cluster, and changes nothing else in it, since it may have to be opened again.
pub(super) fn close_live(store: &Store, cluster: &ClusterName) -> Result<RestoreWrite> {
    let logical = logical_cluster(store, cluster)?;
    // A migration may have taken the cluster since the tree was found.
    if Residence::told_by(&logical) != Residence::Here {
        return Err(has_changed(cluster));
    }
    let blame = |error: Status| Status::too_large(format_args!("cannot close {}: {}", logical.key(), error.message));
    let draft = closed_copy(logical.key().clone(), logical.value()).map_err(blame)?;
    Ok(RestoreWrite { source: Some(logical), ..RestoreWrite::put(draft) })
}

fn reopen(store: &Store, cluster: &ClusterName) -> Result<RestoreWrite> {
    let record = logical_cluster(store, cluster)?;
    let mut logical = record.value();
    Residence::reopen(&mut logical);
    Draft::new(record.key().clone(), &logical).map(RestoreWrite::put)
}

fn logical_cluster(store: &Store, cluster: &ClusterName) -> Result<Arc<Record>> {
    LogicalCluster::record(&*wake(store, cluster)?, cluster)?.cloned().ok_or_else(|| has_changed(cluster))
}

/// Like a failed guard, this has the step taken anew.
fn has_changed(cluster: &ClusterName) -> Status {
    Status::new(409, "Conflict", format_args!("{cluster} has changed meanwhile"))
}

/// Does what the journal's phase leaves to do in `state`. Once that is nothing, moves on to the next.
pub(super) fn advance(mut journal: Journal<'_>, state: &Snapshot, progress: Progress<'_>) -> Result<()> {
    let store = journal.store;
    let total = state.objects_in(&ClusterName::STAGING) - 1;
    let (done, next) = match journal.phase {
        RestorePhase::Staging => {
            let closed = state.clusters_under(closed_term(), None);
            let reopened = journal.apply(closed.map(|cluster| reopen(store, cluster)), &|_| ())?;
            let changes = staged(state).map(|(_, record)| Ok(RestoreWrite::delete(record)));
            (reopened + journal.apply(changes, &|done| progress("discarding", done, total))?, None)
        }
        RestorePhase::Closing => (close_both_trees(&mut journal, state, progress)?, Some(RestorePhase::Clearing)),
        RestorePhase::Clearing => (clear(&mut journal, state, progress)?, Some(RestorePhase::Filling)),
        RestorePhase::Filling => {
            // A cluster opens with its LogicalCluster, so those come after all content.
            let content = staged(state).filter(|(key, _)| key.resource != LOGICAL_CLUSTERS);
            let all = content.chain(staged(state).filter(|(key, _)| key.resource == LOGICAL_CLUSTERS));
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

/// Returns how many clusters were still open. A workspace that is made meanwhile is found the next time round.
fn close_both_trees(journal: &mut Journal<'_>, state: &Snapshot, progress: Progress<'_>) -> Result<usize> {
    let store = journal.store;
    let old = match &journal.replaced {
        Some(top) => Tree::of(&Reader::new(store), top)?.clusters,
        None => BTreeSet::new(),
    };
    let is_open = |cluster: &ClusterName| !is_closed(state, cluster);
    let live = Vec::from_iter(old.iter().filter(|cluster| is_open(cluster) && state.listing(cluster).is_some()));
    let is_new = |key: &Key| key.resource == LOGICAL_CLUSTERS && !old.contains(&key.cluster) && is_open(&key.cluster);
    let new = Vec::from_iter(staged(state).filter(|(key, _)| is_new(key)));
    let total = live.len() + new.len();
    let live =
        live.into_iter().map(|cluster| logical_cluster(store, cluster).map(|logical| (logical.key().clone(), logical)));
    let both = live.chain(new.into_iter().map(|(key, logical)| Ok((key, Arc::clone(logical)))));
    let changes =
        both.map(|found| found.and_then(|(key, logical)| closed_copy(key, logical.value())).map(RestoreWrite::put));
    journal.apply(changes, &|done| progress("closing", done, total))
}

/// Removes what the archive lacks from the closed clusters, a few of them at a time. Returns how much that was.
fn clear(journal: &mut Journal<'_>, state: &Snapshot, progress: Progress<'_>) -> Result<usize> {
    let mut closed = state.clusters_under(closed_term(), None).peekable();
    let (mut marked, mut removed) = (0, 0);
    while closed.peek().is_some() {
        let mut obsolete = Obsolete::default();
        while let Some(cluster) =
            closed.next_if(|_| obsolete.erased.len() + obsolete.finalized.len() < REMOVALS_AT_ONCE)
        {
            obsolete.add_cluster(&*wake(journal.store, cluster)?, cluster)?;
            journal.keep_alive()?;
        }
        marked += mark_deleted(journal, state, &obsolete.finalized)?;
        let changes = obsolete.erased.iter().map(|record| Ok(RestoreWrite::delete(record)));
        removed += journal.apply(changes, &|done| progress("removing", removed + done, 0))?;
    }
    Ok(marked + removed)
}

/// Deletes objects as a client would. Returns how many had not been deleted before.
fn mark_deleted(journal: &mut Journal<'_>, state: &Snapshot, records: &[Arc<Record>]) -> Result<usize> {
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
