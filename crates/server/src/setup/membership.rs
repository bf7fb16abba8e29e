//! Joins a shard to the others, and runs the work that keeps it in step with them.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Error, Result, anyhow, ensure};
use serde_json::Value;
use tokio::sync::{Notify, watch};
use tokio::task::JoinSet;
use warren_catalog::{Receipt, Residence, Shard};
use warren_controllers::{Election, ROOT_SHARD, Settings, shard_object};
use warren_meta::{ClusterName, Key};
use warren_sharding::{Exchange, Link, Migrations, Peer};
use warren_store::{Backend, Options, Snapshot, Store};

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

    /// The work runs while `leading` is true. `storage` is the shard's own. At its first start, a shard other than root
    /// waits here until it knows root and is registered.
    pub async fn join(
        self,
        store: &Store,
        storage: (Backend, Options),
        settings: &Settings,
        mut leading: watch::Receiver<bool>,
    ) -> Result<(Sharding, ShardServices)> {
        let name = self.name.clone();
        let cipher = storage.1.cipher.clone();
        let cache = match self.cache {
            Some(peer) => {
                warren_sharding::join(store, &name).await?;
                Source::Remote(Box::new(peer))
            }
            None => Source::Embedded(Arc::new(EmbeddedCache::new(store.clone(), storage.0, storage.1))),
        };
        let embedded = if let Source::Embedded(embedded) = &cache { Some(Arc::clone(embedded)) } else { None };
        let migrations =
            Migrations { store: store.clone(), shard: name.clone(), peers: self.shards, cipher, epoch: None };
        let registration = self.root.map(|root| (root, shard_object(settings)));
        let work = Work { cache, registration, migrations, epoch: settings.election.as_ref().map(Election::epoch_key) };
        let mut sharding = Sharding(JoinSet::new());
        sharding.0.spawn(async move {
            while leading.wait_for(|leads| *leads).await.is_ok() {
                tokio::select! {
                    fault = work.run() => return fault,
                    true = async { leading.wait_for(|leads| !leads).await.is_ok() } => {}
                }
            }
            std::future::pending().await
        });
        loop {
            let state = store.snapshot();
            let knows_root = state.get(&Receipt::presence_key(ROOT_SHARD)).is_some();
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

enum Source {
    Embedded(Arc<EmbeddedCache>),
    Remote(Box<Peer>),
}

struct Work {
    cache: Source,
    /// The root shard, and the Shard object to keep there.
    registration: Option<(Peer, Value)>,
    migrations: Migrations,
    epoch: Option<Key>,
}

impl Work {
    async fn run(&self) -> Error {
        let epoch = self.epoch.as_ref().and_then(|key| self.migrations.store.snapshot().get(key).cloned());
        let migrations = Migrations { epoch, ..self.migrations.clone() };
        tokio::select! {
            fault = self.exchange(&migrations) => fault,
            () = migrations.run() => anyhow!("migrations have stopped"),
        }
    }

    async fn exchange(&self, migrations: &Migrations) -> Error {
        let Migrations { store, shard, cipher, epoch, .. } = migrations;
        let exchange = Exchange {
            store: store.clone(),
            shard: shard.clone(),
            link: self.link().await,
            cipher: cipher.clone(),
            epoch: epoch.clone(),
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
            Source::Remote(peer) => return Link::Remote(peer.clone()),
            Source::Embedded(embedded) => embedded,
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
