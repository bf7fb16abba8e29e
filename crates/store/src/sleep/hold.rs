//! Keeps a snapshot's sleeping clusters readable, however far the history moves on.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use warren_meta::{ClusterName, Key};

use crate::{Event, Record, Snapshot};

pub struct Hold(Arc<Held>);

impl Hold {
    pub fn snapshot(&self) -> &Arc<Snapshot> {
        &self.0.snapshot
    }
}

/// For each key that has changed since, the record that it had.
type Earlier = HashMap<Key, Option<Arc<Record>>>;

pub(super) struct Held {
    snapshot: Arc<Snapshot>,
    /// It has only clusters that sleep in the snapshot, which itself keeps the others.
    earlier: Mutex<HashMap<ClusterName, Earlier>>,
}

impl Held {
    fn record(&self, event: &Event) {
        let key = event.key();
        if self.snapshot.is_awake(&key.cluster) {
            return;
        }
        let mut earlier = self.earlier.lock();
        let of_cluster = earlier.entry(key.cluster.clone()).or_default();
        let had = of_cluster.entry(key.clone()).or_insert_with(|| event.previous.clone());
        // What comes and goes again must not pile up.
        if had.is_none() && event.current.is_none() {
            of_cluster.remove(key);
        }
    }

    /// Takes a cluster of `state` back to what it was in the snapshot.
    pub fn undo(&self, state: &mut Snapshot, cluster: &ClusterName) {
        for (key, record) in self.earlier.lock().get(cluster).into_iter().flatten() {
            state.replace(key, None, record.as_ref(), self.snapshot.version());
        }
    }
}

#[derive(Default)]
pub(crate) struct Holds(Vec<Weak<Held>>);

impl Holds {
    /// `since` has every change that was published after the snapshot.
    pub fn begin<'a>(&mut self, snapshot: Arc<Snapshot>, since: impl Iterator<Item = &'a Arc<Event>>) -> Hold {
        let held = Arc::new(Held { snapshot, earlier: Mutex::default() });
        since.for_each(|event| held.record(event));
        self.0.retain(|held| held.strong_count() > 0);
        self.0.push(Arc::downgrade(&held));
        Hold(held)
    }

    pub fn record(&mut self, events: &[Arc<Event>]) {
        self.0.retain(|held| {
            let Some(held) = held.upgrade() else { return false };
            events.iter().for_each(|event| held.record(event));
            true
        });
    }

    /// Returns a hold at this version that knows of the cluster's changes.
    pub(super) fn covering(&self, version: u64, cluster: &ClusterName) -> Option<Arc<Held>> {
        let mut all = self.0.iter().filter_map(Weak::upgrade);
        all.find(|held| held.snapshot.version() == version && !held.snapshot.is_awake(cluster))
    }
}
