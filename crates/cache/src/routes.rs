//! Which URL of the cache server does what.

use http::request::Parts;
use http::{Method, StatusCode};
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use warren_meta::{Result, Status};

use crate::api::{Answer, EntryRequest};
use crate::cache::Cache;

/// What every URL of the cache starts with.
pub const PREFIX: &str = "/services/cache/";

impl Cache {
    /// Answers a request. The caller has checked that a master asks.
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
            (_, ["shards", shard, rest @ ..]) => EntryRequest::parse(shard, rest, head)?.answer(self, body).await,
            _ => Err(Status::no_route()),
        }
    }
}
