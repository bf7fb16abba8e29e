//! When a binding is scheduled again.

use super::reasons;
use super::terms::Terms;
use crate::fleet::Fleet;
use crate::kinds::binding::ResourceBinding;
use crate::kinds::placement::Placement;
use crate::marks::annotations;
use crate::shape::Shape;
use crate::strategy::Strategy;
use crate::time;

const SCHEDULER_NAME: &str = "default-scheduler";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Trigger {
    /// The binding is new, or its last scheduling failed.
    NotScheduled,
    PlacementChanged,
    /// `rescheduleTriggeredAt` is later than `lastScheduledTime`.
    Rebalance,
    /// Nothing is divided, so the binding follows every change of the clusters.
    FollowsClusters,
    ReplicasChanged,
    /// A target was deleted, or the policy no longer selects it.
    TargetLost,
}

/// A binding whose replicas are divided has no trigger in a change of capacity or in a new cluster, so nothing moves.
pub fn trigger(binding: &ResourceBinding, fleet: &Fleet) -> Option<Trigger> {
    let spec = &binding.spec;
    let placement = spec.placement.as_ref().filter(|_| is_ours(binding))?;
    if !binding.status.conditions.is_true(reasons::CONDITION.into()) {
        return Some(Trigger::NotScheduled);
    }
    if applied_placement(binding).as_ref() != Some(placement) {
        return Some(Trigger::PlacementChanged);
    }
    if is_rebalancing(binding) {
        return Some(Trigger::Rebalance);
    }
    let shape = Shape::of(spec);
    if shape != Shape::Replicas || Strategy::of(placement) == Strategy::Duplicated {
        return Some(Trigger::FollowsClusters);
    }
    if spec.clusters.iter().map(|target| target.replicas).fold(0, i64::saturating_add) != spec.replicas {
        return Some(Trigger::ReplicasChanged);
    }
    let terms = Terms::compile(placement, shape).ok()?;
    spec.clusters.iter().any(|target| !terms.still_want(&target.name, fleet)).then_some(Trigger::TargetLost)
}

/// Says whether the binding's clusters were chosen with success, and for its present spec.
pub fn is_scheduled(binding: &ResourceBinding) -> bool {
    binding.status.conditions.is_true(reasons::CONDITION.into())
        && binding.status.scheduler_observed_generation >= binding.metadata.generation.unwrap_or(0)
}

/// Says whether this scheduler may change the binding's clusters now.
pub(crate) fn is_ours(binding: &ResourceBinding) -> bool {
    let spec = &binding.spec;
    spec.placement.is_some()
        && matches!(spec.scheduler_name.as_str(), "" | SCHEDULER_NAME)
        && spec.suspension.as_ref().is_none_or(|suspension| suspension.scheduling != Some(true))
        && !binding.metadata.is_deleting()
}

pub(super) fn is_rebalancing(binding: &ResourceBinding) -> bool {
    let second = |text| Some(time::parse(text)?.as_second());
    second(&binding.spec.reschedule_triggered_at) > second(&binding.status.last_scheduled_time)
}

fn applied_placement(binding: &ResourceBinding) -> Option<Placement> {
    serde_json::from_str(binding.metadata.annotation(annotations::APPLIED_PLACEMENT)?).ok()
}
