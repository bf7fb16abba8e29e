//! Starts the evictions that are due, if the workload has somewhere to go.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde_json::Value;

use super::due::{Due, UnhealthySince, earliest};
use super::state::capture;
use crate::fleet::Fleet;
use crate::kinds::binding::{EvictionTask, ResourceBinding};
use crate::kinds::failover::PurgeMode;
use crate::schedule::{Surroundings, decide_after_eviction, is_ours, record};
use crate::time;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Evictions {
    /// The clusters for which a task was added.
    pub started: Vec<String>,
    /// Why evictions that are due were not started. They should be tried again when a cluster or a copy changes.
    pub withheld: Option<String>,
    /// When the next one falls due, if nothing changes.
    pub next_due: Option<Timestamp>,
}

/// Evicts the copies that are due, and schedules the binding without their clusters. If that finds no placement, the
/// binding stays as it is. They go together or not at all, so that no replica moves to a cluster that is due itself.
pub fn evict(binding: &mut ResourceBinding, around: &Surroundings, unhealthy: &mut UnhealthySince) -> Evictions {
    unhealthy.observe(binding, around.now);
    if !is_ours(binding) {
        return Evictions::default();
    }
    let mut evictions = Evictions::default();
    let mut due = all_evictions(binding, around.fleet, unhealthy);
    due.retain(|due| due.at <= around.now);
    if !due.is_empty() {
        let clusters = due.iter().map(|due| due.task.from_cluster.clone()).collect();
        match after_eviction(binding, due, around) {
            Ok(moved) => {
                *binding = moved;
                unhealthy.observe(binding, around.now);
                evictions.started = clusters;
            }
            Err(why) => evictions.withheld = Some(why),
        }
    }
    // This looks at the new targets, whose tolerations may run out too.
    let times = all_evictions(binding, around.fleet, unhealthy).into_iter().map(|due| due.at);
    evictions.next_due = times.filter(|at| *at > around.now).min();
    evictions
}

fn all_evictions<'a>(binding: &'a ResourceBinding, fleet: &Fleet, unhealthy: &UnhealthySince) -> Vec<Due<'a>> {
    binding.spec.clusters.iter().filter_map(|target| earliest(binding, target, fleet, unhealthy)).collect()
}

fn after_eviction(binding: &ResourceBinding, due: Vec<Due>, around: &Surroundings) -> Result<ResourceBinding, String> {
    let mut moved = binding.clone();
    let leaving: BTreeSet<_> = due.iter().map(|due| &due.task.from_cluster).collect();
    moved.spec.clusters.retain(|target| !leaving.contains(&target.name));
    moved.spec.graceful_eviction_tasks.retain(|task| !leaving.contains(&task.from_cluster));
    for due in due {
        moved.spec.graceful_eviction_tasks.push(begin(due, binding, around.now)?);
    }
    // Only the last task hands on state, and a list in each would grow with the square of the clusters.
    if let Some(last) = moved.spec.graceful_eviction_tasks.last_mut() {
        last.clusters_before_failover = binding.spec.clusters.iter().map(|target| target.name.clone()).collect();
    }
    let decision = decide_after_eviction(&binding.spec, &moved, around);
    if let Some(problem) = &decision.problem {
        return Err(format!("no other cluster can take the workload: {}", problem.message));
    }
    record(&mut moved, &decision, true, around.now);
    Ok(moved)
}

fn begin(due: Due, binding: &ResourceBinding, now: Timestamp) -> Result<EvictionTask, String> {
    let mut task = EvictionTask { creation_timestamp: Some(time::format(now)), ..due.task };
    if let Some(preservation) = due.preservation
        && task.purge_mode == Some(PurgeMode::Directly)
    {
        let copy = binding.status.aggregated_status.iter().find(|copy| copy.cluster_name == task.from_cluster);
        let status = copy.and_then(|copy| copy.status.as_ref()).map_or(&Value::Null, |status| &status.0);
        task.preserved_label_state = capture(preservation, status)
            .map_err(|why| format!("the state of the copy in {} would be lost: {why}", task.from_cluster))?;
    }
    Ok(task)
}
