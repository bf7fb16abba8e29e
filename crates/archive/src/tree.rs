//! The clusters of a live workspace tree.

use std::collections::BTreeSet;
use std::sync::Arc;

use warren_catalog::{LogicalCluster, Residence, root_resource};
use warren_meta::well_known::resources::{LOGICAL_CLUSTERS, WORKSPACES};
use warren_meta::{ClusterName, Object, Result};
use warren_store::{Record, Snapshot};

#[derive(Default)]
pub(crate) struct Tree {
    pub clusters: BTreeSet<ClusterName>,
    /// The Workspaces in those whose cluster this shard does not hold.
    pub elsewhere: Vec<Arc<Record>>,
}

impl Tree {
    /// Root's tree is everything: it also has the clusters without a parent, such as homes.
    pub fn of(state: &Snapshot, top: &ClusterName) -> Self {
        let held = |cluster: &ClusterName| LogicalCluster::own_record(state, cluster);
        let mut open = vec![top.clone()];
        if *top == ClusterName::ROOT {
            let is_top =
                |cluster: &&ClusterName| held(cluster).is_some_and(|own| own.value()["spec"]["owner"].is_null());
            open.extend(state.holders_of(&LOGICAL_CLUSTERS).filter(is_top).cloned());
        }
        let workspaces = root_resource(state, &WORKSPACES).unwrap_or_default();
        let mut tree = Self::default();
        while let Some(cluster) = open.pop() {
            if !tree.clusters.insert(cluster.clone()) {
                continue;
            }
            for workspace in state.list(&cluster, &workspaces, None) {
                match cluster_of(workspace) {
                    Some(child) if held(&child).is_some() => open.push(child),
                    Some(_) => tree.elsewhere.push(Arc::clone(workspace)),
                    None => {}
                }
            }
        }
        tree
    }

    /// Fails while a migration or a restore has a part of the tree, whose content may then be incomplete.
    pub fn check_settled(&self, state: &Snapshot) -> Result<()> {
        let is_settled = self.clusters.iter().all(|cluster| Residence::of(state, cluster) != Residence::Moving);
        is_settled.then_some(()).ok_or_else(Residence::moving)
    }
}

/// `None` for a mount, and before the Workspace is scheduled.
pub(crate) fn cluster_of(workspace: &Record) -> Option<ClusterName> {
    ClusterName::parse(workspace.value()["spec"]["cluster"].text())
}

pub(crate) fn path_of(state: &Snapshot, workspace: &Record) -> String {
    format!("{}:{}", LogicalCluster::path_of(state, &workspace.key().cluster), workspace.key().name)
}
