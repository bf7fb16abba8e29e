//! Where a workspace's path leads: to a cluster, or through a mount to another workspace or server.
//!
//! A tenant chooses a mount's URL, so it is never sent the caller's credentials, and only the operator's URLs are dialled.

use axum::body::Body;
use http::header::COOKIE;
use http::{HeaderMap, HeaderValue};
use hyper::body::Incoming;
use url::Url;
use warren_catalog::{Lost, Mount, Residence, is_unavailable, locate};
use warren_meta::{ClusterName, Result, Status, User, WorkspacePath};
use warren_net::{Proxy, Reloading};
use warren_serving::{IdentityHeaders, Relay, Response, refuse_parent_segments};
use warren_store::{Loaded, Snapshot};

use super::context::RequestContext;
use super::location::WorkspaceLocation;
use super::route::RoutePrefix;

/// A request passes at most this many mounts that lead to mounts, here or by way of other servers.
const MAX_HOPS: usize = 4;
const HOP: &str = "x-warren-mount-hop";

pub(crate) struct Mounts {
    pub own_urls: Vec<Url>,
    pub allowed_urls: Vec<Url>,
    pub proxy: Option<Reloading<Proxy>>,
}

/// What `url` has after `base`, from a slash on.
fn below<'a>(base: &Url, url: &'a Url) -> Option<&'a str> {
    let rest = url.path().strip_prefix(base.path().trim_end_matches('/'));
    rest.filter(|rest| base.origin() == url.origin() && (rest.is_empty() || rest.starts_with('/')))
}

impl Mounts {
    pub(super) fn locate(&self, state: &Snapshot, prefix: &RoutePrefix) -> Loaded<WorkspaceLocation> {
        if let RoutePrefix::Workspace(path) = prefix {
            self.follow(state, path, MAX_HOPS)
        } else {
            Ok(WorkspaceLocation::Nowhere)
        }
    }

    fn follow(&self, state: &Snapshot, path: &WorkspacePath, hops: usize) -> Loaded<WorkspaceLocation> {
        match locate(state, path)? {
            Some(cluster) if is_unavailable(state, &cluster) => {
                return Ok(WorkspaceLocation::Unavailable("is unavailable"));
            }
            Some(cluster) => return Ok(WorkspaceLocation::Cluster(cluster)),
            None if Lost::is_at(state, path)? => {
                return Ok(WorkspaceLocation::Unavailable("is lost: its shard no longer has it"));
            }
            None => {}
        }
        let Some(mount) = Mount::at(state, path)? else { return Ok(WorkspaceLocation::Nowhere) };
        let Some(url) = mount.url.as_deref().and_then(|url| Url::parse(url).ok()) else {
            return Ok(WorkspaceLocation::Unavailable("is a mount that is not ready"));
        };
        let own = self.own_urls.iter().find_map(|own| below(own, &url)?.strip_prefix("/clusters/"));
        let local = own.and_then(|path| WorkspacePath::parse(path.trim_end_matches('/'))).filter(|_| hops > 0);
        let is_elsewhere = |cluster: &ClusterName| Residence::of(state, cluster) == Residence::Elsewhere;
        Ok(match local.map(|path| self.follow(state, &path, hops - 1)).transpose()? {
            Some(WorkspaceLocation::Cluster(cluster)) if !cluster.is_system() && !is_elsewhere(&cluster) => {
                WorkspaceLocation::Cluster(cluster)
            }
            Some(mounted @ WorkspaceLocation::Mounted(_)) => mounted,
            _ if self.allowed_urls.iter().any(|allowed| below(allowed, &url).is_some()) => {
                WorkspaceLocation::Mounted(url.into())
            }
            _ => WorkspaceLocation::Unavailable(
                "is a mount whose URL is neither a workspace here nor in --mount-allowed-urls",
            ),
        })
    }

    pub(super) async fn forward(&self, url: &Url, request: &RequestContext<'_>, body: Incoming) -> Result<Response> {
        let RequestContext { peer, head, caller, .. } = *request;
        let proxy = self.proxy.as_ref().ok_or_else(Status::unauthorized)?.get();
        let rest = head.uri.path().trim_start_matches('/').splitn(3, '/').nth(2).unwrap_or_default();
        refuse_parent_segments(rest)?;
        if head.headers.get_all(HOP).iter().count() >= MAX_HOPS {
            return Err(Status::new(508, "LoopDetected", format_args!("a request may pass {MAX_HOPS} mounts at most")));
        }
        let query = head.uri.query().map(|query| format!("?{query}")).unwrap_or_default();
        let target =
            format!("{}{}/{rest}{query}", url.origin().ascii_serialization(), url.path().trim_end_matches('/'));
        let headers = on_behalf_of(caller, &head.headers)?;
        let answer =
            proxy.forward(head.method.clone(), target.parse().map_err(Status::bad_request)?, headers, None, body).await;
        let answer = answer.map_err(|why| Status::unavailable(format_args!("cannot reach the mount: {why}")))?;
        Ok(answer.map(|body| Relay::new(head, peer, true).pass_on(Body::new(body))))
    }
}

fn on_behalf_of(user: &User, sent: &HeaderMap) -> Result<HeaderMap> {
    let mut headers = sent.clone();
    headers.remove(COOKIE);
    headers.append(HOP, HeaderValue::from_static("1"));
    IdentityHeaders::default().set(&mut headers, Some(user))?;
    Ok(headers)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_that_would_arrive_as_another_is_refused() {
        for (name, group) in [("admin ", "dev"), ("ann", " system:masters")] {
            let user = User::authenticated(name, "", [group]);
            assert_eq!(on_behalf_of(&user, &HeaderMap::new()).unwrap_err().code, 400);
        }
    }
}
