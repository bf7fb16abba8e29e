//! Reads the store at one version, for as long as it takes, and wakes no cluster. It blocks its thread.

use std::cell::RefCell;
use std::sync::Arc;

use tokio::runtime::Handle;
use warren_meta::{ClusterName, Key, Result};
use warren_store::{Hold, Peeker, Record, Scope, Snapshot, Store};

/// The store keeps what is replaced meanwhile, so drop a reader before writing much.
pub(crate) struct Reader {
    store: Store,
    hold: Hold,
    peeker: RefCell<Peeker>,
}

impl Reader {
    pub fn new(store: &Store) -> Self {
        let hold = store.hold();
        Self { store: store.clone(), peeker: Peeker::new(store, hold.snapshot()).into(), hold }
    }

    /// Returns the snapshot, for its directory and for the clusters that never sleep.
    pub fn state(&self) -> &Snapshot {
        self.hold.snapshot()
    }

    /// Calls `read` until it misses no cluster. It must not use this reader itself.
    pub fn read<T>(&self, read: impl FnMut(&Snapshot) -> Result<T>) -> Result<T> {
        Handle::current().block_on(self.peeker.borrow_mut().read(read))
    }

    pub fn get(&self, key: &Key) -> Result<Option<Arc<Record>>> {
        self.read(|state| Ok(state.get(key)?.cloned()))
    }

    pub fn look_ahead(&self, upcoming: &[ClusterName]) {
        Handle::current().block_on(self.peeker.borrow_mut().look_ahead(upcoming));
    }

    /// Visits the records of a scope, and reads nothing else of their clusters.
    pub fn scan(&self, scope: &Scope, mut visit: impl FnMut(&Arc<Record>) -> Result<()>) -> Result<()> {
        let mut after = None;
        loop {
            let records =
                Handle::current().block_on(self.store.read_on(self.hold.snapshot(), scope, after.as_ref()))?;
            records.iter().try_for_each(&mut visit)?;
            let Some(last) = records.last() else { return Ok(()) };
            after = Some(last.key().clone());
        }
    }

    pub fn into_parts(self) -> (Peeker, Hold) {
        (self.peeker.into_inner(), self.hold)
    }
}
