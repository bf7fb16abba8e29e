//! A reverse proxy. Both bodies are streamed, so a watch passes unbuffered.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use http::header::{CONNECTION, HOST, PROXY_AUTHORIZATION, TE, TRAILER, TRANSFER_ENCODING, UPGRADE};
use http::{HeaderMap, Method, Request, Response, Uri};
use hyper::body::Incoming;
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SingleCertAndKey};

use crate::KeyPair;
use crate::egress::{transport, trust};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const PING_INTERVAL: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub struct Proxy(Client<HttpsConnector<HttpConnector>, Incoming>);

impl Proxy {
    /// Trusts the authorities in `ca_bundle`, or the system's if that is empty.
    pub fn new(ca_bundle: &[u8], identity: Option<&KeyPair>) -> Result<Self> {
        let mut tls = trust::config(ca_bundle)?;
        if let Some(KeyPair { certificate, key }) = identity {
            let chain = CertificateDer::pem_slice_iter(certificate.as_bytes()).collect::<Result<_, _>>()?;
            let key = PrivateKeyDer::from_pem_slice(key.as_bytes()).context("cannot read the private key")?;
            let certified = CertifiedKey::from_der(chain, key, tls.crypto_provider())?;
            tls.client_auth_cert_resolver = Arc::new(SingleCertAndKey::from(certified));
        }
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        tcp.set_connect_timeout(Some(CONNECT_TIMEOUT));
        let connector = HttpsConnectorBuilder::new().with_tls_config(tls).https_only().enable_all_versions();
        let mut client = Client::builder(TokioExecutor::new());
        client.timer(TokioTimer::new()).pool_timer(TokioTimer::new()).http2_keep_alive_interval(PING_INTERVAL);
        Ok(Self(client.build(connector.wrap_connector(tcp))))
    }

    /// The caller decides which of the client's credentials `headers` still holds.
    pub async fn forward(
        &self,
        method: Method,
        url: Uri,
        mut headers: HeaderMap,
        body: Incoming,
    ) -> Result<Response<Incoming>, String> {
        drop_hop_headers(&mut headers);
        let mut request = Request::new(body);
        (*request.method_mut(), *request.uri_mut(), *request.headers_mut()) = (method, url, headers);
        let mut response = self.0.request(request).await.map_err(|error| transport(&error).to_string())?;
        drop_hop_headers(response.headers_mut());
        Ok(response)
    }
}

/// Those that `Connection` names stay, or a client could have the headers that say who it is removed.
fn drop_hop_headers(headers: &mut HeaderMap) {
    for name in [CONNECTION, HOST, PROXY_AUTHORIZATION, TE, TRAILER, TRANSFER_ENCODING, UPGRADE] {
        headers.remove(name);
    }
    headers.remove("keep-alive");
}
