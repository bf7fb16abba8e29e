//! The one path that every request takes:
//!
//! ```text
//! route → barrier → authenticate → view → impersonate → authorize → fair queue → resolve → answer
//! ```
//!
//! A request leaves it early only with a refusal. What is particular to a kind of route is a case inside a step.
//!
//! A step that meets a sleeping workspace wakes it, and is taken again. It stays awake until the request is answered.

use std::pin::pin;
use std::sync::Arc;

use http::request::Parts;
use hyper::body::Incoming;
use warren_authn::Peer;
use warren_authz::is_operator;
use warren_meta::{ClusterName, Result, User};
use warren_serving::{Connection, Response};
use warren_store::{Pins, Snapshot};

use super::audit::AuditTrail;
use super::authorize::{Permit, authorize};
use super::context::RequestContext;
use super::endpoint::Endpoint;
use super::location::WorkspaceLocation;
use super::metrics::RequestLabels;
use super::reading::Reading;
use super::route::Route;
use super::server::Server;
use super::{damage, fair, identity, query, views};

/// Where a request comes from.
pub(super) struct Client<'a> {
    pub peer: &'a Peer,
    pub connection: &'a Connection,
    /// The path leaves the caller here, so that a failure can be logged with its name.
    pub logged_in: &'a mut Option<Arc<User>>,
}

impl Server {
    pub(super) async fn follow_path(
        &self,
        Client { peer, connection, logged_in }: Client<'_>,
        head: &Parts,
        route: &Route,
        body: Incoming,
        audit: &mut AuditTrail,
        labels: &mut RequestLabels,
    ) -> Result<Response> {
        let endpoint = Endpoint::of(head, route);
        let mut pins = Pins::default();
        let mut reading = Reading::new(&self.registry.store, self.barrier(&endpoint).await?, &mut pins);
        let location = self.locate(&mut reading, &endpoint, route).await;
        let location = location.map_err(|refusal| damage::hidden(&reading, route.workspace(), refusal))?;
        let endpoint = endpoint.or_mount_at(&location);

        let caller = self.authenticate(&mut reading, &endpoint, peer, head, location.cluster()).await;
        let caller =
            &*logged_in.insert(caller.map_err(|refusal| damage::hidden(&reading, route.workspace(), refusal))?);
        let query = query::all(head);
        let request =
            &RequestContext { peer, connection, head, route, query: &query, endpoint, location: &location, caller };

        let permit = match self.permit(&mut reading, request, audit, labels).await {
            Ok(permit) => permit,
            Err(refusal) => {
                fair::charge_refused(self, &reading, caller);
                return Err(if is_operator(caller) {
                    refusal
                } else {
                    damage::hidden(&reading, route.workspace(), refusal)
                });
            }
        };
        let share = fair::admit(self, &mut reading, &permit, caller, connection).await?;

        // Resolving may compile a schema, so it takes the tenant's turns as the answer does.
        let work = pin!(async {
            let mut answer = self.resolve(reading, permit, share.as_ref(), labels, audit).await?;
            self.answer(&mut answer, request, share.as_ref(), body, audit).await
        });
        fair::run(share.as_ref(), work).await
    }

    async fn permit<'a>(
        &self,
        reading: &mut Reading<'_>,
        request: &'a RequestContext<'a>,
        audit: &mut AuditTrail,
        labels: &mut RequestLabels,
    ) -> Result<Permit<'a>> {
        audit.begin(reading, request).await?;
        let checks = |state: &Snapshot| {
            let view = views::view_of(state, request)?;
            let visitor = identity::impersonate(state, request, view)?;
            authorize(state, request, visitor, audit, labels)
        };
        fair::check(self, reading, request.caller, checks).await
    }

    async fn locate(
        &self,
        reading: &mut Reading<'_>,
        endpoint: &Endpoint<'_>,
        route: &Route,
    ) -> Result<WorkspaceLocation> {
        match endpoint {
            // It is about the process, whatever workspace its URL names.
            Endpoint::OpenProbe(_) => Ok(WorkspaceLocation::Nowhere),
            _ => reading.until_awake(|state| Ok(self.mounts.locate(state, &route.prefix)?)).await,
        }
    }

    /// Returns a snapshot with every write that was answered before this request, by any replica.
    async fn barrier(&self, endpoint: &Endpoint<'_>) -> Result<Arc<Snapshot>> {
        match endpoint {
            // Probes and metrics are needed most while etcd is down.
            Endpoint::OpenProbe(_) | Endpoint::Metrics => Ok(self.registry.store.snapshot()),
            _ => self.registry.store.barrier().await,
        }
    }

    async fn authenticate(
        &self,
        reading: &mut Reading<'_>,
        endpoint: &Endpoint<'_>,
        peer: &Peer,
        head: &Parts,
        cluster: Option<&ClusterName>,
    ) -> Result<Arc<User>> {
        match endpoint {
            // An open probe is answered even if its credentials are wrong.
            Endpoint::OpenProbe(_) => Ok(Arc::new(User::anonymous())),
            Endpoint::RelayedTunnel(_) => identity::replica(&self.registry, head),
            _ => identity::caller(&self.registry, reading, peer, &head.headers, cluster).await,
        }
    }
}
