//! Requests to a server that the operator, or the user of a command, has named.

use std::pin::Pin;
use std::time::Duration;

use anyhow::{Context, Result};
use bytes::Bytes;
use http::header::PROXY_AUTHORIZATION;
use http::{Request, Response};
use http_body_util::Full;
use hyper::body::Incoming;
use hyper_util::client::legacy::Client;
use hyper_util::rt::{TokioExecutor, TokioTimer};

use crate::connect::{Connector, Route, root_cause};
use crate::{ClientTls, ProxyChoice};

const IDLE_TIME: Duration = Duration::from_secs(30);

/// The future is boxed, so that the HTTP client is compiled only here.
type Sending = Pin<Box<dyn Future<Output = Result<Response<Incoming>, Unanswered>> + Send>>;

/// A pool of HTTP/1.1 connections. A URL that a tenant chose goes through [`Egress`](crate::egress::Egress) instead.
#[derive(Clone)]
pub struct Transport {
    pool: Client<Connector, Full<Bytes>>,
    route: Route,
}

/// Why a request got no answer.
#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct Unanswered {
    pub cause: String,
    /// Whether there was a connection, which then broke.
    pub was_connected: bool,
}

impl Transport {
    pub fn new(tls: &ClientTls, proxy: ProxyChoice) -> Result<Self> {
        let mut connector = Connector::new(Route::Operator(proxy), tls.config()?);
        if let Some(name) = &tls.server_name {
            connector = connector.expecting(name).with_context(|| format!("invalid server name {name:?}"))?;
        }
        Ok(Self::over(connector, usize::MAX))
    }

    pub(crate) fn over(connector: Connector, most_idle: usize) -> Self {
        let route = connector.route.clone();
        let pool = Client::builder(TokioExecutor::new())
            .pool_timer(TokioTimer::new())
            .pool_idle_timeout(IDLE_TIME)
            .pool_max_idle_per_host(most_idle)
            .build(connector);
        Self { pool, route }
    }

    /// The request has a whole URL. No redirect is followed.
    pub fn send(&self, mut request: Request<Bytes>) -> Sending {
        if let Some(login) =
            self.route.proxy_for(request.uri()).and_then(|proxy| proxy.authorization_for(request.uri()))
        {
            request.headers_mut().insert(PROXY_AUTHORIZATION, login.clone());
        }
        let sending = self.pool.request(request.map(Full::new));
        Box::pin(async move {
            sending.await.map_err(|error| Unanswered { cause: root_cause(&error), was_connected: !error.is_connect() })
        })
    }
}
