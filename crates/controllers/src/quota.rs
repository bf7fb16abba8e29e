//! Shows a quota's use in its status. Admission enforces the limit, and does not depend on this.

use serde_json::{Map, Value, json};
use warren_admission::quota::{Quota, counting};
use warren_catalog::bound_resource;
use warren_meta::well_known::resources::RESOURCE_QUOTAS;
use warren_meta::{Key, Result};
use warren_registry::Plan;
use warren_store::Snapshot;

use crate::controller::{Changed, Controller, Next};

pub(crate) struct Quotas;

impl Controller for Quotas {
    fn name(&self) -> &'static str {
        "resourcequota"
    }

    fn wake(&self, state: &Snapshot, change: Changed<'_>, wake: &mut dyn FnMut(&Key)) {
        if change.key().resource == RESOURCE_QUOTAS {
            wake(change.key());
        }
        if change.is_gone || change.previous.is_none() {
            counting(state, change.key()).for_each(|quota| wake(quota.key()));
        }
    }

    fn reconcile(&self, plan: &mut Plan<'_>, key: &Key) -> Result<Next> {
        let state = plan.state;
        let Some(record) = state.get(key) else { return Ok(Next::Done) };
        let (quota, mut object) = (Quota::of(record), record.value());
        let hard = object["spec"]["hard"].as_object().cloned().unwrap_or_default();
        // What is not a count of objects, such as CPU, is used by nothing in a workspace.
        let mut used: Map<String, Value> = hard.keys().map(|name| (name.clone(), "0".into())).collect();
        for limit in &quota.limits {
            let binding = bound_resource(state, &key.cluster, &limit.resource);
            let bound = binding.as_ref().and_then(|(_, binding)| binding.bound(&limit.resource));
            let namespace = (!quota.is_workspace_wide).then_some(key.namespace.as_str());
            let count = state.count(&key.cluster, bound.map_or(&limit.resource, |bound| &bound.stored_as), namespace);
            used.insert(limit.name.to_string(), as_quantity(count).into());
        }
        object["status"] = if hard.is_empty() { json!({}) } else { json!({"hard": hard, "used": used}) };
        plan.update(record, object).map(|()| Next::Done)
    }
}

fn as_quantity(count: usize) -> String {
    let suffix = [(1_000_000, "M"), (1000, "k")].into_iter().find(|(unit, _)| count > 0 && count.is_multiple_of(*unit));
    suffix.map_or_else(|| count.to_string(), |(unit, suffix)| format!("{}{suffix}", count / unit))
}
