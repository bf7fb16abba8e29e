//! The path that every request takes: find the mapping, locate the workspace, authenticate, forward.

use std::borrow::Cow;
use std::sync::{Arc, LazyLock, OnceLock};
use std::time::Instant;

use axum::response::IntoResponse;
use http::header::{AUTHORIZATION, CONTENT_TYPE};
use http::request::Parts;
use http::{HeaderMap, HeaderValue, Method, Request, StatusCode};
use hyper::body::Incoming;
use tokio_util::sync::CancellationToken;
use warren_authn::{KEY_SET_PATH, OPENID_CONFIGURATION_PATH, Peer};
use warren_meta::{Result, Status, User};
use warren_serving::{
    Check, Connection, Handler, Mapping, Mappings, Probe, Relay, Response, failure, log_request, segments,
};

use crate::cors::Cors;
use crate::identity::{Destination, Identities};
use crate::index::{Index, WorkspaceLocation, unreachable};
use crate::metrics::Metrics;
use crate::owner::owner_of;
use crate::scrapers::Scrapers;

/// A cluster that no shard has. Requests for what does not exist go there, so that they are refused in the very words
/// that a stranger gets from a workspace that does exist.
static NOWHERE: LazyLock<String> = LazyLock::new(|| format!("{:032x}", rand::random::<u128>()));

pub(crate) struct FrontProxy {
    pub mappings: Mappings,
    pub identities: Arc<Identities>,
    pub index: Arc<Index>,
    pub cors: Cors,
    pub metrics: Metrics,
    pub scrapers: Scrapers,
    pub stopping: CancellationToken,
}

/// Where a request comes from.
#[derive(Clone, Copy)]
struct Caller<'a> {
    peer: &'a Peer,
    connection: &'a Connection,
    /// It is set once the proxy knows who the caller is.
    user: &'a OnceLock<Arc<User>>,
}

impl Handler for FrontProxy {
    async fn respond(&self, peer: &Peer, connection: &Connection, request: Request<Incoming>) -> Response {
        let (started, (head, body)) = (Instant::now(), request.into_parts());
        let (method, origin) = (head.method.clone(), self.cors.origin(&head.headers));
        let user = OnceLock::new();
        let caller = Caller { peer, connection, user: &user };
        let mut response = match origin {
            Some(_) if method == Method::OPTIONS => StatusCode::NO_CONTENT.into_response(),
            _ => self.answer(caller, head, body).await.unwrap_or_else(|status| failure(&status)),
        };
        origin.into_iter().for_each(|origin| Cors::allow(origin, response.headers_mut()));
        self.metrics.observe(&method, response.status(), started.elapsed());
        log_request(&method, peer.uri.path(), user.get().map(Arc::as_ref), &response);
        response
    }
}

impl FrontProxy {
    async fn answer(&self, caller: Caller<'_>, mut head: Parts, body: Incoming) -> Result<Response> {
        let peer = caller.peer;
        let path = peer.uri.path();
        if let Some(probe) = Probe::at(path).filter(|probe| probe.check.is_none()) {
            let readiness = vec![Check::unless("shards", self.index.why_unready()), Check::shutdown(&self.stopping)];
            return Ok(Box::pin(probe.answer(peer.uri.query(), readiness)).await);
        }
        if path == "/metrics" {
            return self.scrape(peer, &mut head).await;
        }
        let found = self.mappings.find(path);
        if let Some(shards) = self.mappings.of_shards() {
            if found.as_ref().is_some_and(|(mapping, _)| mapping.is_of_shards()) {
                let workspace = segments(path).nth(1).unwrap_or_default();
                let rest = path.trim_start_matches('/').splitn(3, '/').nth(2).unwrap_or_default();
                return self.to_shard(shards, &workspace, rest, caller, head, body).await;
            }
            // A pod's client knows no workspace, so a service account's token says which.
            let is_bare =
                found.as_ref().is_none_or(|(mapping, _)| mapping.is_fallback()) && !path.starts_with("/services/");
            if is_bare && let Some(home) = self.identities.account(&head.headers).map(|account| account.home().clone())
            {
                return self.to_shard(shards, home.as_str(), path.trim_start_matches('/'), caller, head, body).await;
            }
            // Whoever verifies such a token knows only its issuer's URL.
            if is_bare && [OPENID_CONFIGURATION_PATH, KEY_SET_PATH].contains(&path) {
                return self.to_shard(shards, "root", path.trim_start_matches('/'), caller, head, body).await;
            }
        }
        let (mapping, named) = found.ok_or_else(Status::no_route)?;
        let workspace = named.clone().or_else(|| implied_workspace(path));
        let to = Destination { workspace: workspace.as_deref(), shard: None };
        let user = self.authenticate(caller, &mut head.headers, to).await?;
        if let Some(named) = named.filter(|named| named != "*")
            && matches!(self.index.locate(&named).await?, WorkspaceLocation::Nowhere)
        {
            return Err(Status::new(403, "Forbidden", "workspace access not permitted"));
        }
        let relay = self.relay(&head, peer, user.as_ref(), to);
        mapping.forward(format!("{}{path}", mapping.backend), user.as_deref(), relay, peer, head, body).await
    }

    async fn to_shard(
        &self,
        mapping: &Mapping,
        workspace: &str,
        rest: &str,
        caller: Caller<'_>,
        mut head: Parts,
        body: Incoming,
    ) -> Result<Response> {
        let peer = caller.peer;
        let place = self.index.locate(workspace).await?;
        let (shard, cluster) = match &place {
            WorkspaceLocation::Cluster(shard, cluster) => (Arc::clone(shard), cluster.as_str()),
            WorkspaceLocation::Mount(shard, path) => (Arc::clone(shard), path.as_str()),
            WorkspaceLocation::Nowhere => (self.index.root_shard().ok_or_else(unreachable)?, NOWHERE.as_str()),
        };
        let to = Destination {
            workspace: matches!(place, WorkspaceLocation::Cluster(..)).then_some(cluster),
            shard: Some(&shard),
        };
        let user = self.authenticate(caller, &mut head.headers, to).await?;
        if matches!(&place, WorkspaceLocation::Cluster(shard, cluster) if self.index.is_closed_elsewhere(shard, cluster))
        {
            return Err(Status::unavailable("the workspace is unavailable"));
        }
        let relay = self.relay(&head, peer, user.as_ref(), to);
        let url = format!("{}/clusters/{cluster}/{rest}", shard.urls.base);
        let is_unknown = user.is_none() && !caller.connection.is_logged_in();
        let claimed = self.identities.account(&head.headers).filter(|_| is_unknown).map(|it| owner_of(it.user()));
        let response = mapping.forward(url, user.as_deref(), relay, peer, head, body).await?;
        // The shard has judged the account's token, unless the path is one that is open to everybody.
        if let Some(account) = claimed.filter(|_| response.status().is_success() && rest.starts_with("api")) {
            caller.connection.log_in(|| account);
        }
        Ok(response)
    }

    /// Returns `None` for a token that is left to the backend.
    async fn authenticate(
        &self,
        caller: Caller<'_>,
        headers: &mut HeaderMap,
        to: Destination<'_>,
    ) -> Result<Option<Arc<User>>> {
        let user = self.identities.caller(&self.index, caller.peer, headers, to).await?;
        if let Some(user) = &user {
            caller.connection.log_in(|| owner_of(user));
            caller.user.get_or_init(|| Arc::clone(user));
        }
        Ok(user)
    }

    /// A backend that is told a user never sees its token, so the proxy ends a watch once that is void.
    fn relay(&self, head: &Parts, peer: &Peer, user: Option<&Arc<User>>, to: Destination<'_>) -> Relay {
        Relay::new(head, peer, user.is_some()).reauthenticating(|| {
            // A copy, since a header pins the buffer that it came in.
            let token = HeaderValue::from_bytes(head.headers.get(AUTHORIZATION)?.as_bytes()).ok()?;
            let login = Arc::new(Login {
                identities: Arc::clone(&self.identities),
                index: Arc::clone(&self.index),
                peer: peer.clone(),
                token,
                workspace: to.workspace.map(String::from),
                user: Arc::clone(user?),
            });
            Some(Box::new(move || Box::pin(Arc::clone(&login).is_in_force())))
        })
    }

    async fn scrape(&self, peer: &Peer, head: &mut Parts) -> Result<Response> {
        let user = self.identities.logged_in(&self.index, peer, &mut head.headers).await?;
        self.scrapers.authorize(&self.index, &user).await?;
        Ok(([(CONTENT_TYPE, prometheus::TEXT_FORMAT)], self.metrics.render(&self.index)).into_response())
    }
}

/// What it takes to authenticate a watch's client again.
struct Login {
    identities: Arc<Identities>,
    index: Arc<Index>,
    peer: Peer,
    token: HeaderValue,
    workspace: Option<String>,
    user: Arc<User>,
}

impl Login {
    async fn is_in_force(self: Arc<Self>) -> bool {
        let mut headers = HeaderMap::from_iter([(AUTHORIZATION, self.token.clone())]);
        let to = Destination { workspace: self.workspace.as_deref(), shard: None };
        let caller = self.identities.caller(&self.index, &self.peer, &mut headers, to).await;
        caller.is_ok_and(|caller| caller.as_ref() == Some(&self.user))
    }
}

/// What follows the first `clusters` in a path, as in the URLs of virtual workspaces.
fn implied_workspace(path: &str) -> Option<Cow<'_, str>> {
    segments(path).skip_while(|segment| segment != "clusters").nth(1)
}
