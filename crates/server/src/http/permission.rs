//! Takes an open watch through authentication and authorization again, as the request path did when it was opened.

use std::sync::Arc;
use std::time::SystemTime;

use futures_util::future::BoxFuture;
use warren_authn::{Authenticator, Credential};
use warren_authz::{Request, authorize, authorize_unresolved, enter_on_duty, grounds, impersonate};
use warren_catalog::View;
use warren_meta::{Result, User};
use warren_registry::Permission;
use warren_store::{Scope, Snapshot};

pub(super) struct WatchPermission {
    pub authenticator: Arc<Authenticator>,
    pub credential: Credential,
    /// Whom the caller asked to be.
    pub impersonated: Option<Box<User>>,
    /// The view that the URL names. The flat view and a life cycle's virtual workspace lead on to another.
    pub entrance: View,
    /// As it was authorized.
    pub request: Request,
}

impl WatchPermission {
    fn authorize(&self, state: &Snapshot) -> Result<()> {
        let entrance = self.entrance.as_of(state);
        let mut user = Arc::clone(&self.credential.user);
        if let Some(wanted) = &self.impersonated {
            user = Arc::new(impersonate(state, &entrance.owner(), &user, User::clone(wanted))?);
        }
        let view = match self.request.view.as_of(state) {
            // What a consumer withdraws leaves the watch object by object, so that the provider's cache drops it.
            View::Export { export, .. } => View::Export { export, consumer: None },
            view => view,
        };
        let mut request = Request { user, view, ..self.request.clone() };
        match (&entrance, &request.view) {
            (View::Duty { duty, .. }, View::Cluster(cluster)) => {
                request.user = Arc::new(enter_on_duty(state, &request.user, duty, cluster)?);
            }
            (View::Flat(_) | View::Missing, _) => {
                authorize_unresolved(state, &Request { view: entrance, ..request.clone() })?;
            }
            _ => {}
        }
        authorize(state, request).map(drop)
    }
}

impl Permission for WatchPermission {
    fn holds<'a>(&'a self, state: &'a Snapshot) -> BoxFuture<'a, bool> {
        Box::pin(async {
            self.authenticator.is_in_force(state, &self.credential).await && self.authorize(state).is_ok()
        })
    }

    fn grounds(&self, state: &Snapshot) -> Vec<Scope> {
        let mut scopes = grounds(state, &self.request.view.as_of(state), &self.request.resource);
        if matches!(self.entrance, View::Duty { .. } | View::Flat(_)) {
            scopes.extend(grounds(state, &self.entrance.as_of(state), &self.request.resource));
        }
        scopes.extend(self.credential.objects.iter().map(Scope::of));
        scopes
    }

    fn expires(&self) -> Option<SystemTime> {
        self.credential.expires
    }
}
