//! The step of the request path that finds the view which a URL's prefix stands for, if this shard holds it.

use std::sync::Arc;

use warren_authz::{Action, decide};
use warren_catalog::{Export, LogicalCluster, Residence, View, locate};
use warren_meta::well_known::groups::CLUSTER_ADMIN;
use warren_meta::well_known::resources::{LOGICAL_CLUSTERS, WORKSPACES};
use warren_meta::{ClusterName, Result, Status, User, WorkspacePath};
use warren_registry::ListOptions;
use warren_store::{Loaded, Snapshot};

use super::context::RequestContext;
use super::endpoint::Endpoint;
use super::location::WorkspaceLocation;
use super::query;
use super::route::RoutePrefix;

pub(super) fn view_of(state: &Snapshot, request: &RequestContext<'_>) -> Result<View> {
    match request.endpoint {
        // These reach nothing that is stored here.
        Endpoint::OpenProbe(_) | Endpoint::Mount(_) => Ok(View::Missing),
        Endpoint::Cache | Endpoint::Dump(_) | Endpoint::RelayedTunnel(_) => Ok(View::AllClusters),
        _ => held_here(state, request, named_by_prefix(state, request)?),
    }
}

fn named_by_prefix(state: &Snapshot, request: &RequestContext<'_>) -> Result<View> {
    let of_export = |export: Option<Arc<Export>>, consumer: &Option<ClusterName>| {
        export.map_or(View::Missing, |export| View::of_export(export, consumer.clone()))
    };
    Ok(match &request.route.prefix {
        RoutePrefix::None if matches!(request.endpoint, Endpoint::Metrics) => View::Cluster(ClusterName::ROOT),
        RoutePrefix::None => {
            // The front-proxy asks root for the issuer's documents, so the same roles grant them here.
            let is_issuer = matches!(request.endpoint, Endpoint::Issuer(_));
            let otherwise = if is_issuer { ClusterName::ROOT } else { ClusterName::ADMIN };
            View::Cluster(request.caller.home().and_then(ClusterName::parse).unwrap_or(otherwise))
        }
        RoutePrefix::AllClusters => View::AllClusters,
        RoutePrefix::Lifecycle { hook, cluster } => {
            View::Lifecycle { hook: Arc::new(hook.clone()), cluster: cluster.clone() }
        }
        RoutePrefix::Workspace(path) => of_workspace(state, request, path)?,
        RoutePrefix::Export { cluster, name, consumer } => of_export(Export::get(state, cluster, name)?, consumer),
        RoutePrefix::Replication { cluster, slice, consumer } => {
            of_export(Export::of_slice(state, cluster, slice)?, consumer)
        }
        RoutePrefix::Flat { cluster, name } => Export::get(state, cluster, name)?.map_or(View::Missing, View::Flat),
        RoutePrefix::Schemas { consumer } => View::Schemas { consumer: consumer.clone() },
    })
}

fn of_workspace(state: &Snapshot, request: &RequestContext<'_>, path: &WorkspacePath) -> Result<View> {
    if let Some(cluster) = request.location.cluster() {
        return Ok(View::Cluster(cluster.clone()));
    }
    let caller = request.caller;
    let is_system = caller.is_master() || (caller.is_in(CLUSTER_ADMIN) && names_logical_cluster(request));
    match (request.location, ClusterName::parse(path.as_str())) {
        // To the system any name is an empty cluster, which is how one without a Workspace comes to be.
        (WorkspaceLocation::Nowhere, Some(new)) if is_system => Ok(View::Cluster(new)),
        _ if !may_know_of(state, path, caller)? => Ok(View::Missing),
        (WorkspaceLocation::Unavailable(why), _) => Err(Status::unavailable(format_args!("workspace {path} {why}"))),
        _ => Err(Status::not_found(&WORKSPACES, path.as_str())),
    }
}

/// Returns the view, unless its cluster is moving, on another shard, or an orphan.
fn held_here(state: &Snapshot, request: &RequestContext<'_>, view: View) -> Result<View> {
    let Some(cluster) = view.cluster() else {
        // Root arrives when everything is restored, and with it all that a view across clusters shows.
        if Residence::holds(state, &ClusterName::ROOT) {
            check_resumed_watch(state, request, &ClusterName::ROOT)?;
        }
        return Ok(view);
    };
    let caller = request.caller;
    let elsewhere = || Status::too_many_requests("the logical cluster is on another shard").retry_after(1);
    match (Residence::of(state, cluster), &request.route.prefix) {
        (Residence::Here, _) if is_closed_orphan(state, cluster)? => match caller.is_master() {
            false => Ok(View::Missing),
            true if names_logical_cluster(request) => Ok(view),
            true => Err(Status::new(403, "Forbidden", "no Workspace names this logical cluster; see `warren orphans`")),
        },
        (Residence::Here, _) => check_resumed_watch(state, request, cluster).map(|()| view),
        (Residence::Moving, _) => Err(Residence::moving()),
        // Root's RBAC guards the metrics of every shard.
        _ if matches!(request.endpoint, Endpoint::Metrics) => Ok(view),
        (_, RoutePrefix::None) => Err(elsewhere()),
        (_, RoutePrefix::Workspace(path)) if path.as_str() == cluster.as_str() || may_know_of(state, path, caller)? => {
            Err(elsewhere())
        }
        _ => Ok(View::Missing),
    }
}

/// An orphan that is being purged is like any inactive cluster, so that others can take their finalizers off.
fn is_closed_orphan(state: &Snapshot, cluster: &ClusterName) -> Loaded<bool> {
    let is_orphaned = state.listing(cluster).is_some_and(|listing| listing.is_orphaned);
    Ok(is_orphaned && LogicalCluster::record(state, cluster)?.is_some_and(|logical| !logical.is_deleting()))
}

/// A version from the shard that a cluster has left, or from before its restore, means nothing here. The client must
/// list again.
fn check_resumed_watch(state: &Snapshot, request: &RequestContext<'_>, cluster: &ClusterName) -> Result<()> {
    if request.query.is_empty() {
        return Ok(());
    }
    let is_watch = ListOptions::asks_to_watch(request.query)
        || matches!(request.endpoint, Endpoint::Objects(objects) if objects.watch);
    let resumes = is_watch && query::parameter(request.head, "sendInitialEvents").as_deref() != Some("true");
    let logical = if resumes { LogicalCluster::get(state, cluster)? } else { None };
    let Some(arrived_at) = logical.and_then(|logical| logical.arrived_at) else { return Ok(()) };
    match ListOptions::version(request.query)? {
        Some(version @ 1..) if !(arrived_at..=state.version()).contains(&version) => Err(Status::expired(
            format_args!("too old resource version: {version} (the workspace has moved, or was restored)"),
        )),
        _ => Ok(()),
    }
}

fn names_logical_cluster(request: &RequestContext<'_>) -> bool {
    matches!(request.endpoint, Endpoint::Objects(objects) if objects.resource == LOGICAL_CLUSTERS)
}

/// The state of a workspace that cannot be entered is told only to those who could look it up in its nearest ancestor.
fn may_know_of(state: &Snapshot, path: &WorkspacePath, user: &User) -> Loaded<bool> {
    let mut child = path.clone();
    while let Some(parent) = child.parent() {
        if let Some(parent) = locate(state, &parent)? {
            return Ok(decide(state, &parent, user, &Action::on("get", &WORKSPACES, child.base()))?.is_ok());
        }
        child = parent;
    }
    Ok(false)
}
