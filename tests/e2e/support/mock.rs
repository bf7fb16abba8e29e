//! An HTTPS server whose answers a test gives, and which keeps the requests.

use std::convert::Infallible;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use bytes::Bytes;
use http::request::Parts;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto::Builder;
use serde_json::Value;
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use super::Ca;

/// Answers with JSON, or with 500 for a null.
pub struct Mock {
    pub url: String,
    pub authority: String,
    /// The head and the JSON body of each.
    pub requests: Arc<Mutex<Vec<(Parts, Value)>>>,
    _server: JoinSet<()>,
}

impl Mock {
    /// `answer` gets the mock's URL, the path and the body.
    pub async fn start(answer: impl Fn(&str, &str, &Value) -> Value + Send + Sync + 'static) -> Result<Self> {
        let (ca, listener) = (Ca::new(), TcpListener::bind("127.0.0.1:0").await?);
        let acceptor = warren_net::acceptor(&ca.issue("mock", ""), false, false)?;
        let (url, requests) = (format!("https://{}", listener.local_addr()?), Arc::<Mutex<Vec<_>>>::default());
        let shared = Arc::new((answer, url.clone(), Arc::clone(&requests)));
        let service = service_fn(move |request: http::Request<Incoming>| {
            let shared = Arc::clone(&shared);
            async move {
                let (head, body) = request.into_parts();
                let body = serde_json::from_slice(&body.collect().await.unwrap().to_bytes()).unwrap_or_default();
                let answer = shared.0(&shared.1, head.uri.path(), &body);
                shared.2.lock().unwrap().push((head, body));
                let response = http::Response::builder().status(if answer.is_null() { 500 } else { 200 });
                Ok::<_, Infallible>(response.body(Full::<Bytes>::from(answer.to_string())).unwrap())
            }
        });
        let mut server = JoinSet::new();
        server.spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((stream, _)) = listener.accept().await {
                let (handshake, service) = (acceptor.accept(stream), service.clone());
                connections.spawn(async move {
                    let Ok(stream) = handshake.await else { return };
                    let _ = Builder::new(TokioExecutor::new()).serve_connection(TokioIo::new(stream), service).await;
                });
            }
        });
        Ok(Self { url, authority: ca.pem(), requests, _server: server })
    }

    pub fn calls(&self) -> usize {
        self.requests.lock().unwrap().len()
    }
}
