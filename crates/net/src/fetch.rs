//! Reads a page from a server that the operator has named, with no proxy.

use anyhow::{Result, anyhow, ensure};
use bytes::Bytes;
use http::Request;
use http_body_util::{BodyExt, Limited};
use rustls::ClientConfig;

use crate::connect::{Connector, Route};
use crate::{ProxyChoice, Transport, client_config};

const MAX_PAGE_BYTES: usize = 4 << 20;

pub struct Fetcher(Transport);

impl Fetcher {
    /// Without `tls`, it trusts the system's authorities.
    pub fn new(tls: Option<ClientConfig>) -> Result<Self> {
        let tls = tls.map_or_else(|| client_config(&[], None), Ok)?;
        Ok(Self(Transport::over(Connector::new(Route::Operator(ProxyChoice::None), tls), 0)))
    }

    pub async fn get(&self, url: &str) -> Result<Bytes> {
        let answer = self.0.send(Request::get(url).body(Bytes::new())?).await?;
        ensure!(answer.status().is_success(), "the server answered with status {}", answer.status());
        let page = Limited::new(answer.into_body(), MAX_PAGE_BYTES).collect().await;
        Ok(page.map_err(|error| anyhow!(error))?.to_bytes())
    }
}
