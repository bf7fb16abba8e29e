//! Puts what a published restore has staged in the place of the old tree. Each step follows from the store alone, so
//! any replica can take the next after a crash.

use std::sync::Arc;

use serde_json::Value;
use warren_catalog::{LogicalCluster, MOVING_FIELD, Residence};
use warren_meta::well_known::resources::LOGICAL_CLUSTERS;
use warren_meta::{ClusterName, Key, Object, Result};
use warren_store::{Draft, Record, Snapshot, Txn};

use super::Progress;
use super::journal::{Change, Journal, Phase, staged, staged_key};
use crate::tree::Tree;

/// Tells the clusters that a restore has closed from those of a migration.
const MARK: &str = "restore";

pub(super) fn close(key: Key, mut logical: Value) -> Result<Change> {
    logical.set(&["metadata", MOVING_FIELD], MARK);
    Draft::new(key, &logical).map(Change::put)
}

fn is_closed(logical: &Record) -> bool {
    Residence::told_by(logical) == Residence::Moving && logical.metadata()[MOVING_FIELD] == MARK
}

/// Does what the journal's phase leaves to do in `state`. Once that is nothing, moves on to the next.
pub(super) fn advance(mut journal: Journal<'_>, state: &Snapshot, progress: Progress<'_>) -> Result<()> {
    let total = state.content(&ClusterName::STAGING).count() - 1;
    let (done, next) = match journal.phase {
        Phase::Staging => {
            let changes = staged(state).map(|(_, record)| Ok(Change::delete(record)));
            (journal.apply(changes, &|done| progress("discarding", done, total))?, None)
        }
        Phase::Closing => {
            let open = still_open(state, journal.replaced.as_ref());
            let changes = open.iter().map(|(key, logical)| close(key.clone(), logical.value()));
            (journal.apply(changes, &|done| progress("closing", done, open.len()))?, Some(Phase::Clearing))
        }
        Phase::Clearing => {
            let obsolete = obsolete(state);
            let changes = obsolete.iter().map(|record| Ok(Change::delete(record)));
            (journal.apply(changes, &|done| progress("removing", done, obsolete.len()))?, Some(Phase::Filling))
        }
        Phase::Filling => {
            // A cluster opens with its LogicalCluster, so those come after all content.
            let content = staged(state).filter(|(key, _)| key.resource != LOGICAL_CLUSTERS);
            let all = content.chain(staged(state).filter(|(key, _)| key.resource == LOGICAL_CLUSTERS));
            let store = journal.store;
            let changes = all.map(|(key, record)| put_in_place(key, record, &store.snapshot()));
            (journal.apply(changes, &|done| progress("restoring", done, total))?, None)
        }
    };
    match (done, next) {
        (0, Some(next)) => journal.commit(Txn::default(), next),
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

/// What the archive lacks. An object that it has stays until it is overwritten, so that no provider sees it deleted.
fn obsolete(state: &Snapshot) -> Vec<&Arc<Record>> {
    let all = state.holders_of(&LOGICAL_CLUSTERS).filter_map(|cluster| LogicalCluster::record(state, cluster));
    let mut obsolete = Vec::new();
    for logical in all.filter(|logical| is_closed(logical)) {
        let successor = |record: &Record| state.get(&staged_key(record.key()));
        let content = state.content(&logical.key().cluster).filter(|record| record.key() != logical.key());
        obsolete.extend(content.filter(|old| successor(old).is_none_or(|new| new.uid() != old.uid())));
        obsolete.extend(successor(logical).is_none().then_some(logical));
    }
    obsolete
}

fn put_in_place(key: Key, staged: &Arc<Record>, now: &Snapshot) -> Result<Change> {
    let mut object = staged.value();
    if key.resource == LOGICAL_CLUSTERS {
        LogicalCluster::note_arrival(&mut object, now);
    }
    Ok(Change { put: Some(Draft::new(key, &object)?), delete: Some(Arc::clone(staged)) })
}
