//! The way to the cache server, which is in this process or behind a URL.

use anyhow::{Context, Result};
use bytes::{Bytes, BytesMut};
use futures_util::stream::BoxStream;
use futures_util::{FutureExt, StreamExt};
use http::Method;
use warren_cache::{Cache, Entry, PREFIX, SYNCED};
use warren_meta::Object;

use crate::Peer;

/// How much of the feed is taken at once, if that much waits.
const BATCH_BYTES: usize = 1 << 20;

#[derive(Clone)]
pub enum Link {
    Embedded(Cache),
    Remote(Box<Peer>),
}

impl Link {
    pub(crate) async fn publish(&self, lines: Vec<u8>) -> Result<()> {
        let refused = match self {
            Self::Embedded(cache) => cache.apply(&lines).await?,
            Self::Remote(peer) => {
                peer.send(Method::POST, &format!("{PREFIX}feed"), lines).await?["details"]["causes"].items().to_vec()
            }
        };
        for cause in refused {
            tracing::warn!(key = %cause["field"], why = %cause["message"], "other shards cannot see this object");
        }
        Ok(())
    }

    /// What the cache holds, and the feed of what follows.
    pub(crate) async fn follow(&self) -> Result<(Vec<Entry>, Feed)> {
        let chunks = match self {
            Self::Embedded(cache) => cache.feed().await?.map(Ok).boxed(),
            Self::Remote(peer) => peer.stream(&format!("{PREFIX}feed")).await?,
        };
        let mut feed = Feed { chunks, buffer: BytesMut::new(), searched: 0 };
        let mut existing = Vec::new();
        loop {
            match feed.line().await? {
                line if line == SYNCED => return Ok((existing, feed)),
                line => existing.push(Entry::from_line(&line)?),
            }
        }
    }
}

pub(crate) struct Feed {
    chunks: BoxStream<'static, Result<Bytes>>,
    buffer: BytesMut,
    /// The buffer has no line end before this.
    searched: usize,
}

impl Feed {
    /// Returns at least one entry. Dropping the future loses none.
    pub async fn next(&mut self) -> Result<Vec<Entry>> {
        let mut line = Some(self.line().await);
        let mut entries = Vec::new();
        let mut bytes = 0;
        while let Some(whole) = line.transpose()? {
            bytes += whole.len();
            entries.push(Entry::from_line(&whole)?);
            line = if bytes < BATCH_BYTES { self.line().now_or_never() } else { None };
        }
        Ok(entries)
    }

    /// Returns the next line that is no heartbeat.
    async fn line(&mut self) -> Result<Bytes> {
        loop {
            let Some(at) = self.buffer[self.searched..].iter().position(|byte| *byte == b'\n') else {
                self.searched = self.buffer.len();
                let chunk = self.chunks.next().await.context("the cache server ended its feed")??;
                self.buffer.extend_from_slice(&chunk);
                continue;
            };
            let length = std::mem::take(&mut self.searched) + at;
            let line = self.buffer.split_to(length + 1).freeze().slice(..length);
            if !line.is_empty() {
                return Ok(line);
            }
        }
    }
}
