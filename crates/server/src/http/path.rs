//! The one path that every request takes.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use http::request::Parts;
use http::{Method, Request};
use hyper::body::Incoming;
use tokio::time::timeout;
use warren_authn::Peer;
use warren_authz::{Action, authorize, authorize_path, decide};
use warren_catalog::{Export, View, locate};
use warren_meta::well_known::resources::{LOGICAL_CLUSTERS, WORKSPACES};
use warren_meta::{ClusterName, Result, Status, User, Verb, WorkspacePath};
use warren_registry::{Call, ListOptions};
use warren_store::Snapshot;

use super::metrics::Observed;
use super::route::{Objects, Prefix, Route, Target};
use super::verbs::Exchange;
use super::{Response, Server, identity, operations, reply};

/// Until the answer starts. A watch or a list may then go on.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(60);

impl Server {
    pub(super) async fn handle(&self, peer: &Peer, request: Request<Incoming>) -> Response {
        let (started, (head, body)) = (Instant::now(), request.into_parts());
        let mut observed = Observed::default();
        let answer = AssertUnwindSafe(self.answer(peer, &head, body, &mut observed)).catch_unwind();
        let answer = async {
            let limit = time_limit(&head)?;
            match timeout(limit, answer).await {
                Ok(Ok(answer)) => answer,
                Ok(Err(_)) => Err(Status::internal("the request made the server panic; its log has the details")),
                Err(_) => Err(Status::timeout(format_args!("the request did not complete within {limit:?}"))),
            }
        };
        let mut response = answer.await.unwrap_or_else(|status| reply::refusal(&head.headers, &status));
        if head.method == Method::HEAD {
            *response.body_mut() = ().into();
        }
        self.metrics.observe(&observed, response.status(), started.elapsed());
        tracing::debug!(method = %head.method, path = ?head.uri.path(), code = response.status().as_u16(), "request");
        response
    }

    async fn answer(&self, peer: &Peer, head: &Parts, body: Incoming, observed: &mut Observed) -> Result<Response> {
        let Route { prefix, target } = Route::parse(head.uri.path())?;
        if let Target::Path(path) = &target
            && operations::is_public(path)
        {
            return self.operate(head, path).await;
        }
        let state = self.registry.store.barrier().await?;
        let user = self.registry.authenticator.authenticate(&state, peer, &head.headers)?;
        let view = view_of(&state, &prefix, &target, &user)?;
        let user = identity::impersonated(&state, &view, user, &head.headers)?;
        let (view, user) = enter_content(&state, view, user, &target)?;

        let objects = match target {
            Target::Objects(objects) => objects,
            Target::Path(path) => {
                authorize_path(&state, &user, &view, &head.method.as_str().to_lowercase(), &path)?;
                return match path.as_str() {
                    "/metrics" if prefix == Prefix::None => self.operate(head, &path).await,
                    "/metrics" => {
                        Err(Status::new(501, "NotImplemented", "metrics are served at /metrics, outside any workspace"))
                    }
                    _ => self.document(&state, &view, head, &path),
                };
            }
        };
        let query: Vec<_> =
            form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes()).into_owned().collect();
        let (verb, name) = verb_and_name(&head.method, &objects, &query)?;
        observed.verb = Some(verb);
        let Objects { resource, version, namespace, subresource, .. } = objects;
        let permit =
            authorize(&state, warren_authz::Request { user, view, verb, resource, subresource, namespace, name })?;
        let mut call = Call::new(state, permit, &version)?;
        observed.note(&call.api);
        let answer = self.perform(&mut call, Exchange { head, query: &query }, body).await;
        Ok(reply::with_warnings(answer.unwrap_or_else(|status| reply::refusal(&head.headers, &status)), &call.warnings))
    }
}

/// A client's `timeout` can only shorten the server's own.
fn time_limit(head: &Parts) -> Result<Duration> {
    let mut query = form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes());
    let Some((_, text)) = query.find(|(name, text)| name == "timeout" && !["", "0"].contains(&&**text)) else {
        return Ok(REQUEST_TIMEOUT);
    };
    let invalid = |_| format!("invalid timeout specified in the request URL - time: invalid duration {text:?}");
    let asked = text.parse::<jiff::SignedDuration>().map_err(invalid).map_err(Status::bad_request)?;
    Ok(if asked.is_positive() { asked.unsigned_abs().min(REQUEST_TIMEOUT) } else { REQUEST_TIMEOUT })
}

fn view_of(state: &Snapshot, prefix: &Prefix, target: &Target, user: &User) -> Result<View> {
    Ok(match prefix {
        Prefix::None if matches!(target, Target::Path(path) if path == "/metrics") => View::Cluster(ClusterName::ROOT),
        Prefix::None => View::Cluster(user.home().and_then(ClusterName::parse).unwrap_or(ClusterName::ADMIN)),
        Prefix::AllClusters => View::AllClusters,
        Prefix::Duty { duty, cluster } => View::Duty { duty: Arc::new(duty.clone()), cluster: cluster.clone() },
        Prefix::Workspace(path) => match locate(state, path) {
            Some(cluster) => View::Cluster(cluster),
            None if may_know_of(state, path, user) => return Err(Status::not_found(&WORKSPACES, path.as_str())),
            None => View::Missing,
        },
        Prefix::Export { cluster, name, consumer } => Export::get(state, cluster, name)
            .map_or(View::Missing, |export| View::Export { export, consumer: consumer.clone() }),
    })
}

/// Beside its LogicalCluster, a workspace is open to the initializer or terminator that it waits for.
fn enter_content(state: &Snapshot, view: View, user: Arc<User>, target: &Target) -> Result<(View, Arc<User>)> {
    match view {
        View::Duty { duty, cluster: Some(cluster) } if !matches!(target, Target::Objects(objects) if objects.resource == LOGICAL_CLUSTERS) =>
        {
            let user = warren_authz::enter_on_duty(state, &user, &duty, &cluster)?;
            Ok((View::Cluster(cluster), Arc::new(user)))
        }
        view => Ok((view, user)),
    }
}

/// That a workspace does not exist is told only to those who could look it up in its nearest ancestor.
fn may_know_of(state: &Snapshot, path: &WorkspacePath, user: &User) -> bool {
    let mut lineage = std::iter::successors(Some(path.clone()), WorkspacePath::parent);
    let nearest = lineage.find_map(|child| Some((locate(state, &child.parent()?)?, child)));
    nearest.is_some_and(|(parent, child)| {
        decide(state, &parent, user, &Action::on("get", &WORKSPACES, child.base())).is_ok()
    })
}

/// A list or watch of one name, by field selector, is authorized for that name.
fn verb_and_name(
    method: &Method,
    objects: &Objects,
    query: &[(String, String)],
) -> Result<(Verb, warren_meta::SmolStr)> {
    let (name, is_named) = (objects.name.clone(), !objects.name.is_empty());
    let verb = match *method {
        Method::GET if objects.watch && is_named => Verb::Watch,
        Method::GET | Method::HEAD if is_named => Verb::Get,
        Method::GET | Method::HEAD => {
            let (watch, name) = ListOptions::peek(query);
            return Ok((
                if watch || objects.watch { Verb::Watch } else { Verb::List },
                name.unwrap_or_default().into(),
            ));
        }
        Method::POST if !objects.watch => Verb::Create,
        Method::PUT if !objects.watch => Verb::Update,
        Method::PATCH if !objects.watch => Verb::Patch,
        Method::DELETE if !objects.watch && is_named => Verb::Delete,
        Method::DELETE if !objects.watch => Verb::DeleteCollection,
        _ => return Err(Status::wrong_method()),
    };
    Ok((verb, name))
}
