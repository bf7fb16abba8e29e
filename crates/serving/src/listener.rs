//! Accepts connections until the server stops, then lets their requests finish.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use futures_util::future::BoxFuture;
use http::Request;
use hyper::body::Incoming;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::server::conn::auto::Builder;
use hyper_util::server::graceful::{GracefulShutdown, Watcher};
use parking_lot::Mutex;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use rustls::pki_types::CertificateDer;
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use warren_authn::{Authorities, Certificate, Peer};

use crate::gather::Gathering;
use crate::{Response, Tls};

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
const DRAIN_TIMEOUT: Duration = Duration::from_secs(15);
const PING_INTERVAL: Duration = Duration::from_secs(90);
const MAX_STREAMS: u32 = 1000;
const MAX_HEADER_BYTES: u32 = 256 * 1024;

pub trait Handler: Send + Sync + 'static {
    fn respond(&self, peer: &Peer, request: Request<Incoming>) -> impl Future<Output = Response> + Send;
}

/// A [`Handler`] without its type, so that HTTP and TLS are compiled once for all servers. The future is boxed for a
/// second reason too: a watch must not keep the room that its request needed.
type Respond = dyn Fn(Peer, Request<Incoming>) -> BoxFuture<'static, Result<Response, Infallible>> + Send + Sync;

/// What all connections of a server share.
struct Front {
    tls: Tls,
    respond: Box<Respond>,
    stopping: CancellationToken,
}

/// A connection's client certificate.
struct Presented {
    chain: Vec<CertificateDer<'static>>,
    verdict: Mutex<Option<(Arc<Authorities>, Certificate)>>,
}

impl Presented {
    /// Anew when the authorities have changed, so that withdrawing one holds for open connections too.
    fn judge(&self, tls: &Tls) -> Certificate {
        if self.chain.is_empty() {
            return Certificate::None;
        }
        let (authorities, mut verdict) = (tls.authorities.get(), self.verdict.lock());
        verdict.take_if(|(judged_by, _)| !Arc::ptr_eq(judged_by, &authorities));
        verdict.get_or_insert_with(|| (Arc::clone(&authorities), authorities.judge(&self.chain))).1.clone()
    }
}

pub async fn listen(address: SocketAddr) -> anyhow::Result<TcpListener> {
    TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))
}

/// Each connection takes a descriptor, and the usual soft limit is 1,024.
pub fn raise_file_limit() {
    let descriptors = getrlimit(Resource::Nofile);
    if let Err(error) = setrlimit(Resource::Nofile, Rlimit { current: descriptors.maximum, ..descriptors }) {
        tracing::warn!(%error, limit = descriptors.current, "cannot raise the limit on open files");
    }
}

/// Returns whether every connection ended in time.
pub fn serve(
    listener: TcpListener,
    tls: Tls,
    handler: impl Handler,
    stopping: CancellationToken,
) -> BoxFuture<'static, bool> {
    let handler = Arc::new(handler);
    let respond: Box<Respond> = Box::new(move |peer, request| {
        let handler = Arc::clone(&handler);
        Box::pin(async move { Ok(handler.respond(&peer, request).await) })
    });
    Front { tls, respond, stopping }.serve(listener)
}

impl Front {
    fn serve(self, listener: TcpListener) -> BoxFuture<'static, bool> {
        Box::pin(accept(Arc::new(self), listener))
    }
}

async fn accept(front: Arc<Front>, listener: TcpListener) -> bool {
    let connections = GracefulShutdown::new();
    while let Some(accepted) = front.stopping.run_until_cancelled(listener.accept()).await {
        match accepted {
            Ok((stream, from)) => drop(tokio::spawn(connect(Arc::clone(&front), stream, from, connections.watcher()))),
            Err(error) => {
                // Mostly a lack of file descriptors, which accepting again at once would not cure.
                tracing::warn!(%error, "cannot accept a connection");
                sleep(Duration::from_millis(100)).await;
            }
        }
    }
    drop(listener);
    timeout(DRAIN_TIMEOUT, connections.shutdown()).await.is_ok()
}

async fn connect(front: Arc<Front>, stream: TcpStream, address: SocketAddr, watcher: Watcher) {
    let _ = stream.set_nodelay(true);
    let handshake = timeout(HANDSHAKE_TIMEOUT, front.tls.serving.get().acceptor.accept(stream));
    let Some(Ok(Ok(stream))) = front.stopping.run_until_cancelled(handshake).await else { return };
    let session = stream.get_ref().1;
    let presented = Presented { chain: session.peer_certificates().unwrap_or_default().into(), verdict: None.into() };
    let builder = Builder::new(TokioExecutor::new());
    let mut builder = if session.alpn_protocol() == Some(b"h2") { builder.http2_only() } else { builder.http1_only() };
    builder.http1().timer(TokioTimer::new()).header_read_timeout(PING_INTERVAL).max_buf_size(MAX_HEADER_BYTES as usize);
    builder
        .http2()
        .timer(TokioTimer::new())
        .keep_alive_interval(PING_INTERVAL)
        .max_concurrent_streams(MAX_STREAMS)
        .max_header_list_size(MAX_HEADER_BYTES)
        .max_send_buf_size(128 * 1024);
    if matches!(presented.judge(&front.tls), Certificate::Proxy(_)) {
        // Its streams are many clients', and neither one's unread body nor its hanging up may harm the others.
        builder.http2().initial_connection_window_size(1 << 30).max_pending_accept_reset_streams(1 << 16);
    }
    let service = service_fn(move |request: Request<Incoming>| {
        let peer = Peer { address, certificate: presented.judge(&front.tls), uri: request.uri().clone() };
        (front.respond)(peer, request)
    });
    let stream = Gathering::new(stream);
    let connection = watcher.watch(builder.serve_connection(TokioIo::new(stream.clone()), service));
    if let Err(error) = stream.sending(connection).await.map_err(Into::into).flatten() {
        tracing::debug!(%error, "a connection broke");
    }
}
