//! A TLS server on loopback, for the stand-ins that a server under test calls.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use bytes::Bytes;
use http::request::Parts;
use http::{Request, Response};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto::Builder;
use serde_json::Value;
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio_rustls::TlsAcceptor;
use warren_net::KeyPair;

/// It stops, and breaks its connections, when it is dropped.
pub struct Https {
    pub url: String,
    pub connections: Arc<Connections>,
    _task: JoinSet<()>,
}

/// In the extensions of each request, in DER.
#[derive(Clone)]
pub struct ClientCertificate(pub Option<Vec<u8>>);

#[derive(Default)]
pub struct Connections {
    pub accepted: AtomicUsize,
    /// After their handshake.
    pub closed: AtomicUsize,
}

impl Https {
    /// `respond` gets the server's URL, and a request's head and body. A body that is not JSON is null.
    pub async fn start<Respond, Answer>(pair: &KeyPair, respond: Respond) -> Result<Self>
    where
        Respond: Fn(String, Parts, Value) -> Answer + Send + Sync + 'static,
        Answer: Future<Output = Response<Full<Bytes>>> + Send + 'static,
    {
        Self::start_with(warren_net::acceptor(pair, true, false)?, "127.0.0.1", respond).await
    }

    /// `host` is an address of loopback.
    pub async fn start_with<Respond, Answer>(acceptor: TlsAcceptor, host: &str, respond: Respond) -> Result<Self>
    where
        Respond: Fn(String, Parts, Value) -> Answer + Send + Sync + 'static,
        Answer: Future<Output = Response<Full<Bytes>>> + Send + 'static,
    {
        let listener = TcpListener::bind((host, 0)).await?;
        let url = format!("https://{}", listener.local_addr()?);
        let shared = Arc::new((respond, url.clone()));
        let handle = move |request: Request<Incoming>| {
            let shared = Arc::clone(&shared);
            async move {
                let (head, body) = request.into_parts();
                let bytes = body.collect().await.map(|body| body.to_bytes()).unwrap_or_default();
                let answer = shared.0(shared.1.clone(), head, serde_json::from_slice(&bytes).unwrap_or_default());
                Ok::<_, Infallible>(answer.await)
            }
        };
        let (mut task, connections) = (JoinSet::new(), Arc::<Connections>::default());
        let counts = Arc::clone(&connections);
        task.spawn(async move {
            let mut open = JoinSet::new();
            while let Ok((stream, _)) = listener.accept().await {
                counts.accepted.fetch_add(1, Ordering::SeqCst);
                let (handshake, handle, counts) = (acceptor.accept(stream), handle.clone(), Arc::clone(&counts));
                open.spawn(async move {
                    let Ok(stream) = handshake.await else { return };
                    let leaf = stream.get_ref().1.peer_certificates().map(|chain| chain[0].to_vec());
                    let service = service_fn(move |mut request: Request<Incoming>| {
                        request.extensions_mut().insert(ClientCertificate(leaf.clone()));
                        handle(request)
                    });
                    let _ = Builder::new(TokioExecutor::new()).serve_connection(TokioIo::new(stream), service).await;
                    counts.closed.fetch_add(1, Ordering::SeqCst);
                });
            }
        });
        Ok(Self { url, connections, _task: task })
    }
}
