//! What is kept of Shards, LogicalClusters and Workspaces.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::Value;
use warren_catalog::Lost;
use warren_meta::well_known::{annotations, labels};
use warren_meta::{ClusterName, Object, SmolStr, WorkspacePath};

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

/// A Workspace, by its parent's cluster and its name.
pub(super) type WorkspaceKey = (ClusterName, SmolStr);

/// What is kept of a LogicalCluster.
pub(super) struct Cluster {
    path: WorkspacePath,
    /// `None` for a cluster without a parent.
    pub workspace: Option<WorkspaceKey>,
    pub is_orphan: bool,
}

/// Those of one shard. Each knows its own path, so it is found while its parent's shard is down.
#[derive(Default)]
pub(super) struct Clusters {
    pub named: HashMap<ClusterName, Cluster>,
    /// This lacks the orphans.
    at: HashMap<WorkspacePath, ClusterName>,
}

impl Clusters {
    pub fn at(&self, path: &WorkspacePath) -> Option<(&ClusterName, &Cluster)> {
        self.named.get_key_value(self.at.get(path)?)
    }
}

impl Table for Clusters {
    fn put(&mut self, logical: &Value) {
        self.remove(logical);
        let Some(name) = cluster_of(logical).filter(|cluster| !cluster.is_system()) else { return };
        let path = logical.annotation(annotations::PATH).and_then(WorkspacePath::parse);
        let owner = &logical["spec"]["owner"];
        let cluster = Cluster {
            path: path.unwrap_or_else(|| (&name).into()),
            workspace: ClusterName::parse(owner["cluster"].text()).map(|parent| (parent, owner["name"].text().into())),
            is_orphan: logical.label(labels::ORPHANED).is_some(),
        };
        if !cluster.is_orphan {
            self.at.insert(cluster.path.clone(), name.clone());
        }
        self.named.insert(name, cluster);
    }

    fn remove(&mut self, logical: &Value) {
        if let Some((name, cluster)) = cluster_of(logical).and_then(|name| self.named.remove_entry(&name))
            && self.at.get(&cluster.path) == Some(&name)
        {
            self.at.remove(&cluster.path);
        }
    }
}

/// Those of one shard.
#[derive(Default)]
pub(super) struct Workspaces {
    /// The cluster that each names, unless that is lost.
    pub clusters: HashMap<WorkspaceKey, ClusterName>,
    /// The URLs of the mounts that are ready.
    pub mounts: HashMap<WorkspaceKey, String>,
    pub unavailable: HashSet<ClusterName>,
    /// False until the shard has answered once.
    pub is_complete: bool,
}

impl Table for Workspaces {
    fn put(&mut self, workspace: &Value) {
        self.remove(workspace);
        let Some(key) = key_of(workspace) else { return };
        if let Some(url) = mount_url(workspace) {
            self.mounts.insert(key, url.into());
        } else if let Some(cluster) = content_of(workspace).filter(|_| !Lost::is_shown_by(workspace)) {
            if workspace["status"]["phase"] == "Unavailable" {
                self.unavailable.insert(cluster.clone());
            }
            self.clusters.insert(key, cluster);
        }
    }

    fn remove(&mut self, workspace: &Value) {
        let Some(key) = key_of(workspace) else { return };
        self.mounts.remove(&key);
        if let Some(cluster) = self.clusters.remove(&key) {
            self.unavailable.remove(&cluster);
        }
    }

    fn complete(&mut self) {
        self.is_complete = true;
    }
}

fn key_of(workspace: &Value) -> Option<WorkspaceKey> {
    Some((cluster_of(workspace)?, workspace.name().into()))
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
