//! Permission as a value.

use std::sync::Arc;

use warren_catalog::View;
use warren_meta::well_known::resources::{API_BINDINGS, NAMESPACES};
use warren_meta::{ClusterName, Resource, Result, SmolStr, User, Verb};
use warren_store::Snapshot;

use crate::denied::Objection;
use crate::warrant::with_admin_warrant;
use crate::{Action, Denied, Selector, decide, export, inactive};

/// A request for a resource, as its URL puts it. Parts that it lacks are empty.
#[derive(Debug, Clone)]
pub struct Request {
    pub user: Arc<User>,
    pub view: View,
    pub verb: Verb,
    pub resource: Resource,
    pub version: SmolStr,
    pub subresource: SmolStr,
    pub namespace: SmolStr,
    pub name: SmolStr,
    /// Few requests have any.
    pub selectors: Option<Box<Selectors>>,
}

/// The query parameters that narrow a request for a collection.
#[derive(Debug, Clone)]
pub struct Selectors {
    pub fields: SmolStr,
    pub labels: SmolStr,
}

/// A request that its user may make. In a consumer's workspace, a provider's `user` has a warrant.
#[derive(Debug, Clone)]
pub struct Authorized {
    request: Request,
    /// The user without that warrant, which must not count when the question is asked again.
    caller: Option<Arc<User>>,
}

impl std::ops::Deref for Authorized {
    type Target = Request;

    fn deref(&self) -> &Request {
        &self.request
    }
}

impl Request {
    pub fn action(&self) -> Action<'_> {
        Action {
            version: &self.version,
            subresource: &self.subresource,
            // A RoleBinding may grant rights on its own namespace.
            namespace: if self.resource == NAMESPACES { &self.name } else { &self.namespace },
            field_selector: Selector::Text(self.selectors.as_ref().map_or("", |given| &given.fields)),
            label_selector: Selector::Text(self.selectors.as_ref().map_or("", |given| &given.labels)),
            ..Action::on(self.verb.as_str(), &self.resource, &self.name)
        }
    }
}

impl Authorized {
    /// Asks again, for a patch or update that turns out to create.
    pub fn to_create(&self, state: &Snapshot) -> Result<Self> {
        authorize(state, Request { verb: Verb::Create, ..self.as_asked() })
    }

    /// Asks again, for a request whose body says where it goes.
    pub fn in_view(&self, state: &Snapshot, view: View) -> Result<Self> {
        authorize(state, Request { view, ..self.as_asked() })
    }

    fn as_asked(&self) -> Request {
        Request { user: Arc::clone(self.caller.as_ref().unwrap_or(&self.user)), ..self.request.clone() }
    }
}

pub fn authorize(state: &Snapshot, mut request: Request) -> Result<Authorized> {
    check(state, &request.user, &request.view, &request.action())?;
    let caller = match &request.view {
        View::Export { consumer: Some(consumer), .. } if !request.verb.is_read() => {
            let warranted = Arc::new(with_admin_warrant(&request.user, consumer));
            Some(std::mem::replace(&mut request.user, warranted))
        }
        _ => None,
    };
    Ok(Authorized { request, caller })
}

/// Checks what a request to the flat view needs, wherever it turns out to go.
pub fn authorize_unresolved(state: &Snapshot, request: &Request) -> Result<()> {
    check(state, &request.user, &request.view, &request.action())
}

/// Authorizes discovery and the other URLs that name no resource.
pub fn authorize_path(state: &Snapshot, user: &User, view: &View, verb: &str, path: &str) -> Result<()> {
    check(state, user, view, &Action::on_path(verb, path))
}

fn check(state: &Snapshot, user: &User, view: &View, action: &Action<'_>) -> Result<()> {
    verdict(state, user, view, action).map_err(|objection| match objection {
        Objection::Refused(why) => action.refusal(user, why),
        Objection::NotLoaded(missed) => missed.into(),
    })
}

pub(crate) fn verdict(state: &Snapshot, user: &User, view: &View, action: &Action<'_>) -> Result<(), Objection> {
    match view {
        View::Cluster(cluster) => decide(state, cluster, user, action)??,
        View::Lifecycle { hook, .. } if crate::may_serve(state, user, hook)? => {}
        View::Lifecycle { .. } | View::Missing => return Err(Denied::NoAccess.into()),
        View::AllClusters => decide(state, &ClusterName::ADMIN, user, action)??,
        View::Export { export, consumer, .. } => export::check(state, user, export, consumer.as_ref(), action)?,
        View::Flat(export) => export::check_content(state, user, export, action.verb)?,
        View::Schemas { consumer } => {
            decide(state, consumer, user, &Action::on("get", &API_BINDINGS, ""))?.map_err(|_| Denied::NoAccess)?;
        }
    }
    inactive::check(state, user, view, action)
}
