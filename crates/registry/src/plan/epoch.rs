//! One replica's time as the leader.

use std::sync::Arc;

use warren_store::{Record, Snapshot};

/// An epoch begins with the record that a takeover writes, and ends when the next takeover writes that record again.
#[derive(Debug, Clone)]
pub struct Epoch(Option<Arc<Record>>);

impl Epoch {
    /// The epoch of a server that holds no elections.
    pub const ENDLESS: Self = Self(None);

    pub fn begun_by(takeover: Arc<Record>) -> Self {
        Self(Some(takeover))
    }

    pub fn has_ended(&self, state: &Snapshot) -> bool {
        let Some(takeover) = self.takeover() else { return false };
        let key = takeover.key();
        state.system(&key.cluster).get(key).is_none_or(|latest| latest.version() != takeover.version())
    }

    pub(super) fn takeover(&self) -> Option<&Record> {
        self.0.as_deref()
    }
}
