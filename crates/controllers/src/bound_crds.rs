//! The shard's own copy of each schema in use, so that consumers keep their API whatever the provider deletes.

use std::cell::RefCell;
use std::collections::HashMap;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde_json::{Value, json};
use warren_catalog::{Binding, users_of_schema};
use warren_meta::well_known::resources::{API_BINDINGS, CRDS};
use warren_meta::{ClusterName, Key, Object, Result};
use warren_registry::Plan;
use warren_store::{Record, Snapshot};

use crate::controller::{Changed, Controller, Next};

/// A label with the second since which no binding has used the copy. No binding is made to a copy that has it, and
/// the copy goes only long afterwards, so the two cannot race.
const UNUSED_SINCE: &str = "warren.io/unused-since";
/// A binding that has just prepared a copy needs a moment to use it.
const GRACE: Duration = Duration::from_secs(60);
const KEPT_UNUSED: Duration = Duration::from_secs(30 * 60);

fn key_of(schema_uid: &str) -> Key {
    Key::new(&ClusterName::BOUND_CRDS, &CRDS, "", schema_uid)
}

pub(crate) fn is_ready(state: &Snapshot, schema: &Record) -> bool {
    state.get(&key_of(schema.uid())).is_some_and(|copy| copy.label(UNUSED_SINCE).is_none())
}

/// Makes the copy of an APIResourceSchema ready for the next plan.
pub(crate) fn prepare(plan: &mut Plan<'_>, schema: &Record) -> Result<()> {
    if let Some(copy) = plan.state.get(&key_of(schema.uid())) {
        let mut crd = copy.value();
        crd.remove_label(UNUSED_SINCE);
        return plan.update(copy, crd);
    }
    let mut crd = bound_crd(schema.key(), &schema.value(), &plan.time);
    plan.create(&ClusterName::BOUND_CRDS, &CRDS, &mut crd)
}

/// The copy of the APIResourceSchema under `key`.
pub fn bound_crd(key: &Key, schema: &Value, time: &str) -> Value {
    let mut crd = warren_apis::crd_from_resource_schema(schema);
    crd.set(&["metadata", "name"], schema.uid());
    crd.set_annotation("apis.kcp.io/schema-cluster", key.cluster.as_str());
    crd.set_annotation("apis.kcp.io/schema-name", &key.name);
    let established = json!({"type": "Established", "status": "True", "lastTransitionTime": time});
    crd["status"] = json!({"acceptedNames": crd["spec"]["names"], "conditions": [established]});
    crd
}

#[derive(Default)]
pub(crate) struct BoundCrds {
    /// Since when each copy without the label has been seen unused, and at which version.
    idle: RefCell<HashMap<Key, (u64, Instant)>>,
}

impl Controller for BoundCrds {
    fn name(&self) -> &'static str {
        "bound-crds"
    }

    fn wake(&self, state: &Snapshot, change: Changed<'_>, wake: &mut dyn FnMut(&Key)) {
        let key = change.key();
        if key.resource == CRDS && key.cluster == ClusterName::BOUND_CRDS {
            wake(key);
        } else if let Some(previous) = change.previous.filter(|_| key.resource == API_BINDINGS) {
            let binding = Binding::of(previous);
            let unused =
                binding.resources.iter().filter(|bound| users_of_schema(state, &bound.schema_uid).next().is_none());
            unused.for_each(|bound| wake(&key_of(&bound.schema_uid)));
        }
    }

    fn reconcile(&self, plan: &mut Plan<'_>, key: &Key) -> Result<Next> {
        let idle = self.idle.borrow_mut().remove(key);
        let Some(copy) = plan.state.get(key) else { return Ok(Next::Done) };
        let idle = idle.filter(|(version, _)| *version == copy.version()).unwrap_or((copy.version(), Instant::now()));
        let is_used = users_of_schema(plan.state, &key.name).next().is_some();
        let mut crd = copy.value();
        let now = Timestamp::now().as_second();
        let left = |since: i64| KEPT_UNUSED.checked_sub(Duration::from_secs(now.saturating_sub(since).max(0) as u64));
        match copy.label(UNUSED_SINCE).and_then(|since| since.parse().ok()) {
            _ if is_used => crd.remove_label(UNUSED_SINCE),
            Some(since) => match left(since) {
                Some(left) => return Ok(Next::After(left + Duration::from_secs(1))),
                None => {
                    plan.erase(copy);
                    return Ok(Next::Done);
                }
            },
            None if idle.1.elapsed() < GRACE => {
                self.idle.borrow_mut().insert(key.clone(), idle);
                return Ok(Next::After(GRACE));
            }
            None => crd.set_label(UNUSED_SINCE, &now.to_string()),
        }
        plan.update(copy, crd).map(|()| Next::Done)
    }
}
