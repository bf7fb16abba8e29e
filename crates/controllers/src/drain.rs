//! Emptying something that is being deleted: a namespace, a CRD, a binding or a whole cluster.

use std::collections::BTreeMap;
use std::sync::Arc;

use warren_meta::{Object, Resource, Result};
use warren_registry::{Plan, Propagation};
use warren_store::Record;

use crate::conditions::{Problem, problem};

/// Resources or finalizers that a message names.
const MAX_NAMED: usize = 20;

pub(crate) enum Drained {
    /// The plan is full.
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

/// `room` is the number of bytes that the caller still wants to write afterwards.
pub(crate) fn drain<'a>(
    plan: &mut Plan<'_>,
    records: impl Iterator<Item = &'a Arc<Record>>,
    room: usize,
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
        } else if record.is_deleting() || !plan.delete(record, Some(Propagation::Background))? {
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
