//! The URLs that shards call on each other.

use std::sync::Arc;

use futures_util::StreamExt;
use http::request::Parts;
use http::{Method, StatusCode};
use hyper::body::Incoming;
use tokio_util::sync::CancellationToken;
use warren_cache::{Answer, Cache};
use warren_meta::{ClusterName, Result, Status};
use warren_serving::Response;
use warren_store::Snapshot;

use super::{body, media, query, reply};
use crate::setup::EmbeddedCache;

/// A shard sends the cache whole objects, and the largest must fit however its JSON is escaped.
const MAX_FEED_BYTES: usize = 10 << 20;

pub(crate) struct ShardServices {
    pub name: String,
    /// It is `None` where the cache server is another process.
    pub cache: Option<Arc<EmbeddedCache>>,
}

impl ShardServices {
    pub(super) async fn answer_from_cache(
        &self,
        head: &Parts,
        body: Incoming,
        stopping: &CancellationToken,
    ) -> Result<Response> {
        let elsewhere = || Status::new(404, "NotFound", "this shard uses the cache server of --cache-kubeconfig");
        let cache = self.cache.as_ref().ok_or_else(elsewhere)?.serving().await?;
        ask_cache(cache, head, body, stopping).await
    }

    pub(super) fn dump(&self, state: &Snapshot, cluster: &ClusterName, head: &Parts) -> Result<Response> {
        if head.method != Method::POST {
            return Err(Status::wrong_method());
        }
        let after = query::parameter(head, "continue").unwrap_or_default();
        let dump = warren_sharding::dump(state, &self.name, cluster, &after)?;
        Ok(reply::whole(StatusCode::OK, media::JSON, dump.to_string()))
    }
}

pub(super) async fn ask_cache(
    cache: &Cache,
    head: &Parts,
    body: Incoming,
    stopping: &CancellationToken,
) -> Result<Response> {
    Ok(match cache.answer(head, &body::read_at_most(body, MAX_FEED_BYTES, None).await?).await? {
        Answer::Object(code, object) => reply::whole(code, media::JSON, format!("{object}\n")),
        Answer::Stream(lines) => reply::streamed(media::JSON, lines.take_until(stopping.clone().cancelled_owned())),
    })
}
