//! An HTTPS server whose answers a test gives, and which keeps the requests.

use std::sync::{Arc, Mutex};

use anyhow::Result;
use bytes::Bytes;
use http::request::Parts;
use http_body_util::Full;
use serde_json::Value;

use super::Ca;
use super::https::Https;

/// Answers with JSON, or with 500 for a null.
pub struct Mock {
    pub url: String,
    pub authority: String,
    /// The head and the JSON body of each.
    pub requests: Arc<Mutex<Vec<(Parts, Value)>>>,
    _server: Https,
}

impl Mock {
    /// `answer` gets the mock's URL, the path and the body.
    pub async fn start(answer: impl Fn(&str, &str, &Value) -> Value + Send + Sync + 'static) -> Result<Self> {
        let (ca, requests) = (Ca::new(), Arc::<Mutex<Vec<(Parts, Value)>>>::default());
        let kept = Arc::clone(&requests);
        let respond = move |url: String, head: Parts, body: Value| {
            let reply = answer(&url, head.uri.path(), &body);
            kept.lock().unwrap().push((head, body));
            let response = http::Response::builder().status(if reply.is_null() { 500 } else { 200 });
            std::future::ready(response.body(Full::<Bytes>::from(reply.to_string())).unwrap())
        };
        let server = Https::start(&ca.issue("mock", ""), respond).await?;
        Ok(Self { url: server.url.clone(), authority: ca.pem(), requests, _server: server })
    }

    pub fn calls(&self) -> usize {
        self.requests.lock().unwrap().len()
    }
}
