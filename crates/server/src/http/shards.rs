//! The URLs that shards call on each other, and the answer for a cluster that this shard does not hold.

use std::sync::Arc;

use futures_util::StreamExt;
use http::request::Parts;
use http::{Method, StatusCode};
use hyper::body::Incoming;
use tokio_util::sync::CancellationToken;
use warren_cache::Answer;
use warren_catalog::{LogicalCluster, Residence, View, is_orphaned};
use warren_meta::well_known::groups::{CLUSTER_ADMIN, EXTERNAL_CLUSTER_ADMIN, MASTERS};
use warren_meta::{ClusterName, Result, Status, User};
use warren_registry::ListOptions;
use warren_store::Snapshot;

use super::route::{Prefix, Target};
use super::{Response, Server, identity, media, query, reply, verbs, views};
use crate::setup::EmbeddedCache;

const DUMP_READERS: [&str; 3] = [MASTERS, CLUSTER_ADMIN, EXTERNAL_CLUSTER_ADMIN];

pub(crate) struct ShardServices {
    pub name: String,
    /// `None` where the cache server is another process.
    pub cache: Option<Arc<EmbeddedCache>>,
}

pub(super) fn is_service(head: &Parts) -> bool {
    let path = head.uri.path();
    path.starts_with(warren_cache::PREFIX) || warren_sharding::dumped_cluster(path).is_some()
}

impl Server {
    pub(super) async fn serve_shards(
        &self,
        state: &Snapshot,
        caller: Arc<User>,
        head: &Parts,
        body: Incoming,
    ) -> Result<Response> {
        let user = identity::impersonated(state, &View::AllClusters, caller, &head.headers)?;
        // An identity that is confined to some workspaces has no groups here.
        let user = warren_authz::as_seen_in(&ClusterName::ADMIN, &user);
        let Some(cluster) = warren_sharding::dumped_cluster(head.uri.path()) else {
            require(&user, &[MASTERS])?;
            let elsewhere = || Status::new(404, "NotFound", "this shard uses the cache server of --cache-kubeconfig");
            let cache = self.shards.cache.as_ref().ok_or_else(elsewhere)?.serving().await?;
            return Ok(from_cache(cache.answer(head, &verbs::read(body).await?).await?, &self.stopping));
        };
        require(&user, &DUMP_READERS)?;
        if head.method != Method::POST {
            return Err(Status::wrong_method());
        }
        let after = query::parameter(head, "continue").unwrap_or_default();
        let dump = warren_sharding::dump(state, &self.shards.name, &cluster, &after)?;
        Ok(reply::whole(StatusCode::OK, media::JSON, dump.to_string()))
    }
}

pub(crate) fn require(user: &User, groups: &[&str]) -> Result<()> {
    let refusal =
        || Status::new(403, "Forbidden", format_args!("User {:?} is not in {}", user.name, groups.join(" or ")));
    groups.iter().any(|group| user.is_in(group)).then_some(()).ok_or_else(refusal)
}

pub(crate) fn from_cache(answer: Answer, stopping: &CancellationToken) -> Response {
    match answer {
        Answer::Object(code, object) => reply::whole(code, media::JSON, format!("{object}\n")),
        Answer::Stream(lines) => reply::streamed(media::JSON, lines.take_until(stopping.clone().cancelled_owned())),
    }
}

/// The view, unless its cluster is moving, on another shard, or an orphan.
pub(super) fn held_here(
    state: &Snapshot,
    view: View,
    (prefix, target, head): (&Prefix, &Target, &Parts),
    user: &User,
) -> Result<View> {
    let Some(cluster) = view.cluster() else {
        // Root arrives when everything is restored, and with it all that a view across clusters shows.
        let holds_root = Residence::holds(state, &ClusterName::ROOT);
        return if holds_root { check_watch(state, &ClusterName::ROOT, target, head).map(|()| view) } else { Ok(view) };
    };
    let elsewhere = || Status::too_many_requests("the logical cluster is on another shard").retry_after(1);
    match (Residence::of(state, cluster), prefix) {
        (Residence::Here, _) if is_closed_orphan(state, cluster) => match user.is_master() {
            false => Ok(View::Missing),
            true if views::names_logical_cluster(target) => Ok(view),
            true => Err(Status::new(403, "Forbidden", "no Workspace names this logical cluster; see `warren orphans`")),
        },
        (Residence::Here, _) => check_watch(state, cluster, target, head).map(|()| view),
        (Residence::Moving, _) => Err(Residence::moving()),
        // Root's RBAC guards the metrics of every shard.
        (_, Prefix::None) if matches!(target, Target::Path(path) if path == "/metrics") => Ok(view),
        (_, Prefix::None) => Err(elsewhere()),
        (_, Prefix::Workspace(path)) if path.as_str() == cluster.as_str() || views::may_know_of(state, path, user) => {
            Err(elsewhere())
        }
        _ => Ok(View::Missing),
    }
}

/// An orphan that is being purged is like any inactive cluster, so that others can take their finalizers off.
fn is_closed_orphan(state: &Snapshot, cluster: &ClusterName) -> bool {
    LogicalCluster::record(state, cluster).is_some_and(|logical| is_orphaned(logical) && !logical.is_deleting())
}

/// A version from the shard that a cluster has left, or from before its restore, means nothing here. The client must
/// list again.
fn check_watch(state: &Snapshot, cluster: &ClusterName, target: &Target, head: &Parts) -> Result<()> {
    let logical = head.uri.query().and_then(|_| LogicalCluster::get(state, cluster));
    let Some(arrived_at) = logical.and_then(|logical| logical.arrived_at) else { return Ok(()) };
    let query = query::all(head);
    let is_watch = ListOptions::peek(&query).0 || matches!(target, Target::Objects(objects) if objects.watch);
    let resumes = is_watch && query::parameter(head, "sendInitialEvents").as_deref() != Some("true");
    match ListOptions::version(&query)? {
        Some(version @ 1..) if resumes && !(arrived_at..=state.version()).contains(&version) => Err(Status::expired(
            format_args!("too old resource version: {version} (the workspace has moved, or was restored)"),
        )),
        _ => Ok(()),
    }
}
