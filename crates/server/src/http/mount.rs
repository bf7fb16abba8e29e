//! Where a workspace's path leads: to a cluster, or through a mount to another workspace or server.
//!
//! A tenant chooses a mount's URL, so it is never sent the caller's credentials, and only the operator's URLs are dialled.

use axum::body::Body;
use http::header::{AUTHORIZATION, COOKIE};
use http::request::Parts;
use http::{HeaderMap, HeaderName, HeaderValue};
use hyper::body::Incoming;
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use url::Url;
use warren_catalog::{Mount, Residence, is_unavailable, locate};
use warren_meta::well_known::groups::AUTHENTICATED;
use warren_meta::{ClusterName, Result, Status, User, WorkspacePath};
use warren_net::Proxy;
use warren_store::Snapshot;

use super::Response;
use super::route::Prefix;

/// Mounts that lead to mounts, here or by way of other servers.
const MAX_HOPS: usize = 4;
const HOP: &str = "x-warren-mount-hop";

pub(crate) struct Mounts {
    pub own_urls: Vec<Url>,
    pub allowed_urls: Vec<Url>,
    pub proxy: Option<Proxy>,
}

pub(super) enum Place {
    Cluster(ClusterName),
    Mounted(Box<Url>),
    /// With the end of a sentence about the workspace.
    Unavailable(&'static str),
    Nowhere,
}

impl Place {
    pub fn cluster(&self) -> Option<&ClusterName> {
        if let Self::Cluster(cluster) = self { Some(cluster) } else { None }
    }
}

/// What `url` has after `base`, from a slash on.
fn below<'a>(base: &Url, url: &'a Url) -> Option<&'a str> {
    let rest = url.path().strip_prefix(base.path().trim_end_matches('/'));
    rest.filter(|rest| base.origin() == url.origin() && (rest.is_empty() || rest.starts_with('/')))
}

impl Mounts {
    pub(super) fn locate(&self, state: &Snapshot, prefix: &Prefix) -> Place {
        if let Prefix::Workspace(path) = prefix { self.follow(state, path, MAX_HOPS) } else { Place::Nowhere }
    }

    fn follow(&self, state: &Snapshot, path: &WorkspacePath, hops: usize) -> Place {
        match locate(state, path) {
            Some(cluster) if is_unavailable(state, &cluster) => return Place::Unavailable("is unavailable"),
            Some(cluster) => return Place::Cluster(cluster),
            None => {}
        }
        let Some(mount) = Mount::at(state, path) else { return Place::Nowhere };
        let Some(url) = mount.url.as_deref().and_then(|url| Url::parse(url).ok()) else {
            return Place::Unavailable("is a mount that is not ready");
        };
        let own = self.own_urls.iter().find_map(|own| below(own, &url)?.strip_prefix("/clusters/"));
        let local = own.and_then(|path| WorkspacePath::parse(path.trim_end_matches('/'))).filter(|_| hops > 0);
        let is_elsewhere = |cluster: &ClusterName| Residence::of(state, cluster) == Residence::Elsewhere;
        match local.map(|path| self.follow(state, &path, hops - 1)) {
            Some(Place::Cluster(cluster)) if !cluster.is_system() && !is_elsewhere(&cluster) => Place::Cluster(cluster),
            Some(mounted @ Place::Mounted(_)) => mounted,
            _ if self.allowed_urls.iter().any(|allowed| below(allowed, &url).is_some()) => Place::Mounted(url.into()),
            _ => Place::Unavailable("is a mount whose URL is neither a workspace here nor in --mount-allowed-urls"),
        }
    }

    /// The server there decides what the caller may do.
    pub(super) async fn forward(&self, url: &Url, caller: &User, head: &Parts, body: Incoming) -> Result<Response> {
        let proxy = self.proxy.as_ref().filter(|_| caller.is_in(AUTHENTICATED)).ok_or_else(Status::unauthorized)?;
        let rest = head.uri.path().trim_start_matches('/').splitn(3, '/').nth(2).unwrap_or_default();
        if percent_decode_str(rest).decode_utf8_lossy().split(['/', '\\']).any(|segment| segment == "..") {
            return Err(Status::bad_request("a path may not have the segment .."));
        }
        if head.headers.get_all(HOP).iter().count() >= MAX_HOPS {
            return Err(Status::new(508, "LoopDetected", format_args!("a request may pass {MAX_HOPS} mounts at most")));
        }
        let query = head.uri.query().map(|query| format!("?{query}")).unwrap_or_default();
        let target =
            format!("{}{}/{rest}{query}", url.origin().ascii_serialization(), url.path().trim_end_matches('/'));
        let headers = on_behalf_of(caller, &head.headers).map_err(Status::bad_request)?;
        let answer =
            proxy.forward(head.method.clone(), target.parse().map_err(Status::bad_request)?, headers, body).await;
        Ok(answer.map_err(|why| Status::unavailable(format_args!("cannot reach the mount: {why}")))?.map(Body::new))
    }
}

fn on_behalf_of(user: &User, sent: &HeaderMap) -> Result<HeaderMap, http::Error> {
    let is_credential =
        |name: &HeaderName| name == AUTHORIZATION || name == COOKIE || name.as_str().starts_with("x-remote-");
    let kept = sent.iter().filter(|(name, _)| !is_credential(name));
    let mut headers: HeaderMap = kept.map(|(name, value)| (name.clone(), value.clone())).collect();
    headers.append(HOP, HeaderValue::from_static("1"));
    headers.insert("x-remote-user", HeaderValue::from_bytes(user.name.as_bytes())?);
    for group in &user.groups {
        headers.append("x-remote-group", HeaderValue::from_bytes(group.as_bytes())?);
    }
    for (key, values) in &user.extra {
        let name = HeaderName::try_from(format!("x-remote-extra-{}", utf8_percent_encode(key, NON_ALPHANUMERIC)))?;
        for value in values {
            headers.append(&name, HeaderValue::from_bytes(value.as_bytes())?);
        }
    }
    Ok(headers)
}
