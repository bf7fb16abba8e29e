//! Type-checks each generation of a ValidatingAdmissionPolicy, and reports the result in its status.

use serde_json::json;
use warren_meta::well_known::resources::VALIDATING_POLICIES;
use warren_meta::{Key, Object, Result};
use warren_registry::Plan;
use warren_store::Snapshot;

use crate::controller::{Changed, Controller, Next};

pub(crate) struct PolicyStatus;

impl Controller for PolicyStatus {
    fn name(&self) -> &'static str {
        "validatingadmissionpolicy-status"
    }

    fn wake(&self, _: &Snapshot, change: Changed<'_>, wake: &mut dyn FnMut(&Key)) {
        if change.key().resource == VALIDATING_POLICIES && !change.is_gone {
            wake(change.key());
        }
    }

    fn reconcile(&self, plan: &mut Plan<'_>, key: &Key) -> Result<Next> {
        let Some(record) = plan.state.get(key) else { return Ok(Next::Done) };
        let mut policy = record.value();
        let generation = policy["metadata"]["generation"].as_u64();
        if policy["status"]["observedGeneration"].as_u64() >= generation {
            return Ok(Next::Done);
        }
        let warnings = warren_admission::type_warnings(plan.state, record)?;
        let result = if warnings.is_empty() { json!({}) } else { json!({"expressionWarnings": warnings}) };
        policy.set(&["status", "observedGeneration"], generation);
        policy.set(&["status", "typeChecking"], result);
        plan.update(record, policy).map(|()| Next::Done)
    }
}
