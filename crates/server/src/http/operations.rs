//! Health, version and metrics: the URLs that are about the process, not about a workspace.

use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::response::IntoResponse;
use axum::routing::get;
use http::request::Parts;
use http::{Request, StatusCode};
use serde_json::json;
use tokio::task::spawn_blocking;
use tokio_util::sync::CancellationToken;
use tower_service::Service;
use warren_meta::{Result, Status};
use warren_serving::Response;
use warren_store::Store;

use super::metrics::Metrics;
use super::{media, reply};

pub(super) struct Operations(Router);

impl Operations {
    /// `leaving` is cancelled when the server is about to stop, and from then on it is not ready.
    pub fn new(store: Store, metrics: Arc<Metrics>, leaving: CancellationToken) -> Self {
        Self(router(store, metrics, leaving))
    }

    /// `path` is without the request's prefix.
    pub async fn answer(&self, head: &Parts, path: &str) -> Result<Response> {
        let request =
            Request::builder().method(&head.method).uri(path).body(Body::empty()).map_err(Status::internal)?;
        let Ok(response) = self.0.clone().call(request).await;
        Ok(response)
    }
}

fn router(store: Store, metrics: Arc<Metrics>, leaving: CancellationToken) -> Router {
    let observed = store.clone();
    let ready = async move || match leaving.run_until_cancelled(store.barrier()).await {
        None => (StatusCode::SERVICE_UNAVAILABLE, "the server is stopping").into_response(),
        Some(Err(status)) => (StatusCode::SERVICE_UNAVAILABLE, status.message).into_response(),
        Some(Ok(_)) => "ok".into_response(),
    };
    let scrape = async move || match spawn_blocking(move || metrics.render(&observed.snapshot())).await {
        Ok(text) => reply::whole(StatusCode::OK, prometheus::TEXT_FORMAT, text),
        Err(error) => reply::failure(&Status::internal(error)),
    };
    Router::new()
        .route("/livez", get("ok"))
        .route("/readyz", get(ready.clone()))
        .route("/healthz", get(ready))
        .route("/version", get(async || reply::whole(StatusCode::OK, media::JSON, version())))
        .route("/metrics", get(scrape))
        .method_not_allowed_fallback(async || reply::failure(&Status::wrong_method()))
}

/// Helm and others read the Kubernetes version here, and typed clients demand every field.
fn version() -> String {
    let architecture = match std::env::consts::ARCH {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        other => other,
    };
    let version = json!({
        "major": "1", "minor": "36", "gitVersion": concat!("v1.36.0+kcp-v0.32.3-warren-v", env!("CARGO_PKG_VERSION")),
        "gitCommit": "", "gitTreeState": "", "buildDate": "1970-01-01T00:00:00Z", "goVersion": "", "compiler": "rustc",
        "platform": format!("{}/{architecture}", std::env::consts::OS),
    });
    format!("{version:#}\n")
}
