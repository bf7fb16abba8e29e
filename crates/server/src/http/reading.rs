//! The snapshot that a request's steps read, and the workspaces that they have woken on the way.

use std::sync::Arc;
use std::time::Duration;

use warren_meta::{Result, Status};
use warren_registry::wake_missed;
use warren_store::{Loaded, NotLoaded, Pins, Snapshot, Store};

pub(super) struct Reading<'a> {
    store: &'a Store,
    pub state: Arc<Snapshot>,
    /// They outlive the snapshot, which a request lets go of while its client sends.
    pins: &'a mut Pins,
    /// Whether the last refusal says that a workspace is damaged.
    pub has_met_damage: bool,
}

impl<'a> Reading<'a> {
    pub fn new(store: &'a Store, state: Arc<Snapshot>, pins: &'a mut Pins) -> Self {
        Self { store, state, pins, has_met_damage: false }
    }

    /// Repeats a step until it meets no sleeping cluster. A step that does must leave no trace.
    pub async fn until_awake<T>(&mut self, mut step: impl FnMut(&Snapshot) -> Result<T>) -> Result<T> {
        loop {
            match step(&self.state) {
                Ok(outcome) => return Ok(outcome),
                Err(error) => self.wake(error).await?,
            }
        }
    }

    /// If the error is only that a cluster sleeps, wakes it and moves to the present. Otherwise returns the error.
    pub async fn wake(&mut self, error: Status) -> Result<()> {
        let is_asleep = error.not_loaded_cluster().is_some();
        let woken = wake_missed(self.store, self.pins, error).await;
        self.has_met_damage = is_asleep && woken.as_ref().is_err_and(|error| error.code == 500);
        self.state = woken?;
        Ok(())
    }

    pub fn time_loading(&self) -> Duration {
        self.pins.time_loading()
    }
}

/// Sets a sleeping cluster apart from the other errors of a step, for a caller that would take those for an answer.
pub(super) fn decided<T>(outcome: Result<T>) -> Loaded<Result<T>> {
    match outcome.as_ref().err().and_then(Status::not_loaded_cluster) {
        Some(cluster) => Err(NotLoaded { cluster: cluster.clone() }),
        None => Ok(outcome),
    }
}
