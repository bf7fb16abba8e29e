//! Writes a decision into its binding.

use jiff::Timestamp;
use warren_apis::typed::{Condition, encode};

use super::decide::{Decision, decide};
use super::reasons;
use super::surroundings::Surroundings;
use super::trigger::{is_ours, is_rebalancing, trigger};
use crate::kinds::binding::ResourceBinding;
use crate::marks::annotations;
use crate::time;

/// Schedules the binding if it has a [`Trigger`], and writes the outcome into it. Over settled data it changes nothing.
pub fn reschedule(binding: &mut ResourceBinding, around: &Surroundings) -> Option<Decision> {
    if !is_ours(binding) {
        return None;
    }
    if trigger(binding, around.fleet).is_none() {
        binding.status.scheduler_observed_generation = binding.metadata.generation.unwrap_or(0);
        return None;
    }
    let decision = decide(binding, around);
    let changes_spec = decision.clusters != binding.spec.clusters;
    record(binding, &decision, changes_spec, around.now);
    Some(decision)
}

/// `changes_spec` says whether storing the binding will raise its generation.
pub(crate) fn record(binding: &mut ResourceBinding, decision: &Decision, changes_spec: bool, now: Timestamp) {
    let condition = match &decision.problem {
        None => {
            record_success(binding, decision, changes_spec, now);
            Condition::new(reasons::CONDITION.into(), true, reasons::SUCCESS.into(), "The clusters have been chosen.")
        }
        Some(problem) => {
            let outcome = if decision.clusters.is_empty() { "" } else { " The last placement stays." };
            let message = format!("{}.{outcome}", problem.message);
            Condition::new(reasons::CONDITION.into(), false, problem.reason.clone(), message)
        }
    };
    binding.spec.clusters = decision.clusters.clone();
    binding.status.conditions.set(condition, &time::format(now));
    binding.status.scheduler_observed_generation =
        binding.metadata.generation.unwrap_or(0).saturating_add(changes_spec.into());
}

fn record_success(binding: &mut ResourceBinding, decision: &Decision, changes_spec: bool, now: Timestamp) {
    if changes_spec || is_rebalancing(binding) || binding.status.last_scheduled_time.is_none() {
        // A request from a clock that is ahead must be met once, and not at every look until its time has come.
        let requested = time::parse(&binding.spec.reschedule_triggered_at).unwrap_or(now);
        binding.status.last_scheduled_time = Some(time::format(now.max(requested)));
    }
    binding.status.scheduler_observing_affinity_name = decision.affinity_name.clone();
    binding.metadata.set_annotation(annotations::APPLIED_PLACEMENT, &encode(&binding.spec.placement).to_string());
}
