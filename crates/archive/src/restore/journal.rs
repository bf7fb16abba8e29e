//! The record of the one restore that a shard has under way, and the objects that it has staged.
//!
//! Every transaction of a restore rewrites the record. That shows it is alive, and fails whoever else worked on it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::runtime::Handle;
use warren_meta::{ClusterName, Key, Object, Resource, Result, Status};
use warren_store::{CommitError, Draft, Record, Snapshot, Store, Txn};

/// What a transaction keeps free for the record, and for the key of a staged object.
const RESERVED_BYTES: usize = 8192;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Phase {
    /// Not published. Nothing but the staged objects has been written.
    Staging,
    Closing,
    Clearing,
    Filling,
}

pub(super) struct Journal<'a> {
    pub store: &'a Store,
    pub phase: Phase,
    /// The top of the tree that goes.
    pub replaced: Option<ClusterName>,
    record: Option<Arc<Record>>,
}

pub(super) struct Change {
    pub put: Option<Draft>,
    pub delete: Option<Arc<Record>>,
}

pub(super) fn key() -> Key {
    Key::new(&ClusterName::STAGING, &Resource::from_static("_journal"), "", "restore")
}

pub(super) fn staged_key(key: &Key) -> Key {
    Key::new(&ClusterName::STAGING, &key.resource.staged(), &format!("{}.{}", key.cluster, key.namespace), &key.name)
}

/// Each staged object, with the key that it is meant for.
pub(super) fn staged(state: &Snapshot) -> impl Iterator<Item = (Key, &Arc<Record>)> {
    state.content(&ClusterName::STAGING).filter_map(|record| {
        let Key { resource, namespace, name, .. } = record.key();
        let (cluster, namespace) = namespace.split_once('.')?;
        Some((Key::new(&ClusterName::parse(cluster)?, &resource.unstaged(), namespace, name), record))
    })
}

impl Change {
    pub fn put(draft: Draft) -> Self {
        Self { put: Some(draft), delete: None }
    }

    pub fn delete(record: &Arc<Record>) -> Self {
        Self { put: None, delete: Some(Arc::clone(record)) }
    }

    pub fn add_to(self, txn: &mut Txn, state: &Snapshot) {
        self.delete.inspect(|record| txn.delete(record));
        let Some(draft) = self.put else { return };
        match state.get(draft.record().key()) {
            Some(old) => txn.replace(old, draft),
            None => txn.create(draft),
        }
    }
}

impl<'a> Journal<'a> {
    pub fn begin(store: &'a Store) -> Result<Self> {
        let mut journal = Self { store, phase: Phase::Staging, replaced: None, record: None };
        match journal.commit(Txn::default(), Phase::Staging) {
            Err(taken) if taken.code == 409 => Err(Status::too_many_requests("another restore is under way")),
            other => other.map(|()| journal),
        }
    }

    pub fn find(store: &'a Store, state: &Snapshot) -> Option<Self> {
        let record = state.get(&key())?;
        let object = record.value();
        let (phase, replaced) = (Phase::deserialize(&object["phase"]).ok()?, object["replaced"].text());
        Some(Self { store, phase, replaced: ClusterName::parse(replaced), record: Some(Arc::clone(record)) })
    }

    /// In as many transactions as it takes. Returns how many changes there were, and tells `progress` on the way.
    pub fn apply(&mut self, changes: impl Iterator<Item = Result<Change>>, progress: &dyn Fn(usize)) -> Result<usize> {
        let (mut txn, mut done) = (Txn::default(), 0);
        for change in changes {
            let change = change?;
            if !txn.has_room_for(RESERVED_BYTES + change.put.as_ref().map_or(0, |draft| draft.record().size())) {
                self.commit(std::mem::take(&mut txn), self.phase)?;
                progress(done);
            }
            change.add_to(&mut txn, &self.store.snapshot());
            done += 1;
        }
        if !txn.is_empty() {
            self.commit(txn, self.phase)?;
            progress(done);
        }
        Ok(done)
    }

    /// Moves on to `phase` in the same transaction. A failed guard is a 409.
    pub fn commit(&mut self, mut txn: Txn, phase: Phase) -> Result<()> {
        let object = json!({
            "apiVersion": "warren.io/v1", "kind": "Restore", "metadata": {"name": key().name},
            "phase": phase, "replaced": self.replaced.as_ref().map(ClusterName::as_str),
        });
        let draft = Draft::new(key(), &object)?;
        match &self.record {
            Some(record) => txn.replace(record, draft),
            None => txn.create(draft),
        }
        let events = Handle::current().block_on(self.store.commit(txn)).map_err(|error| match error {
            CommitError::Guard(changed) if *changed == key() => {
                Status::new(409, "Conflict", "another replica has taken the restore for abandoned; try again")
            }
            other => other.into(),
        })?;
        (self.record, self.phase) = (events.last().and_then(|event| event.current.clone()), phase);
        Ok(())
    }

    pub fn end(self) -> Result<()> {
        let mut txn = Txn::default();
        self.record.inspect(|record| txn.delete(record));
        Ok(Handle::current().block_on(self.store.commit(txn)).map(drop)?)
    }
}
