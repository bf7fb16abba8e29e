//! Who holds which resource names in a cluster.
//!
//! Every grant rewrites the cluster's LogicalCluster, and so fails any other grant that was decided from the same
//! state. A CRD and a binding therefore never both win a name.

use serde::Serialize;
use serde_json::{Map, Value};
use warren_apis::Kind;
use warren_apis::k8s::crd::CustomResourceDefinition;
use warren_apis::kcp::core::LogicalCluster;
use warren_apis::kcp::schemas::Names;
use warren_apis::typed::{ObjectMeta, decode, encode};
use warren_catalog::{Binding, accepted_names};
use warren_meta::well_known::annotations::RESOURCE_BINDINGS;
use warren_meta::well_known::resources::{API_BINDINGS, CRDS};
use warren_meta::{Key, Resource, Result, SmolStr};
use warren_store::Record;

use crate::cluster::{Cluster, readable_binding};
use crate::context::{Context, edit};
use crate::controller::Changed;

/// The grants and releases of one plan.
#[derive(Default)]
pub(crate) struct NameGrants {
    /// Each resource that changes hands, with its new holder if it has one.
    changes: Vec<(SmolStr, Option<Holder>)>,
    /// The names that bindings have won in this plan, each with its group.
    granted: Vec<(SmolStr, Names)>,
}

/// An entry of the annotation that lists the holders, in kcp's form.
#[derive(Serialize)]
enum Holder {
    #[serde(rename = "c")]
    Crd(bool),
    #[serde(rename = "n")]
    Binding(SmolStr),
}

/// Returns a kind's names as a CRD spells them.
pub(crate) fn names_of(kind: &Kind) -> Names {
    Names {
        plural: kind.plural.to_string(),
        singular: Some(kind.singular.to_string()),
        kind: kind.kind.to_string(),
        list_kind: Some(kind.list_kind.to_string()),
        short_names: kind.short_names.iter().map(ToString::to_string).collect(),
        categories: Vec::new(),
    }
}

/// Returns the names that a CRD holds. The catalog keeps them with the record, which saves parsing its schemas.
fn held_by_crd(crd: &Record) -> Result<Names> {
    decode(&accepted_names(crd)).or_else(|_| Ok(crd.parse::<CustomResourceDefinition>()?.status.accepted_names))
}

/// Whether a change to a CRD or a binding may have freed a name.
pub(crate) fn may_free_names(change: Changed<'_>) -> bool {
    let Some(previous) = change.previous else { return false };
    let resource = &change.key().resource;
    if *resource == CRDS {
        let Ok(held) = held_by_crd(previous) else { return true };
        !held.plural.is_empty() && (change.is_gone || held_by_crd(change.record) != Ok(held))
    } else if *resource == API_BINDINGS {
        let before = Binding::of(previous);
        let after = Binding::of(change.record);
        let is_kept = |uid: &str| !change.is_gone && after.resources.iter().any(|bound| bound.schema_uid == uid);
        before.defect.is_some() || before.resources.iter().any(|bound| !is_kept(&bound.schema_uid))
    } else {
        false
    }
}

impl NameGrants {
    /// Returns the names in the resource's group, but for those that `asker`, a CRD or a binding, holds for that resource.
    pub fn taken(&self, cluster: Cluster<'_>, asker: &Key, resource: &Resource) -> Result<Vec<Names>> {
        let group = resource.group();
        let builtin = warren_apis::builtins().iter().filter(|kind| kind.group == group).map(|kind| names_of(kind));
        let granted = self.granted.iter().filter(|(own, _)| own == group).map(|(_, names)| names.clone());
        let mut taken: Vec<Names> = builtin.chain(granted).collect();
        for crd in cluster.crds_of_group(group).filter(|crd| crd.key() != asker) {
            taken.push(held_by_crd(crd)?);
        }
        for record in cluster.list(&API_BINDINGS) {
            for bound in readable_binding(record)?.resources.iter().filter(|bound| bound.stored_as.group() == group) {
                let is_askers = record.key() == asker && bound.stored_as.plural() == resource.plural();
                if !is_askers && let Some(definition) = cluster.definition_of(bound) {
                    taken.push(names_of(definition.any_kind()));
                }
            }
        }
        Ok(taken)
    }

    pub fn grant_to_crd(&mut self, resource: &Resource) {
        self.changes.push((resource.qualified().into(), Some(Holder::Crd(true))));
    }

    pub fn grant_to_binding(&mut self, binding: &str, kind: &Kind) {
        self.changes.push((kind.resource.qualified().into(), Some(Holder::Binding(binding.into()))));
        self.granted.push((kind.group.clone(), names_of(kind)));
    }

    pub fn release(&mut self, resource: &Resource) {
        self.changes.push((resource.qualified().into(), None));
    }

    /// Lists the holders in a LogicalCluster's metadata, as kcp does. No decision rests on that list.
    pub fn annotate(self, logical: &mut ObjectMeta) {
        let listed = logical.annotation(RESOURCE_BINDINGS).unwrap_or_default();
        let mut holders: Map<String, Value> = serde_json::from_str(listed).unwrap_or_default();
        for (resource, holder) in self.changes {
            match holder {
                Some(holder) => holders.insert(resource.into(), encode(&holder)),
                None => holders.remove(resource.as_str()),
            };
        }
        logical.set_annotation(RESOURCE_BINDINGS, &Value::from(holders).to_string());
    }

    pub fn commit(self, context: &mut Context<'_>) -> Result<()> {
        let Some(record) = context.cluster.logical_cluster().filter(|_| !self.changes.is_empty()) else {
            return Ok(());
        };
        let mut logical = edit::<LogicalCluster>(record)?;
        self.annotate(&mut logical.metadata);
        context.rewrite(record, &logical)
    }
}
