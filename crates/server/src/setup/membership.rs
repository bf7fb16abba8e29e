//! Joins a shard to the others, and runs the work that keeps it in step with them.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Error, Result, anyhow, ensure};
use serde_json::Value;
use tokio::sync::{Notify, watch};
use tokio::task::JoinSet;
use warren_catalog::{Receipt, Residence, Shard};
use warren_controllers::{ROOT_SHARD, Settings, shard_object};
use warren_meta::ClusterName;
use warren_registry::Epoch;
use warren_sharding::{Exchange, Link, Migrations, Peer};
use warren_store::{Backend, Cipher, Options, Snapshot, Store};

use super::EmbeddedCache;
use crate::http::ShardServices;

const REOPEN_PAUSE: Duration = Duration::from_secs(5);

/// The servers that the flags name.
pub(super) struct Contacts {
    pub name: String,
    pub cache: Option<Peer>,
    pub root: Option<Peer>,
    pub shards: Option<Peer>,
}

impl Contacts {
    /// Refuses data that another shard wrote.
    pub fn check_data(&self, state: &Snapshot) -> Result<()> {
        ensure!(warren_cache::is_cache(state) != Some(true), "the stored data is that of a cache server");
        let mut own = Receipt::all(state).filter(|receipt| !receipt.is_mirror());
        let joined = own.find_map(|receipt| Receipt::presence_of(receipt.key()));
        let owner = joined.or(Residence::holds(state, &ClusterName::ROOT).then_some(ROOT_SHARD)).unwrap_or(&self.name);
        ensure!(owner == self.name, "the stored data is that of the shard {owner:?}, not of {:?}", self.name);
        Ok(())
    }

    /// The work runs in each epoch that `leadership` tells. `storage` is the shard's own. At its first start, a shard
    /// other than root waits here until it knows root and is registered.
    pub async fn join(
        self,
        store: &Store,
        storage: (Backend, Options),
        settings: &Settings,
        leadership: watch::Receiver<Option<Epoch>>,
    ) -> Result<(Sharding, ShardServices)> {
        let name = self.name.clone();
        let cipher = storage.1.cipher.clone();
        let cache = match self.cache {
            Some(peer) => {
                warren_sharding::join(store, &name).await?;
                CacheSource::Remote(Box::new(peer))
            }
            None => CacheSource::Embedded(Arc::new(EmbeddedCache::new(store.clone(), storage.0, storage.1))),
        };
        let embedded = if let CacheSource::Embedded(embedded) = &cache { Some(Arc::clone(embedded)) } else { None };
        let registration = self.root.map(|root| (root, shard_object(settings)));
        let work =
            LeaderWork { store: store.clone(), shard: name.clone(), cipher, cache, peers: self.shards, registration };
        let mut sharding = Sharding(JoinSet::new());
        sharding.0.spawn(work.follow(leadership));
        loop {
            let state = store.snapshot();
            let presence = Receipt::presence_key(ROOT_SHARD);
            let knows_root = state.system(&presence.cluster).get(&presence).is_some();
            if name == ROOT_SHARD || (knows_root && Shard::record(&state, &name).is_some()) {
                break;
            }
            tokio::select! {
                () = store.reach(state.version() + 1) => {}
                fault = sharding.fault() => return Err(fault),
            }
        }
        Ok((sharding, ShardServices { name, cache: embedded }))
    }
}

pub(super) struct Sharding(JoinSet<Error>);

impl Sharding {
    /// Resolves if this process must stop serving.
    pub async fn fault(&mut self) -> Error {
        match self.0.join_next().await {
            Some(Ok(fault)) => fault,
            _ => anyhow!("the exchange with the other shards has stopped"),
        }
    }

    pub async fn stop(mut self) {
        self.0.shutdown().await;
    }
}

enum CacheSource {
    Embedded(Arc<EmbeddedCache>),
    Remote(Box<Peer>),
}

/// What only the leading replica of a shard does.
struct LeaderWork {
    store: Store,
    shard: String,
    cipher: Option<Arc<dyn Cipher>>,
    cache: CacheSource,
    /// The credentials for other shards.
    peers: Option<Peer>,
    /// The root shard, and the Shard object to keep there.
    registration: Option<(Peer, Value)>,
}

impl LeaderWork {
    /// Begins the work anew in each epoch of this replica. Resolves if this process must stop serving.
    async fn follow(self, mut leadership: watch::Receiver<Option<Epoch>>) -> Error {
        loop {
            let epoch = leadership.borrow_and_update().clone();
            let work = async {
                match epoch {
                    Some(epoch) => self.run(epoch).await,
                    None => std::future::pending().await,
                }
            };
            tokio::select! {
                fault = work => return fault,
                Ok(()) = leadership.changed() => {}
            }
        }
    }

    async fn run(&self, epoch: Epoch) -> Error {
        let migrations = Migrations {
            store: self.store.clone(),
            shard: self.shard.clone(),
            peers: self.peers.clone(),
            cipher: self.cipher.clone(),
            epoch: epoch.clone(),
        };
        tokio::select! {
            fault = self.exchange(epoch) => fault,
            () = migrations.run() => anyhow!("migrations have stopped"),
        }
    }

    async fn exchange(&self, epoch: Epoch) -> Error {
        let exchange = Exchange {
            store: self.store.clone(),
            shard: self.shard.clone(),
            link: self.link().await,
            cipher: self.cipher.clone(),
            epoch,
            synced: Notify::new(),
        };
        // Only after the cache has accepted the name, so that a second shard of that name cannot take its URLs.
        let register = async {
            if let Some((root, object)) = &self.registration {
                exchange.synced.notified().await;
                warren_sharding::register(root, object).await;
            }
            std::future::pending().await
        };
        tokio::select! {
            taken = exchange.run() => taken.into(),
            never = register => never,
        }
    }

    async fn link(&self) -> Link {
        let embedded = match &self.cache {
            CacheSource::Remote(peer) => return Link::Remote(peer.clone()),
            CacheSource::Embedded(embedded) => embedded,
        };
        embedded.await_use().await;
        loop {
            match embedded.open().await {
                Ok(cache) => return Link::Embedded(cache.clone()),
                Err(error) => tracing::warn!("{error}"),
            }
            tokio::time::sleep(REOPEN_PAUSE).await;
        }
    }
}
