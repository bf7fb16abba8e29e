//! Takes an archive of a tree from one snapshot, which is what makes it consistent.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use warren_archive_format::{Encoder, Origin};
use warren_catalog::{Binding, LogicalCluster, Lost, WorkspaceRef, is_orphaned};
use warren_meta::well_known::finalizers;
use warren_meta::well_known::resources::{API_BINDINGS, CLUSTER_ROLES, LOGICAL_CLUSTERS};
use warren_meta::{ClusterName, Key, Object, Result, now};
use warren_store::{Record, Rendering, Snapshot};

use crate::partial::refuse_partial;
use crate::tree::{Tree, path_of};

/// Each piece of the archive has about this much JSON.
const PIECE_BYTES: usize = 128 << 10;

/// The pieces of an archive, each made when it is asked for.
pub struct Backup {
    records: std::vec::IntoIter<Arc<Record>>,
    encoder: Option<Encoder>,
}

impl Backup {
    pub fn of(state: &Snapshot, top: &ClusterName, allows_partial: bool) -> Result<Self> {
        let tree = Tree::of(state, top);
        tree.check_settled(state)?;
        let out_of_reach = out_of_reach(state, top, &tree);
        if !allows_partial {
            refuse_partial("backup", &out_of_reach)?;
        }
        let owner = LogicalCluster::record(state, top).and_then(|logical| WorkspaceRef::of(state, logical));
        let workspace = owner.and_then(|owner| owner.naming(state, top));
        let mut encoder = Encoder::new(Origin {
            path: LogicalCluster::path_of(state, top).to_string(),
            cluster: top.to_string(),
            created: now(),
            workspace: workspace.map(|workspace| workspace.value()),
        });
        out_of_reach.iter().for_each(|what| encoder.skipped(what));

        let left_out: HashSet<&Key> = tree.elsewhere.iter().map(|workspace| workspace.key()).collect();
        let content = tree.clusters.iter().flat_map(|cluster| state.content(cluster));
        let mut records: Vec<_> = content.filter(|record| !left_out.contains(record.key())).cloned().collect();
        let mut schemas = BTreeMap::new();
        for binding in tree.clusters.iter().flat_map(|cluster| state.list(cluster, &API_BINDINGS, None)) {
            schemas.extend(Binding::of(binding).schemas(state).map(|schema| (schema.key(), schema)));
        }
        records.extend(schemas.into_values().cloned());
        if *top == ClusterName::ROOT {
            let is_rbac = |record: &&Arc<Record>| record.key().resource.group() == CLUSTER_ROLES.group();
            records.extend(state.content(&ClusterName::ADMIN).filter(is_rbac).filter(|own| is_edited(own)).cloned());
        }
        Ok(Self { records: records.into_iter(), encoder: Some(encoder) })
    }

    /// Whether any that is still to come is encrypted at rest.
    pub fn has_sealed_objects(&self) -> bool {
        self.records.as_slice().iter().any(|record| record.is_sealed())
    }

    /// How many are still to come.
    pub fn objects(&self) -> usize {
        self.records.len()
    }
}

/// The parts of the tree that other shards hold or that are lost, and for root the orphans, which are in no tree.
fn out_of_reach(state: &Snapshot, top: &ClusterName, tree: &Tree) -> Vec<String> {
    // A deleted Workspace may wait for a finalizer after its cluster has gone.
    let has_cluster =
        |workspace: &&Arc<Record>| !workspace.is_deleting() || workspace.value().has_finalizer(finalizers::WORKSPACE);
    let elsewhere = |path: &str| format!("{path}, with all below it: it is on another shard");
    let mut missing = Vec::new();
    for child in tree.elsewhere.iter().filter(has_cluster) {
        let path = path_of(state, child);
        missing.push(if Lost::is_shown_by(&child.value()) { format!("{path}: it is lost") } else { elsewhere(&path) });
    }
    if *top == ClusterName::ROOT {
        for logical in state.holders_of(&LOGICAL_CLUSTERS).filter_map(|cluster| LogicalCluster::record(state, cluster))
        {
            if logical.is_mirror() && logical.value()["spec"]["owner"].is_null() {
                missing.push(elsewhere(LogicalCluster::of(logical).path.as_str()));
            } else if !logical.is_mirror() && is_orphaned(logical) && !logical.is_deleting() {
                missing.push(format!("the orphan {}: see `warren orphans`", logical.key().cluster));
            }
        }
    }
    missing
}

/// Whether a client has written the object. What the server alone has made has no field managers.
pub(crate) fn is_edited(record: &Record) -> bool {
    !record.metadata()["managedFields"].items().is_empty()
}

impl Iterator for Backup {
    type Item = Vec<u8>;

    fn next(&mut self) -> Option<Vec<u8>> {
        let mut bytes = 0;
        let mut json = Vec::new();
        while bytes < PIECE_BYTES {
            let Some(record) = self.records.next() else { return self.encoder.take().map(Encoder::finish) };
            json.clear();
            record.render(0, Rendering::default(), &mut json);
            self.encoder.as_mut()?.object(record.key(), &json);
            bytes += json.len();
        }
        self.encoder.as_mut().map(Encoder::take)
    }
}
