//! The flags that make a server one shard of several, and the work that keeps it in step with the others.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Error, Result, anyhow, ensure};
use clap::{ArgAction, Args};
use serde_json::Value;
use tokio::sync::{Notify, watch};
use tokio::task::JoinSet;
use warren_catalog::{Receipt, Residence, Shard};
use warren_controllers::{Election, ROOT_SHARD, Settings, shard_object};
use warren_meta::{ClusterName, Key, names};
use warren_serving::load;
use warren_sharding::{Exchange, Link, Migrations, Peer};
use warren_store::{Backend, Options, Snapshot, Store};

use super::EmbeddedCache;
use crate::http::ShardServices;

/// The master's context in a shard's admin.kubeconfig.
const SHARD_BASE: &str = "shard-base";
const REOPEN_PAUSE: Duration = Duration::from_secs(5);

#[derive(Debug, Args)]
#[command(next_help_heading = "Shards")]
pub(super) struct ShardingFlags {
    /// This shard's name. The one named root holds the root workspace
    #[arg(long, value_name = "NAME", default_value = ROOT_SHARD, value_parser = shard_name)]
    pub shard_name: String,
    /// A master's access to the cache server; needed on every shard but root [default: the one inside root]
    #[arg(long, value_name = "FILE")]
    cache_kubeconfig: Option<PathBuf>,
    /// The access to the root shard with which any other registers; its context shard-base, if it has one
    #[arg(long, value_name = "FILE")]
    root_shard_kubeconfig_file: Option<PathBuf>,
    /// The credentials and trust with which a migration reads from other shards
    /// [default: --external-logical-cluster-admin-kubeconfig, then --root-shard-kubeconfig-file]
    #[arg(long, value_name = "FILE")]
    logical_cluster_admin_kubeconfig: Option<PathBuf>,
    /// Stands in for --logical-cluster-admin-kubeconfig
    #[arg(long, value_name = "FILE")]
    external_logical_cluster_admin_kubeconfig: Option<PathBuf>,
    /// A client certificate that a migration presents in place of that kubeconfig's user
    #[arg(long, value_name = "FILE", requires = "shard_client_key_file")]
    shard_client_cert_file: Option<PathBuf>,
    /// The key of --shard-client-cert-file
    #[arg(long, value_name = "FILE", requires = "shard_client_cert_file")]
    shard_client_key_file: Option<PathBuf>,
    /// More authorities that a migration trusts for other shards
    #[arg(long, value_name = "FILE")]
    shard_virtual_workspace_ca_file: Option<PathBuf>,
    /// Only true is accepted
    #[arg(long, value_name = "BOOL", default_value = "true", action = ArgAction::Set, num_args = 0..=1)]
    #[arg(require_equals = true, default_missing_value = "true", value_parser = only_true)]
    run_virtual_workspaces: bool,
}

fn shard_name(text: &str) -> Result<String, String> {
    names::label_value(text).into_iter().chain(names::dns_subdomain(text)).next().map_or(Ok(text.into()), Err)
}

fn only_true(text: &str) -> Result<bool, &'static str> {
    (text == "true").then_some(true).ok_or("virtual workspaces always run in the shard")
}

/// The servers that the flags name.
pub(super) struct Contacts {
    name: String,
    cache: Option<Peer>,
    root: Option<Peer>,
    shards: Option<Peer>,
}

impl ShardingFlags {
    /// Reads the files, and connects to nothing yet.
    pub async fn contacts(&self) -> Result<Contacts> {
        let name = self.shard_name.clone();
        let cache = peer("--cache-kubeconfig", self.cache_kubeconfig.as_deref(), &["cache", SHARD_BASE]).await?;
        let root =
            peer("--root-shard-kubeconfig-file", self.root_shard_kubeconfig_file.as_deref(), &[SHARD_BASE]).await?;
        ensure!(
            name == ROOT_SHARD || (cache.is_some() && root.is_some()),
            "--shard-name {name} needs --cache-kubeconfig and --root-shard-kubeconfig-file"
        );
        let (direct, external) =
            (&self.logical_cluster_admin_kubeconfig, &self.external_logical_cluster_admin_kubeconfig);
        let direct = peer("--logical-cluster-admin-kubeconfig", direct.as_deref(), &[SHARD_BASE]).await?;
        let external = peer("--external-logical-cluster-admin-kubeconfig", external.as_deref(), &[SHARD_BASE]).await?;
        let mut shards = direct.or(external).or_else(|| root.clone());
        if let Some((certificate, key)) = self.shard_client_cert_file.as_ref().zip(self.shard_client_key_file.as_ref())
        {
            let peer = shards.map(|peer| peer.with_certificate(certificate, key)).transpose();
            shards = peer.with_context(|| format!("--shard-client-cert-file {}", certificate.display()))?;
        }
        if let Some(path) = &self.shard_virtual_workspace_ca_file {
            let trust = |bundle: &str| shards.map(|peer| peer.trusting(bundle.as_bytes())).transpose();
            shards = load("--shard-virtual-workspace-ca-file", path, trust)?;
        }
        Ok(Contacts { root: root.filter(|_| name != ROOT_SHARD), name, cache, shards })
    }
}

async fn peer(flag: &str, path: Option<&Path>, contexts: &[&str]) -> Result<Option<Peer>> {
    let Some(path) = path else { return Ok(None) };
    Peer::from_kubeconfig(path, contexts).await.map(Some).with_context(|| format!("{flag} {}", path.display()))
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
        let cache = match self.cache {
            Some(peer) => {
                warren_sharding::join(store, &name).await?;
                Source::Remote(Box::new(peer))
            }
            None => Source::Embedded(Arc::new(EmbeddedCache::new(store.clone(), storage.0, storage.1))),
        };
        let embedded = if let Source::Embedded(embedded) = &cache { Some(Arc::clone(embedded)) } else { None };
        let migrations = Migrations { store: store.clone(), shard: name.clone(), peers: self.shards };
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
        tokio::select! {
            fault = self.exchange() => fault,
            () = self.migrations.run() => anyhow!("migrations have stopped"),
        }
    }

    async fn exchange(&self) -> Error {
        let Migrations { store, shard, .. } = &self.migrations;
        let epoch = self.epoch.as_ref().and_then(|key| store.snapshot().get(key).cloned());
        let exchange = Exchange {
            store: store.clone(),
            shard: shard.clone(),
            link: self.link().await,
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
