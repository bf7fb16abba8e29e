//! Health, version and metrics: the URLs that are about the process, not about a workspace.

use std::sync::Arc;

use http::request::Parts;
use http::{Method, StatusCode};
use serde_json::json;
use tokio::task::spawn_blocking;
use tokio_util::sync::CancellationToken;
use warren_encryption::Encryption;
use warren_meta::{Result, Status};
use warren_serving::{Check, Probe, Response};
use warren_store::Store;

use super::endpoint::METRICS_PATH;
use super::metrics::Metrics;
use super::{media, reply};

pub(super) struct Operations {
    pub readiness: Readiness,
    pub metrics: Arc<Metrics>,
}

/// What a shard or a cache server must have to be ready.
pub(crate) struct Readiness {
    pub store: Store,
    pub is_on_etcd: bool,
    pub encryption: Option<Arc<Encryption>>,
    /// It is cancelled when the server is about to stop.
    pub leaving: CancellationToken,
}

impl Operations {
    /// `path` is without the request's prefix.
    pub async fn answer(&self, head: &Parts, path: &str) -> Result<Response> {
        if head.method != Method::GET && head.method != Method::HEAD {
            return Err(Status::wrong_method());
        }
        if let Some(probe) = Probe::at(path) {
            return Ok(probe.answer(head.uri.query(), self.readiness.checks()).await);
        }
        if path != METRICS_PATH {
            return Ok(reply::whole(StatusCode::OK, media::JSON, version()));
        }
        let metrics = Arc::clone(&self.metrics);
        let state = self.readiness.store.snapshot();
        let text = spawn_blocking(move || metrics.render(&state)).await.map_err(Status::internal)?;
        Ok(reply::whole(StatusCode::OK, prometheus::TEXT_FORMAT, text))
    }
}

impl Readiness {
    pub(super) fn checks(&self) -> Vec<Check<'_>> {
        let mut checks = Vec::new();
        if self.is_on_etcd {
            checks.push(Check::new("etcd", async {
                // A server that stops says so at once, however long etcd takes.
                let caught_up = self.leaving.run_until_cancelled(self.store.barrier()).await;
                caught_up.transpose().map(drop).map_err(|status| status.message)
            }));
        }
        if let Some(encryption) = &self.encryption {
            checks.push(Check::unless("kms-providers", encryption.kms_faults().into_iter().next()));
        }
        checks.push(Check::shutdown(&self.leaving));
        checks
    }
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
