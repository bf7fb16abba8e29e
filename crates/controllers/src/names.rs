//! Who holds which resource names in a cluster.
//!
//! Every grant rewrites the cluster's LogicalCluster, and so fails any other grant that was decided from the same
//! state. A CRD and a binding therefore never both win a name.

use serde_json::{Map, Value, json};
use warren_apis::Kind;
use warren_catalog::{Binding, LogicalCluster, accepted_names, crds_of_group};
use warren_meta::well_known::annotations::RESOURCE_BINDINGS;
use warren_meta::well_known::resources::API_BINDINGS;
use warren_meta::{ClusterName, Key, Object, Resource, Result, SmolStr};
use warren_registry::Plan;
use warren_store::Snapshot;

/// The grants and releases of one plan.
#[derive(Default)]
pub(crate) struct Names {
    /// A resource, and its entry in the annotation; null releases it.
    changes: Vec<(SmolStr, Value)>,
    /// Names that a binding has won in this plan, by group.
    granted: Vec<(SmolStr, Value)>,
}

/// As a CRD spells them.
pub(crate) fn names_of(kind: &Kind) -> Value {
    json!({"plural": kind.plural, "singular": kind.singular, "shortNames": kind.short_names, "kind": kind.kind, "listKind": kind.list_kind})
}

impl Names {
    /// The names in the resource's group, but for those that `asker`, a CRD or a binding, holds for that resource.
    pub fn taken(&self, state: &Snapshot, asker: &Key, resource: &Resource) -> Vec<Value> {
        let (cluster, group) = (&asker.cluster, resource.group());
        let builtin = warren_apis::builtins().iter().filter(|kind| kind.group == group).map(|kind| names_of(kind));
        let crds = crds_of_group(state, cluster, group).filter(|crd| crd.key() != asker).map(|crd| accepted_names(crd));
        let granted = self.granted.iter().filter(|(own, _)| own == group).map(|(_, names)| names.clone());
        let mut taken: Vec<Value> = builtin.chain(crds).chain(granted).collect();
        for record in state.list(cluster, &API_BINDINGS, None) {
            let binding = Binding::of(record);
            let in_group = binding.resources.iter().filter(|bound| bound.stored_as.group() == group);
            let others =
                in_group.filter(|bound| record.key() != asker || bound.stored_as.plural() != resource.plural());
            taken.extend(
                others.filter_map(|bound| bound.definition(state)).map(|definition| names_of(definition.any_kind())),
            );
        }
        taken
    }

    pub fn grant_to_crd(&mut self, resource: &Resource) {
        self.changes.push((resource.qualified().into(), json!({"c": true})));
    }

    pub fn grant_to_binding(&mut self, binding: &str, kind: &Kind) {
        self.changes.push((kind.resource.qualified().into(), json!({"n": binding})));
        self.granted.push((kind.group.clone(), names_of(kind)));
    }

    pub fn release(&mut self, resource: &Resource) {
        self.changes.push((resource.qualified().into(), Value::Null));
    }

    /// Lists the holders on the LogicalCluster, as kcp does.
    pub fn annotate(self, logical_cluster: &mut Value) {
        let listed = logical_cluster.annotation(RESOURCE_BINDINGS).unwrap_or_default();
        let mut holders: Map<String, Value> = serde_json::from_str(listed).unwrap_or_default();
        holders.extend(self.changes.into_iter().map(|(resource, holder)| (resource.into(), holder)));
        holders.retain(|_, holder| !holder.is_null());
        logical_cluster.set_annotation(RESOURCE_BINDINGS, &Value::from(holders).to_string());
    }

    pub fn commit(self, plan: &mut Plan<'_>, cluster: &ClusterName) -> Result<()> {
        let Some(record) = LogicalCluster::record(plan.state, cluster).filter(|_| !self.changes.is_empty()) else {
            return Ok(());
        };
        let mut logical_cluster = record.value();
        self.annotate(&mut logical_cluster);
        plan.rewrite(record, logical_cluster)
    }
}
