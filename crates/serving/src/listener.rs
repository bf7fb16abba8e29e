//! Accepts connections until the server stops, then lets their requests finish.

use std::convert::Infallible;
use std::future::ready;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use http::header::UPGRADE;
use http::{Request, Version};
use hyper::body::Incoming;
use hyper::rt::Executor;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::conn::auto::Builder;
use hyper_util::server::graceful::{GracefulShutdown, Watcher};
use parking_lot::Mutex;
use rustix::io::Errno;
use rustls::pki_types::CertificateDer;
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{MissedTickBehavior, interval, sleep, timeout};
use tokio_util::sync::CancellationToken;
use warren_authn::{Authorities, Certificate, Peer};
use warren_meta::Status;
use warren_net::{Switch, Switched, splice};

use crate::connections::{Connection, Connections, Exchange, Listed, TICK};
use crate::gather::Gathering;
use crate::metered::{Metered, header_bytes};
use crate::websocket::{self, Handshake};
use crate::{Owner, Response, Tls, asked_protocol, failure};

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
const DRAIN_TIMEOUT: Duration = Duration::from_secs(15);
const PING_INTERVAL: Duration = Duration::from_secs(90);
const MAX_STREAMS: u32 = 1000;
const MAX_HEADER_BYTES: u32 = 256 * 1024;
/// The future that answers a request takes about this much, beside the request's head.
const HANDLING_BYTES: u64 = 8 << 10;
/// A connection that is joined to another holds this much in buffers, the other's included.
const SPLICE_BYTES: u64 = 128 << 10;

pub trait Handler: Send + Sync + 'static {
    /// Once it knows who the client is, it calls [`Connection::log_in`].
    fn respond(
        &self,
        peer: &Peer,
        connection: &Connection,
        request: Request<Incoming>,
    ) -> impl Future<Output = Response> + Send;
}

/// A [`Handler`] without its type, so that HTTP and TLS are compiled once for all servers. The future is boxed for a
/// second reason too: a watch must not keep the room that its request needed.
type Respond = dyn Fn(Peer, Exchange, Request<Incoming>) -> BoxFuture<'static, Answered> + Send + Sync;
type Answered = Result<http::Response<Metered>, Infallible>;
/// Holds what follows a 101 until HTTP has let go of the connection.
type Upgraded = Arc<Mutex<Option<Takeover>>>;

enum Takeover {
    /// The events of a watch, which are sent over a WebSocket.
    Events(Metered),
    /// The bytes of a Pod's stream or of a tunnel, which pass unread. The exchange counts their buffers.
    Channel(Switched, Exchange),
}

/// What all connections of a server share.
struct Front {
    tls: Tls,
    respond: Box<Respond>,
    connections: Arc<Connections>,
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

/// The connections may hold `max_bytes` together. Returns whether every one of them ended in time.
pub fn serve(
    listener: TcpListener,
    tls: Tls,
    handler: impl Handler,
    max_bytes: u64,
    stopping: CancellationToken,
) -> BoxFuture<'static, bool> {
    let handler = Arc::new(handler);
    let respond: Box<Respond> = Box::new(move |peer, exchange, request| {
        let handler = Arc::clone(&handler);
        Box::pin(async move {
            let response = handler.respond(&peer, &exchange.connection, request).await;
            Ok(Metered::answer(response, exchange))
        })
    });
    Front { tls, respond, connections: Arc::new(Connections::new(max_bytes)), stopping }.serve(listener)
}

impl Front {
    fn serve(self, listener: TcpListener) -> BoxFuture<'static, bool> {
        Box::pin(accept(Arc::new(self), listener))
    }

    /// Answers a request that asks for another protocol. If it gets that, what follows is left in `upgraded`.
    fn respond_with_upgrade(
        &self,
        mut peer: Peer,
        exchange: Exchange,
        mut request: Request<Incoming>,
        upgraded: Upgraded,
    ) -> BoxFuture<'static, Answered> {
        let handshake = match prepare_upgrade(&mut request, &mut peer) {
            Ok(handshake) => handshake,
            Err(status) => return Box::pin(ready(Ok(Metered::answer(failure(&status), exchange)))),
        };
        let connection = Arc::clone(&exchange.connection);
        let answering = (self.respond)(peer, exchange, request);
        Box::pin(async move {
            let Ok(mut answer) = answering.await;
            *upgraded.lock() = match handshake {
                Some(handshake) => handshake.switch(&mut answer, &connection).map(Takeover::Events),
                None => {
                    let switched = answer.extensions().get::<Switch>().and_then(Switch::take);
                    switched.map(|switched| Takeover::Channel(switched, connection.begin(SPLICE_BYTES)))
                }
            };
            Ok(answer)
        })
    }
}

/// Returns the handshake of a watch over a WebSocket. Any other protocol is the handler's to agree to.
fn prepare_upgrade(request: &mut Request<Incoming>, peer: &mut Peer) -> Result<Option<Handshake>, Status> {
    if !websocket::is_asked_for(request) {
        return Ok(None);
    }
    websocket::take_credentials(request.headers_mut(), peer)?;
    if asked_protocol(request.version(), request.uri(), request.headers()).is_some() {
        return Ok(None);
    }
    Handshake::take(request)
}

async fn accept(front: Arc<Front>, listener: TcpListener) -> bool {
    let draining = GracefulShutdown::new();
    let connections = &front.connections;
    let mut ticks = interval(TICK);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        tokio::select! {
            () = front.stopping.cancelled() => break,
            () = connections.memory_exceeded() => {}
            _ = ticks.tick() => connections.look_over(),
            accepted = listener.accept() => match accepted {
                Ok((stream, from)) => {
                    // A socket for both families shows an IPv4 client under an IPv6 address.
                    let from = SocketAddr::new(from.ip().to_canonical(), from.port());
                    let listed = connections.open(from.ip(), front.stopping.child_token());
                    let connection = Arc::clone(&listed.connection);
                    let task = tokio::spawn(connect(Arc::clone(&front), stream, from, listed, draining.watcher()));
                    connection.set_task(task.abort_handle());
                }
                Err(error) => {
                    tracing::warn!(%error, "cannot accept a connection");
                    if Errno::from_io_error(&error) == Some(Errno::MFILE) {
                        connections.shed_some();
                    }
                    sleep(Duration::from_millis(100)).await;
                }
            },
        }
        if connections.shed_excess() {
            // The connections' own tasks give their files back, and must have a moment for that.
            sleep(Duration::from_millis(1)).await;
        }
    }
    drop(listener);
    timeout(DRAIN_TIMEOUT, draining.shutdown()).await.is_ok()
}

/// Gives each stream of HTTP/2 a task that its connection can end. That is the only way to reset a stream while hyper
/// waits for its client to read.
#[derive(Clone)]
struct StreamTasks(Arc<Connection>);

impl<F: Future<Output = ()> + Send + 'static> Executor<F> for StreamTasks {
    /// hyper calls this at once after it has handed the stream's request to the service.
    fn execute(&self, stream: F) {
        self.0.set_stream_task(tokio::spawn(stream).abort_handle());
    }
}

/// The server's stop waits until `_draining` is dropped.
async fn connect(front: Arc<Front>, stream: TcpStream, address: SocketAddr, listed: Listed, _draining: Watcher) {
    let connection = &listed.connection;
    let _ = stream.set_nodelay(true);
    if let Ok(local) = stream.local_addr() {
        connection.set_local_address(SocketAddr::new(local.ip().to_canonical(), local.port()));
    }
    let handshake = timeout(HANDSHAKE_TIMEOUT, front.tls.serving.get().acceptor.accept(stream));
    let Some(Ok(Ok(stream))) = front.stopping.run_until_cancelled(handshake).await else { return };
    let session = stream.get_ref().1;
    let presented = Presented { chain: session.peer_certificates().unwrap_or_default().into(), verdict: None.into() };
    let builder = Builder::new(StreamTasks(Arc::clone(connection)));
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
        connection.log_in(|| Owner::Operator);
    }
    let upgraded = &Upgraded::default();
    let service = service_fn(move |request: Request<Incoming>| {
        let uri = request.uri();
        let url_bytes = uri.path_and_query().map_or(0, |path| path.as_str().len() as u64);
        // The request path keeps decoded copies of the URL.
        let exchange = connection.begin(HANDLING_BYTES + 3 * url_bytes + header_bytes(request.headers()));
        let peer = Peer { address, certificate: presented.judge(&front.tls), uri: uri.clone() };
        if request.version() == Version::HTTP_11 && request.headers().contains_key(UPGRADE) {
            return front.respond_with_upgrade(peer, exchange, request, Arc::clone(upgraded));
        }
        (front.respond)(peer, exchange, request)
    });
    let stream = Gathering::new(stream, Arc::clone(connection));
    let serving = async {
        // The block frees the buffers of HTTP before another protocol takes over.
        {
            let mut http = pin!(builder.serve_connection(TokioIo::new(stream.clone()), service));
            tokio::select! {
                biased;
                outcome = &mut http => outcome?,
                () = connection.leaving() => {
                    http.as_mut().graceful_shutdown();
                    http.await?;
                }
            }
        }
        let takeover = upgraded.lock().take();
        match takeover {
            Some(Takeover::Events(events)) => Box::pin(websocket::send_events(stream.clone(), events)).await?,
            Some(Takeover::Channel(Switched { channel, held: _held }, _counted)) => tokio::select! {
                () = Box::pin(splice(stream.clone(), channel)) => {}
                () = connection.leaving() => {}
            },
            None => {}
        }
        Ok::<(), axum::BoxError>(())
    };
    if let Err(error) = stream.sending(serving).await.map_err(Into::into).flatten() {
        tracing::debug!(%error, "a connection broke");
    }
}
