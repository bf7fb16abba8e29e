//! The cache server's store. None of its clusters ever sleeps, since every shard that connects reads all entries.

use std::sync::Arc;

use warren_meta::Key;
use warren_store::{Backend, Cipher, OpenError, Options, Snapshot, Store};

use crate::entry;

/// A follower that is further behind reads everything again.
const HISTORY_BYTES: usize = 16 << 20;

#[derive(Clone)]
pub struct Cache {
    pub store: Store,
    pub(crate) cipher: Option<Arc<dyn Cipher>>,
}

impl Cache {
    pub async fn open(backend: Backend, options: Options) -> Result<Self, OpenError> {
        let history_bytes = options.history_bytes.min(HISTORY_BYTES);
        // Entries never sleep, and belong to shards, which have no shares.
        let options = Options { indexers: vec![entry::index], history_bytes, idle_time: None, ..options };
        let cipher = options.cipher.clone();
        Store::open(backend, options).await.map(|store| Self { store, cipher })
    }

    /// Waits until the shard has published the object.
    pub async fn await_entry(&self, shard: &str, key: &Key) {
        let key = entry::stored_key(shard, key);
        loop {
            let state = self.store.snapshot();
            if matches!(state.get(&key), Ok(Some(_))) {
                return;
            }
            let next = state.version() + 1;
            drop(state);
            self.store.reach(next).await;
        }
    }
}

/// Whether a store's data is a cache's. `None` if it has none.
pub fn is_cache(state: &Snapshot) -> Option<bool> {
    state.clusters().next()?;
    // A shard has system clusters, which are always awake.
    let awake = state.clusters().find(|cluster| state.is_awake(cluster));
    match awake.map(|cluster| state.open(cluster)) {
        Some(Ok(cluster)) => Some(!entry::original(cluster.content().next()?.key()).0.is_empty()),
        Some(Err(_)) | None => Some(true),
    }
}
