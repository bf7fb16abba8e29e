//! Reads any number of clusters at one version, in bounded memory, and wakes none of them.

use std::collections::BTreeSet;
use std::sync::Arc;

use warren_meta::{ClusterName, Status};

use crate::{Snapshot, Store};

/// With more than this in hand, all is let go before the next cluster is fetched.
const KEPT_MEMORY: u64 = 16 << 20;

pub struct Peeker {
    store: Store,
    state: Arc<Snapshot>,
    /// The same state, with the clusters that are in hand.
    view: Arc<Snapshot>,
    memory: u64,
    /// This many clusters are fetched one by one, since they were in a piece that failed.
    singly: usize,
}

impl Peeker {
    /// One request to the backend asks for about this much.
    pub const PIECE_MEMORY: u64 = 4 << 20;
    pub const PIECE_CLUSTERS: usize = 256;

    /// Reading fails with 410 once the history no longer reaches `state`, unless that is a [`Hold`](crate::Hold)'s.
    pub fn new(store: &Store, state: &Arc<Snapshot>) -> Self {
        Self { store: store.clone(), state: Arc::clone(state), view: Arc::clone(state), memory: 0, singly: 0 }
    }

    /// Says which clusters will be read next, so that many small ones are fetched in one request. Call it before each.
    pub async fn look_ahead(&mut self, upcoming: &[ClusterName]) {
        if upcoming.first().is_none_or(|next| self.view.is_awake(next)) {
            return;
        }
        if self.singly > 0 {
            self.singly -= 1;
            return;
        }
        self.let_go();
        let (mut piece, mut memory) = (BTreeSet::new(), 0);
        for cluster in upcoming.iter().take(Self::PIECE_CLUSTERS).filter(|cluster| !self.state.is_awake(cluster)) {
            let more = if piece.contains(cluster) { 0 } else { self.state.memory_in(cluster) };
            if !piece.is_empty() && memory + more > Self::PIECE_MEMORY {
                break;
            }
            piece.insert(cluster.clone());
            memory += more;
        }
        let piece = Vec::from_iter(piece);
        match self.store.peek(&self.state, &piece).await {
            Ok(view) => (self.view, self.memory) = (view, memory),
            // The read that needs a damaged cluster meets this error again, and its neighbours do not.
            Err(_) => self.singly = piece.len(),
        }
    }

    /// Calls `read` until it misses no cluster. It starts again after each miss, so it should be short.
    pub async fn read<T>(&mut self, mut read: impl FnMut(&Snapshot) -> Result<T, Status>) -> Result<T, Status> {
        let mut is_first_miss = true;
        loop {
            let missed = match read(&self.view) {
                Ok(value) => return Ok(value),
                Err(error) => error.not_loaded_cluster().cloned().ok_or(error)?,
            };
            if std::mem::take(&mut is_first_miss) && self.memory > KEPT_MEMORY {
                self.let_go();
            }
            self.memory += self.state.memory_in(&missed);
            self.view = self.store.peek(&self.view, &[missed]).await?;
        }
    }

    fn let_go(&mut self) {
        (self.view, self.memory) = (Arc::clone(&self.state), 0);
    }
}
