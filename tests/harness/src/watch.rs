//! The events of a watch, one to a line.

use anyhow::{Context, Result, ensure};
use bytes::{Bytes, BytesMut};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use serde_json::Value;
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::timeout;

use crate::PATIENCE;

pub struct Watch {
    body: Incoming,
    buffer: BytesMut,
    _stream: OwnedSemaphorePermit,
}

impl Watch {
    pub(crate) fn new(body: Incoming, stream: OwnedSemaphorePermit) -> Self {
        Self { body, buffer: BytesMut::new(), _stream: stream }
    }

    /// The next event, unparsed, or `None` once the server has ended the watch. A long silence is an error.
    pub async fn next_line(&mut self) -> Result<Option<Bytes>> {
        loop {
            if let Some(end) = memchr::memchr(b'\n', &self.buffer) {
                return Ok(Some(self.buffer.split_to(end + 1).freeze()));
            }
            let Some(frame) = timeout(PATIENCE, self.body.frame()).await.context("the watch stayed silent")? else {
                ensure!(self.buffer.is_empty(), "the watch ended inside an event");
                return Ok(None);
            };
            self.buffer.extend_from_slice(&frame?.into_data().unwrap_or_default());
        }
    }

    /// The next event, with its `type` and `object`. The end of the watch is an error.
    pub async fn next(&mut self) -> Result<Value> {
        Ok(serde_json::from_slice(&self.next_line().await?.context("the watch ended")?)?)
    }

    /// Skips events until one is wanted.
    pub async fn until(&mut self, mut wanted: impl FnMut(&Value) -> bool) -> Result<Value> {
        let search = async {
            loop {
                let event = self.next().await?;
                if wanted(&event) {
                    return Ok(event);
                }
            }
        };
        timeout(PATIENCE, search).await.context("the event never came")?
    }
}
