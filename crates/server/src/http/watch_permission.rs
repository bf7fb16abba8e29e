//! Takes an open watch through authentication and authorization again, as the request path did when it was opened.

use std::sync::Arc;
use std::time::SystemTime;

use futures_util::future::BoxFuture;
use warren_authn::{Authenticator, Credential};
use warren_authz::{Request, authorize, grounds};
use warren_catalog::View;
use warren_meta::{Result, Status, User};
use warren_registry::{Call, Permission};
use warren_store::{Loaded, Scope, Snapshot};

use super::context::RequestContext;
use super::identity;
use super::reading::decided;
use super::visitor::{Visitor, check_flat_entrance};

pub(super) struct WatchPermission {
    authenticator: Arc<Authenticator>,
    credential: Credential,
    /// Whom the caller asked to be.
    impersonated: Option<Box<User>>,
    /// The view that the URL names, where that led on to another.
    entrance: Option<Box<View>>,
    /// The request as it was authorized.
    request: Request,
}

impl WatchPermission {
    pub fn new(
        authenticator: &Arc<Authenticator>,
        request: &RequestContext<'_>,
        call: &Call,
        entrance: Option<&View>,
    ) -> Result<Self> {
        let headers = &request.head.headers;
        let cluster = request.location.cluster().cloned();
        Ok(Self {
            authenticator: Arc::clone(authenticator),
            credential: authenticator.credential(
                &call.state,
                request.peer,
                headers,
                cluster,
                Arc::clone(request.caller),
            )?,
            impersonated: identity::asked_to_be(headers)?.map(Box::new),
            entrance: entrance.cloned().map(Box::new),
            request: Request::clone(&call.permit),
        })
    }

    fn authorize(&self, state: &Snapshot) -> Result<()> {
        let entrance = self.entrance.as_deref().unwrap_or(&self.request.view).as_of(state)?;
        if matches!(entrance, View::Missing) {
            return Err(Status::no_route());
        }
        let mut visitor =
            Visitor::arrive(state, entrance, &self.credential.user, self.impersonated.as_deref().cloned())?;
        visitor.enter_content(state, Some(&self.request.resource))?;
        let mut request = Request { user: visitor.user, view: visitor.view, ..self.request.clone() };
        check_flat_entrance(state, &request)?;
        // The watch stays with the objects that its names led to when it was opened.
        request.view = self.request.view.as_of(state)?;
        // What a consumer withdraws leaves the watch object by object, so that the provider's cache drops it.
        if let View::Export { consumer, .. } = &mut request.view {
            *consumer = None;
        }
        authorize(state, request).map(drop)
    }
}

impl Permission for WatchPermission {
    fn holds<'a>(&'a self, state: &'a Snapshot) -> BoxFuture<'a, Loaded<bool>> {
        Box::pin(async {
            Ok(self.authenticator.is_in_force(state, &self.credential).await?
                && decided(self.authorize(state))?.is_ok())
        })
    }

    fn grounds(&self, state: &Snapshot) -> Loaded<Vec<Scope>> {
        let mut scopes = grounds(state, &self.request.view.as_of(state)?, &self.request.resource)?;
        if let Some(entrance) = &self.entrance {
            scopes.extend(grounds(state, &entrance.as_of(state)?, &self.request.resource)?);
        }
        scopes.extend(self.credential.objects.iter().map(Scope::of));
        Ok(scopes)
    }

    fn expires(&self) -> Option<SystemTime> {
        self.credential.expires
    }
}
