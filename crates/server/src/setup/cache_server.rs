//! `warren cache-server`: the cache as a process of its own, so that it does not go down with the root shard.

use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use clap::{ArgGroup, Args};
use tokio_util::sync::CancellationToken;
use warren_authn::Authorities;
use warren_cache::Cache;
use warren_meta::parse_duration;
use warren_net::Reloading;
use warren_serving::{Directory, StopSignals, TlsFlags, client_authority, static_tokens};
use warren_store::{Backend, Options};

use super::encryption::EncryptionFlags;
use super::etcd::{self, EtcdFlags};
use super::ignored::IgnoredFlags;
use super::logging::{self, LogFormat};
use crate::http::{CacheServer, Readiness};

#[derive(Debug, Args)]
#[command(args_override_self = true, mut_arg("etcd_prefix", |prefix| prefix.default_value("/warren-cache")))]
#[command(group(ArgGroup::new("masters").args(["client_ca_file", "token_auth_file"]).required(true).multiple(true)))]
pub struct CacheFlags {
    /// Where the embedded store, and a certificate made at start, are kept
    #[arg(long, value_name = "DIR", default_value = ".kcp-cache", value_parser = Directory::parser())]
    root_directory: PathBuf,
    /// Log verbosity: 4 and above logs every request
    #[arg(short, long = "v", value_name = "LEVEL", default_value_t = 0)]
    verbosity: u8,
    /// The form of the log
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    logging_format: LogFormat,
    /// Wait this long before each answer, for trying out a slow cache
    #[arg(long, value_name = "DURATION", default_value = "0", value_parser = parse_duration)]
    synthetic_delay: Duration,
    #[command(flatten)]
    memory: warren_serving::MemoryFlags,

    /// Authorities whose client certificates are accepted; one with O=system:masters may use the cache
    #[arg(long, value_name = "FILE", help_heading = "Authentication")]
    client_ca_file: Option<PathBuf>,
    /// A CSV file of token,user,uid,"group,group"
    #[arg(long, value_name = "FILE", help_heading = "Authentication")]
    token_auth_file: Option<PathBuf>,

    /// The address to listen on; 0.0.0.0 and :: both mean all of IPv4 and IPv6
    #[arg(long, value_name = "IP", default_value = "0.0.0.0", help_heading = "Serving")]
    bind_address: IpAddr,
    /// The HTTPS port
    #[arg(long, value_name = "PORT", default_value_t = 6443, help_heading = "Serving")]
    secure_port: u16,
    #[command(flatten)]
    tls: TlsFlags,

    /// Refuse writes that would take all entries past this size [default: what --memory-limit leaves for them]
    #[arg(long, value_name = "BYTES", help_heading = "Storage")]
    max_stored_bytes: Option<u64>,
    #[command(flatten)]
    etcd: EtcdFlags,
    #[command(flatten)]
    encryption: EncryptionFlags,
    #[command(flatten)]
    ignored: IgnoredFlags,
}

/// Runs until SIGTERM or SIGINT.
pub fn cache_server(flags: CacheFlags) -> logging::Program {
    Box::pin(logging::run(flags.logging_format, flags.verbosity >= logging::DEBUG_VERBOSITY, run(flags)))
}

async fn run(flags: CacheFlags) -> Result<()> {
    warren_serving::raise_file_limit();
    let memory = flags.memory.install()?;
    let tokens = static_tokens(flags.token_auth_file.clone())?;
    let authority = flags.client_ca_file.clone();
    let authorities = Reloading::new(authority.iter().cloned().collect(), move || {
        let users = authority.as_deref().map(|path| client_authority("--client-ca-file", path));
        Authorities::new(users.transpose()?, None, &[])
    })?;
    let etcd = flags.etcd.options()?;
    let encryption = flags.encryption.load()?;
    let is_on_etcd = etcd.is_some();
    // Then it writes no file, and the file system may be read-only.
    let needs_no_files = is_on_etcd && flags.tls.is_given();
    let directory = Directory::lock(if needs_no_files { "".as_ref() } else { &flags.root_directory })?;
    let (backend, storage) = match etcd {
        Some((options, name)) => (Backend::Etcd(options), name),
        None => {
            let path = directory.path("cache.db", "--etcd-servers")?;
            (Backend::Embedded(path.clone()), path.display().to_string())
        }
    };
    backend.make_room_to_start();
    let address = SocketAddr::new(flags.bind_address, flags.secure_port);
    let listener = warren_serving::listen(address).await?;
    let tls = flags.tls.load(authorities, &directory, &[&format!("https://{address}")])?;
    let cipher = encryption.cipher();
    let options = Options { cipher, max_bytes: flags.max_stored_bytes.unwrap_or(u64::MAX), ..Options::default() };
    super::etcd_quota::follow(&backend).await?;
    let cache = Cache::open(backend, options).await.map_err(|error| etcd::cannot_open(&storage, &error))?;
    ensure!(
        warren_cache::is_cache(&cache.store.snapshot()) != Some(false),
        "cannot use {storage}: it holds the data of a shard"
    );

    let mut signals = StopSignals::catch()?;
    logging::version();
    flags.ignored.warn();
    tracing::info!("the cache server listens on {}, with its data in {storage}", listener.local_addr()?);
    let stopping = CancellationToken::new();
    let readiness =
        Readiness { store: cache.store.clone(), is_on_etcd, encryption: encryption.keys(), leaving: stopping.clone() };
    let server = CacheServer {
        cache: cache.clone(),
        readiness,
        tokens,
        delay: flags.synthetic_delay,
        stopping: stopping.clone(),
    };
    let serving = tokio::spawn(warren_serving::serve(listener, tls, server, memory.connections, stopping.clone()));
    let stores = || vec![cache.store.clone()];
    let outcome = tokio::select! {
        () = signals.next() => Ok(()),
        fault = cache.store.fault() => Err(anyhow!(fault)),
        never = encryption.follow(&stores) => match never {},
    };
    stopping.cancel();
    if serving.await? && outcome.is_ok() {
        cache.store.close().await;
    }
    outcome
}
