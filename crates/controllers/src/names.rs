//! Who holds which resource names in a cluster.
//!
//! Every grant rewrites the cluster's LogicalCluster, and so fails any other grant that was decided from the same
//! state. A CRD and a binding therefore never both win a name.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use serde::Serialize;
use serde_json::{Map, Value};
use warren_apis::Kind;
use warren_apis::k8s::crd::CustomResourceDefinition;
use warren_apis::kcp::core::LogicalCluster;
use warren_apis::kcp::schemas::Names;
use warren_apis::typed::{ObjectMeta, decode, encode};
use warren_catalog::{Binding, Bound, Definition, accepted_names};
use warren_meta::well_known::annotations::RESOURCE_BINDINGS;
use warren_meta::well_known::resources::{API_BINDINGS, CRDS};
use warren_meta::{Key, Resource, Result, SmolStr};
use warren_store::{Record, Term};

use crate::cluster::Cluster;
use crate::context::{Context, edit};
use crate::controller::Changed;

/// The annotation lists this many holders at most, since each grant rewrites it.
const MAX_LISTED: usize = 100;
/// A CRD with more names is not filed under each, but checked whenever a name of its group is wanted.
const MAX_FILED_NAMES: usize = 32;
/// If more of the shard's schemas than this have a wanted name, it is cheaper to go through the cluster's bindings.
const MAX_NAMESAKES: usize = 64;
/// The term of the CRDs that lack a name that they want.
pub(crate) const DENIED_CRDS: [&str; 1] = ["denied crd"];

/// Returns the term of the CRDs that hold a name in a group. Under the empty name are those that may hold any.
fn name_term<'a>(group: &'a str, name: &'a str) -> [&'a str; 3] {
    ["holds name", group, name]
}

fn each_name(names: &Names) -> impl Iterator<Item = &str> {
    let all = [&names.plural, &names.kind].into_iter().chain(&names.singular).chain(&names.list_kind);
    all.chain(&names.short_names).map(String::as_str).filter(|name| !name.is_empty())
}

/// Files CRDs, and the shard's copies of bound schemas, under the names that they hold.
pub(crate) fn index(record: &Record, terms: &mut Vec<Term>) {
    let Key { resource, name, .. } = record.key();
    if *resource != CRDS {
        return;
    }
    let Ok(CustomResourceDefinition { spec, status, .. }) = record.parse() else {
        let group = name.split_once('.').map_or("", |(_, group)| if group == "core" { "" } else { group });
        return terms.push(Term::new(&name_term(group, "")));
    };
    let held = &status.accepted_names;
    if each_name(held).count() > MAX_FILED_NAMES {
        terms.push(Term::new(&name_term(&spec.group, "")));
    } else {
        terms.extend(each_name(held).map(|name| Term::new(&name_term(&spec.group, name))));
    }
    if *held != spec.names {
        terms.push(Term::new(&DENIED_CRDS));
    }
}

/// Returns the CRDs that may hold one of the wanted names. One that holds several is repeated.
fn namesakes<'a>(cluster: Cluster<'a>, group: &'a str, wanted: &'a Names) -> impl Iterator<Item = &'a Arc<Record>> {
    each_name(wanted).chain([""]).flat_map(move |name| cluster.lookup(&name_term(group, name)))
}

/// Shows `visit` the bound resources that may hold one of the wanted names, each with its binding.
fn bound_namesakes(cluster: Cluster<'_>, group: &str, wanted: &Names, mut visit: impl FnMut(&Key, &Bound)) {
    if cluster.count(&API_BINDINGS, None) == 0 {
        return;
    }
    let copies = Vec::from_iter(namesakes(cluster.schema_copies(), group, wanted).take(MAX_NAMESAKES + 1));
    if copies.len() > MAX_NAMESAKES {
        for record in cluster.list(&API_BINDINGS) {
            let binding = Binding::of(record);
            let of_group = binding.resources.iter().filter(|bound| bound.stored_as.group() == group);
            of_group.for_each(|bound| visit(record.key(), bound));
        }
        return;
    }
    let definitions = copies.into_iter().filter_map(|copy| Definition::of(copy));
    for resource in BTreeSet::from_iter(definitions.map(|definition| definition.any_kind().resource.clone())) {
        if let Some((record, binding)) = cluster.binding_of(&resource)
            && let Some(bound) = binding.bound(&resource)
        {
            visit(record.key(), bound);
        }
    }
}

/// The grants and releases of one plan.
#[derive(Default)]
pub(crate) struct NameGrants {
    /// Each resource that changes hands, with its new holder if it has one.
    changes: Vec<(SmolStr, Option<Holder>)>,
    /// The names that bindings have won in this plan.
    granted: Vec<Names>,
    /// Each group and name, with the places in `granted` that have it.
    places: HashMap<(SmolStr, SmolStr), Vec<usize>>,
    /// The size of the schemas that they have bound.
    pub schema_bytes: usize,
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
    /// Returns the names of all in the resource's group who may hold a `wanted` one, but for those that `asker`, a CRD
    /// or a binding, holds for that resource.
    pub fn taken(&self, cluster: Cluster<'_>, asker: &Key, resource: &Resource, wanted: &Names) -> Result<Vec<Names>> {
        let group = resource.group();
        let builtin = warren_apis::builtins().iter().filter(|kind| kind.group == group).map(|kind| names_of(kind));
        let places = each_name(wanted).filter_map(|name| self.places.get(&(group.into(), name.into()))).flatten();
        let granted = BTreeSet::from_iter(places).into_iter().map(|place| self.granted[*place].clone());
        let mut taken: Vec<Names> = builtin.chain(granted).collect();
        let crds = namesakes(cluster, group, wanted).filter(|crd| crd.key() != asker);
        for crd in BTreeMap::from_iter(crds.map(|crd| (crd.version(), crd))).into_values() {
            taken.push(held_by_crd(crd)?);
        }
        cluster.check_bindings()?;
        bound_namesakes(cluster, group, wanted, |binding, bound| {
            let is_askers = binding == asker && bound.stored_as.plural() == resource.plural();
            if !is_askers && let Some(definition) = cluster.definition_of(bound) {
                taken.push(names_of(definition.any_kind()));
            }
        });
        Ok(taken)
    }

    pub fn grant_to_crd(&mut self, resource: &Resource) {
        self.changes.push((resource.qualified().into(), Some(Holder::Crd(true))));
    }

    pub fn grant_to_binding(&mut self, binding: &str, kind: &Kind) {
        self.changes.push((kind.resource.qualified().into(), Some(Holder::Binding(binding.into()))));
        let names = names_of(kind);
        for name in each_name(&names) {
            self.places.entry((kind.group.clone(), name.into())).or_default().push(self.granted.len());
        }
        self.granted.push(names);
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
                Some(_) if holders.len() >= MAX_LISTED && !holders.contains_key(resource.as_str()) => None,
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
