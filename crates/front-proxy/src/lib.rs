//! `warren front-proxy`: one address for all shards. It authenticates and routes, and leaves authorizing to them.

mod cors;
mod flags;
mod identity;
mod index;
mod metrics;
mod owner;
mod route;
mod scrapers;

use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, ensure};
pub use flags::Flags;
use tokio_util::sync::CancellationToken;
use warren_client::Credentials;
use warren_serving::{Directory, Mappings, StopSignals, logging};

use self::identity::Identities;
use self::index::Index;
use self::metrics::Metrics;
use self::route::FrontProxy;
use self::scrapers::Scrapers;

/// Runs until SIGTERM or SIGINT.
pub fn run(flags: Flags) -> logging::Program {
    Box::pin(logging::run(flags.logging_format, flags.verbosity >= logging::DEBUG_VERBOSITY, serve(flags)))
}

fn credentials(flag: &'static str, path: &Path) -> Credentials {
    Credentials { is_for_shard: true, ..Credentials::file("warren-front-proxy", flag, path) }
}

async fn serve(flags: Flags) -> Result<()> {
    warren_serving::raise_file_limit();
    let memory = flags.memory.install()?;
    let identities = Identities::new(&flags)?;
    let stopping = CancellationToken::new();
    let mappings =
        Mappings::load("--mapping-file", &flags.mapping_file, identities.request_headers(), &stopping, &|mapping| {
            ensure!(mapping.vouches, "proxy_client_cert and proxy_client_key are required");
            Ok(())
        })?;
    let shards = credentials("--shards-kubeconfig", &flags.shards_kubeconfig);
    // Only checks the file, since nothing is dialled yet.
    shards.at("https://localhost").connect()?;
    let root = flags.root_kubeconfig.as_deref().map(|path| credentials("--root-kubeconfig", path));
    let root = root.as_ref().unwrap_or(&shards).connect()?;
    // With a certificate of its own it writes nothing, and the file system may be read-only.
    let directory = Directory::lock(if flags.tls.is_given() { "".as_ref() } else { &flags.root_directory })?;
    let address = SocketAddr::new(flags.bind_address, flags.secure_port);
    let tls = flags.tls.load(flags.authentication.authorities()?, &directory, &[&format!("https://{address}")])?;
    let listener = warren_serving::listen(address).await?;

    let mut signals = StopSignals::catch()?;
    let index = Arc::new(Index::new(root, shards));
    tokio::spawn(Arc::clone(&index).follow());
    logging::version();
    flags.warn();
    tracing::info!("the front-proxy listens on {}", listener.local_addr()?);
    let proxy = FrontProxy {
        mappings,
        identities: Arc::new(identities),
        index,
        cors: flags.cors,
        metrics: Metrics::new()?,
        scrapers: Scrapers::new(),
        stopping: stopping.clone(),
    };
    // The proxy parses no request and keeps no history, so its connections may have that memory too.
    let for_connections = memory.connections + memory.requests + memory.replaced;
    let serving = tokio::spawn(warren_serving::serve(listener, tls, proxy, for_connections, stopping.clone()));
    signals.next().await;
    stopping.cancel();
    Ok(serving.await.map(drop)?)
}
