//! JSON requests to any workspace of one server.

mod warnings;

use std::time::Duration;

use anyhow::{Context, Result};
use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{Method, Request};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout};
use warren_client::json::{self, Frame};
use warren_client::{Answer, Connection, Pages, Target, WARREN, server_root};
use warren_meta::{Object, WorkspacePath};

pub const WORKSPACES: &str = "apis/tenancy.kcp.io/v1alpha1/workspaces";
pub const BINDINGS: &str = "apis/apis.kcp.io/v1alpha2/apibindings";
pub const EXPORTS: &str = "apis/apis.kcp.io/v1alpha2/apiexports";
pub const SCHEMAS: &str = "apis/apis.kcp.io/v1alpha1/apiresourceschemas";
const PAGE: usize = 500;
const REQUEST_TIMEOUT: Duration = Duration::from_secs(60);
/// How long a workspace may stay silent before a command that shows many goes on without it.
const GLANCE_TIMEOUT: Duration = Duration::from_secs(10);
/// How often a request is sent again after a 429, 503 or 504. The pause doubles, unless the server asks for more.
const RETRIES: u32 = 10;
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

pub struct Api(Connection);

/// The HTTP status, if the server refused.
pub fn refusal<T>(result: &Result<T>) -> Option<u16> {
    warren_client::refusal(result.as_ref().err()?)
}

impl Api {
    /// `cluster` and `user` are the bodies of kubeconfig entries.
    pub async fn connect(cluster: Value, user: Value) -> Result<Self> {
        let mut target = Target::from_entries(cluster, user).context("invalid kubeconfig")?;
        target.cluster.base_url = Some(server_root(&target.cluster.server).into());
        let connection = Connection::new(WARREN, REQUEST_TIMEOUT, Box::new(move || Ok(target.clone())));
        let connection = connection.context("invalid kubeconfig")?;
        connection.log_in().await?;
        Ok(Self(connection))
    }

    pub async fn get(&self, workspace: &WorkspacePath, path: &str) -> Result<Value> {
        self.fetch(&url(workspace, path)).await
    }

    /// Like [`Api::get`], but it does not wait for a workspace that is moving or on another shard.
    pub async fn glance(&self, workspace: &WorkspacePath, path: &str) -> Result<Value> {
        let request = Request::get(url(workspace, path)).body(Bytes::new())?;
        let exchange = async { anyhow::Ok(self.send_once(request).await?.success().await?.text().await?) };
        let text = timeout(GLANCE_TIMEOUT, exchange).await;
        Ok(serde_json::from_str(&text.ok().with_context(|| format!("no answer within {GLANCE_TIMEOUT:?}"))??)?)
    }

    pub async fn create(&self, workspace: &WorkspacePath, path: &str, object: &Value) -> Result<Value> {
        self.post(&url(workspace, path), object).await
    }

    pub async fn post(&self, url: &str, object: &Value) -> Result<Value> {
        self.send(Method::POST, url, object.to_string().into()).await
    }

    pub async fn replace(&self, workspace: &WorkspacePath, path: &str, object: &Value) -> Result<Value> {
        self.send(Method::PUT, &url(workspace, path), object.to_string().into()).await
    }

    /// Deletes this very object, and not a later one of its name.
    pub async fn delete(&self, workspace: &WorkspacePath, path: &str, uid: &str) -> Result<Value> {
        let options = json!({"apiVersion": "v1", "kind": "DeleteOptions", "preconditions": {"uid": uid}});
        self.send(Method::DELETE, &url(workspace, path), options.to_string().into()).await
    }

    /// `url` starts at the server's root.
    pub async fn fetch(&self, url: &str) -> Result<Value> {
        self.send(Method::GET, url, Vec::new()).await
    }

    /// Lists a collection a page at a time. What is too deep in an item is [cut](json).
    pub async fn each(&self, url: &str, mut visit: impl FnMut(&Value) -> Result<()>) -> Result<()> {
        let mut pages = Pages::new(url, PAGE);
        while let Some(url) = pages.url() {
            let page = json::read(&self.text(Method::GET, &url, Vec::new()).await?, Frame::List)?;
            pages.turn(page).iter().try_for_each(&mut visit)?;
        }
        Ok(())
    }

    async fn send(&self, method: Method, url: &str, body: Vec<u8>) -> Result<Value> {
        Ok(serde_json::from_str(&self.text(method, url, body).await?)?)
    }

    async fn text(&self, method: Method, url: &str, body: Vec<u8>) -> Result<String> {
        let request = Request::builder().method(method).uri(url);
        let request = request.header(CONTENT_TYPE, "application/json").body(body.into())?;
        Ok(self.send_with_retries(request).await?.text().await?)
    }

    /// A success, whose body is still to be read.
    pub async fn stream(&self, method: Method, url: &str, body: Vec<u8>) -> Result<Answer> {
        self.send_with_retries(Request::builder().method(method).uri(url).body(body.into())?).await
    }

    async fn send_with_retries(&self, request: Request<Bytes>) -> Result<Answer> {
        let mut answer = self.send_once(request.clone()).await?;
        for retry in 0..RETRIES {
            if !matches!(answer.status.as_u16(), 429 | 503 | 504) {
                break;
            }
            let pause = LONGEST_PAUSE.min(FIRST_PAUSE * (1 << retry));
            sleep(pause.max(answer.retry_after().unwrap_or_default())).await;
            answer = self.send_once(request.clone()).await?;
        }
        Ok(answer.success().await?)
    }

    async fn send_once(&self, request: Request<Bytes>) -> Result<Answer> {
        let answer = self.0.send(request).await?;
        warnings::print(&answer.headers);
        Ok(answer)
    }

    /// Reads an object until its `status.phase` is `phase`. On a timeout, the error gives the conditions that fail.
    pub async fn await_phase(
        &self,
        workspace: &WorkspacePath,
        path: &str,
        phase: &str,
        timeout: Duration,
    ) -> Result<Value> {
        let (start, mut pause) = (Instant::now(), Duration::from_millis(10));
        loop {
            let object = self.get(workspace, path).await?;
            if object["status"]["phase"] == phase {
                return Ok(object);
            }
            if start.elapsed() >= timeout {
                let failing =
                    object["status"]["conditions"].items().iter().filter(|condition| condition["status"] != "True");
                let reasons =
                    failing.map(|condition| format!("; {}: {}", condition["type"].text(), condition["message"].text()));
                anyhow::bail!("not {phase} after {timeout:?}{}", reasons.collect::<String>());
            }
            sleep(pause).await;
            pause = (pause * 2).min(Duration::from_millis(500));
        }
    }
}

fn url(workspace: &WorkspacePath, path: &str) -> String {
    format!("/clusters/{workspace}/{path}")
}
