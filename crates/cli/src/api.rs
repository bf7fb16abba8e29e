//! JSON requests to any workspace of one server.

mod retries;
mod warnings;

use std::time::Duration;

use anyhow::{Context, Result};
use http::header::{CONTENT_TYPE, USER_AGENT};
use http::{HeaderValue, Method, Request, Response};
use kube::client::{Body, ClientBuilder};
use kube::config::KubeConfigOptions;
use kube::{Client, Config};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout};
use tower::buffer::BufferLayer;
use tower::retry::RetryLayer;
use tower::util::MapResponseLayer;
use warren_client::json::{self, Frame};
use warren_client::{Failure, Pages, exchange};
use warren_meta::{Object, WorkspacePath};

use self::retries::{Once, Retries};

pub const WORKSPACES: &str = "apis/tenancy.kcp.io/v1alpha1/workspaces";
pub const BINDINGS: &str = "apis/apis.kcp.io/v1alpha2/apibindings";
pub const EXPORTS: &str = "apis/apis.kcp.io/v1alpha2/apiexports";
pub const SCHEMAS: &str = "apis/apis.kcp.io/v1alpha1/apiresourceschemas";
const PAGE: usize = 500;
const REQUEST_TIMEOUT: Duration = Duration::from_secs(60);
/// How long a workspace may stay silent before a command that shows many goes on without it.
const GLANCE_TIMEOUT: Duration = Duration::from_secs(10);

pub struct Api(Client);

/// The HTTP status, if the server refused.
pub fn refusal<T>(result: &Result<T>) -> Option<u16> {
    warren_client::refusal(result.as_ref().err()?)
}

impl Api {
    /// `cluster` and `user` are the bodies of kubeconfig entries.
    pub async fn connect(cluster: Value, user: Value) -> Result<Self> {
        let kubeconfig = serde_json::from_value(json!({
            "current-context": "selected",
            "contexts": [{"name": "selected", "context": {"cluster": "selected", "user": "selected"}}],
            "clusters": [{"name": "selected", "cluster": cluster}],
            "users": [{"name": "selected", "user": user}],
        }));
        let kubeconfig = kubeconfig.context("invalid kubeconfig")?;
        let mut config = Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await?;
        config.read_timeout = Some(REQUEST_TIMEOUT);
        config.headers.push((USER_AGENT, HeaderValue::from_static(concat!("warren/", env!("CARGO_PKG_VERSION")))));
        // The library's own retries go on for minutes, without a word.
        config.default_retry = false;
        let client = ClientBuilder::try_from(config)?
            .with_layer(&BufferLayer::new(1024))
            .with_layer(&RetryLayer::new(Retries::new()?))
            .with_layer(&MapResponseLayer::new(warnings::print));
        Ok(Self(client.build()))
    }

    pub async fn get(&self, workspace: &WorkspacePath, path: &str) -> Result<Value> {
        self.fetch(&url(workspace, path)).await
    }

    /// Like [`Api::get`], but it does not wait for a workspace that is moving or on another shard.
    pub async fn glance(&self, workspace: &WorkspacePath, path: &str) -> Result<Value> {
        let request = Request::get(url(workspace, path)).extension(Once).body(Vec::new())?;
        let text = timeout(GLANCE_TIMEOUT, self.0.request_text(request)).await;
        let text = text.ok().with_context(|| format!("no answer within {GLANCE_TIMEOUT:?}"))?;
        Ok(serde_json::from_str(&text.map_err(Failure::from)?)?)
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
        let request = request.header(CONTENT_TYPE, "application/json").body(body)?;
        Ok(self.0.request_text(request).await.map_err(Failure::from)?)
    }

    /// A success, whose body is still to be read.
    pub async fn stream(&self, method: Method, url: &str, body: Vec<u8>) -> Result<Response<Body>> {
        Ok(exchange(&self.0, Request::builder().method(method).uri(url).body(body.into())?).await?)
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
