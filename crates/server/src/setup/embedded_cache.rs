//! The cache server inside the root shard. It is opened by its first request, so a single server never pays for it.

use tokio::sync::OnceCell;
use warren_cache::Cache;
use warren_catalog::Receipt;
use warren_controllers::ROOT_SHARD;
use warren_meta::{Result, Status};
use warren_store::{Backend, Options, Scope, Store};

pub(crate) struct EmbeddedCache {
    shard: Store,
    backend: Backend,
    options: Options,
    opened: OnceCell<Cache>,
}

impl EmbeddedCache {
    /// Its data is beside the shard's.
    pub(super) fn new(shard: Store, mut backend: Backend, options: Options) -> Self {
        match &mut backend {
            Backend::Embedded(path) => path.set_file_name("cache.db"),
            Backend::Etcd(etcd) => {
                etcd.prefix = format!("{}-cache", etcd.prefix.trim_end_matches('/'));
                etcd.compaction_interval = std::time::Duration::ZERO;
            }
        }
        Self { shard, backend, options, opened: OnceCell::new() }
    }

    /// The cache, once it holds what the root shard shares.
    pub async fn serving(&self) -> Result<&Cache> {
        warren_sharding::join(&self.shard, ROOT_SHARD).await?;
        let cache = self.open().await?;
        cache.await_entry(ROOT_SHARD, &warren_sharding::publication_key(ROOT_SHARD)).await;
        Ok(cache)
    }

    /// Waits until any replica has ever been asked for the cache.
    pub(super) async fn await_use(&self) {
        let key = Receipt::presence_key(ROOT_SHARD);
        loop {
            let mut changes = self.shard.watch(Scope::of(&key), self.shard.snapshot().version(), []);
            if self.shard.snapshot().system(&key.cluster).get(&key).is_some() {
                return;
            }
            let _ = changes.next().await;
        }
    }

    /// Its store, if it has been opened.
    pub(super) fn store(&self) -> Option<Store> {
        self.opened.get().map(|cache| cache.store.clone())
    }

    pub(super) async fn open(&self) -> Result<&Cache> {
        let opened = self.opened.get_or_try_init(|| Cache::open(self.backend.clone(), self.options.clone())).await;
        opened.map_err(|error| Status::unavailable(format_args!("cannot open the cache server's store: {error}")))
    }
}
