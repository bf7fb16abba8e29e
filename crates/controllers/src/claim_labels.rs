//! Keeps the labels of claimed objects in step with the claims, which is how open watches hear of a change to those.

use std::collections::BTreeMap;

use warren_catalog::{Binding, Claim, Export, claim_labels, consumers};
use warren_meta::well_known::resources::{API_BINDINGS, API_EXPORTS};
use warren_meta::{Key, Result};
use warren_store::Record;

use crate::cluster::Cluster;
use crate::context::Context;
use crate::controller::{Changed, Controller, Next};

pub(crate) struct ClaimLabels;

impl Controller for ClaimLabels {
    fn name(&self) -> &'static str {
        "permission-claim-labels"
    }

    fn wake(&self, cluster: Cluster<'_>, change: Changed<'_>, wake: &mut dyn FnMut(&Key)) {
        let key = change.key();
        if !change.is_gone && overdue(cluster, change.record).is_some() {
            wake(key);
        }
        if key.resource == API_BINDINGS {
            for binding in change.previous.into_iter().chain([change.record]) {
                wake_claimed(cluster, binding, wake);
            }
        } else if key.resource == API_EXPORTS {
            let now = Export::of(change.record);
            let before = change.previous.map(Export::of);
            let is_same = before.is_some_and(|before| before.claims == now.claims && before.identity == now.identity);
            if change.is_gone || !is_same {
                for binding in consumers(cluster.across_clusters(), &key.cluster, &key.name) {
                    wake_claimed(cluster.other_cluster(&binding.key().cluster), binding, wake);
                }
            }
        }
    }

    fn reconcile(&self, context: &mut Context<'_>, key: &Key) -> Result<Next> {
        let Some(record) = context.cluster.get(key) else { return Ok(Next::Done) };
        let Some(due) = overdue(context.cluster, record) else { return Ok(Next::Done) };
        let mut object = record.value();
        warren_admission::relabel(&mut object, &due);
        context.rewrite_json(record, object)?;
        Ok(Next::Done)
    }
}

/// Wakes those objects of the binding's claimed resources whose labels are wrong.
fn wake_claimed(consumer: Cluster<'_>, binding: &Record, wake: &mut dyn FnMut(&Key)) {
    for claim in &Binding::of(binding).claims {
        let objects = consumer.list(&claim.resource);
        objects.filter(|object| overdue(consumer, object).is_some()).for_each(|object| wake(object.key()));
    }
}

/// Returns the labels that are due, unless the object has just those. They also depend on the claiming exports.
fn overdue(cluster: Cluster<'_>, record: &Record) -> Option<BTreeMap<String, String>> {
    let due = claim_labels(cluster.across_clusters(), record.key(), |label| record.label(label));
    let held = record.labels().iter().filter(|(key, _)| Claim::is_label(key));
    let is_right =
        held.map(|(key, value)| (key.as_str(), value.as_str())).eq(due.iter().map(|(key, value)| (&**key, &**value)));
    (!is_right).then_some(due)
}
