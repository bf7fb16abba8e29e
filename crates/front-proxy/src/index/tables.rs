//! What is kept of Shards, LogicalClusters and Workspaces.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use hashbrown::HashTable;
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
    pub name: ClusterName,
    path: WorkspacePath,
    /// The cluster that has its Workspace.
    pub parent: Option<ClusterName>,
    pub is_orphan: bool,
}

/// Those of one shard. Each knows its own path, so it is found while its parent's shard is down.
///
/// A hash table can be more than half empty, so these hold only pointers, and each cluster is in memory once.
#[derive(Default)]
pub(super) struct Clusters {
    by_name: HashTable<Arc<Cluster>>,
    /// This lacks the orphans.
    by_path: HashTable<Arc<Cluster>>,
    hasher: RandomState,
}

impl Clusters {
    pub fn count(&self) -> usize {
        self.by_name.len()
    }

    pub fn named(&self, name: &ClusterName) -> Option<&Cluster> {
        self.by_name.find(self.hasher.hash_one(name), |cluster| cluster.name == *name).map(Arc::as_ref)
    }

    pub fn at(&self, path: &WorkspacePath) -> Option<&Cluster> {
        self.by_path.find(self.hasher.hash_one(path), |cluster| cluster.path == *path).map(Arc::as_ref)
    }
}

impl Table for Clusters {
    fn put(&mut self, logical: &Value) {
        self.remove(logical);
        let Some(name) = cluster_of(logical).filter(|cluster| !cluster.is_system()) else { return };
        let path = logical.annotation(annotations::PATH).and_then(WorkspacePath::parse);
        let cluster = Arc::new(Cluster {
            path: path.unwrap_or_else(|| (&name).into()),
            name,
            parent: ClusterName::parse(logical["spec"]["owner"]["cluster"].text()),
            is_orphan: logical.label(labels::ORPHANED).is_some(),
        });
        let hash_path = |cluster: &Arc<Cluster>| self.hasher.hash_one(&cluster.path);
        let hash_name = |cluster: &Arc<Cluster>| self.hasher.hash_one(&cluster.name);
        if !cluster.is_orphan {
            let place = self.by_path.entry(hash_path(&cluster), |other| other.path == cluster.path, hash_path);
            place.insert(Arc::clone(&cluster));
        }
        self.by_name.insert_unique(hash_name(&cluster), cluster, hash_name);
    }

    fn remove(&mut self, logical: &Value) {
        let Some(name) = cluster_of(logical) else { return };
        let Ok(found) = self.by_name.find_entry(self.hasher.hash_one(&name), |cluster| cluster.name == name) else {
            return;
        };
        let (cluster, _) = found.remove();
        if let Ok(found) = self.by_path.find_entry(self.hasher.hash_one(&cluster.path), |other| other.name == name) {
            found.remove();
        }
    }
}

/// Those of one shard.
#[derive(Default)]
pub(super) struct Workspaces {
    /// The cluster that each names, unless that is lost, by the parent and then by the name.
    clusters: HashMap<ClusterName, HashMap<SmolStr, ClusterName>>,
    /// The URLs of the mounts that are ready.
    pub mounts: HashMap<WorkspaceKey, String>,
    pub unavailable: HashSet<ClusterName>,
    /// False until the shard has answered once.
    pub is_complete: bool,
}

impl Workspaces {
    pub fn cluster_of(&self, parent: &ClusterName, name: &str) -> Option<&ClusterName> {
        self.clusters.get(parent)?.get(name)
    }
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
            let (parent, name) = key;
            self.clusters.entry(parent).or_default().insert(name, cluster);
        }
    }

    fn remove(&mut self, workspace: &Value) {
        let Some(key) = key_of(workspace) else { return };
        self.mounts.remove(&key);
        let (parent, name) = key;
        let Some(children) = self.clusters.get_mut(&parent) else { return };
        if let Some(cluster) = children.remove(&name) {
            self.unavailable.remove(&cluster);
        }
        if children.is_empty() {
            self.clusters.remove(&parent);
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
