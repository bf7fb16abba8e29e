//! A thin HTTP/2 client. It never retries, asks for no compression, and parses a body only on demand.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use http::header::{AUTHORIZATION, CONTENT_TYPE, USER_AGENT};
use http::{HeaderMap, HeaderValue, Method};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use kube::Config;
use kube::client::ConfigExt;
use kube::config::{KubeConfigOptions, Kubeconfig};
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::timeout;

use crate::pool::Pool;
use crate::{PATIENCE, Watch};

pub const JSON: &str = "application/json";
pub const JSON_PATCH: &str = "application/json-patch+json";
pub const MERGE_PATCH: &str = "application/merge-patch+json";
pub const STRATEGIC_PATCH: &str = "application/strategic-merge-patch+json";
pub const APPLY_PATCH: &str = "application/apply-patch+yaml";

/// Clones and derived clients share connections, which live on the runtime that first used them.
#[derive(Clone)]
pub struct Client {
    pool: Arc<Pool>,
    /// Goes before every path, such as `/clusters/root`.
    prefix: String,
    authorization: Option<HeaderValue>,
}

impl Client {
    /// For `context`, or else the current one. Its user may have a token or a client certificate.
    pub async fn from_kubeconfig(path: &Path, context: Option<&str>) -> Result<Self> {
        let options = KubeConfigOptions { context: context.map(Into::into), ..KubeConfigOptions::default() };
        let config = Config::from_custom_kubeconfig(Kubeconfig::read_from(path)?, &options).await?;
        let user = serde_json::to_value(&config.auth_info)?;
        for unsupported in ["exec", "auth-provider", "username", "as"] {
            ensure!(user[unsupported].is_null(), "a kubeconfig user with `{unsupported}` is not supported");
        }
        let pool = Pool::new(&config.cluster_url, config.tls_server_name.as_deref(), config.rustls_client_config()?)?;
        let prefix = config.cluster_url.path().trim_end_matches('/').into();
        let client = Self { pool: Arc::new(pool), prefix, authorization: None };
        match (user["token"].as_str(), user["tokenFile"].as_str()) {
            (Some(token), _) => client.with_token(token),
            (None, Some(file)) => client.with_token(fs::read_to_string(file)?.trim()),
            (None, None) => Ok(client),
        }
    }

    pub fn with_token(&self, token: &str) -> Result<Self> {
        Ok(Self { authorization: Some(format!("Bearer {token}").try_into()?), ..self.clone() })
    }

    pub fn without_token(&self) -> Self {
        Self { authorization: None, ..self.clone() }
    }

    /// With another prefix: a path from the server's root, or a whole URL of this server, as status fields give them.
    pub fn at(&self, prefix: &str) -> Self {
        let path = prefix.strip_prefix("https://").map_or(prefix, |url| &url[url.find('/').unwrap_or(url.len())..]);
        Self { prefix: path.into(), ..self.clone() }
    }

    /// At a workspace's path or name, or `*`.
    pub fn workspace(&self, path: &str) -> Self {
        self.at(&format!("/clusters/{path}"))
    }

    /// With connections of its own.
    pub fn apart(&self) -> Self {
        Self { pool: Arc::new(self.pool.another()), ..self.clone() }
    }

    /// With one connection of its own, however many requests are open.
    pub fn on_one_connection(&self) -> Self {
        let mut pool = self.pool.another();
        pool.streams_per_connection = 1 << 20;
        Self { pool: Arc::new(pool), ..self.clone() }
    }

    /// With one connection of its own, on which the server can send only one byte of an answer that is not read.
    pub fn slow_reader(&self) -> Self {
        let mut pool = self.pool.another();
        (pool.streams_per_connection, pool.window_bytes) = (1 << 20, 1);
        Self { pool: Arc::new(pool), ..self.clone() }
    }

    /// Opens a connection, and sends no request on it.
    pub async fn connect(&self) -> Result<()> {
        self.pool.stream().await.map(drop)
    }

    /// Sends the head of a request over HTTP/1.1, and leaves the rest to the caller. `headers` are whole lines.
    pub async fn begin(
        &self,
        method: Method,
        path: &str,
        headers: &str,
    ) -> Result<impl AsyncRead + AsyncWrite + Unpin + use<>> {
        let token = self.authorization.as_ref().map_or(Ok(""), HeaderValue::to_str)?;
        let head = format!(
            "{method} {}{path} HTTP/1.1\r\nHost: server\r\nAuthorization: {token}\r\n{headers}\r\n",
            self.prefix
        );
        let mut socket = self.pool.socket().await?;
        socket.write_all(head.as_bytes()).await?;
        socket.flush().await?;
        Ok(socket)
    }

    pub fn url(&self) -> String {
        format!("https://{}{}", self.pool.authority, self.prefix)
    }

    /// `path` may have a query, which must be escaped already.
    pub fn request(&self, method: Method, path: &str) -> Request<'_> {
        let url = ["https://", &self.pool.authority, &self.prefix, path].concat();
        let head = http::Request::builder().method(method).uri(url);
        Request { client: self, head, body: Bytes::new() }
    }

    pub async fn get(&self, path: &str) -> Result<Response> {
        self.request(Method::GET, path).send().await
    }

    pub async fn post(&self, path: &str, object: &Value) -> Result<Response> {
        self.request(Method::POST, path).body(JSON, object.to_string()).send().await
    }

    pub async fn put(&self, path: &str, object: &Value) -> Result<Response> {
        self.request(Method::PUT, path).body(JSON, object.to_string()).send().await
    }

    pub async fn patch(&self, path: &str, content_type: &str, patch: &Value) -> Result<Response> {
        self.request(Method::PATCH, path).body(content_type, patch.to_string()).send().await
    }

    pub async fn delete(&self, path: &str) -> Result<Response> {
        self.request(Method::DELETE, path).send().await
    }

    /// Adds `watch=true` to the query.
    pub async fn watch(&self, path: &str) -> Result<Watch> {
        let separator = if path.contains('?') { '&' } else { '?' };
        self.request(Method::GET, &format!("{path}{separator}watch=true")).stream().await
    }
}

pub struct Request<'a> {
    client: &'a Client,
    head: http::request::Builder,
    body: Bytes,
}

impl Request<'_> {
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.head = self.head.header(name, value);
        self
    }

    /// An empty `content_type` sends none.
    pub fn body(mut self, content_type: &str, body: impl Into<Bytes>) -> Self {
        if !content_type.is_empty() {
            self.head = self.head.header(CONTENT_TYPE, content_type);
        }
        Self { body: body.into(), ..self }
    }

    /// An error is a failure of the transport. Any HTTP status is a [`Response`].
    pub async fn send(self) -> Result<Response> {
        let exchange = async {
            let (response, _stream) = self.start().await?;
            Response::read(response).await
        };
        timeout(PATIENCE, exchange).await.context("no answer")?
    }

    /// The answer line by line. Any status but 200 is an error.
    pub async fn stream(self) -> Result<Watch> {
        let (response, stream) = timeout(PATIENCE, self.start()).await.context("no answer")??;
        if response.status() != 200 {
            return Err(Response::read(response).await?.unexpected());
        }
        Ok(Watch::new(response.into_body(), stream))
    }

    /// Returns the answer's head. Its stream stays open until the result is dropped.
    pub async fn unread(self) -> Result<http::Response<Incoming>> {
        Ok(timeout(PATIENCE, self.start()).await.context("no answer")??.0)
    }

    async fn start(self) -> Result<(http::Response<Incoming>, OwnedSemaphorePermit)> {
        let mut request = self.head.body(Full::new(self.body))?;
        request.headers_mut().entry(USER_AGENT).or_insert(HeaderValue::from_static("warren-harness"));
        if let Some(authorization) = &self.client.authorization {
            request.headers_mut().entry(AUTHORIZATION).or_insert(authorization.clone());
        }
        let (mut sender, stream) = self.client.pool.stream().await?;
        Ok((sender.send_request(request).await?, stream))
    }
}

#[derive(Debug)]
pub struct Response {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Response {
    async fn read(response: http::Response<Incoming>) -> Result<Self> {
        let (head, body) = response.into_parts();
        Ok(Self { status: head.status.as_u16(), headers: head.headers, body: body.collect().await?.to_bytes() })
    }

    /// An error that shows the body, unless the status is this one.
    pub fn expect(self, status: u16) -> Result<Self> {
        if self.status == status { Ok(self) } else { Err(self.unexpected()) }
    }

    /// The body of a success.
    pub fn ok(self) -> Result<Value> {
        if (200..300).contains(&self.status) { self.json() } else { Err(self.unexpected()) }
    }

    /// The body, whatever the status.
    pub fn json(&self) -> Result<Value> {
        serde_json::from_slice(&self.body).map_err(|error| self.unexpected().context(error))
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    pub fn unexpected(&self) -> anyhow::Error {
        anyhow::anyhow!("unexpected answer {}: {:.2000}", self.status, self.text())
    }
}
