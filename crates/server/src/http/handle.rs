//! What surrounds the request path: a request's ID, its time limit, and the record of how it ended.

use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use http::request::Parts;
use http::{HeaderValue, Method, Request};
use hyper::body::Incoming;
use tokio::time::timeout;
use tracing::Instrument;
use uuid::Uuid;
use warren_authn::Peer;
use warren_meta::{Result, Status};
use warren_serving::{Connection, Response, log_request};

use super::audit::{AUDIT_ID, AuditTrail};
use super::metrics::RequestLabels;
use super::path::Client;
use super::query;
use super::route::Route;
use super::server::Server;

/// The answer must start within this time. A watch or a list may then go on.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(60);

impl Server {
    /// Gives the request the ID that its answer, its audit events and its lines in the log have.
    pub(super) async fn handle(&self, peer: &Peer, connection: &Connection, request: Request<Incoming>) -> Response {
        let (mut head, body) = request.into_parts();
        let chosen = head.headers.get(AUDIT_ID).and_then(|id| Uuid::try_parse_ascii(id.as_bytes()).ok());
        let id = chosen.unwrap_or_else(Uuid::new_v4);
        let header = HeaderValue::from_str(id.hyphenated().encode_lower(&mut [0; 36])).expect("hex and hyphens");
        head.headers.insert(AUDIT_ID, header.clone());
        let _in_flight = self.metrics.begin(&head.method);
        let observed = pin!(self.observe(peer, connection, &mut head, body));
        let mut response = observed.instrument(tracing::error_span!("request", %id)).await;
        response.headers_mut().insert(AUDIT_ID, header);
        response
    }

    /// Answers the request, and tells the audit log, the metrics and the log.
    async fn observe(&self, peer: &Peer, connection: &Connection, head: &mut Parts, body: Incoming) -> Response {
        let started = Instant::now();
        let mut audit = AuditTrail::new(self.auditor.as_ref(), head);
        let mut labels = RequestLabels::default();
        let mut caller = None;
        let route = Route::parse(head.uri.path());
        let answer = match (time_limit(head), &route) {
            (Ok(limit), Ok(route)) => {
                let client = Client { peer, connection, logged_in: &mut caller };
                let answer = pin!(self.follow_path(client, head, route, body, &mut audit, &mut labels));
                match timeout(limit, AssertUnwindSafe(answer).catch_unwind()).await {
                    Ok(Ok(answer)) => answer,
                    Ok(Err(_)) => Err(Status::internal("the request made the server panic; its log has the details")),
                    Err(_) => Err(Status::timeout(format_args!("the request did not complete within {limit:?}"))),
                }
            }
            (Err(status), _) => Err(status),
            (_, Err(status)) => Err(status.clone()),
        };
        let answer = answer.unwrap_or_else(|status| audit.refusal(head, &status));
        let mut response = audit.finish(head, route.as_ref().ok(), answer).await;
        if head.method == Method::HEAD {
            *response.body_mut() = ().into();
        }
        self.metrics.observe(&labels, response.status(), started.elapsed());
        log_request(&head.method, head.uri.path(), caller.as_deref(), &response);
        response
    }
}

/// A client's `timeout` can only shorten the server's own.
fn time_limit(head: &Parts) -> Result<Duration> {
    let Some(text) = query::parameter(head, "timeout").filter(|text| !["", "0"].contains(&&**text)) else {
        return Ok(REQUEST_TIMEOUT);
    };
    let invalid = |_| format!("invalid timeout specified in the request URL - time: invalid duration {text:?}");
    let asked = text.parse::<jiff::SignedDuration>().map_err(invalid).map_err(Status::bad_request)?;
    Ok(if asked.is_positive() { asked.unsigned_abs().min(REQUEST_TIMEOUT) } else { REQUEST_TIMEOUT })
}
