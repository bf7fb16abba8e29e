//! Reads a page from a server that the operator has named.

use anyhow::{Result, anyhow, ensure};
use bytes::Bytes;
use http_body_util::{BodyExt, Empty, Limited};
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioExecutor;
use rustls::crypto::aws_lc_rs;
use rustls::{ClientConfig, RootCertStore};

use crate::KeyPair;
use crate::proxy::client_config;

const MAX_PAGE_BYTES: usize = 4 << 20;

pub struct Fetcher(Client<HttpsConnector<HttpConnector>, Empty<Bytes>>);

impl Fetcher {
    /// Trusts only the authorities in `ca_bundle`, so it needs none of the system's for plain HTTP.
    pub fn new(ca_bundle: &[u8], identity: Option<&KeyPair>) -> Result<Self> {
        let tls = if ca_bundle.is_empty() {
            let builder = ClientConfig::builder_with_provider(aws_lc_rs::default_provider().into());
            builder
                .with_safe_default_protocol_versions()?
                .with_root_certificates(RootCertStore::empty())
                .with_no_client_auth()
        } else {
            client_config(ca_bundle, identity)?
        };
        let connector = HttpsConnectorBuilder::new().with_tls_config(tls).https_or_http().enable_http1().build();
        Ok(Self(Client::builder(TokioExecutor::new()).pool_max_idle_per_host(0).build(connector)))
    }

    pub async fn get(&self, url: &str) -> Result<Bytes> {
        let answer = self.0.get(url.parse()?).await?;
        ensure!(answer.status().is_success(), "the server answered with status {}", answer.status());
        let page = Limited::new(answer.into_body(), MAX_PAGE_BYTES).collect().await;
        Ok(page.map_err(|error| anyhow!(error))?.to_bytes())
    }
}
