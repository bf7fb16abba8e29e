//! The past states from which lists are being read in pages. Without them, each page would undo all changes again.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::{Scope, Snapshot};

const MAX_KEPT: usize = 16;
const IDLE_TIME: Duration = Duration::from_secs(3);

#[derive(Default)]
pub(crate) struct PagedStates(VecDeque<Kept>);

/// The least recently used comes first.
struct Kept {
    scope: Scope,
    state: Arc<Snapshot>,
    used_at: Instant,
}

impl PagedStates {
    /// Takes the state out. Keep it again to mark it as used.
    pub fn take(&mut self, scope: &Scope, version: u64) -> Option<Arc<Snapshot>> {
        let at = self.0.iter().position(|kept| kept.state.version() == version && kept.scope == *scope)?;
        self.0.remove(at).map(|kept| kept.state)
    }

    /// Returns the state that has to make room, to be freed outside the lock.
    pub fn keep(&mut self, scope: &Scope, state: Arc<Snapshot>) -> Option<Arc<Snapshot>> {
        self.0.push_back(Kept { scope: scope.clone(), state, used_at: Instant::now() });
        let is_over = self.0.len() > MAX_KEPT;
        self.0.pop_front_if(|_| is_over).map(|kept| kept.state)
    }

    /// Returns the states that are idle, or that hold records which the history has let go, to be freed outside the lock.
    pub fn expire(&mut self, floor: u64) -> Vec<Arc<Snapshot>> {
        let mut expired = Vec::new();
        self.0.retain(|kept| {
            let stays = kept.state.version() >= floor && kept.used_at.elapsed() < IDLE_TIME;
            expired.extend((!stays).then(|| Arc::clone(&kept.state)));
            stays
        });
        expired
    }
}
