//! `warren start`: from flags to a server that is ready, and back down.

mod admin;
mod authorization;
mod cache_server;
mod chart_keys;
mod egress;
mod embedded_cache;
mod encryption;
mod etcd;
mod etcd_quota;
mod fairness;
mod flags;
mod ignored;
mod last_use;
mod membership;
mod mounts;
mod replicas;
mod service_accounts;
mod sharding;
mod storage;
mod tenancy;
mod token_agreement;
mod trust;

use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
pub use cache_server::{CacheFlags, cache_server};
pub use chart_keys::{KeyFlags, make_keys};
pub(crate) use embedded_cache::EmbeddedCache;
pub use etcd::{EtcdFlags, raise_versions};
pub use flags::Flags;
pub use storage::{CheckFlags, check_store};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;
use warren_admission::Admission;
use warren_archive::Restores;
use warren_authn::Authenticator;
use warren_controllers::Settings;
use warren_registry::Registry;
use warren_serving::logging::{self, LogFormat};
use warren_serving::{Directory, StopSignals};
use warren_store::{Backend, Options, Store};

use self::admin::Admins;
use self::last_use::LastUse;
use self::service_accounts::ServiceAccountFlags;
use self::token_agreement::TokenAgreement;
use self::trust::Trust;
use crate::http::{Archives, Readiness, Server, Tunnels, Vitals, additional_mappings, serve};

const AUDIT_FLUSH_TIME: std::time::Duration = std::time::Duration::from_secs(10);

/// Runs until SIGTERM or SIGINT.
pub fn start(flags: Flags) -> logging::Program {
    Box::pin(logging::run(flags.logging_format, flags.verbosity >= logging::DEBUG_VERBOSITY, run(flags)))
}

async fn run(flags: Flags) -> Result<()> {
    warren_serving::raise_file_limit();
    let budget = flags.memory.install()?;
    // Whatever can be wrong with the command line is found before anything is stored.
    let workspace_egress = flags.gates.workspace_authentication.then(|| flags.egress_client());
    let mut methods = flags.authentication.methods(workspace_egress)?;
    let stopping = CancellationToken::new();
    let mappings = additional_mappings(flags.additional_mappings_file.as_deref(), &methods.request_headers, &stopping)?;
    let (backend, storage) = storage::backend(&flags.etcd, &flags.root_directory)?;
    let (batteries, root_content) = (flags.tenancy.batteries()?, flags.tenancy.root_content()?);
    let encryption = flags.encryption.load()?;
    flags.authorization.authorizers()?.install();
    let auditor = flags.audit.start()?.map(Arc::new);
    let contacts = flags.sharding.contacts()?;
    let directory = Directory::lock(&flags.root_directory)?;
    backend.make_room_to_start();
    let last_use = LastUse::new(&directory, &backend);
    last_use.check_file()?;
    let address = SocketAddr::new(flags.bind_address, flags.secure_port);
    let listener = warren_serving::listen(address).await?;
    let [base_url, external_url, virtual_workspace_url] = flags.urls(listener.local_addr()?.port());
    let urls = [&*base_url, &external_url, &virtual_workspace_url];
    let tls = flags.tls.load(flags.authentication.authorities()?, &directory, &urls)?;
    let mut trust = Trust::load(&tls, flags.root_ca_file.clone())?;
    let load_accounts = || flags.service_accounts.load(&flags.authentication, &directory, &external_url).map(Arc::new);
    let service_accounts = if flags.service_accounts.lacks_key(&directory)? { None } else { Some(load_accounts()?) };
    let mounts = flags.mounts.load([&base_url, &external_url])?;
    let admins = batteries.contains("admin").then(|| {
        Admins::new(&directory, flags.kubeconfig_path.as_deref(), batteries.contains("user"), &mut methods.tokens)
    });
    let admins = admins.flatten();

    let max_bytes = flags.max_stored_bytes.unwrap_or(u64::MAX);
    let options = Options {
        indexers: storage::indexers(),
        index_version: storage::INDEX_VERSION,
        idle_time: Some(flags.workspace_idle_time),
        cipher: encryption.cipher(),
        max_bytes,
        // The other half is for the largest workspace that may wake.
        max_resident: budget.stored / 2,
        ..Options::default()
    };
    etcd_quota::follow(&backend).await?;
    let store =
        Store::open(backend.clone(), options.clone()).await.map_err(|error| etcd::cannot_open(&storage, &error))?;
    contacts.check_data(&store.snapshot()).with_context(|| format!("cannot use {storage}"))?;
    let is_new = store.snapshot().objects() == 0;
    if is_new {
        last_use.refuse_if_used(&storage, "it has no data")?;
    }
    let service_accounts = match service_accounts {
        Some(loaded) => loaded,
        None => ServiceAccountFlags::make_key(&directory, &storage, is_new).and_then(|()| load_accounts())?,
    };
    let is_shared = matches!(backend, Backend::Etcd(_));
    let mut upholding = JoinSet::new();
    if is_shared {
        let accounts = Arc::clone(&service_accounts);
        let agreement = TokenAgreement { store: store.clone(), accounts, audiences: methods.audiences.clone() };
        let joined = agreement.join(flags.replicas.leader_election_lease_duration).await;
        joined.with_context(|| format!("cannot use {storage}"))?;
        upholding.spawn(agreement.uphold());
    }
    let settings = Settings {
        shard_name: flags.sharding.shard_name.clone(),
        lists_export_urls: flags.gates.export_urls,
        base_url,
        external_url,
        virtual_workspace_url,
        root_ca: trust.root_ca(),
        event_ttl: flags.event_ttl,
        limits: flags.fairness.limits(),
        election: flags.replicas.election(listener.local_addr()?.port(), is_shared),
    };
    let current_settings = watch::Sender::new(settings.clone());
    let fairness = flags.fairness.start();
    let controllers = warren_controllers::start(
        store.clone(),
        current_settings.subscribe(),
        Arc::clone(&service_accounts),
        fairness.clone(),
    )?;
    let restores = Arc::new(Restores { store: store.clone(), settings: settings.clone(), root_content });
    restores.recover();
    warren_controllers::bootstrap(&store, &settings, &restores.root_content)
        .await
        .context("cannot set up the root workspace")?;
    last_use.record()?;
    let (mut sharding, shards) = contacts.join(&store, (backend, options), &settings, controllers.leadership()).await?;
    let embedded_cache = shards.cache.clone();

    let mut signals = StopSignals::catch()?;
    if let Some(admins) = &admins {
        admins.write(&settings.base_url, &trust.in_kubeconfig)?;
    }
    let replicas = is_shared.then(|| flags.replicas.peers(&store, &service_accounts, &tls, &settings.base_url));
    let tunnels = Tunnels::new(replicas.transpose()?);
    let authenticator = Arc::new(Authenticator { methods, service_accounts });
    let registry = Registry {
        store: store.clone(),
        admission: Admission::new(flags.egress_client(), flags.tenancy.logical_cluster_total_object_limit)
            .with_limits(flags.fairness.limits())
            .with_mounts(flags.gates.workspace_mounts)
            .with_migrations(flags.gates.logical_cluster_migration)
            .with_workspace_authentication(flags.gates.workspace_authentication)
            .with_cached_resources(flags.gates.cache_apis),
        serves_homes: flags.tenancy.enable_home_workspaces,
        authenticator,
    };
    let leaving = stopping.child_token();
    let vitals = Vitals {
        shard: settings.shard_name.clone(),
        lease: flags.replicas.leader_election_name.clone(),
        leadership: controllers.leadership(),
        backlog: controllers.backlog(),
        fairness: fairness.clone(),
        max_stored_bytes: max_bytes,
        readiness: Readiness {
            store: store.clone(),
            is_on_etcd: is_shared,
            encryption: encryption.keys(),
            leaving: leaving.clone(),
        },
    };
    let archives = Archives::new(Arc::clone(&restores));
    let watching_restores = tokio::spawn(async move { restores.watch_over().await });
    let server =
        Server::new(registry, shards, archives, vitals, stopping.clone(), auditor.clone(), mounts, tunnels, fairness)?;
    let serving = tokio::spawn(serve(listener, tls, server, mappings));
    logging::version();
    flags.ignored.warn();
    flags.gates.warn();
    announce(flags.logging_format, &settings.base_url, &storage, admins.as_ref().map(|admins| &*admins.kubeconfig));

    let stores = || embedded_cache.iter().filter_map(|cache| cache.store()).chain([store.clone()]).collect();
    let mut end = async || {
        tokio::select! {
            () = signals.next() => Ok(()),
            fault = store.fault() => Err(anyhow!(fault)),
            fault = sharding.fault() => Err(fault),
            never = encryption.follow(&stores) => match never {},
            never = trust.follow(admins.as_ref(), &current_settings, &controllers) => match never {},
        }
    };
    let mut outcome = end().await;
    if outcome.is_ok() {
        leaving.cancel();
        outcome = tokio::time::timeout(flags.replicas.shutdown_delay_duration, end()).await.unwrap_or(Ok(()));
    }
    stopping.cancel();
    let is_drained = serving.await?;
    if let Some(auditor) = auditor {
        let _ = tokio::time::timeout(AUDIT_FLUSH_TIME, auditor.flush()).await;
    }
    watching_restores.abort();
    upholding.shutdown().await;
    sharding.stop().await;
    controllers.stop().await;
    // A connection that outstayed the drain still holds the store. What it acknowledged is durable either way.
    if is_drained && outcome.is_ok() {
        // Closing takes what was deleted out of the files.
        let cache_store = embedded_cache.and_then(|cache| cache.store());
        for store in cache_store.into_iter().chain([store]) {
            store.close().await;
        }
    }
    outcome
}

fn announce(format: LogFormat, url: &str, storage: &str, kubeconfig: Option<&Path>) {
    let ready = format!("Warren is ready at {url}, with its data in {storage}.");
    if format == LogFormat::Json {
        return tracing::info!("{ready}");
    }
    logging::print(&format!("{ready}\n"));
    if let Some(kubeconfig) = kubeconfig.and_then(|path| std::path::absolute(path).ok()) {
        let quoted = shlex::try_quote(&kubeconfig.to_string_lossy()).map(String::from).unwrap_or_default();
        logging::print(&format!(
            "To use it, in another terminal:\n\n    export KUBECONFIG={quoted}\n    kubectl get workspaces\n\n"
        ));
    }
}
