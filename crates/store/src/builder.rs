//! Makes snapshots without a backend, so that a test can hand any state to code that only reads one.

use std::time::Instant;

use warren_meta::ClusterName;

use crate::txn::Change;
use crate::{Checkpoint, CommitError, Event, Indexer, Snapshot, Txn};

const AWAKE: &str = "a transaction of a test touches only clusters that are awake";

#[derive(Clone)]
pub struct SnapshotBuilder {
    state: Snapshot,
    indexers: Vec<Indexer>,
}

impl SnapshotBuilder {
    /// `state` must have been indexed by the same indexers.
    pub fn new(state: Snapshot, indexers: Vec<Indexer>) -> Self {
        Self { state, indexers }
    }

    pub fn snapshot(&self) -> &Snapshot {
        &self.state
    }

    /// Returns the snapshot as it would be while this cluster sleeps.
    pub fn with_asleep(&self, cluster: &ClusterName) -> Snapshot {
        let mut state = self.state.clone();
        state.put_to_sleep(cluster);
        state
    }

    pub fn set_checkpoint(&mut self, cluster: &ClusterName, checkpoint: Checkpoint) {
        self.state.set_checkpoint(cluster, Some(checkpoint));
    }

    /// Checks the transaction's guards, though not its limits, and returns one event for each change.
    pub fn apply(&mut self, txn: Txn) -> Result<Vec<Event>, CommitError> {
        for (key, version) in &txn.guards {
            if self.state.get(key).expect(AWAKE).map(|record| record.version()) != *version {
                return Err(CommitError::Guard(Box::new(key.clone())));
            }
        }
        Ok(txn.changes.into_iter().map(|change| self.change(change)).collect())
    }

    fn change(&mut self, change: Change) -> Event {
        let version = self.state.version() + 1;
        let mut event = Event::new(version, None, None, Instant::now());
        match change {
            Change::Create(mut draft) | Change::Replace(mut draft) => {
                draft.index(&self.indexers);
                let record = draft.committed(version);
                event.previous = self.state.put(&record, version).expect(AWAKE);
                event.current = Some(record);
            }
            Change::Delete(key) => event.previous = self.state.remove(&key, version).expect(AWAKE),
        }
        self.state.set_version(version);
        event
    }
}
