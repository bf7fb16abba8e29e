//! Emptying something that is being deleted: a namespace, a CRD, a binding or a whole cluster.
//!
//! A pass goes over the objects in as many turns as it takes. That nothing is left is decided from one snapshot.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use warren_apis::k8s::crd::CustomResourceDefinition;
use warren_apis::typed::{ObjectMeta, Problem, Reason};
use warren_catalog::{Binding, Definition, crd_name};
use warren_meta::well_known::resources::CRDS;
use warren_meta::{Key, Resource, Result};
use warren_registry::Propagation;
use warren_store::Record;

use crate::cluster::Cluster;
use crate::context::Context;
use crate::garbage;

/// A message names this many resources or finalizers at most.
const MAX_NAMED: usize = 20;

pub(crate) enum Drained {
    /// There is more to do after this plan.
    Partly,
    /// Everything has been asked to go, and finalizers hold these.
    Held(Held),
    Wholly,
}

#[derive(Clone, Default)]
pub(crate) struct Held {
    resources: BTreeMap<Resource, usize>,
    finalizers: BTreeMap<String, usize>,
}

/// Which of a reconcile's passes it is, where there are two.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Stage {
    #[default]
    Content,
    Scaffolding,
}

/// How far a pass has come.
#[derive(Clone, Default)]
pub(crate) struct Pass {
    stage: Stage,
    /// The key of the last object that has been dealt with.
    pub after: Option<Key>,
    held: Held,
}

impl Pass {
    /// Goes on where the last turn stopped, or else begins.
    pub fn resume(context: &Context<'_>, stage: Stage) -> Self {
        context.resumed::<Self>().filter(|pass| pass.stage == stage).unwrap_or(Self { stage, ..Self::default() })
    }

    /// Deletes those of the records that `is_chosen`. They must start behind `after`. `room` is the number of bytes
    /// that the caller still wants to write afterwards.
    pub fn delete<'a>(
        &self,
        context: &mut Context<'_>,
        records: impl Iterator<Item = &'a Arc<Record>>,
        is_chosen: fn(&Record) -> bool,
        room: usize,
        propagation: Option<Propagation>,
    ) -> Result<Drained> {
        let mut held = self.held.clone();
        let mut last = None;
        let mut is_cut_short = false;
        for record in records {
            is_cut_short = !context.has_time_for(record.metadata_json().len())
                || (is_chosen(record) && !delete_one(context, record, propagation, &mut held)?);
            if is_cut_short {
                break;
            }
            last = Some(record.key());
        }
        if is_cut_short || !context.has_room_for(room) {
            context.pause(Self { stage: self.stage, after: last.or(self.after.as_ref()).cloned(), held });
            return Ok(Drained::Partly);
        }
        Ok(match (held.resources.is_empty(), &self.after) {
            (false, _) => Drained::Held(held),
            // Something may have appeared behind the pass, so another one follows.
            (true, Some(_)) => Drained::Partly,
            (true, None) => Drained::Wholly,
        })
    }
}

/// Deletes all that is in the namespace under this key.
pub(crate) fn drain_namespace(context: &mut Context<'_>, namespace: &Key, room: usize) -> Result<Drained> {
    let pass = Pass::resume(context, Stage::Content);
    let (cluster, after) = (context.cluster, pass.after.as_ref());
    let content = cluster.list_after(cluster.resources_from(after), Some(&namespace.name), after);
    pass.delete(context, content, |_| true, room, Some(Propagation::Background))
}

/// Deletes the objects of a CRD, and their dependents.
pub(crate) fn drain_crd(context: &mut Context<'_>, crd: &Record, resource: &Resource) -> Result<Drained> {
    drain_apis(context, crd, [resource].into(), Definition::of(crd).into_iter())
}

/// Deletes the objects of a binding's resources, and their dependents.
pub(crate) fn drain_binding(context: &mut Context<'_>, record: &Record, binding: &Binding) -> Result<Drained> {
    let cluster = context.cluster;
    let resources = binding.resources.iter().map(|bound| &bound.stored_as).collect();
    drain_apis(context, record, resources, binding.resources.iter().filter_map(|bound| cluster.definition_of(bound)))
}

/// `source` is the CRD or binding that serves the resources.
fn drain_apis(
    context: &mut Context<'_>,
    source: &Record,
    resources: BTreeSet<&Resource>,
    definitions: impl Iterator<Item = Arc<Definition>>,
) -> Result<Drained> {
    let pass = Pass::resume(context, Stage::Content);
    let after = pass.after.as_ref();
    let resources = resources.into_iter().filter(|resource| after.is_none_or(|key| **resource >= key.resource));
    let objects = context.cluster.list_after(resources, None, after);
    // Dependents of other kinds can outlive these objects, so an object's own `orphan` finalizer is honoured.
    let drained = pass.delete(context, objects, |_| true, source.size(), None)?;
    if !matches!(drained, Drained::Wholly) {
        return Ok(drained);
    }
    // The snapshot still has the objects that this plan deletes.
    if context.has_writes() {
        return Ok(Drained::Partly);
    }
    for definition in definitions {
        for kind in definition.kinds.iter().filter(|kind| kind.served) {
            if garbage::collect_for_kind(context, kind)? {
                return Ok(Drained::Partly);
            }
        }
    }
    Ok(Drained::Wholly)
}

/// Erases the object, or marks it and adds it to `held`. Returns false if the transaction has no room for that.
fn delete_one(
    context: &mut Context<'_>,
    record: &Record,
    propagation: Option<Propagation>,
    held: &mut Held,
) -> Result<bool> {
    let finalizers = record.parse_metadata::<ObjectMeta>()?.finalizers;
    // Nobody can take a finalizer off an object whose API is gone.
    let goes = finalizers.is_empty() || !is_served(context.cluster, record)?;
    if (goes || !record.is_deleting()) && !context.has_room_for(if goes { 0 } else { record.size() }) {
        return Ok(false);
    }
    if goes {
        context.erase(record);
    } else if record.is_deleting() || !context.delete(record, propagation)? {
        count(&mut held.resources, record.key().resource.clone());
        finalizers.into_iter().for_each(|finalizer| count(&mut held.finalizers, finalizer));
    }
    Ok(true)
}

/// Keeps only the first names in their order, which are those that a message has.
fn count<Name: Ord>(counts: &mut BTreeMap<Name, usize>, name: Name) {
    *counts.entry(name).or_default() += 1;
    if counts.len() > MAX_NAMED {
        counts.pop_last();
    }
}

/// Fails if the object's API may seem gone only because its binding or its CRD cannot be read.
fn is_served(cluster: Cluster<'_>, record: &Record) -> Result<bool> {
    if warren_catalog::is_served(cluster.across_clusters(), record.key())? {
        return Ok(true);
    }
    let resource = &record.key().resource;
    if resource.identity().is_some() {
        cluster.check_bindings()?;
    } else if let Some(crd) = cluster.find(&CRDS, "", &crd_name(resource)) {
        crd.parse::<CustomResourceDefinition>()?;
    }
    Ok(false)
}

impl Held {
    pub fn resources(&self) -> String {
        let each = self.resources.iter().map(|(resource, count)| {
            format!("{}.{} has {count} resource instances", resource.plural(), resource.group())
        });
        format!("Some resources are remaining: {}", each.collect::<Vec<_>>().join(", "))
    }

    pub fn finalizers(&self) -> String {
        let each =
            self.finalizers.iter().map(|(finalizer, count)| format!("{finalizer} in {count} resource instances"));
        each.collect::<Vec<_>>().join(", ")
    }

    pub fn problem(&self, reason: Reason) -> Problem {
        Problem::new(
            reason,
            format_args!("{}. They wait for these finalizers: {}", self.resources(), self.finalizers()),
        )
    }
}
