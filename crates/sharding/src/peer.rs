//! Requests to the cache server or another shard, at a URL and with credentials that the operator gave.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail};
use bytes::Bytes;
use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt};
use http::header::{CONTENT_TYPE, USER_AGENT};
use http::{HeaderValue, Method, Request, StatusCode};
use http_body_util::BodyExt;
use kube::config::{AuthInfo, KubeConfigOptions};
use kube::{Client, Config};
use serde_json::Value;
use warren_client::{Failure, authorities, exchange, prefer_contexts};
use warren_meta::Status;

const SILENCE: Duration = warren_cache::HEARTBEAT.saturating_mul(4);

#[derive(Clone)]
pub struct Peer {
    config: Config,
    client: Client,
}

impl Peer {
    /// Uses the first of these contexts that the file has, and else its current one.
    pub async fn from_kubeconfig(path: &Path, contexts: &[&str]) -> Result<Self> {
        let mut file = warren_client::read_kubeconfig(path)?;
        prefer_contexts(&mut file, contexts);
        let mut config = Config::from_custom_kubeconfig(file, &KubeConfigOptions::default()).await?;
        (config.connect_timeout, config.read_timeout, config.default_retry) = (Some(SILENCE), Some(SILENCE), false);
        config.headers.push((USER_AGENT, HeaderValue::from_static(concat!("warren/", env!("CARGO_PKG_VERSION")))));
        let url = config.cluster_url.to_string();
        let base = ["/clusters/", "/services/"].iter().fold(&*url, |url, tail| url.split(tail).next().unwrap_or(url));
        Self::new(config, base)
    }

    fn new(mut config: Config, url: &str) -> Result<Self> {
        config.cluster_url = url.parse()?;
        Ok(Self { client: config.clone().try_into()?, config })
    }

    /// Another server, with the same trust and credentials.
    pub(crate) fn at(&self, url: &str) -> Result<Self> {
        let mut config = self.config.clone();
        config.tls_server_name = None;
        Self::new(config, url)
    }

    /// Presents this certificate in place of the kubeconfig's user.
    pub fn with_certificate(mut self, certificate: &Path, key: &Path) -> Result<Self> {
        let [client_certificate, client_key] = [certificate, key].map(|path| Some(path.display().to_string()));
        self.config.auth_info = AuthInfo { client_certificate, client_key, ..AuthInfo::default() };
        self.at(&self.url())
    }

    /// Also trusts the authorities in this PEM file.
    pub fn trusting(mut self, bundle: &[u8]) -> Result<Self> {
        self.config.root_cert.get_or_insert_default().extend(authorities(bundle)?);
        self.config.root_cert_file = None;
        self.at(&self.url())
    }

    pub fn url(&self) -> String {
        self.config.cluster_url.to_string()
    }

    /// A refusal is a [`Status`].
    pub(crate) async fn send(&self, method: Method, path: &str, body: Vec<u8>) -> Result<Value> {
        Ok(serde_json::from_slice(&self.start(method, path, body).await?.collect_bytes().await?)?)
    }

    pub(crate) async fn stream(&self, path: &str) -> Result<BoxStream<'static, Result<Bytes>>> {
        Ok(self.start(Method::GET, path, Vec::new()).await?.into_data_stream().err_into().boxed())
    }

    async fn start(&self, method: Method, path: &str, body: Vec<u8>) -> Result<kube::client::Body> {
        let request = Request::builder().method(method).uri(path).header(CONTENT_TYPE, "application/json");
        match exchange(&self.client, request.body(body.into())?).await {
            Ok(response) => Ok(response.into_body()),
            Err(Failure::Unreachable(why)) => bail!("cannot reach {}: {why}", self.url()),
            Err(Failure::Refused { code, reason, message, .. }) => {
                let message = format!("{} answers {}: {message}", self.url(), StatusCode::from_u16(code)?);
                bail!(Status::relayed(code, &reason, message))
            }
        }
    }
}
