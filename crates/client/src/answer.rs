//! A server's answer, whose body is read as it comes.

use std::io;
use std::time::Duration;

use bytes::Bytes;
use http::header::RETRY_AFTER;
use http::{HeaderMap, Response, StatusCode};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use serde_json::Value;
use warren_net::root_cause;

use crate::Failure;

const MAX_REFUSAL_BYTES: usize = 4 << 20;

pub struct Answer {
    pub status: StatusCode,
    pub headers: HeaderMap,
    body: Incoming,
    patience: Duration,
}

impl Answer {
    pub(crate) fn new(response: Response<Incoming>, patience: Duration) -> Self {
        let (head, body) = response.into_parts();
        Self { status: head.status, headers: head.headers, body, patience }
    }

    /// Turns any status but a success into a refusal.
    pub async fn success(self) -> Result<Self, Failure> {
        let code = self.status;
        if code.is_success() {
            return Ok(self);
        }
        let status: Value = serde_json::from_slice(&self.bytes(MAX_REFUSAL_BYTES).await?).unwrap_or_default();
        Err(Failure::of_status(code, &status))
    }

    /// How long the server asks the client to wait.
    pub fn retry_after(&self) -> Option<Duration> {
        self.headers.get(RETRY_AFTER)?.to_str().ok()?.parse().ok().map(Duration::from_secs)
    }

    /// The next piece of the body, or `None` at its end.
    pub async fn chunk(&mut self) -> Result<Option<Bytes>, Failure> {
        within(self.patience, self.frame()).await?.map_err(|error| Failure::Broken(root_cause(&error)))
    }

    /// Like [`Answer::chunk`], for a watch. It waits for as long as it takes, and takes a closed connection for the end:
    /// proxies end long answers that way, and the watch can go on from where it was.
    pub(crate) async fn chunk_of_watch(&mut self) -> Result<Option<Bytes>, Failure> {
        self.frame().await.or_else(|error| {
            let cause = std::error::Error::source(&error).and_then(|cause| cause.downcast_ref::<io::Error>());
            match cause.map(io::Error::kind) {
                Some(io::ErrorKind::UnexpectedEof) => Ok(None),
                _ => Err(Failure::Broken(root_cause(&error))),
            }
        })
    }

    async fn frame(&mut self) -> hyper::Result<Option<Bytes>> {
        Ok(self.body.frame().await.transpose()?.map(|frame| frame.into_data().unwrap_or_default()))
    }

    pub(crate) async fn bytes(mut self, most: usize) -> Result<Vec<u8>, Failure> {
        let mut bytes = Vec::new();
        while let Some(chunk) = self.chunk().await? {
            if chunk.len() > most - bytes.len() {
                return Err(Failure::Unreachable(format!("the answer exceeds the limit of {most} bytes")));
            }
            bytes.extend_from_slice(&chunk);
        }
        Ok(bytes)
    }

    pub async fn text(self) -> Result<String, Failure> {
        String::from_utf8(self.bytes(usize::MAX).await?).map_err(|error| Failure::Unreachable(error.to_string()))
    }
}

pub(crate) async fn within<T>(patience: Duration, work: impl Future<Output = T>) -> Result<T, Failure> {
    tokio::time::timeout(patience, work)
        .await
        .map_err(|_| Failure::Unreachable(format!("no answer within {patience:?}")))
}
