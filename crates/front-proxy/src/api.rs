//! The proxy's own requests to a shard.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use arc_swap::ArcSwap;
use futures_util::{Stream, StreamExt};
use http::Request;
use http::header::{ACCEPT, CONTENT_TYPE};
use kube::api::WatchEvent;
use kube::{Client, Config};
use serde_json::Value;

pub(crate) const JSON: &str = "application/json";
/// The master's context in an admin.kubeconfig, which is used in place of the current one.
const MASTER: &str = "shard-base";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// A kubeconfig file.
#[derive(Clone)]
pub(crate) struct Credentials {
    flag: &'static str,
    path: PathBuf,
}

impl Credentials {
    pub fn new(flag: &'static str, path: &Path) -> Result<Self> {
        let credentials = Self { flag, path: path.into() };
        // Nothing is dialled yet.
        credentials.client(Some("https://localhost")).map(|_| credentials)
    }

    /// At the server that the file names.
    pub fn own_server(self) -> Result<Api> {
        self.at(None)
    }

    pub fn at(self, url: Option<String>) -> Result<Api> {
        Ok(Api { client: ArcSwap::from_pointee(self.client(url.as_deref())?), credentials: self, url })
    }

    fn client(&self, url: Option<&str>) -> Result<Client> {
        let build = || {
            let mut file = warren_net::read_kubeconfig(&self.path)?;
            if file.contexts.iter().any(|context| context.name == MASTER) {
                file.current_context = Some(MASTER.into());
            }
            for cluster in file.clusters.iter_mut().filter_map(|named| named.cluster.as_mut()) {
                let own = cluster.server.as_deref().and_then(|server| server.split("/clusters/").next());
                cluster.server = url.or(own).map(String::from);
            }
            let mut config = Config::try_from(file)?;
            (config.proxy_url, config.connect_timeout, config.default_retry) = (None, Some(CONNECT_TIMEOUT), false);
            anyhow::Ok(Client::try_from(config)?)
        };
        build().map_err(|error| anyhow!("{error}")).with_context(|| format!("{} {}", self.flag, self.path.display()))
    }
}

pub(crate) struct Api {
    credentials: Credentials,
    url: Option<String>,
    client: ArcSwap<Client>,
}

impl Api {
    /// Takes up a certificate or token that was renewed. If the files are unusable just now, the old one stays.
    pub fn renew(&self) {
        if let Ok(client) = self.credentials.client(self.url.as_deref()) {
            self.client.store(Arc::new(client));
        }
    }

    pub async fn get(&self, path: &str, accept: &str) -> kube::Result<Value> {
        self.client.load_full().request(request(Request::get(path), accept, Vec::new())?).await
    }

    pub async fn post(&self, path: &str, object: &Value) -> kube::Result<Value> {
        let head = Request::post(path).header(CONTENT_TYPE, JSON);
        self.client.load_full().request(request(head, JSON, object.to_string().into())?).await
    }

    pub async fn watch(
        &self,
        path: &str,
        accept: &str,
    ) -> Result<impl Stream<Item = Result<WatchEvent<Value>>> + use<>> {
        let events = self.client.load_full().request_events(request(Request::get(path), accept, Vec::new())?).await?;
        Ok(events.map(|event| Ok(event?)))
    }
}

fn request(head: http::request::Builder, accept: &str, body: Vec<u8>) -> kube::Result<Request<Vec<u8>>> {
    head.header(ACCEPT, accept).header("user-agent", "warren-front-proxy").body(body).map_err(kube::Error::HttpError)
}

/// Whether a shard said that what was asked for is not there. For a cluster that it does not hold, that is 403 or 429.
pub(crate) fn is_absence(error: &kube::Error) -> bool {
    matches!(error, kube::Error::Api(status) if [403, 404, 429].contains(&status.code))
}
