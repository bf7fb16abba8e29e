//! The cache server: the objects that each shard shares with the others. It knows no tenant and no schema.
//!
//! Shards write batches and follow one feed. People and tools read the same entries through kcp's API.

#![expect(
    clippy::disallowed_types,
    clippy::disallowed_methods,
    reason = "the cache server is the only writer of its own store"
)]

mod api;
mod entry;
mod feed;

use std::sync::Arc;

use bytes::Bytes;
pub use entry::{Audience, Entry, Stamp, encrypts};
pub use feed::{HEARTBEAT, SYNCED};
use futures_util::stream::BoxStream;
use http::request::Parts;
use http::{Method, StatusCode};
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use warren_meta::{Key, Result, Status, names};
use warren_store::{Backend, Cipher, OpenError, Options, Snapshot, Store};

/// What every URL of the cache starts with.
pub const PREFIX: &str = "/services/cache/";
/// A follower that is further behind reads everything again.
const HISTORY_BYTES: usize = 16 << 20;

#[derive(Clone)]
pub struct Cache {
    pub store: Store,
    cipher: Option<Arc<dyn Cipher>>,
}

pub enum Answer {
    Object(StatusCode, Value),
    Stream(BoxStream<'static, Bytes>),
}

impl Cache {
    pub async fn open(backend: Backend, options: Options) -> Result<Self, OpenError> {
        let options = Options { indexers: vec![entry::index], history_bytes: HISTORY_BYTES, ..options };
        let cipher = options.cipher.clone();
        Store::open(backend, options).await.map(|store| Self { store, cipher })
    }

    /// Waits until the shard has published the object.
    pub async fn await_entry(&self, shard: &str, key: &Key) {
        let key = entry::stored_key(shard, key);
        loop {
            let state = self.store.snapshot();
            if state.get(&key).is_some() {
                return;
            }
            let next = state.version() + 1;
            drop(state);
            self.store.reach(next).await;
        }
    }

    /// The caller has checked that a master asks.
    pub async fn answer(&self, head: &Parts, body: &[u8]) -> Result<Answer> {
        let path = head.uri.path().strip_prefix(PREFIX).ok_or_else(Status::no_route)?;
        let decoded: Vec<_> = path
            .trim_end_matches('/')
            .split('/')
            .map(|segment| percent_decode_str(segment).decode_utf8_lossy())
            .collect();
        let segments: Vec<&str> = decoded.iter().map(AsRef::as_ref).collect();
        let done = |details: Value| {
            let status = json!({"apiVersion": "v1", "kind": "Status", "status": "Success", "details": details});
            Answer::Object(StatusCode::OK, status)
        };
        match (&head.method, segments.as_slice()) {
            (&Method::GET, ["feed"]) => self.feed().await.map(Answer::Stream),
            (&Method::POST, ["feed"]) => self.apply(body).await.map(|refused| done(json!({"causes": refused}))),
            (&Method::DELETE, ["shards", shard]) => self.forget(shard).await.map(|()| done(json!({"name": shard}))),
            (_, ["feed"] | ["shards", _]) => Err(Status::wrong_method()),
            (_, ["shards", shard, rest @ ..]) => api::Request::parse(shard, rest, head)?.answer(self, body).await,
            _ => Err(Status::no_route()),
        }
    }
}

/// Whether a store's data is a cache's. `None` if it has none.
pub fn is_cache(state: &Snapshot) -> Option<bool> {
    Some(!entry::original(state.content(state.clusters().next()?).next()?.key()).0.is_empty())
}

fn check_shard_name(shard: &str) -> Result<()> {
    match names::dns_subdomain(shard).first() {
        Some(problem) => Err(Status::bad_request(format_args!("invalid shard name {shard:?}: {problem}"))),
        None => Ok(()),
    }
}
