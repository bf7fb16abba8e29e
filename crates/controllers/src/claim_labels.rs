//! Keeps the labels of claimed objects in step with the claims, which is how open watches hear of a change to those.

use std::collections::BTreeMap;

use warren_catalog::{Binding, Claim, Export, claim_labels, consumer_term, is_claimed_in};
use warren_meta::well_known::resources::{API_BINDINGS, API_EXPORTS};
use warren_meta::{Key, Result};
use warren_store::{Loaded, Record};

use crate::audience::Audience;
use crate::cluster::Cluster;
use crate::context::Context;
use crate::controller::{Changed, Controller, Next};
use crate::wakes::Wakes;

pub(crate) struct ClaimLabels;

impl Controller for ClaimLabels {
    fn name(&self) -> &'static str {
        "permission-claim-labels"
    }

    fn wake(&self, cluster: Cluster<'_>, change: Changed<'_>, wakes: &mut Wakes<'_>) {
        let key = change.key();
        let has_label = || change.record.labels().iter().any(|(label, _)| Claim::is_label(label));
        if !change.is_gone && (has_label() || is_claimed_in(cluster.records(), &key.resource)) {
            wakes.key(key);
        }
        if key.resource == API_BINDINGS && may_change_claims(change) {
            for binding in change.previous.into_iter().chain([change.record]) {
                wake_claimed(cluster, binding, wakes);
            }
        } else if key.resource == API_EXPORTS {
            let now = Export::of(change.record);
            let before = change.previous.map(Export::of);
            let is_same = before.is_some_and(|before| before.claims == now.claims && before.identity == now.identity);
            if change.is_gone || !is_same {
                let bindings = Audience::Shared(consumer_term(&key.cluster, &key.name));
                wakes.each(bindings, |binding, wakes| {
                    wake_claimed(binding.cluster, binding.record, wakes);
                    Ok(())
                });
            }
        }
    }

    fn reconcile(&self, context: &mut Context<'_>, key: &Key) -> Result<Next> {
        let Some(record) = context.cluster.get(key) else { return Ok(Next::Done) };
        let Some(due) = overdue(context.cluster, record)? else { return Ok(Next::Done) };
        let mut object = record.value();
        warren_admission::relabel(&mut object, &due);
        context.rewrite_json(record, object)?;
        Ok(Next::Done)
    }
}

/// Whether a binding's change concerns what it accepts, or from whom.
fn may_change_claims(change: Changed<'_>) -> bool {
    let Some(before) = change.previous.filter(|_| !change.is_gone).map(Binding::of) else { return true };
    let now = Binding::of(change.record);
    before.claims != now.claims
        || (&before.export_cluster, &before.export_name) != (&now.export_cluster, &now.export_name)
        || !before.resources.iter().map(|bound| &bound.stored_as).eq(now.resources.iter().map(|bound| &bound.stored_as))
}

/// Wakes the objects of the binding's claimed resources.
fn wake_claimed(consumer: Cluster<'_>, binding: &Record, wakes: &mut Wakes<'_>) {
    for claim in &Binding::of(binding).claims {
        if consumer.count(&claim.resource, None) > 0 {
            wakes.all(consumer.all_of(&claim.resource));
        }
    }
}

/// Returns the labels that are due, unless the object has just those. They also depend on the claiming exports.
fn overdue(cluster: Cluster<'_>, record: &Record) -> Loaded<Option<BTreeMap<String, String>>> {
    let due = claim_labels(cluster.across_clusters(), record.key(), |label| record.label(label))?;
    let held = record.labels().iter().filter(|(key, _)| Claim::is_label(key));
    let is_right =
        held.map(|(key, value)| (key.as_str(), value.as_str())).eq(due.iter().map(|(key, value)| (&**key, &**value)));
    Ok((!is_right).then_some(due))
}
