//! What a WorkloadRebalancer does to bindings, and when it is done.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use crate::kinds::binding::ResourceBinding;
use crate::kinds::rebalancer::{
    ObservedWorkload, RebalanceFailure, RebalanceResult, WorkloadRebalancer, WorkloadReference,
};
use crate::time;

/// The limit of `status.observedWorkloads`.
const MAX_OUTCOMES: usize = 1000;

/// Has the binding divided afresh when it is next scheduled.
pub fn trigger(binding: &mut ResourceBinding, rebalancer: &WorkloadRebalancer) {
    let created = &rebalancer.metadata.creation_timestamp;
    binding.spec.reschedule_triggered_at = created.clone();
    // Times have whole seconds, and a workload can be added to an old rebalancer. Neither may lose the request.
    if time::parse(&binding.status.last_scheduled_time) >= time::parse(created) {
        binding.status.last_scheduled_time = None;
    }
}

/// Deals with each workload that has no outcome yet, and updates the status. `trigger_binding` calls [`trigger`] on a
/// workload's binding, and says whether there was one.
pub fn advance(
    rebalancer: &mut WorkloadRebalancer,
    now: Timestamp,
    mut trigger_binding: impl FnMut(&WorkloadReference) -> bool,
) {
    let status = &mut rebalancer.status;
    let finished = status.observed_workloads.iter().filter(|observed| observed.result.is_some());
    let finished: BTreeMap<_, _> = finished.map(|observed| (&observed.workload, observed)).collect();
    let mut outcomes = Vec::new();
    for workload in rebalancer.spec.workloads.iter().collect::<BTreeSet<_>>() {
        if let Some(&outcome) = finished.get(workload) {
            outcomes.push(outcome.clone());
            continue;
        }
        let is_triggered = trigger_binding(workload);
        outcomes.push(ObservedWorkload {
            workload: workload.clone(),
            result: Some(if is_triggered { RebalanceResult::Successful } else { RebalanceResult::Failed }),
            reason: (!is_triggered).then_some(RebalanceFailure::ReferencedBindingNotFound),
        });
    }
    // What was rebalanced stays on record when it is taken out of the spec, as far as the list's limit allows.
    let listed: BTreeSet<_> = rebalancer.spec.workloads.iter().collect();
    let removed = finished
        .values()
        .filter(|outcome| outcome.result == Some(RebalanceResult::Successful) && !listed.contains(&outcome.workload));
    let room = MAX_OUTCOMES.saturating_sub(outcomes.len());
    outcomes.extend(removed.take(room).map(|&outcome| outcome.clone()));
    outcomes.sort_by(|a, b| a.workload.cmp(&b.workload));

    if outcomes != status.observed_workloads || status.finish_time.is_none() {
        status.finish_time = Some(time::format(now));
    }
    status.observed_workloads = outcomes;
    status.observed_generation = rebalancer.metadata.generation.unwrap_or(0);
}

/// Returns when the rebalancer is to be deleted.
pub fn expires_at(rebalancer: &WorkloadRebalancer) -> Option<Timestamp> {
    Some(time::after(time::parse(&rebalancer.status.finish_time)?, rebalancer.spec.ttl_seconds_after_finished?))
}
