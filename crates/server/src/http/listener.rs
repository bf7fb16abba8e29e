//! Accepts connections until the server stops, then lets their requests finish.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::server::conn::auto::Builder;
use hyper_util::server::graceful::{GracefulShutdown, Watcher};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;
use warren_authn::{CertifiedUser, Peer};
use warren_net::ClientAuthority;

use super::Server;

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
const DRAIN_TIMEOUT: Duration = Duration::from_secs(15);
const PING_INTERVAL: Duration = Duration::from_secs(90);
const MAX_STREAMS: u32 = 1000;
const MAX_HEADER_BYTES: u32 = 256 * 1024;

struct Front {
    acceptor: TlsAcceptor,
    client_authority: Option<ClientAuthority>,
    server: Server,
}

/// Returns whether every connection ended in time.
pub(crate) async fn serve(
    listener: TcpListener,
    acceptor: TlsAcceptor,
    client_authority: Option<ClientAuthority>,
    server: Server,
) -> bool {
    let front = Arc::new(Front { acceptor, client_authority, server });
    let connections = GracefulShutdown::new();
    while let Some(accepted) = front.server.stopping.run_until_cancelled(listener.accept()).await {
        match accepted {
            Ok((stream, _)) => drop(tokio::spawn(connect(Arc::clone(&front), stream, connections.watcher()))),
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

async fn connect(front: Arc<Front>, stream: TcpStream, watcher: Watcher) {
    let _ = stream.set_nodelay(true);
    let handshake = timeout(HANDSHAKE_TIMEOUT, front.acceptor.accept(stream));
    let Some(Ok(Ok(stream))) = front.server.stopping.run_until_cancelled(handshake).await else { return };
    let session = stream.get_ref().1;
    let peer = Arc::new(match session.peer_certificates().zip(front.client_authority.as_ref()) {
        None => Peer::NoCertificate,
        Some((chain, authority)) => {
            let user = authority.vouches_for(chain).then(|| CertifiedUser::from_der(&chain[0]));
            user.flatten().map_or(Peer::Untrusted, Peer::Certified)
        }
    });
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
    let service = service_fn(move |request| {
        let (front, peer) = (Arc::clone(&front), Arc::clone(&peer));
        // Boxed, so that a watch does not keep the room that its request needed.
        Box::pin(async move { Ok::<_, Infallible>(front.server.handle(&peer, request).await) })
    });
    if let Err(error) = watcher.watch(builder.serve_connection(TokioIo::new(stream), service)).await {
        tracing::debug!(%error, "a connection broke");
    }
}
