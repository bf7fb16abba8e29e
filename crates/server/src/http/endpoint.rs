//! The kinds of route. A new one does not compile until `authorize.rs` has a rule for it.

use http::request::Parts;
use url::Url;
use warren_apis::workloads::agent::TUNNEL_PATH;
use warren_authn::{KEY_SET_PATH, OPENID_CONFIGURATION_PATH};
use warren_authz::is_open_path;
use warren_meta::ClusterName;
use warren_serving::Probe;

use super::location::WorkspaceLocation;
use super::route::{ObjectRoute, Route, RoutePrefix, RouteTarget};
use super::tunnels::Runner;

pub(super) const METRICS_PATH: &str = "/metrics";
pub(super) const USAGE_PATH: &str = "/usage";
pub(super) const EXPLAIN_PATH: &str = "/explain";
const VERSION_PATH: &str = "/version";

/// What a request is for. Each path in it is without the URL's prefix.
pub(super) enum Endpoint<'a> {
    Objects(&'a ObjectRoute),
    /// Discovery, OpenAPI, and every path that nothing serves.
    Document(&'a str),
    /// What tells others how to verify the tokens of service accounts.
    Issuer(&'a str),
    /// A probe that the operator leaves open to everybody, as the default does.
    OpenProbe(&'a str),
    Probe(&'a str),
    Metrics,
    /// `/metrics` below a prefix, where kcp refuses it too.
    MetricsOfWorkspace,
    /// What a tree uses of the server, for `warren top`.
    Usage,
    /// A decision in a virtual workspace, step by step, for `warren why`.
    Explanation,
    /// The backup or restore of a tree.
    Archive,
    /// The cache server inside the root shard.
    Cache,
    /// The objects of a cluster that is moving to the shard that asks.
    Dump(ClusterName),
    /// A sync agent's connection, over which it will answer for a Pod.
    Tunnel,
    /// One of those, for the replica that asks.
    RelayedTunnel(Runner),
    /// Anything in a workspace that the server at this URL serves.
    Mount(&'a Url),
}

impl<'a> Endpoint<'a> {
    pub fn of(head: &Parts, route: &'a Route) -> Self {
        // Shards send these two URLs to each other, and always in one spelling.
        if head.uri.path().starts_with(warren_cache::PREFIX) {
            return Self::Cache;
        }
        if let Some(cluster) = warren_sharding::dumped_cluster(head.uri.path()) {
            return Self::Dump(cluster);
        }
        if let Some(runner) = Runner::in_relay_path(head.uri.path()) {
            return Self::RelayedTunnel(runner);
        }
        let path = match &route.target {
            RouteTarget::Objects(objects) => return Self::Objects(objects),
            RouteTarget::Path(path) => path.as_str(),
        };
        match path {
            METRICS_PATH if route.prefix == RoutePrefix::None => Self::Metrics,
            METRICS_PATH => Self::MetricsOfWorkspace,
            TUNNEL_PATH if matches!(route.prefix, RoutePrefix::Export { consumer: None, .. }) => Self::Tunnel,
            USAGE_PATH => Self::Usage,
            EXPLAIN_PATH => Self::Explanation,
            warren_archive_format::PATH => Self::Archive,
            OPENID_CONFIGURATION_PATH | KEY_SET_PATH => Self::Issuer(path),
            _ if path != VERSION_PATH && Probe::at(path).is_none() => Self::Document(path),
            _ if is_open_path(path) => Self::OpenProbe(path),
            _ => Self::Probe(path),
        }
    }

    /// A mount takes every request for its workspace, except the open probes, which are about this process.
    pub fn or_mount_at(self, location: &'a WorkspaceLocation) -> Self {
        match location {
            WorkspaceLocation::Mounted(url) if !matches!(self, Self::OpenProbe(_)) => Self::Mount(url),
            _ => self,
        }
    }
}
