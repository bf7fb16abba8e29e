//! The one path that every request takes:
//!
//! ```text
//! route → barrier → authenticate → view → impersonate → authorize → fair queue → resolve → answer
//! ```
//!
//! A request leaves it early only with a refusal. What is particular to a kind of route is a case inside a step.

use std::pin::pin;
use std::sync::Arc;

use http::request::Parts;
use hyper::body::Incoming;
use warren_authn::Peer;
use warren_meta::{ClusterName, Result, User};
use warren_serving::{Connection, Response};
use warren_store::Snapshot;

use super::audit::AuditTrail;
use super::authorize::authorize;
use super::context::RequestContext;
use super::endpoint::Endpoint;
use super::metrics::RequestLabels;
use super::route::Route;
use super::server::Server;
use super::{fair, identity, query, views};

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
        let state = self.barrier(&endpoint).await?;
        let location = self.mounts.locate(&state, &route.prefix);
        let endpoint = endpoint.or_mount_at(&location);

        let caller = self.authenticate(&state, &endpoint, peer, head, location.cluster()).await?;
        let caller = &*logged_in.insert(caller);
        let query = query::all(head);
        let request = &RequestContext { peer, head, route, query: &query, endpoint, location: &location, caller };
        audit.begin(&state, request).await?;

        let checks = || {
            let view = views::view_of(&state, request)?;
            let visitor = identity::impersonate(&state, request, view)?;
            authorize(&state, request, visitor, audit, labels)
        };
        let permit = fair::check(self, &state, caller, checks).await?;
        let share = fair::admit(self, &state, &permit, caller, connection)?;

        // Resolving may compile a schema, so it takes the tenant's turns as the answer does.
        let work = pin!(async {
            let mut answer = self.resolve(state, permit, share.as_ref(), labels, audit)?;
            self.answer(&mut answer, request, share.as_ref(), body, audit).await
        });
        fair::run(share.as_ref(), work).await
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
        state: &Snapshot,
        endpoint: &Endpoint<'_>,
        peer: &Peer,
        head: &Parts,
        cluster: Option<&ClusterName>,
    ) -> Result<Arc<User>> {
        match endpoint {
            // An open probe is answered even if its credentials are wrong.
            Endpoint::OpenProbe(_) => Ok(Arc::new(User::anonymous())),
            _ => identity::caller(&self.registry, state, peer, &head.headers, cluster).await,
        }
    }
}
