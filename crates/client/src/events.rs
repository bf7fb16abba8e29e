//! The events of a watch, one on each line.

use anyhow::Result;
use bytes::{Buf, Bytes};
use serde::Deserialize;
use serde_json::Value;

use crate::Answer;
use crate::json::{self, Frame};

#[derive(Deserialize)]
pub(crate) struct Event {
    #[serde(rename = "type")]
    pub kind: EventKind,
    pub object: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub(crate) enum EventKind {
    Added,
    Modified,
    Deleted,
    Bookmark,
    Error,
}

pub(crate) struct Events {
    answer: Answer,
    /// What has arrived after the last line.
    unread: Bytes,
}

impl Events {
    pub fn new(answer: Answer) -> Self {
        Self { answer, unread: Bytes::new() }
    }

    /// Returns `None` once the watch has ended. Half an event is dropped, since the next watch brings it whole.
    pub async fn next(&mut self) -> Result<Option<Event>> {
        let mut line = Vec::new();
        loop {
            if let Some(end) = memchr::memchr(b'\n', &self.unread) {
                line.extend_from_slice(&self.unread[..end]);
                self.unread.advance(end + 1);
                return Ok(Some(json::read(str::from_utf8(&line)?, Frame::Event)?));
            }
            // Taking it frees the connection's buffer while the watch is idle.
            line.extend_from_slice(&std::mem::take(&mut self.unread));
            let Some(chunk) = self.answer.chunk_of_watch().await? else { return Ok(None) };
            self.unread = chunk;
        }
    }
}
