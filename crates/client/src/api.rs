//! JSON requests to one cluster or workspace.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue, Method, Request, Response, StatusCode};
use hyper::body::Incoming;
use serde_json::{Value, json};
use warren_meta::Object;
use warren_net::{Channel, name_protocol, switched};

use crate::answer::within;
use crate::events::Events;
use crate::follow::{Detail, PAGE};
use crate::json::{self, Frame};
use crate::{Answer, Connection, Credentials, Failure, Pages, escaped, is_absence, refusal, version_of};

pub(crate) const JSON: &str = "application/json";
const PATIENCE: Duration = Duration::from_secs(40);

#[derive(Clone)]
pub struct Api {
    connection: Arc<Connection>,
    prefix: String,
}

impl Credentials {
    /// Nothing is dialled yet.
    pub fn connect(&self) -> Result<Api> {
        Ok(Api { connection: Arc::new(self.connection(PATIENCE)?), prefix: String::new() })
    }
}

impl Api {
    /// One workspace of a virtual workspace, or `*`.
    pub fn cluster(&self, name: &str) -> Self {
        let name = if name == "*" { name.into() } else { escaped(name) };
        Self { connection: Arc::clone(&self.connection), prefix: format!("/clusters/{name}") }
    }

    pub async fn get(&self, path: &str) -> Result<Value> {
        self.send(self.request(Method::GET, path, JSON, Vec::new())?, Frame::Object).await
    }

    pub(crate) async fn page(&self, url: &str, accept: &str) -> Result<Value> {
        self.send(self.request(Method::GET, url, accept, Vec::new())?, Frame::List).await
    }

    /// `None` only if the server says that this very object does not exist.
    pub async fn find(&self, path: &str) -> Result<Option<Value>> {
        match self.get(path).await {
            Err(error) if is_absence(&error, |object| !object.is_empty()) => Ok(None),
            other => other.map(Some),
        }
    }

    /// It stops reading once it has more than `most`.
    pub async fn list(&self, path: &str, selector: &str, most: usize) -> Result<Vec<Value>> {
        let (mut all, mut pages) =
            (Vec::new(), Pages::new(&format!("{path}?labelSelector={}", escaped(selector)), most + 1));
        while let Some(url) = pages.url().filter(|_| all.len() <= most) {
            all.extend(pages.turn(self.page(&url, JSON).await?));
        }
        Ok(all)
    }

    /// Shows the metadata of each object, and holds only a page at a time.
    pub async fn list_metadata(&self, path: &str, mut visit: impl FnMut(&Value) + Send) -> Result<()> {
        let mut pages = Pages::new(path, PAGE);
        while let Some(url) = pages.url() {
            pages.turn(self.page(&url, &Detail::Metadata.media_type("List")).await?).iter().for_each(&mut visit);
        }
        Ok(())
    }

    pub async fn create(&self, path: &str, object: &Value) -> Result<Value> {
        self.write(Method::POST, path, object).await
    }

    pub async fn replace(&self, path: &str, object: &Value) -> Result<Value> {
        self.write(Method::PUT, path, object).await
    }

    pub async fn patch(&self, path: &str, patch: &Value) -> Result<Value> {
        self.write(Method::PATCH, path, patch).await
    }

    /// A server-side apply, which takes the fields that others own.
    pub async fn apply(&self, path: &str, manager: &str, object: &Value) -> Result<Value> {
        tracing::debug!("APPLY {}{path}", self.prefix);
        let url = format!("{path}?fieldManager={}&force=true", escaped(manager));
        let mut request = self.request(Method::PATCH, &url, JSON, json::write(object)?.into())?;
        request.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/apply-patch+yaml"));
        self.send(request, Frame::Object).await
    }

    /// Sends a request without a body. Its answer is returned unread whatever the status, and may be a 101.
    pub async fn relay(&self, method: Method, path: &str, headers: HeaderMap) -> Result<Response<Incoming>> {
        let mut request = Request::builder().method(method).uri(format!("{}{path}", self.prefix)).body(Bytes::new())?;
        *request.headers_mut() = headers;
        Ok(self.connection.send_for_relay(request).await?)
    }

    /// Asks to switch to a protocol, and returns the connection.
    pub async fn switch(&self, path: &str, protocol: &'static str) -> Result<Channel> {
        let mut headers = HeaderMap::new();
        name_protocol(&mut headers, HeaderValue::from_static(protocol));
        let answer = self.relay(Method::GET, path, headers).await?;
        if answer.status() != StatusCode::SWITCHING_PROTOCOLS {
            Answer::new(answer, PATIENCE).success().await?;
            bail!("the server does not switch to {protocol}");
        }
        Ok(switched(hyper::upgrade::on(answer)).await.map_err(Failure::Broken)?)
    }

    /// A merge patch that holds only for the object as it was `seen`.
    pub async fn patch_seen(&self, path: &str, seen: &Value, mut patch: Value) -> Result<Value> {
        patch.set(&["metadata", "resourceVersion"], seen["metadata"]["resourceVersion"].clone());
        self.patch(path, &patch).await
    }

    /// Only the object that was `seen`, and no later one of its name. What is gone already counts as deleted.
    pub async fn delete(&self, path: &str, seen: &Value) -> Result<()> {
        self.delete_with(path, seen, json!({})).await
    }

    /// The same, and only if it has not changed since.
    pub async fn delete_unchanged(&self, path: &str, seen: &Value) -> Result<()> {
        self.delete_with(path, seen, json!({"preconditions": {"resourceVersion": version_of(seen)}})).await
    }

    /// Like [`Api::delete`], with these fields of DeleteOptions.
    pub async fn delete_with(&self, path: &str, seen: &Value, mut options: Value) -> Result<()> {
        options.set(&["apiVersion"], "v1");
        options.set(&["kind"], "DeleteOptions");
        options.set(&["preconditions", "uid"], seen.uid());
        // A Job would leave its Pods behind by default.
        options.map_at(&[]).entry("propagationPolicy").or_insert("Background".into());
        match self.write(Method::DELETE, path, &options).await {
            Err(error) if refusal(&error) != Some(404) => Err(error),
            _ => Ok(()),
        }
    }

    pub(crate) async fn watch(&self, path: &str, accept: &str) -> Result<Events> {
        let answer = self.connection.send(self.request(Method::GET, path, accept, Vec::new())?).await?;
        Ok(Events::new(answer.success().await?))
    }

    async fn write(&self, method: Method, path: &str, body: &Value) -> Result<Value> {
        tracing::debug!("{method} {}{path}", self.prefix);
        self.send(self.request(method, path, JSON, json::write(body)?.into())?, Frame::Object).await
    }

    fn request(&self, method: Method, path: &str, accept: &str, body: Vec<u8>) -> Result<Request<Bytes>> {
        let content = if method == Method::PATCH { "application/merge-patch+json" } else { JSON };
        let head = Request::builder().method(method).uri(format!("{}{path}", self.prefix));
        Ok(head.header(CONTENT_TYPE, content).header(ACCEPT, accept).body(body.into())?)
    }

    async fn send(&self, request: Request<Bytes>, frame: Frame) -> Result<Value> {
        let exchange = async { self.connection.send(request).await?.success().await?.text().await };
        Ok(json::read(&within(PATIENCE, Box::pin(exchange)).await??, frame)?)
    }
}
