//! Waiting for a condition.

use std::time::Duration;

use anyhow::Result;
use tokio::time::{Instant, sleep};

/// How long anything may take. Generous, because tests share a few cores with several servers.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// Tries `attempt` until it succeeds. After [`PATIENCE`], fails with its last error.
pub async fn eventually<T>(what: &str, attempt: impl AsyncFnMut() -> Result<T>) -> Result<T> {
    within(PATIENCE, what, attempt).await
}

pub async fn within<T>(limit: Duration, what: &str, mut attempt: impl AsyncFnMut() -> Result<T>) -> Result<T> {
    let start = Instant::now();
    loop {
        match attempt().await {
            Ok(value) => return Ok(value),
            Err(error) if start.elapsed() > limit => return Err(error.context(format!("waited {limit:?} for {what}"))),
            Err(_) => sleep((start.elapsed() / 10).clamp(Duration::from_millis(2), Duration::from_millis(200))).await,
        }
    }
}
