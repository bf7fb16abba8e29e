//! JSON requests to one cluster or workspace.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Error, Result};
use futures_util::{Stream, StreamExt};
use http::header::{ACCEPT, CONTENT_TYPE, USER_AGENT};
use http::{Method, Request};
use kube::api::WatchEvent;
use serde_json::{Value, json};
use tokio::time::timeout;
use warren_meta::Object;

use super::credentials::Connection;
use super::{Resource, escaped, version_of};

/// The agent's name to servers, and so in `managedFields`.
pub(crate) const MANAGER: &str = "warren-sync-agent";
pub(super) const JSON: &str = "application/json";
const PATIENCE: Duration = Duration::from_secs(40);

#[derive(Clone)]
pub(crate) struct Api {
    connection: Arc<Connection>,
    prefix: String,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    #[error("{message}")]
    Refused {
        code: u16,
        message: String,
        /// The object that the answer is about. An API that is not served gives 404 without one.
        object: String,
    },
    #[error("cannot reach the server: {0}")]
    Unreachable(String),
}

/// For a cache that does not show its server's state.
pub(super) fn behind() -> Error {
    Failure::Unreachable("its watch is not established, or is behind".into()).into()
}

/// The HTTP status, if a server refused.
pub(crate) fn refusal(error: &Error) -> Option<u16> {
    match error.downcast_ref()? {
        Failure::Refused { code, .. } => Some(*code),
        Failure::Unreachable(_) => None,
    }
}

/// Whether the error says nothing of the request itself, so that there is only trying again.
pub(crate) fn is_passing(error: &Error) -> bool {
    error.is::<Failure>() && matches!(refusal(error), None | Some(401 | 409 | 429 | 502..=504))
}

fn is_absence(error: &Error, of: impl Fn(&str) -> bool) -> bool {
    matches!(error.downcast_ref(), Some(Failure::Refused { code: 404, object, .. }) if of(object))
}

impl Api {
    pub(super) fn new(connection: Connection) -> Self {
        Self { connection: Arc::new(connection), prefix: String::new() }
    }

    /// One workspace of a virtual workspace, or `*`.
    pub fn cluster(&self, name: &str) -> Self {
        let name = if name == "*" { name.into() } else { escaped(name) };
        Self { connection: Arc::clone(&self.connection), prefix: format!("/clusters/{name}") }
    }

    pub async fn get(&self, path: &str) -> Result<Value> {
        self.send(self.request(Method::GET, path, JSON, Vec::new())?).await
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
        let (mut all, mut next) = (Vec::new(), String::new());
        loop {
            let page = format!("{path}?labelSelector={}&limit={}&continue={next}", escaped(selector), most + 1);
            let mut page = self.get(&page).await?;
            next = escaped(page["metadata"]["continue"].text());
            if let Some(Value::Array(items)) = page.unset(&["items"]) {
                all.extend(items);
            }
            if next.is_empty() || all.len() > most {
                return Ok(all);
            }
        }
    }

    pub async fn create(&self, path: &str, object: &Value) -> Result<Value> {
        self.write(Method::POST, path, object).await
    }

    /// Makes the object's namespace too, if that is missing.
    pub async fn create_with_namespace(&self, resource: &Resource, object: &Value) -> Result<Value> {
        let path = resource.collection(object.namespace())?;
        match self.create(&path, object).await {
            Err(error) if resource.namespaced && is_absence(&error, |name| name == object.namespace()) => {
                let namespace = Resource::namespaces().stamp(json!({}), "", object.namespace());
                match self.create(&Resource::namespaces().all(), &namespace).await {
                    Err(error) if refusal(&error) != Some(409) => Err(error),
                    _ => self.create(&path, object).await,
                }
            }
            other => other,
        }
    }

    pub async fn replace(&self, path: &str, object: &Value) -> Result<Value> {
        self.write(Method::PUT, path, object).await
    }

    pub async fn patch(&self, path: &str, patch: &Value) -> Result<Value> {
        self.write(Method::PATCH, path, patch).await
    }

    /// A merge patch that holds only for the object as it was `seen`.
    pub async fn patch_seen(&self, path: &str, seen: &Value, mut patch: Value) -> Result<Value> {
        patch.set(&["metadata", "resourceVersion"], seen["metadata"]["resourceVersion"].clone());
        self.patch(path, &patch).await
    }

    /// Only the object that was `seen`, and no later one of its name. What is gone already counts as deleted.
    pub async fn delete(&self, path: &str, seen: &Value) -> Result<()> {
        self.delete_if(path, json!({"uid": seen.uid()})).await
    }

    /// The same, and only if it has not changed since.
    pub async fn delete_unchanged(&self, path: &str, seen: &Value) -> Result<()> {
        self.delete_if(path, json!({"uid": seen.uid(), "resourceVersion": version_of(seen)})).await
    }

    async fn delete_if(&self, path: &str, preconditions: Value) -> Result<()> {
        // A Job would leave its Pods behind by default.
        let options = json!({
            "apiVersion": "v1", "kind": "DeleteOptions", "propagationPolicy": "Background", "preconditions": preconditions,
        });
        match self.write(Method::DELETE, path, &options).await {
            Err(error) if refusal(&error) != Some(404) => Err(error),
            _ => Ok(()),
        }
    }

    pub(super) async fn watch(
        &self,
        path: &str,
        accept: &str,
    ) -> Result<impl Stream<Item = Result<WatchEvent<Value>>>> {
        let (client, request) = (self.connection.client(), self.request(Method::GET, path, accept, Vec::new())?);
        let events = self.answer(client.request_events(request)).await?;
        Ok(events.map(|event| event.map_err(|error| self.failure(error).into())))
    }

    async fn write(&self, method: Method, path: &str, body: &Value) -> Result<Value> {
        tracing::debug!("{method} {}{path}", self.prefix);
        self.send(self.request(method, path, JSON, body.to_string().into())?).await
    }

    fn request(&self, method: Method, path: &str, accept: &str, body: Vec<u8>) -> Result<Request<Vec<u8>>> {
        let content = if method == Method::PATCH { "application/merge-patch+json" } else { JSON };
        let head = Request::builder().method(method).uri(format!("{}{path}", self.prefix));
        Ok(head.header(CONTENT_TYPE, content).header(ACCEPT, accept).header(USER_AGENT, MANAGER).body(body)?)
    }

    async fn send(&self, request: Request<Vec<u8>>) -> Result<Value> {
        Ok(self.answer(self.connection.client().request(request)).await?)
    }

    async fn answer<T>(&self, exchange: impl Future<Output = kube::Result<T>>) -> Result<T, Failure> {
        let silence = |_| Failure::Unreachable(format!("no answer within {PATIENCE:?}"));
        timeout(PATIENCE, Box::pin(exchange)).await.map_err(silence)?.map_err(|error| self.failure(error))
    }

    fn failure(&self, error: kube::Error) -> Failure {
        let kube::Error::Api(status) = error else {
            return Failure::Unreachable(Error::new(error).root_cause().to_string());
        };
        if status.code == 401 {
            self.connection.reread();
        }
        let object = status.details.map(|details| details.name).unwrap_or_default();
        Failure::Refused { code: status.code, message: status.message, object }
    }
}
