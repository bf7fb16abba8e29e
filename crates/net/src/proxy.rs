//! A reverse proxy. Both bodies are streamed, so a watch passes unbuffered.

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use http::header::{CONNECTION, HOST, PROXY_AUTHORIZATION, TE, TRAILER, TRANSFER_ENCODING, UPGRADE};
use http::{HeaderMap, Method, Request, Response, Uri};
use http_body_util::BodyExt;
use hyper::body::{Body, Bytes, Incoming};
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::{Builder, Client};
use hyper_util::rt::{TokioExecutor, TokioTimer};
use parking_lot::Mutex;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SingleCertAndKey};

use crate::KeyPair;
use crate::egress::{transport, trust};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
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
type Lane = Client<HttpsConnector<HttpConnector>, Incoming>;

pub struct Proxy {
    builder: Builder,
    connector: HttpsConnector<HttpConnector>,
    /// Each open request holds a reference to its lane.
    lanes: Mutex<Vec<Arc<Lane>>>,
}

impl Proxy {
    /// Trusts the authorities in `ca_bundle`, or the system's if that is empty.
    pub fn new(ca_bundle: &[u8], identity: Option<&KeyPair>) -> Result<Self> {
        let tls = client_config(ca_bundle, identity)?;
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        tcp.set_connect_timeout(Some(CONNECT_TIMEOUT));
        let connector = HttpsConnectorBuilder::new().with_tls_config(tls).https_only().enable_all_versions();
        let mut builder = Client::builder(TokioExecutor::new());
        builder.timer(TokioTimer::new()).pool_timer(TokioTimer::new()).http2_keep_alive_interval(PING_INTERVAL);
        builder.http2_initial_stream_window_size(STREAM_WINDOW).http2_initial_connection_window_size(1 << 30);
        Ok(Self { builder, connector: connector.wrap_connector(tcp), lanes: Mutex::default() })
    }

    fn lane(&self) -> Arc<Lane> {
        let mut lanes = self.lanes.lock();
        lanes.iter().find(|lane| Arc::strong_count(lane) <= STREAMS_PER_LANE).cloned().unwrap_or_else(|| {
            let lane = Arc::new(self.builder.build(self.connector.clone()));
            lanes.push(Arc::clone(&lane));
            lane
        })
    }

    /// The caller decides which of the client's credentials `headers` still holds.
    pub fn forward(
        &self,
        method: Method,
        url: Uri,
        mut headers: HeaderMap,
        body: Incoming,
    ) -> Forwarding<impl Body<Data = Bytes, Error = hyper::Error> + use<>> {
        drop_hop_headers(&mut headers);
        let mut request = Request::new(body);
        *request.method_mut() = method;
        *request.uri_mut() = url;
        *request.headers_mut() = headers;
        let lane = self.lane();
        Box::pin(async move {
            let mut response = lane.request(request).await.map_err(|error| transport(&error).to_string())?;
            drop_hop_headers(response.headers_mut());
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

pub(crate) fn client_config(ca_bundle: &[u8], identity: Option<&KeyPair>) -> Result<rustls::ClientConfig> {
    let mut tls = trust::config(ca_bundle)?;
    if let Some(KeyPair { certificate, key }) = identity {
        let chain = CertificateDer::pem_slice_iter(certificate.as_bytes()).collect::<Result<_, _>>()?;
        let key = PrivateKeyDer::from_pem_slice(key.as_bytes()).context("cannot read the private key")?;
        let certified = CertifiedKey::from_der(chain, key, tls.crypto_provider())?;
        tls.client_auth_cert_resolver = Arc::new(SingleCertAndKey::from(certified));
    }
    Ok(tls)
}

/// Those that `Connection` names stay, or a client could have the headers that say who it is removed.
fn drop_hop_headers(headers: &mut HeaderMap) {
    for name in [CONNECTION, HOST, PROXY_AUTHORIZATION, TE, TRAILER, TRANSFER_ENCODING, UPGRADE] {
        headers.remove(name);
    }
    headers.remove("keep-alive");
}
