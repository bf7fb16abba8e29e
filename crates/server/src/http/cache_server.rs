//! The requests of a cache server that runs on its own.

use std::sync::Arc;
use std::time::Duration;

use http::request::Parts;
use http::{Request, StatusCode};
use hyper::body::Incoming;
use tokio_util::sync::CancellationToken;
use warren_authn::{Certificate, GroupFilter, Peer, StaticTokens, bearer_token};
use warren_cache::Cache;
use warren_meta::well_known::groups::MASTERS;
use warren_meta::{Result, Status, User};
use warren_serving::{Connection, Handler, Owner, Probe, Response, log_request};

use super::authorize::require_any_group;
use super::operations::Readiness;
use super::reply;
use super::shards::ask_cache;

pub(crate) struct CacheServer {
    pub cache: Cache,
    pub readiness: Readiness,
    pub tokens: StaticTokens,
    pub delay: Duration,
    pub stopping: CancellationToken,
}

impl Handler for CacheServer {
    async fn respond(&self, peer: &Peer, connection: &Connection, request: Request<Incoming>) -> Response {
        let (head, body) = request.into_parts();
        let user = self.caller(peer, &head);
        let answer = self.answer(peer, connection, user.as_deref(), &head, body).await;
        let response = answer.unwrap_or_else(|status| reply::failure(&status));
        log_request(&head.method, head.uri.path(), user.as_deref(), &response);
        response
    }
}

impl CacheServer {
    fn caller(&self, peer: &Peer, head: &Parts) -> Option<Arc<User>> {
        match &peer.certificate {
            Certificate::User(holder) => holder.user(),
            _ => bearer_token(&head.headers).and_then(|token| self.tokens.user(token)),
        }
    }

    async fn answer(
        &self,
        peer: &Peer,
        connection: &Connection,
        user: Option<&User>,
        head: &Parts,
        body: Incoming,
    ) -> Result<Response> {
        let text = |text: String| reply::whole(StatusCode::OK, "text/plain; charset=utf-8", text);
        if let Some(probe) = Probe::at(head.uri.path()).filter(|probe| probe.check.is_none()) {
            return Ok(probe.answer(head.uri.query(), self.readiness.checks()).await);
        }
        let user = user.ok_or_else(Status::unauthorized)?;
        if !matches!(peer.certificate, Certificate::User(_)) {
            GroupFilter::enforce(&head.headers, user)?;
        }
        if head.uri.path() == "/metrics" {
            return prometheus::TextEncoder::new()
                .encode_to_string(&prometheus::gather())
                .map(text)
                .map_err(Status::internal);
        }
        require_any_group(user, &[MASTERS])?;
        connection.log_in(|| Owner::Operator);
        if !self.delay.is_zero() {
            tokio::time::sleep(self.delay).await;
        }
        ask_cache(&self.cache, head, body, &self.stopping).await
    }
}
