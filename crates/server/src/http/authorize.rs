//! The step of the request path that authorizes. Each kind of route has its rule here, and gets its permit nowhere else.

use url::Url;
use warren_apis::workloads::agent::{SERVE, TUNNEL_PATH};
use warren_authz::{Action, Authorized, as_seen_in, authorize_path};
use warren_catalog::View;
use warren_meta::well_known::groups::{AUTHENTICATED, CLUSTER_ADMIN, EXTERNAL_CLUSTER_ADMIN, MASTERS};
use warren_meta::{ClusterName, Result, Status, User, Verb};
use warren_registry::ListOptions;
use warren_store::Snapshot;

use super::archive::{self, ArchivePermit};
use super::audit::AuditTrail;
use super::context::RequestContext;
use super::endpoint::{EXPLAIN_PATH, Endpoint, METRICS_PATH, USAGE_PATH};
use super::explain;
use super::metrics::RequestLabels;
use super::route::ObjectRoute;
use super::tunnels::Runner;
use super::visitor::{Visitor, check_flat_entrance, leave_flat_entrance};

const DUMP_READERS: [&str; 3] = [MASTERS, CLUSTER_ADMIN, EXTERNAL_CLUSTER_ADMIN];

/// A request that may be answered.
pub(super) enum Permit<'a> {
    Objects {
        authorized: Authorized,
        /// The view that the URL names, where that led on to another.
        entrance: Option<View>,
    },
    Service(Service<'a>),
    Mount(&'a Url),
    Tunnel(Runner),
    RelayedTunnel(&'a Runner),
}

/// What the server offers beside objects, each with what its answer needs.
pub(super) enum Service<'a> {
    Document(Visitor, &'a str),
    /// One of the two documents about the issuer of service accounts' tokens.
    Issuer(Visitor, &'a str),
    /// A probe or the metrics.
    Operations(&'a str),
    Usage(Visitor),
    Explanation(Visitor),
    Archive(ArchivePermit),
    Cache,
    Dump(&'a ClusterName),
}

pub(super) fn authorize<'a>(
    state: &Snapshot,
    request: &'a RequestContext<'a>,
    mut visitor: Visitor,
    audit: &mut AuditTrail,
    labels: &mut RequestLabels,
) -> Result<Permit<'a>> {
    let mut by_path = |visitor, path| authorize_by_path(state, request, visitor, path, audit);
    let service = match &request.endpoint {
        Endpoint::Objects(objects) => return authorize_objects(state, request, objects, visitor, audit, labels),
        // The server there decides what the caller may do.
        Endpoint::Mount(url) if visitor.user.is_in(AUTHENTICATED) => return Ok(Permit::Mount(url)),
        Endpoint::Mount(_) => return Err(Status::unauthorized()),
        Endpoint::Tunnel => return authorize_tunnel(state, &visitor, audit).map(Permit::Tunnel),
        // Only another replica's token logs in at this path.
        Endpoint::RelayedTunnel(runner) => return Ok(Permit::RelayedTunnel(runner)),
        Endpoint::OpenProbe(path) => Service::Operations(path),
        Endpoint::Probe(path) => by_path(visitor, path).map(|_| Service::Operations(path))?,
        Endpoint::Metrics => by_path(visitor, METRICS_PATH).map(|_| Service::Operations(METRICS_PATH))?,
        Endpoint::MetricsOfWorkspace => {
            by_path(visitor, METRICS_PATH)?;
            return Err(Status::new(501, "NotImplemented", "metrics are served at /metrics, outside any workspace"));
        }
        Endpoint::Document(path) => Service::Document(by_path(visitor, path)?, path),
        Endpoint::Issuer(path) => Service::Issuer(by_path(visitor, path)?, path),
        Endpoint::Usage => Service::Usage(by_path(visitor, USAGE_PATH)?),
        Endpoint::Explanation if explain::is_served_in(&visitor.view) => {
            audit.note_verdict(explain::authorize(state, &visitor))?;
            Service::Explanation(visitor)
        }
        // In any other view, it is a path that nothing serves.
        Endpoint::Explanation => Service::Document(by_path(visitor, EXPLAIN_PATH)?, EXPLAIN_PATH),
        Endpoint::Archive => {
            visitor.enter_content(state, None)?;
            Service::Archive(archive::authorize(state, request.head, visitor, audit)?)
        }
        Endpoint::Cache => authorize_shard(&visitor.user, &[MASTERS]).map(|()| Service::Cache)?,
        Endpoint::Dump(cluster) => authorize_shard(&visitor.user, &DUMP_READERS).map(|()| Service::Dump(cluster))?,
    };
    Ok(Permit::Service(service))
}

fn authorize_objects<'a>(
    state: &Snapshot,
    request: &RequestContext<'_>,
    objects: &ObjectRoute,
    mut visitor: Visitor,
    audit: &mut AuditTrail,
    labels: &mut RequestLabels,
) -> Result<Permit<'a>> {
    let lifecycle_entrance = visitor.enter_content(state, Some(&objects.resource))?;
    let verb = objects.verb(&request.head.method, request.query)?;
    labels.verb = Some(verb);
    let mut asked = visitor.request(objects, verb, objects.name_for(verb, request.query));
    // Any other verb ignores a selector, so the webhook must not take it for a limit.
    if matches!(verb, Verb::List | Verb::Watch | Verb::DeleteCollection) {
        asked.selectors = ListOptions::selectors(request.query);
    }
    check_flat_entrance(state, &asked)?;
    let flat_entrance = leave_flat_entrance(state, &mut asked)?;
    audit.note_decision(state, &asked.view, &asked.user, &asked.action())?;
    let authorized = audit.note_verdict(warren_authz::authorize(state, asked))?;
    Ok(Permit::Objects { authorized, entrance: lifecycle_entrance.or(flat_entrance) })
}

/// Whoever holds a tunnel gets to see tenants' streams, so the right to read the export's content is not enough.
fn authorize_tunnel(state: &Snapshot, visitor: &Visitor, audit: &mut AuditTrail) -> Result<Runner> {
    audit.note_decision(state, &visitor.view, &visitor.user, &Action::on_path(SERVE, TUNNEL_PATH))?;
    audit.note_verdict(authorize_path(state, &visitor.user, &visitor.view, SERVE, TUNNEL_PATH))?;
    match &visitor.view {
        View::Export { export, .. } => Ok(Runner::of(export)),
        _ => Err(Status::no_route()),
    }
}

/// Asks for what RBAC calls a non-resource URL.
fn authorize_by_path(
    state: &Snapshot,
    request: &RequestContext<'_>,
    mut visitor: Visitor,
    path: &str,
    audit: &mut AuditTrail,
) -> Result<Visitor> {
    visitor.enter_content(state, None)?;
    let verb = request.head.method.as_str().to_lowercase();
    let verdict = authorize_path(state, &visitor.user, &visitor.view, &verb, path);
    audit.note_decision(state, &visitor.view, &visitor.user, &Action::on_path(&verb, path))?;
    audit.note_verdict(verdict)?;
    Ok(visitor)
}

/// An identity that is confined to some workspaces has no groups here.
fn authorize_shard(user: &User, groups: &[&str]) -> Result<()> {
    require_any_group(&as_seen_in(&ClusterName::ADMIN, user), groups)
}

pub(super) fn require_any_group(user: &User, groups: &[&str]) -> Result<()> {
    if groups.iter().any(|group| user.is_in(group)) {
        return Ok(());
    }
    Err(Status::new(403, "Forbidden", format_args!("User {:?} is not in {}", user.name, groups.join(" or "))))
}
