//! A reverse proxy. Both bodies are streamed, so a watch passes unbuffered.

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use http::header::{CONNECTION, HOST, PROXY_AUTHORIZATION, TE, TRAILER, TRANSFER_ENCODING, UPGRADE};
use http::{HeaderMap, HeaderValue, Method, Request, Response, StatusCode, Uri};
use http_body_util::BodyExt;
use hyper::body::{Body, Bytes, Incoming};
use hyper_util::client::legacy::{Builder, Client};
use hyper_util::rt::{TokioExecutor, TokioTimer};
use parking_lot::Mutex;

use crate::connect::{Connector, Route, root_cause};
use crate::{KeyPair, ProxyChoice, Switch, client_config, name_protocol, switched};

const PING_INTERVAL: Duration = Duration::from_secs(30);

/// Well below what servers allow on one HTTP/2 connection. Past that, a request would wait for a watch to end.
const STREAMS_PER_LANE: usize = 100;
/// What a reader that has stalled can hold. The connection's window is larger than all its streams' together.
const STREAM_WINDOW: u32 = 512 << 10;

/// Marks an answer that comes from another server, which can send this many bytes more than the client has read.
#[derive(Debug, Clone, Copy)]
pub struct ReadAhead(pub u32);

/// The future is boxed, so that the HTTP client is compiled here and not again in each crate that awaits it.
type Forwarding<B> = Pin<Box<dyn Future<Output = Result<Response<B>, String>> + Send>>;

/// One connection to each backend.
type Lane = Client<Connector, Incoming>;

pub struct Proxy {
    builder: Builder,
    connector: Connector,
    /// Each open request holds a reference to its lane.
    lanes: Mutex<Vec<Arc<Lane>>>,
    /// Only HTTP/1.1 can switch protocols.
    for_switches: Arc<Lane>,
}

impl Proxy {
    /// Trusts the authorities in `ca_bundle`, or the system's if that is empty.
    pub fn new(ca_bundle: &[u8], identity: Option<&KeyPair>) -> Result<Self> {
        let connector = Connector::new(Route::Operator(ProxyChoice::None), client_config(ca_bundle, identity)?);
        let mut builder = Client::builder(TokioExecutor::new());
        builder.timer(TokioTimer::new()).pool_timer(TokioTimer::new()).http2_keep_alive_interval(PING_INTERVAL);
        builder.http2_initial_stream_window_size(STREAM_WINDOW).http2_initial_connection_window_size(1 << 30);
        let for_switches = Arc::new(builder.build(connector.clone()));
        Ok(Self { builder, connector: connector.with_http2(), lanes: Mutex::default(), for_switches })
    }

    fn lane(&self) -> Arc<Lane> {
        let mut lanes = self.lanes.lock();
        lanes.iter().find(|lane| Arc::strong_count(lane) <= STREAMS_PER_LANE).cloned().unwrap_or_else(|| {
            let lane = Arc::new(self.builder.build(self.connector.clone()));
            lanes.push(Arc::clone(&lane));
            lane
        })
    }

    /// The caller decides which of the client's credentials `headers` still holds. With a `protocol`, the backend may
    /// switch to that, and its answer then carries a [`Switch`].
    pub fn forward(
        &self,
        method: Method,
        url: Uri,
        mut headers: HeaderMap,
        protocol: Option<HeaderValue>,
        body: Incoming,
    ) -> Forwarding<impl Body<Data = Bytes, Error = hyper::Error> + use<>> {
        drop_hop_headers(&mut headers);
        let lane = match &protocol {
            Some(protocol) => {
                name_protocol(&mut headers, protocol.clone());
                Arc::clone(&self.for_switches)
            }
            None => self.lane(),
        };
        let mut request = Request::new(body);
        *request.method_mut() = method;
        *request.uri_mut() = url;
        *request.headers_mut() = headers;
        Box::pin(async move {
            if request.uri().scheme_str() != Some("https") {
                return Err("the backend's URL must start with https://".into());
            }
            let mut response = lane.request(request).await.map_err(|error| root_cause(&error))?;
            drop_hop_headers(response.headers_mut());
            if response.status() == StatusCode::SWITCHING_PROTOCOLS {
                let protocol = protocol.ok_or("the backend switched protocols unasked")?;
                name_protocol(response.headers_mut(), protocol);
                let channel = switched(hyper::upgrade::on(&mut response)).await?;
                response.extensions_mut().insert(Switch::to(channel, ()));
            }
            response.extensions_mut().insert(ReadAhead(STREAM_WINDOW));
            Ok(response.map(|body| {
                body.map_err(move |error| {
                    let _held = &lane;
                    error
                })
            }))
        })
    }
}

/// Those that `Connection` names stay, or a client could have the headers that say who it is removed.
fn drop_hop_headers(headers: &mut HeaderMap) {
    for name in [CONNECTION, HOST, PROXY_AUTHORIZATION, TE, TRAILER, TRANSFER_ENCODING, UPGRADE] {
        headers.remove(name);
    }
    headers.remove("keep-alive");
}
