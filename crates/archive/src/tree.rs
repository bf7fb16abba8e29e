//! The clusters of a live workspace tree. Finding them reads only Workspaces, and wakes nothing.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::Deserialize;
use serde::de::IgnoredAny;
use warren_catalog::{LogicalCluster, Residence, named_cluster, root_resource};
use warren_meta::well_known::resources::{LOGICAL_CLUSTERS, WORKSPACES};
use warren_meta::{ClusterName, Result};
use warren_store::{Record, Scope, SharedTerm, Snapshot, Term};

use crate::reader::Reader;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Owned {
    spec: OwnedSpec,
}

#[derive(Default, Deserialize)]
struct OwnedSpec {
    owner: Option<IgnoredAny>,
}

fn parentless_term() -> SharedTerm {
    SharedTerm::new(&["parentless"])
}

pub(crate) fn index(record: &Record, terms: &mut Vec<Term>) {
    if record.key().resource == LOGICAL_CLUSTERS && record.parse::<Owned>().unwrap_or_default().spec.owner.is_none() {
        terms.push(parentless_term().into());
    }
}

/// Returns root and the homes, also those that other shards hold.
pub(crate) fn parentless(state: &Snapshot) -> impl Iterator<Item = &ClusterName> {
    state.clusters_under(parentless_term(), None)
}

#[derive(Default)]
pub(crate) struct Tree {
    pub clusters: BTreeSet<ClusterName>,
    /// The Workspaces in those whose cluster this shard does not hold.
    pub elsewhere: Vec<Arc<Record>>,
}

impl Tree {
    /// Root's tree is everything: it also has the clusters without a parent, such as homes.
    pub fn of(reader: &Reader, top: &ClusterName) -> Result<Self> {
        let state = reader.state();
        let mut open = vec![top.clone()];
        if *top == ClusterName::ROOT {
            open.extend(parentless(state).filter(|cluster| Residence::is_own(state, cluster)).cloned());
        }
        let workspaces = root_resource(state, &WORKSPACES).unwrap_or_default();
        let mut tree = Self::default();
        while let Some(cluster) = open.pop() {
            if !tree.clusters.insert(cluster.clone()) || state.count(&cluster, &workspaces) == 0 {
                continue;
            }
            reader.scan(&Scope { cluster: Some(cluster), ..Scope::everywhere(&workspaces) }, |workspace| {
                match named_cluster(workspace) {
                    Some(child) if Residence::is_own(state, &child) => open.push(child),
                    Some(_) => tree.elsewhere.push(Arc::clone(workspace)),
                    // It is a mount, or is not scheduled yet.
                    None => {}
                }
                Ok(())
            })?;
        }
        Ok(tree)
    }

    /// Fails while a migration or a restore has a part of the tree, whose content may then be incomplete.
    pub fn check_settled(&self, state: &Snapshot) -> Result<()> {
        let is_settled = self.clusters.iter().all(|cluster| Residence::of(state, cluster) != Residence::Moving);
        is_settled.then_some(()).ok_or_else(Residence::moving)
    }
}

pub(crate) fn path_of(state: &Snapshot, workspace: &Record) -> String {
    format!("{}:{}", LogicalCluster::path_of(state, &workspace.key().cluster), workspace.key().name)
}
