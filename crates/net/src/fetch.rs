//! Reads a page from a server that the operator has named.

use anyhow::{Result, anyhow, ensure};
use bytes::Bytes;
use http_body_util::{BodyExt, Empty, Limited};
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioExecutor;

use crate::KeyPair;
use crate::proxy::client_config;

const MAX_PAGE_BYTES: usize = 4 << 20;

pub struct Fetcher(Client<HttpsConnector<HttpConnector>, Empty<Bytes>>);

impl Fetcher {
    /// Trusts the authorities in `ca_bundle`, or the system's if that is empty.
    pub fn new(ca_bundle: &[u8], identity: Option<&KeyPair>) -> Result<Self> {
        let connector = HttpsConnectorBuilder::new().with_tls_config(client_config(ca_bundle, identity)?);
        let connector = connector.https_or_http().enable_http1().build();
        Ok(Self(Client::builder(TokioExecutor::new()).pool_max_idle_per_host(0).build(connector)))
    }

    pub async fn get(&self, url: &str) -> Result<Bytes> {
        let answer = self.0.get(url.parse()?).await?;
        ensure!(answer.status().is_success(), "the server answered with status {}", answer.status());
        let page = Limited::new(answer.into_body(), MAX_PAGE_BYTES).collect().await;
        Ok(page.map_err(|error| anyhow!(error))?.to_bytes())
    }
}
