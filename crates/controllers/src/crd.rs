//! Establishes a CRD once its names are free, and deletes its objects before it goes.

use serde_json::Value;
use warren_apis::crd::{accept_names, record_approval, set_condition};
use warren_catalog::{accepted_names, crd_name, crds_of_group};
use warren_meta::well_known::finalizers;
use warren_meta::well_known::resources::{API_BINDINGS, CRDS};
use warren_meta::{ClusterName, Key, Object, Resource, Result};
use warren_registry::Plan;
use warren_store::Snapshot;

use crate::controller::{Changed, Controller, Next};
use crate::drain::{Drained, drain_crd};
use crate::names::Names;

pub(crate) struct Crds;

/// Whether a change to a CRD or binding may have freed a name.
pub(crate) fn may_free_names(change: Changed<'_>) -> bool {
    let Some(previous) = change.previous else { return false };
    match &change.key().resource {
        resource if *resource == CRDS => {
            let held = accepted_names(previous);
            held["plural"] != "" && (change.is_gone || held != accepted_names(change.record))
        }
        resource if *resource == API_BINDINGS => {
            let schemas = |record| {
                warren_catalog::Binding::of(record)
                    .resources
                    .iter()
                    .map(|bound| bound.schema_uid.clone())
                    .collect::<Vec<_>>()
            };
            let (before, after) = (schemas(previous), schemas(change.record));
            before.iter().any(|schema| change.is_gone || !after.contains(schema))
        }
        _ => false,
    }
}

impl Controller for Crds {
    fn name(&self) -> &'static str {
        "crd"
    }

    fn takes_turns(&self) -> bool {
        true
    }

    fn wake(&self, state: &Snapshot, change: Changed<'_>, wake: &mut dyn FnMut(&Key)) {
        let key = change.key();
        if key.cluster == ClusterName::BOUND_CRDS {
            return;
        }
        if key.resource == CRDS {
            wake(key);
        } else if change.record.is_deleting() && change.is_gone {
            let crd = state.find(&key.cluster, &CRDS, "", &crd_name(&key.resource));
            crd.filter(|crd| crd.is_deleting()).inspect(|crd| wake(crd.key()));
        }
        if may_free_names(change) {
            match key.name.split_once('.').filter(|_| key.resource == CRDS) {
                Some((_, group)) => crds_of_group(state, &key.cluster, group).for_each(|crd| wake(crd.key())),
                None => state.list(&key.cluster, &CRDS, None).for_each(|crd| wake(crd.key())),
            }
        }
    }

    fn reconcile(&self, plan: &mut Plan<'_>, key: &Key) -> Result<Next> {
        let state = plan.state;
        let Some(record) = state.get(key) else { return Ok(Next::Done) };
        let mut crd = record.value();
        let resource = Resource::new(crd["spec"]["group"].text(), crd["spec"]["names"]["plural"].text());
        let held = crd["status"]["acceptedNames"].clone();
        let holds_resource = |names: &Value| !names["plural"].text().is_empty();
        let mut names = Names::default();
        if !record.is_deleting() {
            accept_names(&crd, &names.taken(state, key, &resource)).record(&mut crd);
            record_approval(&mut crd);
            if crd["status"]["acceptedNames"] != held && holds_resource(&crd["status"]["acceptedNames"]) {
                names.grant_to_crd(&resource);
            }
        } else if crd.has_finalizer(finalizers::CRD) {
            plan.guard(record);
            match drain_crd(plan, record, &resource)? {
                Drained::Partly => return Ok(Next::Again),
                Drained::Held(_) => {
                    let message = "CustomResource deletion is in progress";
                    set_condition(&mut crd, "Terminating", true, "InstanceDeletionInProgress", message);
                }
                Drained::Wholly => {
                    set_condition(&mut crd, "Terminating", false, "InstanceDeletionCompleted", "removed all instances");
                    crd.remove_finalizer(finalizers::CRD);
                    if holds_resource(&held) {
                        names.release(&resource);
                    }
                }
            }
        }
        plan.update(record, crd)?;
        names.commit(plan, &key.cluster).map(|()| Next::Done)
    }
}
