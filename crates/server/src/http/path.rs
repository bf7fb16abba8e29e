//! The one path that every request takes.

use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use http::request::Parts;
use http::{HeaderValue, Request};
use hyper::body::Incoming;
use tokio::time::timeout;
use tracing::Instrument;
use uuid::Uuid;
use warren_authn::Peer;
use warren_authz::{Action, authorize, authorize_path, is_open_path};
use warren_fairness::Lane;
use warren_meta::{Result, Status, Verb};
use warren_registry::Call;

use super::audit::{AUDIT_ID, Trail};
use super::metrics::Observed;
use super::mount::Place;
use super::permission::WatchPermission;
use super::route::{Objects, Prefix, Route, Target};
use super::verbs::Exchange;
use super::{Response, Server, explain, fair, flat, identity, operations, query, reply, shards, usage, verbs, views};

/// Until the answer starts. A watch or a list may then go on.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(60);

impl Server {
    /// Gives the request the ID that its answer, its audit events and its lines in the log have.
    pub(super) async fn handle(&self, peer: &Peer, mut request: Request<Incoming>) -> Response {
        let chosen = request.headers().get(AUDIT_ID).and_then(|id| Uuid::try_parse_ascii(id.as_bytes()).ok());
        let id = chosen.unwrap_or_else(Uuid::new_v4);
        let header = HeaderValue::from_str(id.hyphenated().encode_lower(&mut [0; 36])).expect("hex and hyphens");
        request.headers_mut().insert(AUDIT_ID, header.clone());
        let _in_flight = self.metrics.begin(request.method());
        let mut response = self.observe(peer, request).instrument(tracing::error_span!("request", %id)).await;
        response.headers_mut().insert(AUDIT_ID, header);
        response
    }

    async fn observe(&self, peer: &Peer, request: Request<Incoming>) -> Response {
        let (started, (mut head, body)) = (Instant::now(), request.into_parts());
        let (mut observed, mut trail) = (Observed::default(), Trail::new(self.auditor.as_ref(), &mut head));
        let answer = async {
            let limit = time_limit(&head)?;
            let answer = AssertUnwindSafe(self.answer(peer, &head, body, &mut observed, &mut trail)).catch_unwind();
            match timeout(limit, answer).await {
                Ok(Ok(answer)) => answer,
                Ok(Err(_)) => Err(Status::internal("the request made the server panic; its log has the details")),
                Err(_) => Err(Status::timeout(format_args!("the request did not complete within {limit:?}"))),
            }
        };
        let answer = answer.await.unwrap_or_else(|status| trail.refusal(&head, &status));
        let mut response = trail.finish(&head, answer).await;
        if head.method == http::Method::HEAD {
            *response.body_mut() = ().into();
        }
        self.metrics.observe(&observed, response.status(), started.elapsed());
        let (method, path, code) = (&head.method, head.uri.path(), response.status().as_u16());
        match code {
            ..500 => tracing::debug!(%method, path, code, "request"),
            _ => tracing::warn!(%method, path, code, "request"),
        }
        response
    }

    async fn answer(
        &self,
        peer: &Peer,
        head: &Parts,
        body: Incoming,
        observed: &mut Observed,
        trail: &mut Trail,
    ) -> Result<Response> {
        let Route { prefix, target } = Route::parse(head.uri.path())?;
        if let Target::Path(path) = &target
            && operations::is_probe(path)
            && is_open_path(path)
        {
            return self.operate(head, path).await;
        }
        let state = match &target {
            // Metrics are needed most while etcd is down.
            Target::Path(path) if path == "/metrics" && prefix == Prefix::None => self.registry.store.snapshot(),
            _ => self.registry.store.barrier().await?,
        };
        let place = self.mounts.locate(&state, &prefix);
        let caller = self.caller(&state, peer, &head.headers, place.cluster()).await?;
        trail.begin(head, &state, place.cluster(), &caller).await?;
        if let Place::Mounted(url) = &place {
            return Box::pin(self.mounts.forward(url, &caller, peer, head, body)).await;
        }
        if shards::is_service(head) {
            return Box::pin(self.serve_shards(&state, caller, head, body)).await;
        }
        let issuers_of = place.cluster().cloned();
        let view = views::view_of(&state, &prefix, place, &target, &caller)?;
        let view = shards::held_here(&state, view, (&prefix, &target, head), &caller)?;
        let user = identity::impersonated(&state, &view, Arc::clone(&caller), &head.headers)?;
        if matches!(&target, Target::Path(path) if path == explain::PATH) && explain::is_served_in(&view) {
            trail.note_verdict(explain::authorize(&state, &view, &user))?;
            let share = self.share(&state, &view, &user, Lane::Requests)?;
            let announced = verbs::announced_bytes(&body);
            return Box::pin(fair::answer(&share, announced, explain::answer(&state, view, &user, head, body))).await;
        }
        let entrance = view.clone();
        let (view, user) = views::enter_content(&state, view, user, &target)?;

        let objects = match target {
            Target::Objects(objects) => objects,
            Target::Path(path) if path == warren_archive_format::PATH => {
                return self.archives.answer(&state, (&view, user), (head, body), trail);
            }
            Target::Path(path) => {
                let verb = head.method.as_str().to_lowercase();
                let verdict = authorize_path(&state, &user, &view, &verb, &path);
                trail.note_decision(&state, &view, &user, &Action::on_path(&verb, &path));
                trail.note_verdict(verdict)?;
                return match path.as_str() {
                    "/metrics" if prefix != Prefix::None => {
                        Err(Status::new(501, "NotImplemented", "metrics are served at /metrics, outside any workspace"))
                    }
                    path if path == "/metrics" || operations::is_probe(path) => self.operate(head, path).await,
                    path => {
                        let read = async {
                            match path {
                                usage::PATH => self.usage(&state, &view, head),
                                path => self.document(&state, &view, head, path),
                            }
                        };
                        fair::answer(&self.share(&state, &view, &user, Lane::Requests)?, 0, read).await
                    }
                };
            }
        };
        let query = query::all(head);
        let (verb, name) = objects.verb_and_name(&head.method, &query)?;
        observed.verb = Some(verb);
        let Objects { resource, version, namespace, subresource, .. } = objects;
        let mut request = warren_authz::Request { user, view, verb, resource, version, subresource, namespace, name };
        let is_flat = flat::unfold(&state, &mut request)?;
        trail.note_decision(&state, &request.view, &request.user, &request.action());
        let permit = trail.note_verdict(authorize(&state, request))?;
        let share = self.share(&state, &permit.view, &permit.user, fair::lane_of(&permit))?;
        let announced = if verb.is_read() { 0 } else { verbs::announced_bytes(&body) };
        let permission = match verb {
            Verb::Watch => Some(Box::new(WatchPermission {
                authenticator: Arc::clone(&self.registry.authenticator),
                credential: self.registry.authenticator.credential(&state, peer, &head.headers, issuers_of, caller),
                impersonated: identity::asked_to_be(&head.headers)?.map(Box::new),
                entrance,
                request: warren_authz::Request::clone(&permit),
            })),
            _ => None,
        };
        let perform = pin!(async {
            let mut call = Call::new(state, permit, is_flat)?;
            call.share = Some(share.clone());
            observed.note(&call.api);
            let answer = self.perform(&mut call, Exchange { head, query: &query }, body, permission, trail).await;
            Ok(reply::with_warnings(answer.unwrap_or_else(|status| trail.refusal(head, &status)), &call.warnings))
        });
        fair::answer(&share, announced, perform).await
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
