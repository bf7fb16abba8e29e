//! Emptying something that is being deleted: a namespace, a CRD, a binding or a whole cluster.

use std::collections::BTreeMap;
use std::sync::Arc;

use warren_catalog::{Binding, Definition};
use warren_meta::{Object, Resource, Result};
use warren_registry::{Plan, Propagation};
use warren_store::Record;

use crate::conditions::{Problem, problem};
use crate::garbage;

/// Resources or finalizers that a message names.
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
    plan: &mut Plan<'_>,
    records: impl Iterator<Item = &'a Arc<Record>>,
    room: usize,
) -> Result<Drained> {
    delete_all(plan, records, room, Some(Propagation::Background))
}

/// Deletes the objects of a CRD, and their dependents.
pub(crate) fn drain_crd(plan: &mut Plan<'_>, crd: &Record, resource: &Resource) -> Result<Drained> {
    drain_apis(plan, crd, [resource].into_iter(), Definition::of(crd).into_iter())
}

/// Deletes the objects of a binding's resources, and their dependents.
pub(crate) fn drain_binding(plan: &mut Plan<'_>, record: &Record) -> Result<Drained> {
    let state = plan.state;
    let binding = Binding::of(record);
    let resources = binding.resources.iter().map(|bound| &bound.stored_as);
    drain_apis(plan, record, resources, binding.resources.iter().filter_map(|bound| bound.definition(state)))
}

/// `source` is the CRD or binding that serves the resources.
fn drain_apis<'a>(
    plan: &mut Plan<'_>,
    source: &Record,
    resources: impl Iterator<Item = &'a Resource>,
    definitions: impl Iterator<Item = Arc<Definition>>,
) -> Result<Drained> {
    let state = plan.state;
    let cluster = &source.key().cluster;
    let objects = resources.flat_map(|resource| state.list(cluster, resource, None));
    // Dependents of other kinds can outlive these objects, so an object's own `orphan` finalizer is honoured.
    let drained = delete_all(plan, objects, source.size(), None)?;
    if !matches!(drained, Drained::Wholly) {
        return Ok(drained);
    }
    // The snapshot still has the objects that this plan deletes.
    if !plan.is_empty() {
        return Ok(Drained::Partly);
    }
    for definition in definitions {
        for kind in definition.kinds.iter().filter(|kind| kind.served) {
            if garbage::collect_for_kind(plan, cluster, kind)? {
                return Ok(Drained::Partly);
            }
        }
    }
    Ok(Drained::Wholly)
}

fn delete_all<'a>(
    plan: &mut Plan<'_>,
    records: impl Iterator<Item = &'a Arc<Record>>,
    room: usize,
    propagation: Option<Propagation>,
) -> Result<Drained> {
    let mut held = Held::default();
    for record in records {
        let metadata = record.metadata();
        let finalizers = &metadata["finalizers"];
        // Nobody can take a finalizer off an object whose API is gone.
        let goes = finalizers.items().is_empty() || !warren_catalog::is_served(plan.state, record.key());
        if (goes || !record.is_deleting()) && !plan.has_room_for(if goes { 0 } else { record.size() }) {
            return Ok(Drained::Partly);
        }
        if goes {
            plan.erase(record);
        } else if record.is_deleting() || !plan.delete(record, propagation)? {
            *held.resources.entry(record.key().resource.clone()).or_default() += 1;
            finalizers.texts().for_each(|finalizer| *held.finalizers.entry(finalizer.into()).or_default() += 1);
        }
    }
    Ok(match held.resources.is_empty() {
        _ if !plan.has_room_for(room) => Drained::Partly,
        true => Drained::Wholly,
        false => Drained::Held(held),
    })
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

    pub fn problem(&self, reason: &'static str) -> Problem {
        problem(reason, format_args!("{}. They wait for these finalizers: {}", self.resources(), self.finalizers()))
    }
}
