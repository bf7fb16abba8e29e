//! What is kept of Shards, LogicalClusters and Workspaces.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::Value;
use warren_client::Detail;
use warren_meta::well_known::annotations;
use warren_meta::{ClusterName, Object, WorkspacePath};

use super::follow::Table;

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Urls {
    pub base: String,
    pub external: String,
}

#[derive(Default)]
pub(super) struct Shards(pub BTreeMap<String, Urls>);

impl Table for Shards {
    fn put(&mut self, shard: &Value) {
        let [base, external] =
            ["baseURL", "externalURL"].map(|url| shard["spec"][url].text().trim_end_matches('/').into());
        self.0.insert(shard.name().into(), Urls { base, external });
    }

    fn remove(&mut self, shard: &Value) {
        self.0.remove(shard.name());
    }
}

/// Those of one shard. Each knows its own path, so it is found while its parent's shard is down.
#[derive(Default)]
pub(super) struct Clusters {
    pub paths: HashMap<ClusterName, WorkspacePath>,
    pub at: HashMap<WorkspacePath, ClusterName>,
}

impl Table for Clusters {
    const DETAIL: Detail = Detail::Metadata;

    fn put(&mut self, logical: &Value) {
        self.remove(logical);
        let Some(cluster) = cluster_of(logical).filter(|cluster| !cluster.is_system()) else { return };
        let path = logical.annotation(annotations::PATH).and_then(WorkspacePath::parse);
        let path = path.unwrap_or_else(|| (&cluster).into());
        self.at.insert(path.clone(), cluster.clone());
        self.paths.insert(cluster, path);
    }

    fn remove(&mut self, logical: &Value) {
        if let Some((cluster, path)) = cluster_of(logical).and_then(|cluster| self.paths.remove_entry(&cluster))
            && self.at.get(&path) == Some(&cluster)
        {
            self.at.remove(&path);
        }
    }
}

/// The few of one shard that say more than their LogicalCluster does.
#[derive(Default)]
pub(super) struct Workspaces {
    /// The URLs of those that are ready, by parent and name.
    pub mounts: HashMap<(ClusterName, String), String>,
    pub unavailable: HashSet<ClusterName>,
}

impl Table for Workspaces {
    fn put(&mut self, workspace: &Value) {
        self.remove(workspace);
        if let (Some(parent), Some(url)) = (cluster_of(workspace), mount_url(workspace)) {
            self.mounts.insert((parent, workspace.name().into()), url.into());
        } else if workspace["status"]["phase"] == "Unavailable" {
            self.unavailable.extend(content_of(workspace));
        }
    }

    fn remove(&mut self, workspace: &Value) {
        cluster_of(workspace).map(|parent| self.mounts.remove(&(parent, workspace.name().into())));
        content_of(workspace).map(|cluster| self.unavailable.remove(&cluster));
    }
}

fn cluster_of(object: &Value) -> Option<ClusterName> {
    ClusterName::parse(object.annotation(annotations::CLUSTER)?)
}

pub(super) fn content_of(workspace: &Value) -> Option<ClusterName> {
    ClusterName::parse(workspace["spec"]["cluster"].text())
}

pub(super) fn mount_url(workspace: &Value) -> Option<&str> {
    let is_ready = workspace["spec"]["mount"].is_object() && workspace["status"]["phase"] == "Ready";
    workspace["spec"]["URL"].as_str().filter(|_| is_ready)
}
