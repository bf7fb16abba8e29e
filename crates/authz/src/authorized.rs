//! Permission as a value.

use std::sync::Arc;

use warren_catalog::{Export, LogicalCluster, View, binding_to};
use warren_meta::well_known::resources::{API_EXPORTS, LOGICAL_CLUSTERS, NAMESPACES};
use warren_meta::{ClusterName, Resource, Result, SmolStr, User, Verb};
use warren_store::Snapshot;

use crate::{Action, decide, permits};

/// A request for a resource, as its URL puts it. Parts that it lacks are empty.
#[derive(Debug, Clone)]
pub struct Request {
    pub user: Arc<User>,
    pub view: View,
    pub verb: Verb,
    pub resource: Resource,
    pub subresource: SmolStr,
    pub namespace: SmolStr,
    pub name: SmolStr,
}

/// A request that its user may make.
#[derive(Debug, Clone)]
pub struct Authorized(Request);

impl std::ops::Deref for Authorized {
    type Target = Request;

    fn deref(&self) -> &Request {
        &self.0
    }
}

impl Authorized {
    /// Asks again, for a patch or update that turns out to create.
    pub fn to_create(&self, state: &Snapshot) -> Result<Self> {
        authorize(state, Request { verb: Verb::Create, ..self.0.clone() })
    }
}

pub fn authorize(state: &Snapshot, request: Request) -> Result<Authorized> {
    let action = Action {
        subresource: &request.subresource,
        // A RoleBinding may grant rights on its own namespace.
        namespace: if request.resource == NAMESPACES { &request.name } else { &request.namespace },
        ..Action::on(request.verb.as_str(), &request.resource, &request.name)
    };
    check(state, &request.user, &request.view, &action)?;
    Ok(Authorized(request))
}

/// For discovery and the other URLs that name no resource.
pub fn authorize_path(state: &Snapshot, user: &User, view: &View, verb: &str, path: &str) -> Result<()> {
    check(state, user, view, &Action::on_path(verb, path))
}

fn check(state: &Snapshot, user: &User, view: &View, action: &Action<'_>) -> Result<()> {
    let outcome = match view {
        View::Cluster(cluster) => decide(state, cluster, user, action).map_err(|denied| denied.reason()),
        View::Duty { duty, .. } if crate::may_serve(state, user, duty) => Ok(()),
        View::Duty { .. } | View::Missing => Err(crate::Denied::NoAccess.reason()),
        View::AllClusters => decide(state, &ClusterName::ADMIN, user, action).map_err(|denied| denied.reason()),
        View::Export { export, consumer } => check_export(state, user, export, consumer.as_ref(), action),
    };
    outcome.map_err(|why| action.refusal(user, why))?;
    let is_exempt = action
        .path
        .map_or(action.resource == LOGICAL_CLUSTERS.plural() && action.group == LOGICAL_CLUSTERS.group(), |path| {
            path.starts_with("/openapi")
        });
    match view.cluster().filter(|_| !is_exempt).and_then(|cluster| LogicalCluster::get(state, cluster)) {
        Some(logical) if logical.is_inactive => Err(action.refusal(user, "logical cluster is marked inactive")),
        _ => Ok(()),
    }
}

fn check_export(
    state: &Snapshot,
    user: &User,
    export: &Export,
    consumer: Option<&ClusterName>,
    action: &Action<'_>,
) -> Result<(), &'static str> {
    let content = Action { subresource: "content", ..Action::on(action.verb, &API_EXPORTS, &export.name) };
    if !permits(state, &export.cluster, user, &content) {
        // The same words as for an export that does not exist.
        return Err(crate::Denied::NoAccess.reason());
    }
    match consumer {
        Some(consumer) if binding_to(state, consumer, export).is_none() => {
            Err("that workspace has no APIBinding to this export")
        }
        _ => Ok(()),
    }
}
