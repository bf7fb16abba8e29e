//! The last two steps of the request path: a permitted request resolves to one of three kinds of answer, and gets it.

use std::sync::Arc;

use hyper::body::Incoming;
use url::Url;
use warren_catalog::View;
use warren_fairness::Share;
use warren_meta::Result;
use warren_registry::{Call, ComputedObject, Resolved};
use warren_serving::Response;
use warren_store::{Pins, Snapshot};

use super::audit::AuditTrail;
use super::authorize::{Permit, Service};
use super::context::RequestContext;
use super::metrics::RequestLabels;
use super::reading::Reading;
use super::server::Server;
use super::tunnels::Runner;
use super::{body, documents, explain, issuer, reply, usage};

#[expect(clippy::large_enum_variant, reason = "it stays in one place, and a box would cost the usual request")]
pub(super) enum Answer<'a> {
    /// Objects are read from the store, or written to it.
    Stored {
        call: Call,
        /// The view that the URL names, where that led on to another.
        entrance: Option<View>,
    },
    /// The server works the answer out.
    Computed(Computed<'a>),
    /// Another server answers. No other kind of answer may take over the connection.
    Proxied(Proxied<'a>),
}

pub(super) enum Proxied<'a> {
    Mount(&'a Url),
    /// The agent of the cluster that runs the Pod answers.
    PodStream(Box<Call>),
    /// That agent opens the connection for it.
    Tunnel(Runner),
    /// Another replica takes such a connection.
    RelayedTunnel(&'a Runner),
}

pub(super) enum Computed<'a> {
    /// The answer looks like an object, but none is stored.
    Object(ComputedObject, Box<Call>),
    Service(Service<'a>, Arc<Snapshot>),
}

impl Server {
    pub(super) async fn resolve<'a>(
        &self,
        mut reading: Reading<'_>,
        permit: Permit<'a>,
        share: Option<&Share>,
        labels: &mut RequestLabels,
        audit: &mut AuditTrail,
    ) -> Result<Answer<'a>> {
        Ok(match permit {
            Permit::Objects { authorized, entrance } => {
                let api = match authorized.view {
                    View::AllClusters => {
                        Box::pin(self.registry.api_across_clusters(&reading.state, &authorized)).await?
                    }
                    _ => reading.until_awake(|state| Call::api_of(state, &authorized)).await?,
                };
                let resolved = self.registry.resolve(reading.state, authorized, api, share.cloned())?;
                let (Resolved::Stored(call) | Resolved::Computed(_, call) | Resolved::Stream(call)) = &resolved;
                labels.note(&call.api);
                audit.note_api(&call.api);
                match resolved {
                    Resolved::Stored(call) => Answer::Stored { call, entrance },
                    Resolved::Computed(object, call) => Answer::Computed(Computed::Object(object, Box::new(call))),
                    Resolved::Stream(call) => Answer::Proxied(Proxied::PodStream(Box::new(call))),
                }
            }
            Permit::Service(service) => Answer::Computed(Computed::Service(service, reading.state)),
            Permit::Mount(url) => Answer::Proxied(Proxied::Mount(url)),
            Permit::Tunnel(runner) => Answer::Proxied(Proxied::Tunnel(runner)),
            Permit::RelayedTunnel(runner) => Answer::Proxied(Proxied::RelayedTunnel(runner)),
        })
    }

    /// The rarer kinds are boxed, so that a request for stored objects does not carry the room that they need.
    pub(super) async fn answer(
        &self,
        answer: &mut Answer<'_>,
        request: &RequestContext<'_>,
        share: Option<&Share>,
        body: Incoming,
        audit: &mut AuditTrail,
    ) -> Result<Response> {
        match answer {
            Answer::Stored { call, entrance } => {
                let outcome = self.answer_stored(call, entrance.as_ref(), request, body, audit).await;
                Ok(conclude(outcome, call, request, audit))
            }
            Answer::Computed(Computed::Object(object, call)) => {
                let outcome = Box::pin(self.answer_computed(*object, call, request, body, audit)).await;
                Ok(conclude(outcome, call, request, audit))
            }
            Answer::Computed(Computed::Service(service, state)) => {
                Box::pin(self.answer_service(service, state, request, share, body)).await
            }
            Answer::Proxied(proxied) => Box::pin(self.answer_proxied(proxied, request, body, audit)).await,
        }
    }

    async fn answer_proxied(
        &self,
        proxied: &mut Proxied<'_>,
        request: &RequestContext<'_>,
        body: Incoming,
        audit: &mut AuditTrail,
    ) -> Result<Response> {
        match proxied {
            Proxied::Mount(url) => self.mounts.forward(url, request, body).await,
            Proxied::PodStream(call) => {
                let outcome = self.answer_stream(call, request, audit).await;
                Ok(conclude(outcome, call, request, audit))
            }
            Proxied::Tunnel(runner) => self.tunnels.accept(runner.clone(), request.head, request.connection).await,
            Proxied::RelayedTunnel(runner) => self.tunnels.hand_over(runner, request.head).await,
        }
    }

    async fn answer_service(
        &self,
        service: &Service<'_>,
        state: &Arc<Snapshot>,
        request: &RequestContext<'_>,
        share: Option<&Share>,
        body: Incoming,
    ) -> Result<Response> {
        let head = request.head;
        let mut pins = Pins::default();
        let mut reading = Reading::new(&self.registry.store, Arc::clone(state), &mut pins);
        match service {
            Service::Document(visitor, path) => {
                reading.until_awake(|state| documents::answer(state, &visitor.view, head, path)).await
            }
            Service::Issuer(_, path) => issuer::answer(&self.registry.authenticator.service_accounts, head, path),
            Service::Operations(path) => self.operations.answer(head, path).await,
            Service::Usage(visitor) => usage::answer(&self.fairness, state, &visitor.view, head),
            Service::Explanation(visitor) => {
                let review = body::read(body, share).await?;
                reading.until_awake(|state| explain::answer(state, visitor, head, &review)).await
            }
            Service::Archive(permit) => self.archives.answer(permit, head, body),
            Service::Cache => Box::pin(self.shards.answer_from_cache(head, body, &self.stopping)).await,
            Service::Dump(cluster) => reading.until_awake(|state| self.shards.dump(state, cluster, head)).await,
        }
    }
}

/// The client gets a call's warnings with a refusal too.
fn conclude(outcome: Result<Response>, call: &Call, request: &RequestContext<'_>, audit: &mut AuditTrail) -> Response {
    reply::with_warnings(outcome.unwrap_or_else(|status| audit.refusal(request.head, &status)), &call.warnings)
}
