//! A webhook of the operator's, whose URL and credentials are in a kubeconfig file.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use bytes::Bytes;
use futures_util::future::BoxFuture;
use http::header::{ACCEPT, CONTENT_TYPE};
use http::{Request, StatusCode};
use tokio::time::{Instant, sleep, timeout_at};

use crate::api::JSON;
use crate::{Connection, Failure, Kubeconfig, WARREN};

/// For a call with all its attempts.
const TIMEOUT: Duration = Duration::from_secs(10);
const MAX_ANSWER_BYTES: usize = 1 << 20;
/// Kubernetes tries a review as often, and lets the pause grow by half each time.
const REVIEW_ATTEMPTS: u32 = 5;
const FIRST_PAUSE: Duration = Duration::from_millis(500);

pub struct Webhook(Connection);

/// Why an attempt failed.
struct Fault {
    why: String,
    /// If another attempt may do better, the least that it has to wait.
    retry_after: Option<Duration>,
}

impl From<Failure> for Fault {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Broken(why) => Self { why, retry_after: Some(Duration::ZERO) },
            Failure::Unreachable(why) | Failure::Refused { message: why, .. } => Self { why, retry_after: None },
        }
    }
}

impl Webhook {
    pub fn from_kubeconfig(path: &Path) -> Result<Self> {
        let path = path.to_owned();
        Connection::new(WARREN, TIMEOUT, Box::new(move || Kubeconfig::read(&path)?.target(&[]))).map(Self)
    }

    /// Returns the body of a 2xx answer. The future is boxed, so that it is compiled only here.
    pub fn post(&self, json: Vec<u8>) -> BoxFuture<'_, Result<Bytes, String>> {
        Box::pin(self.call(json.into(), 1))
    }

    /// Like [`Webhook::post`], but it tries again after a 429, a 5xx or a connection that broke.
    pub fn review(&self, json: Vec<u8>) -> BoxFuture<'_, Result<Bytes, String>> {
        Box::pin(self.call(json.into(), REVIEW_ATTEMPTS))
    }

    async fn call(&self, json: Bytes, mut attempts: u32) -> Result<Bytes, String> {
        let deadline = Instant::now() + TIMEOUT;
        let mut pause = FIRST_PAUSE;
        loop {
            let outcome = timeout_at(deadline, self.attempt(json.clone())).await;
            let fault = match outcome.map_err(|_| format!("no answer within {TIMEOUT:?}"))? {
                Ok(body) => return Ok(body),
                Err(fault) => fault,
            };
            attempts -= 1;
            match fault.retry_after.map(|asked| asked.max(pause)) {
                Some(wait) if attempts > 0 && wait < deadline - Instant::now() => sleep(wait).await,
                _ => return Err(fault.why),
            }
            pause = pause * 3 / 2;
        }
    }

    async fn attempt(&self, json: Bytes) -> Result<Bytes, Fault> {
        let request = Request::post("/").header(CONTENT_TYPE, JSON).header(ACCEPT, JSON).body(json);
        let answer = self.0.send_to_url(request.expect("its head is constant")).await?;
        let status = answer.status;
        if !status.is_success() {
            let is_transient = status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS;
            let retry_after = is_transient.then(|| answer.retry_after().unwrap_or_default());
            return Err(Fault { why: format!("the server answered with status {status}"), retry_after });
        }
        Ok(answer.bytes(MAX_ANSWER_BYTES).await?.into())
    }
}
