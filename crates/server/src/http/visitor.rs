//! The way from the view that a URL names to the one in which a request is authorized.
//!
//! Two views are only entrances: a life cycle's virtual workspace leads on to a workspace's content, and the flat view
//! to a consumer or the provider. The request path, a watch that asks again and `warren why` all take these steps.

use std::mem::replace;
use std::sync::Arc;

use warren_authz::{Request, authorize_unresolved, enter_as_hook, impersonate};
use warren_catalog::{FlatDestination, FlatRequest, View};
use warren_meta::well_known::resources::LOGICAL_CLUSTERS;
use warren_meta::{Resource, Result, SmolStr, User, Verb};
use warren_store::Snapshot;

use super::route::ObjectRoute;

/// A user in a view.
pub(super) struct Visitor {
    pub user: Arc<User>,
    pub view: View,
}

impl Visitor {
    /// The caller goes on as `wanted`, if the workspace that owns the view lets it.
    pub fn arrive(state: &Snapshot, view: View, caller: &Arc<User>, wanted: Option<User>) -> Result<Self> {
        let user = match wanted {
            Some(wanted) => Arc::new(impersonate(state, &view.owner(), caller, wanted)?),
            None => Arc::clone(caller),
        };
        Ok(Self { user, view })
    }

    /// Beside its LogicalCluster, a workspace is open to the initializer or terminator that it waits for. If the visitor
    /// goes in, this returns the entrance. `resource` is `None` for a URL that names no objects.
    pub fn enter_content(&mut self, state: &Snapshot, resource: Option<&Resource>) -> Result<Option<View>> {
        let View::Lifecycle { hook, cluster: Some(cluster) } = &self.view else { return Ok(None) };
        if resource == Some(&LOGICAL_CLUSTERS) {
            return Ok(None);
        }
        self.user = Arc::new(enter_as_hook(state, &self.user, hook, cluster)?);
        let content = View::Cluster(cluster.clone());
        Ok(Some(replace(&mut self.view, content)))
    }

    /// The visitor's request for the objects that a URL names. A selector may have given the `name`.
    pub fn request(self, objects: &ObjectRoute, verb: Verb, name: SmolStr) -> Request {
        Request {
            user: self.user,
            view: self.view,
            verb,
            resource: objects.resource.clone(),
            version: objects.version.clone(),
            subresource: objects.subresource.clone(),
            namespace: objects.namespace.clone(),
            name,
            selectors: None,
        }
    }
}

/// Checks the right to use the flat view. It comes before any name is looked up, so that a stranger cannot tell
/// consumers from others.
pub(super) fn check_flat_entrance(state: &Snapshot, request: &Request) -> Result<()> {
    match request.view {
        View::Flat(_) => authorize_unresolved(state, request),
        _ => Ok(()),
    }
}

/// Turns a request to the flat view into the one that it stands for, and then returns the entrance.
pub(super) fn leave_flat_entrance(state: &Snapshot, request: &mut Request) -> Result<Option<View>> {
    let Request { view: View::Flat(export), verb, resource, version, namespace, name, .. } = &*request else {
        return Ok(None);
    };
    let FlatDestination { view, namespace, name } =
        FlatRequest { verb: *verb, resource, version, namespace, name }.destination(state, export)?;
    request.namespace = namespace;
    request.name = name;
    Ok(Some(replace(&mut request.view, view)))
}
