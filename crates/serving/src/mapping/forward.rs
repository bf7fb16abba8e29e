//! Passes a request on to a mapping's backend.

use std::time::Duration;

use axum::body::Body;
use http::request::Parts;
use hyper::body::Incoming;
use warren_authn::Peer;
use warren_meta::{Result, Status, User};

use super::{Mapping, segments};
use crate::{Relay, Response, asked_protocol};

/// Until the answer starts. A shard gives up sooner, and says why.
const TIMEOUT: Duration = Duration::from_secs(70);
const FORWARDED_FOR: &str = "x-forwarded-for";

impl Mapping {
    /// Sends the request to `url`, with its query. With a `user`, that takes the place of the client's token.
    pub async fn forward(
        &self,
        mut url: String,
        user: Option<&User>,
        relay: Relay,
        peer: &Peer,
        head: Parts,
        body: Incoming,
    ) -> Result<Response> {
        refuse_parent_segments(head.uri.path())?;
        let protocol = asked_protocol(head.version, &head.uri, &head.headers).cloned();
        let relay = relay.until(self.stopping.clone());
        url.extend(head.uri.query().into_iter().flat_map(|query| ["?", query]));
        let (url, mut headers, is_safe) =
            (url.try_into().map_err(Status::bad_request)?, head.headers, head.method.is_safe());
        self.identity.set(&mut headers, user)?;
        headers.append(FORWARDED_FOR, peer.address.ip().to_string().try_into().map_err(Status::internal)?);
        let proxy = self.proxy.get();
        let answer = tokio::time::timeout(TIMEOUT, proxy.forward(head.method, url, headers, protocol, body)).await;
        let answer =
            answer.map_err(|_| Status::timeout(format_args!("the backend did not answer within {TIMEOUT:?}")))?;
        answer.map(|response| response.map(|body| relay.pass_on(Body::new(body)))).map_err(|why| {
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
