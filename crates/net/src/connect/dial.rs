//! Resolves a host, and connects to exactly the addresses that were checked.

use std::io;
use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::sync::Arc;
use std::time::Duration;

use http::Uri;
use tokio::net::TcpStream;
use tokio::sync::Semaphore;

use super::{host_of, port_of};
use crate::egress::AddressRules;

/// A lookup holds a thread and cannot be cancelled, so one slow name may only have a few.
const CONCURRENT_LOOKUPS: usize = 2;
/// Keeps many slow names from taking the threads that the rest of the server needs.
static ALL_LOOKUPS: Semaphore = Semaphore::const_new(128);
/// How long an address gets while there is another to try.
const ATTEMPT_TIME: Duration = Duration::from_secs(2);
const DENIED: &str = "this server's egress rules deny the address (only public ones are open by default, and its \
                      operator can open others with --egress-allow-cidrs)";

#[derive(Clone)]
pub(crate) struct Dialer {
    rules: Arc<AddressRules>,
    lookups: Arc<Semaphore>,
}

impl Dialer {
    pub fn new(rules: Arc<AddressRules>) -> Self {
        Self { rules, lookups: Arc::new(Semaphore::new(CONCURRENT_LOOKUPS)) }
    }

    /// Whether the host is an address, and one that the rules deny.
    pub fn denies_literal(&self, host: &str) -> bool {
        host.parse().is_ok_and(|address| !self.rules.permits(address))
    }

    pub async fn dial(&self, url: &Uri) -> io::Result<TcpStream> {
        let port = port_of(url);
        let failure = |why| io::Error::other(format!("dial tcp {}:{port}: {why}", url.host().unwrap_or_default()));
        let stream = self.try_each_address(host_of(url), port).await.map_err(failure)?;
        stream.set_nodelay(true)?;
        Ok(stream)
    }

    async fn resolve(&self, host: &str, port: u16) -> io::Result<Vec<SocketAddr>> {
        if let Ok(address) = host.parse::<IpAddr>() {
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

    async fn try_each_address(&self, host: &str, port: u16) -> Result<TcpStream, String> {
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
