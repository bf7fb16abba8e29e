//! Emptying something that is being deleted: a namespace, a CRD, a binding or a whole cluster.

use std::collections::BTreeMap;
use std::sync::Arc;

use warren_apis::k8s::crd::CustomResourceDefinition;
use warren_apis::typed::{ObjectMeta, Problem, Reason};
use warren_catalog::{Binding, Definition, crd_name};
use warren_meta::well_known::resources::CRDS;
use warren_meta::{Resource, Result};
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

#[derive(Default)]
pub(crate) struct Held {
    resources: BTreeMap<Resource, usize>,
    finalizers: BTreeMap<String, usize>,
}

/// Deletes the content of a namespace or a cluster. `room` is the number of bytes that the caller still wants to write
/// afterwards.
pub(crate) fn drain<'a>(
    context: &mut Context<'_>,
    mut records: impl Iterator<Item = &'a Arc<Record>>,
    room: usize,
) -> Result<Drained> {
    delete_all(context, &mut records, room, Some(Propagation::Background))
}

/// Deletes the objects of a CRD, and their dependents.
pub(crate) fn drain_crd(context: &mut Context<'_>, crd: &Record, resource: &Resource) -> Result<Drained> {
    drain_apis(context, crd, [resource].into_iter(), Definition::of(crd).into_iter())
}

/// Deletes the objects of a binding's resources, and their dependents.
pub(crate) fn drain_binding(context: &mut Context<'_>, record: &Record, binding: &Binding) -> Result<Drained> {
    let cluster = context.cluster;
    let resources = binding.resources.iter().map(|bound| &bound.stored_as);
    drain_apis(context, record, resources, binding.resources.iter().filter_map(|bound| cluster.definition_of(bound)))
}

/// `source` is the CRD or binding that serves the resources.
fn drain_apis<'a>(
    context: &mut Context<'_>,
    source: &Record,
    resources: impl Iterator<Item = &'a Resource>,
    definitions: impl Iterator<Item = Arc<Definition>>,
) -> Result<Drained> {
    let cluster = context.cluster;
    let mut objects = resources.flat_map(|resource| cluster.list(resource));
    // Dependents of other kinds can outlive these objects, so an object's own `orphan` finalizer is honoured.
    let drained = delete_all(context, &mut objects, source.size(), None)?;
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

fn delete_all(
    context: &mut Context<'_>,
    records: &mut dyn Iterator<Item = &Arc<Record>>,
    room: usize,
    propagation: Option<Propagation>,
) -> Result<Drained> {
    let mut held = Held::default();
    for record in records {
        let finalizers = record.parse_metadata::<ObjectMeta>()?.finalizers;
        // Nobody can take a finalizer off an object whose API is gone.
        let goes = finalizers.is_empty() || !is_served(context.cluster, record)?;
        if (goes || !record.is_deleting()) && !context.has_room_for(if goes { 0 } else { record.size() }) {
            return Ok(Drained::Partly);
        }
        if goes {
            context.erase(record);
        } else if record.is_deleting() || !context.delete(record, propagation)? {
            *held.resources.entry(record.key().resource.clone()).or_default() += 1;
            finalizers.into_iter().for_each(|finalizer| *held.finalizers.entry(finalizer).or_default() += 1);
        }
    }
    if !context.has_room_for(room) {
        return Ok(Drained::Partly);
    }
    Ok(if held.resources.is_empty() { Drained::Wholly } else { Drained::Held(held) })
}

/// Fails if the object's API may seem gone only because its binding or its CRD cannot be read.
fn is_served(cluster: Cluster<'_>, record: &Record) -> Result<bool> {
    if warren_catalog::is_served(cluster.across_clusters(), record.key()) {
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
        let each = self.resources.iter().take(MAX_NAMED);
        let each = each.map(|(resource, count)| {
            format!("{}.{} has {count} resource instances", resource.plural(), resource.group())
        });
        format!("Some resources are remaining: {}", each.collect::<Vec<_>>().join(", "))
    }

    pub fn finalizers(&self) -> String {
        let each = self
            .finalizers
            .iter()
            .take(MAX_NAMED)
            .map(|(finalizer, count)| format!("{finalizer} in {count} resource instances"));
        each.collect::<Vec<_>>().join(", ")
    }

    pub fn problem(&self, reason: Reason) -> Problem {
        Problem::new(
            reason,
            format_args!("{}. They wait for these finalizers: {}", self.resources(), self.finalizers()),
        )
    }
}
