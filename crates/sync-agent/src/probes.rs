//! `/healthz`, `/readyz` and `/metrics`, over plain HTTP.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use http::header::CONTENT_TYPE;
use http::{Response, StatusCode};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::TcpListener;

use crate::Agent;

type Page = fn(&Agent, &str) -> Option<(StatusCode, String)>;

pub(crate) async fn serve(agent: &Arc<Agent>) -> Result<()> {
    let flags = &agent.flags;
    let listeners: [(_, _, Page); 2] =
        [("--metrics-address", &flags.metrics_address, metrics), ("--health-address", &flags.health_address, health)];
    for (flag, address, page) in listeners {
        if ["", "0"].contains(&address.as_str()) {
            continue;
        }
        let listener = listen(address).await.with_context(|| format!("{flag} {address}"))?;
        tokio::spawn(accept(listener, Arc::clone(agent), page));
    }
    Ok(())
}

async fn listen(address: &str) -> Result<TcpListener> {
    let full = if address.starts_with(':') { format!("0.0.0.0{address}") } else { address.into() };
    match full.parse() {
        Ok(numeric) => warren_serving::listen(numeric).await,
        Err(_) => Ok(TcpListener::bind(full).await?),
    }
}

fn metrics(agent: &Agent, path: &str) -> Option<(StatusCode, String)> {
    (path == "/metrics").then(|| (StatusCode::OK, agent.metrics.render(&agent.health)))
}

fn health(agent: &Agent, path: &str) -> Option<(StatusCode, String)> {
    let problems = agent.health.problems(None);
    match path {
        "/readyz" if !problems.is_empty() => Some((StatusCode::SERVICE_UNAVAILABLE, problems.join("\n") + "\n")),
        "/readyz" | "/healthz" => Some((StatusCode::OK, "ok\n".into())),
        _ => None,
    }
}

async fn accept(listener: TcpListener, agent: Arc<Agent>, page: Page) {
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let agent = Arc::clone(&agent);
        let service = service_fn(move |request| {
            let (status, body) = page(&agent, request.uri().path()).unwrap_or((StatusCode::NOT_FOUND, String::new()));
            std::future::ready(
                Response::builder().status(status).header(CONTENT_TYPE, prometheus::TEXT_FORMAT).body(body),
            )
        });
        tokio::spawn(http1::Builder::new().timer(TokioTimer::new()).serve_connection(TokioIo::new(stream), service));
    }
}
