//! Resolves a host, and connects to exactly the addresses that were checked.

use std::io;
use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use http::Uri;
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;
use tokio::sync::Semaphore;

use super::AddressRules;

/// A lookup holds a thread and cannot be cancelled, so one slow name may only have a few.
const CONCURRENT_LOOKUPS: usize = 2;
/// Keeps many slow names from taking the threads that the rest of the server needs.
static ALL_LOOKUPS: Semaphore = Semaphore::const_new(128);
/// How long an address gets while there is another to try.
const ATTEMPT_TIME: Duration = Duration::from_secs(2);
const DENIED: &str = "this server's egress rules deny the address (only public ones are open by default, and its \
                      operator can open others with --egress-allow-cidrs)";

#[derive(Clone)]
pub(super) struct Dialer {
    rules: Arc<AddressRules>,
    lookups: Arc<Semaphore>,
}

impl Dialer {
    pub fn new(rules: Arc<AddressRules>) -> Self {
        Self { rules, lookups: Arc::new(Semaphore::new(CONCURRENT_LOOKUPS)) }
    }

    async fn resolve(&self, host: &str, port: u16) -> io::Result<Vec<SocketAddr>> {
        if let Ok(address) = host.trim_matches(['[', ']']).parse::<IpAddr>() {
            return Ok(vec![(address, port).into()]);
        }
        let turn = (Arc::clone(&self.lookups).acquire_owned().await, ALL_LOOKUPS.acquire().await);
        let name = host.to_owned();
        let lookup = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            (name, port).to_socket_addrs().map(Vec::from_iter)
        });
        lookup.await?
    }

    async fn dial(&self, host: &str, port: u16) -> Result<TcpStream, String> {
        let mut addresses = self.resolve(host, port).await.map_err(|error| error.to_string())?;
        addresses.retain(|address| self.rules.permits(address.ip()));
        let (last, others) = addresses.split_last().ok_or(DENIED)?;
        for address in others {
            if let Ok(Ok(stream)) = tokio::time::timeout(ATTEMPT_TIME, TcpStream::connect(address)).await {
                return Ok(stream);
            }
        }
        TcpStream::connect(last).await.map_err(|error| format!("connect: {}", error.kind()))
    }
}

impl tower_service::Service<Uri> for Dialer {
    type Response = TokioIo<TcpStream>;
    type Error = io::Error;
    type Future = Pin<Box<dyn Future<Output = io::Result<Self::Response>> + Send>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, uri: Uri) -> Self::Future {
        let dialer = self.clone();
        Box::pin(async move {
            let (host, port) = (uri.host().unwrap_or_default(), uri.port_u16().unwrap_or(443));
            let stream = dialer.dial(host, port).await;
            let stream = stream.map_err(|why| io::Error::other(format!("dial tcp {host}:{port}: {why}")))?;
            stream.set_nodelay(true)?;
            Ok(TokioIo::new(stream))
        })
    }
}
