//! How much the controllers have yet to do, for other threads to read.

use std::sync::Arc;

use parking_lot::Mutex;
use warren_store::Store;

#[derive(Clone)]
pub struct Backlog {
    store: Store,
    /// While this replica runs the controllers: their unfinished work, and the version up to which that counts.
    known: Arc<Mutex<Option<(usize, u64)>>>,
}

impl Backlog {
    pub(crate) fn new(store: Store, is_leading: bool) -> Self {
        Self { store, known: Arc::new(is_leading.then_some((1, 0)).into()) }
    }

    pub(crate) fn set(&self, known: Option<(usize, u64)>) {
        *self.known.lock() = known;
    }

    /// The keys that wait, run or are parked, and the clusters yet to be looked over. Changes that are not read yet count as one.
    pub fn count(&self) -> usize {
        let known = *self.known.lock();
        known.map_or(0, |(work, version)| work + usize::from(version < self.store.snapshot().version()))
    }
}
