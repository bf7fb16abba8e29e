//! Keeps the labels of claimed objects in step with the claims, which is how open watches hear of a change to those.

use std::collections::BTreeMap;

use warren_catalog::{Binding, Claim, Export, claim_labels, consumers};
use warren_meta::well_known::resources::{API_BINDINGS, API_EXPORTS};
use warren_meta::{Key, Result};
use warren_registry::Plan;
use warren_store::{Record, Snapshot};

use crate::controller::{Changed, Controller, Next};

pub(crate) struct ClaimLabels;

/// The labels that are due, unless the object has just those.
fn overdue(state: &Snapshot, record: &Record) -> Option<BTreeMap<String, String>> {
    let due = claim_labels(state, record.key(), |label| record.label(label));
    let held = record.labels().iter().filter(|(key, _)| Claim::is_label(key));
    let is_right =
        held.map(|(key, value)| (key.as_str(), value.as_str())).eq(due.iter().map(|(key, value)| (&**key, &**value)));
    (!is_right).then_some(due)
}

impl Controller for ClaimLabels {
    fn name(&self) -> &'static str {
        "permission-claim-labels"
    }

    fn wake(&self, state: &Snapshot, change: Changed<'_>, wake: &mut dyn FnMut(&Key)) {
        let key = change.key();
        if !change.is_gone && overdue(state, change.record).is_some() {
            wake(key);
        }
        let mut look_over = |binding: &Record| {
            for claim in &Binding::of(binding).claims {
                let objects = state.list(&binding.key().cluster, &claim.resource, None);
                objects.filter(|object| overdue(state, object).is_some()).for_each(|object| wake(object.key()));
            }
        };
        if key.resource == API_BINDINGS {
            change.previous.into_iter().chain([change.record]).for_each(look_over);
        } else if key.resource == API_EXPORTS {
            let (before, now) = (change.previous.map(Export::of), Export::of(change.record));
            let is_same =
                before.is_some_and(|before| (&before.claims, &before.identity) == (&now.claims, &now.identity));
            if change.is_gone || !is_same {
                consumers(state, &key.cluster, &key.name).for_each(|binding| look_over(binding));
            }
        }
    }

    fn reconcile(&self, plan: &mut Plan<'_>, key: &Key) -> Result<Next> {
        let Some(record) = plan.state.get(key) else { return Ok(Next::Done) };
        let Some(due) = overdue(plan.state, record) else { return Ok(Next::Done) };
        let mut object = record.value();
        warren_admission::relabel(&mut object, &due);
        plan.rewrite(record, object).map(|()| Next::Done)
    }
}
