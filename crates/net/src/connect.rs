//! Opens every outgoing HTTP connection: the route to the server, and then TLS.

mod dial;
mod forward_proxy;
mod no_proxy;
mod stream;

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use http::Uri;
use http::uri::Scheme;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::rt::TokioIo;
use rustls::ClientConfig;
use rustls::pki_types::ServerName;
use tokio_rustls::TlsConnector;
use tower_service::Service;

pub(crate) use self::dial::Dialer;
use self::forward_proxy::Protocol;
pub use self::forward_proxy::{ForwardProxy, ProxyChoice, basic_authorization};
use self::stream::Stream;

/// From resolving the name to the end of the TLS handshake.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const KEEP_ALIVE: Duration = Duration::from_secs(30);

/// How a server is reached, which depends on who chose its URL.
#[derive(Clone)]
pub(crate) enum Route {
    /// Straight to an address that the egress rules permit. There is no place for a proxy here.
    Tenant(Dialer),
    /// For a URL that a server of the operator's names: through the environment's proxy, or else like a tenant's.
    Guarded(Dialer),
    Operator(ProxyChoice),
}

impl Route {
    pub fn proxy_for(&self, url: &Uri) -> Option<&ForwardProxy> {
        match self {
            Self::Tenant(_) => None,
            // The dialer then refuses the address.
            Self::Guarded(dialer) if dialer.denies_literal(host_of(url)) => None,
            Self::Guarded(_) => forward_proxy::of_environment(url),
            Self::Operator(choice) => choice.proxy_for(url),
        }
    }
}

#[derive(Clone)]
pub(crate) struct Connector {
    pub route: Route,
    tls: Arc<ClientConfig>,
    server_name: Option<ServerName<'static>>,
}

impl Connector {
    /// Its connections speak HTTP/1.1.
    pub fn new(route: Route, mut tls: ClientConfig) -> Self {
        tls.alpn_protocols = vec![b"http/1.1".to_vec()];
        Self { route, tls: Arc::new(tls), server_name: None }
    }

    /// Returns one that expects this name in certificates, in place of the URL's host.
    pub fn expecting(self, name: &str) -> io::Result<Self> {
        Ok(Self { server_name: Some(server_name(name)?), ..self })
    }

    /// Returns one whose connections speak HTTP/2 where the server can.
    pub fn with_http2(&self) -> Self {
        let mut tls = ClientConfig::clone(&self.tls);
        tls.alpn_protocols.insert(0, b"h2".to_vec());
        Self { tls: Arc::new(tls), ..self.clone() }
    }

    async fn connect(self, url: Uri) -> io::Result<Stream> {
        let stream = match self.route.proxy_for(&url) {
            Some(proxy) => self.connect_through(proxy, &url).await?,
            None => self.connect_directly(&url).await?,
        };
        if !is_https(&url) {
            return Ok(stream);
        }
        let name = self.server_name.map_or_else(|| server_name(host_of(&url)), Ok)?;
        let stream = TlsConnector::from(self.tls).connect(name, stream).await?;
        let is_http2 = stream.get_ref().1.alpn_protocol() == Some(b"h2");
        Ok(Stream { is_http2, ..Stream::new(stream) })
    }

    async fn connect_directly(&self, url: &Uri) -> io::Result<Stream> {
        match &self.route {
            Route::Tenant(dialer) | Route::Guarded(dialer) => dialer.dial(url).await.map(Stream::new),
            Route::Operator(_) => {
                let mut tcp = HttpConnector::new();
                tcp.enforce_http(false);
                tcp.set_nodelay(true);
                tcp.set_keepalive(Some(KEEP_ALIVE));
                let stream = tcp.call(url.clone()).await.map_err(io::Error::other)?;
                Ok(Stream::new(stream.into_inner()))
            }
        }
    }

    async fn connect_through(&self, proxy: &ForwardProxy, url: &Uri) -> io::Result<Stream> {
        // As in Go, the certificate of an HTTPS proxy is judged by the same authorities as the server's.
        let mut direct =
            Self { route: Route::Operator(ProxyChoice::None), tls: Arc::clone(&self.tls), server_name: None };
        let address = proxy.address.clone();
        let outcome = match &proxy.protocol {
            Protocol::Socks { login } => {
                let mut socks = SocksV5::new(address, direct);
                if let Some((user, password)) = login.clone() {
                    socks = socks.with_auth(user, password);
                }
                socks.call(url.clone()).await.map(TokioIo::into_inner).map_err(|error| root_cause(&error))
            }
            Protocol::Http { authorization } if is_https(url) => {
                let mut tunnel = Tunnel::new(address, direct);
                if let Some(authorization) = authorization.clone() {
                    tunnel = tunnel.with_auth(authorization);
                }
                tunnel.call(url.clone()).await.map(TokioIo::into_inner).map_err(|error| root_cause(&error))
            }
            Protocol::Http { .. } => match direct.call(address).await {
                Ok(stream) => Ok(Stream { is_to_proxy: true, ..stream.into_inner() }),
                Err(error) => Err(root_cause(&error)),
            },
        };
        outcome.map_err(|why| io::Error::other(format!("proxy {proxy}: {why}")))
    }
}

impl Service<Uri> for Connector {
    type Response = TokioIo<Stream>;
    type Error = io::Error;
    type Future = Pin<Box<dyn Future<Output = io::Result<Self::Response>> + Send>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, url: Uri) -> Self::Future {
        let connector = self.clone();
        Box::pin(async move {
            let late = |_| io::Error::other(format!("no connection within {CONNECT_TIMEOUT:?}"));
            tokio::time::timeout(CONNECT_TIMEOUT, connector.connect(url)).await.map_err(late)?.map(TokioIo::new)
        })
    }
}

fn server_name(host: &str) -> io::Result<ServerName<'static>> {
    ServerName::try_from(host.to_owned()).map_err(io::Error::other)
}

fn is_https(url: &Uri) -> bool {
    url.scheme() == Some(&Scheme::HTTPS)
}

/// An IPv6 address comes without its brackets.
fn host_of(url: &Uri) -> &str {
    url.host().unwrap_or_default().trim_matches(['[', ']'])
}

fn port_of(url: &Uri) -> u16 {
    url.port_u16().unwrap_or(if is_https(url) { 443 } else { 80 })
}

/// Returns the innermost cause of a failed call, since the outer errors only name the layer.
pub fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string()
}
