//! Requests to the cache server or another shard, at a URL and with credentials that the operator gave.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Error, Result, anyhow};
use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use http::header::CONTENT_TYPE;
use http::{Method, Request, StatusCode};
use serde_json::Value;
use warren_client::{Answer, Connection, Failure, Kubeconfig, Target, User, WARREN};
use warren_meta::Status;

const SILENCE: Duration = warren_cache::HEARTBEAT.saturating_mul(4);

#[derive(Clone)]
pub struct Peer {
    settings: Settings,
    connection: Arc<Connection>,
}

/// A kubeconfig, and what takes the place of its parts.
#[derive(Clone, Default)]
struct Settings {
    kubeconfig: PathBuf,
    contexts: &'static [&'static str],
    server: Option<String>,
    user: Option<User>,
    more_authorities: Option<PathBuf>,
}

impl Settings {
    fn connect(self) -> Result<Peer> {
        let settings = self.clone();
        let connection = Connection::new(WARREN, SILENCE, Box::new(move || settings.target()))?;
        Ok(Peer { settings: self, connection: Arc::new(connection) })
    }

    fn target(&self) -> Result<Target> {
        let Target { mut cluster, user } = Kubeconfig::read(&self.kubeconfig)?.target(self.contexts)?;
        if let Some(server) = &self.server {
            cluster.server.clone_from(server);
            cluster.tls_server_name.clear();
        } else if let Some(tail) =
            ["/clusters/", "/services/"].iter().filter_map(|tail| cluster.server.find(tail)).min()
        {
            cluster.base_url = Some(cluster.server[..tail].into());
        }
        cluster.more_authorities.clone_from(&self.more_authorities);
        Ok(Target { cluster, user: self.user.clone().unwrap_or(user) })
    }
}

impl Peer {
    /// Uses the first of these contexts that the file has, and else its current one.
    pub fn from_kubeconfig(path: &Path, contexts: &'static [&'static str]) -> Result<Self> {
        Settings { kubeconfig: path.into(), contexts, ..Settings::default() }.connect()
    }

    /// Another server, with the same trust and credentials.
    pub(crate) fn at(&self, url: &str) -> Result<Self> {
        Settings { server: Some(url.into()), ..self.settings.clone() }.connect()
    }

    /// Presents this certificate in place of the kubeconfig's user.
    pub fn with_certificate(self, certificate: &Path, key: &Path) -> Result<Self> {
        Settings { user: Some(User::with_certificate(certificate.into(), key.into())), ..self.settings }.connect()
    }

    /// Also trusts the authorities in this PEM file.
    pub fn trusting(self, authorities: &Path) -> Result<Self> {
        Settings { more_authorities: Some(authorities.into()), ..self.settings }.connect()
    }

    pub fn url(&self) -> String {
        self.connection.url().into()
    }

    /// A refusal is a [`Status`].
    pub(crate) async fn send(&self, method: Method, path: &str, body: Vec<u8>) -> Result<Value> {
        Ok(serde_json::from_str(&self.start(method, path, body).await?.text().await?)?)
    }

    pub(crate) async fn stream(&self, path: &str) -> Result<BoxStream<'static, Result<Bytes>>> {
        let next = |mut answer: Answer| async move { Ok(answer.chunk().await?.map(|chunk| (chunk, answer))) };
        Ok(stream::try_unfold(self.start(Method::GET, path, Vec::new()).await?, next).boxed())
    }

    async fn start(&self, method: Method, path: &str, body: Vec<u8>) -> Result<Answer> {
        let request = Request::builder().method(method).uri(path).header(CONTENT_TYPE, "application/json");
        let answer = self.connection.send(request.body(body.into())?).await.map_err(|failure| self.explain(failure))?;
        answer.success().await.map_err(|failure| self.explain(failure))
    }

    fn explain(&self, failure: Failure) -> Error {
        match failure {
            Failure::Unreachable(why) | Failure::Broken(why) => anyhow!("cannot reach {}: {why}", self.url()),
            Failure::Refused { code, reason, message, .. } => {
                let status = StatusCode::from_u16(code).unwrap_or_default();
                Status::relayed(code, &reason, format!("{} answers {status}: {message}", self.url())).into()
            }
        }
    }
}
