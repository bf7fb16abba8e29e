//! Which cluster a path names, as far as the tables tell.
//!
//! A path is followed from Workspace to Workspace. What a LogicalCluster says of its own path counts only where no
//! Workspace can be seen, since the cluster may be an orphan whose path is another tenant's by now.

use std::sync::Arc;

use warren_meta::{ClusterName, WorkspacePath};

use super::tables::Cluster;
use super::{Index, Shard};

enum Lookup {
    Named(ClusterName),
    /// There is no such Workspace, or the watch has yet to bring it.
    Absent,
    /// The Workspace would be on a shard that has never answered.
    Unknown,
}

impl Index {
    /// The path may also be a cluster's name, or start with one.
    pub(super) fn cluster_at(&self, path: &WorkspacePath) -> Option<(Arc<Shard>, ClusterName)> {
        let shards = self.shards.load();
        let Lookup::Named(cluster) = look_up(&shards, path) else { return None };
        Some((Arc::clone(holder(&shards, &cluster)?), cluster))
    }
}

fn look_up(shards: &[Arc<Shard>], path: &WorkspacePath) -> Lookup {
    // A master can found a cluster at any free path.
    let founded = || claimant(shards, path, |cluster| cluster.parent.is_none());
    let Some(parent) = path.parent() else {
        let name = ClusterName::parse(path.as_str());
        return match name {
            Some(name) if holder(shards, &name).is_some() => Lookup::Named(name),
            _ => founded().map_or(Lookup::Unknown, Lookup::Named),
        };
    };
    let parent = match look_up(shards, &parent) {
        Lookup::Named(parent) => parent,
        Lookup::Absent => return founded().map_or(Lookup::Absent, Lookup::Named),
        Lookup::Unknown => return claimant(shards, path, |_| true).map_or(Lookup::Unknown, Lookup::Named),
    };
    let workspaces = holder(shards, &parent).map(|shard| shard.workspaces.read()).filter(|table| table.is_complete);
    match workspaces.map(|table| table.cluster_of(&parent, path.base()).cloned()) {
        Some(named) => named.or_else(founded).map_or(Lookup::Absent, Lookup::Named),
        None => {
            let child = claimant(shards, path, |cluster| cluster.parent.as_ref().is_none_or(|own| *own == parent));
            child.map_or(Lookup::Unknown, Lookup::Named)
        }
    }
}

/// Returns a cluster that says that it is at the path, and passes the test.
fn claimant(shards: &[Arc<Shard>], path: &WorkspacePath, fits: impl Fn(&Cluster) -> bool) -> Option<ClusterName> {
    shards.iter().find_map(|shard| {
        let clusters = shard.clusters.read();
        clusters.at(path).filter(|cluster| fits(cluster)).map(|cluster| cluster.name.clone())
    })
}

/// A shard that was put back from a copy may hold an orphaned copy of a cluster that is now on another.
fn holder<'a>(shards: &'a [Arc<Shard>], cluster: &ClusterName) -> Option<&'a Arc<Shard>> {
    let holders = shards.iter().filter_map(|shard| Some((shard, shard.clusters.read().named(cluster)?.is_orphan)));
    holders.min_by_key(|(_, is_orphan)| *is_orphan).map(|(shard, _)| shard)
}
