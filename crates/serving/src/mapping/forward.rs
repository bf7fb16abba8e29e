//! Passes a request on to a mapping's backend.

use std::time::Duration;

use axum::body::Body;
use futures_util::{StreamExt, stream};
use http::request::Parts;
use hyper::body::Incoming;
use tokio_util::sync::CancellationToken;
use warren_authn::Peer;
use warren_meta::{Result, Status, User};

use super::{Mapping, segments};
use crate::Response;

/// Until the answer starts. A shard gives up sooner, and says why.
const TIMEOUT: Duration = Duration::from_secs(70);
const FORWARDED_FOR: &str = "x-forwarded-for";

impl Mapping {
    /// Sends the request to `url`, with its query. With a `user`, that takes the place of the client's token.
    pub async fn forward(
        &self,
        mut url: String,
        user: Option<&User>,
        peer: &Peer,
        head: Parts,
        body: Incoming,
    ) -> Result<Response> {
        refuse_parent_segments(head.uri.path())?;
        url.extend(head.uri.query().into_iter().flat_map(|query| ["?", query]));
        let (url, mut headers, is_safe) =
            (url.try_into().map_err(Status::bad_request)?, head.headers, head.method.is_safe());
        self.identity.set(&mut headers, user)?;
        headers.append(FORWARDED_FOR, peer.address.ip().to_string().try_into().map_err(Status::internal)?);
        let proxy = self.proxy.get();
        let answer = tokio::time::timeout(TIMEOUT, proxy.forward(head.method, url, headers, body)).await;
        let answer =
            answer.map_err(|_| Status::timeout(format_args!("the backend did not answer within {TIMEOUT:?}")))?;
        let is_watch = head
            .uri
            .query()
            .is_some_and(|query| query.split('&').any(|pair| ["watch=true", "watch=1"].contains(&pair)));
        let relay =
            |body| if is_watch { until_stopping(Body::new(body), self.stopping.clone()) } else { Body::new(body) };
        answer.map(|response| response.map(relay)).map_err(|why| {
            let status = Status::unavailable(format_args!("cannot reach the backend: {why}"));
            // Clients repeat any request that is told when to, and a write may have been done.
            if is_safe { status.retry_after(1) } else { status }
        })
    }
}

/// For a path that is passed on, since a backend may resolve them.
pub fn refuse_parent_segments(path: &str) -> Result<()> {
    if segments(path).any(|segment| segment.split(['/', '\\']).any(|part| part == "..")) {
        return Err(Status::bad_request("a path may not have the segment .."));
    }
    Ok(())
}

/// Ends a watch between two events, so that its client resumes elsewhere.
fn until_stopping(watch: Body, stopping: CancellationToken) -> Body {
    Body::from_stream(stream::unfold(
        (watch.into_data_stream(), stopping, true),
        async |(mut chunks, stopping, is_between)| {
            let chunk =
                if is_between { stopping.run_until_cancelled(chunks.next()).await? } else { chunks.next().await }?;
            let is_between = chunk.as_ref().is_ok_and(|chunk| chunk.last().map_or(is_between, |last| *last == b'\n'));
            Some((chunk, (chunks, stopping, is_between)))
        },
    ))
}
