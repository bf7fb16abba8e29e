//! The eviction tasks of a binding: which copies they keep, and when they end.

use std::collections::BTreeSet;

use jiff::Timestamp;

use crate::fleet::Fleet;
use crate::kinds::binding::{BindingSpec, ResourceBinding};
use crate::kinds::common::Health;
use crate::kinds::failover::PurgeMode;
use crate::schedule::is_scheduled;
use crate::{grace, time};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Finished {
    /// The clusters whose tasks were removed.
    pub clusters: Vec<String>,
    /// When the next grace period runs out.
    pub next_due: Option<Timestamp>,
}

/// Removes the tasks whose successors are all healthy, or whose grace period is over. While the binding is not
/// scheduled, a task ends only if a user ends it or its cluster is deleted. So reschedule the binding first.
///
/// A copy must count as healthy only once its member has seen the newest manifest. Otherwise a cluster that has just
/// been given more replicas ends the task before it runs them.
pub fn finish_evictions(binding: &mut ResourceBinding, fleet: &Fleet, now: Timestamp) -> Finished {
    let has_successors = is_scheduled(binding);
    let are_healthy = are_targets_healthy(binding);
    let mut clusters = Vec::new();
    let tasks = &mut binding.spec.graceful_eviction_tasks;
    tasks.retain_mut(|task| {
        // A task that was written by hand starts when it is first seen.
        task.creation_timestamp.get_or_insert_with(|| time::format(now));
        let is_done = match task.suppress_deletion {
            _ if fleet.get(&task.from_cluster).is_none_or(|member| member.is_terminating) => true,
            Some(is_suppressed) => !is_suppressed,
            None => has_successors && (are_healthy || grace::is_over(task, now)),
        };
        if is_done {
            clusters.push(task.from_cluster.clone());
        }
        !is_done
    });
    let next_due = tasks.iter().filter_map(grace::deadline).filter(|deadline| *deadline > now).min();
    Finished { clusters, next_due }
}

fn are_targets_healthy(binding: &ResourceBinding) -> bool {
    let copies = binding.status.aggregated_status.iter();
    let healthy: BTreeSet<_> =
        copies.filter(|copy| copy.health == Some(Health::Healthy)).map(|copy| &copy.cluster_name).collect();
    binding.spec.clusters.iter().all(|target| healthy.contains(&target.name))
}

/// Returns the clusters whose Works must not be deleted: the targets, those of the bindings that require this one, and
/// those whose copy waits for its successors.
pub fn clusters_with_copies(binding: &BindingSpec) -> BTreeSet<&str> {
    let required = binding.required_by.iter().flat_map(|requiring| &requiring.clusters);
    let targets = binding.clusters.iter().chain(required).map(|target| target.name.as_str());
    let waiting = binding.graceful_eviction_tasks.iter().filter(|task| task.purge_mode != Some(PurgeMode::Directly));
    targets.chain(waiting.map(|task| task.from_cluster.as_str())).collect()
}

/// Returns the clusters whose Works must be gone before a new target gets one.
pub fn clusters_to_purge_first(binding: &BindingSpec) -> BTreeSet<&str> {
    let evicted = binding.graceful_eviction_tasks.iter().map(|task| task.from_cluster.as_str());
    &evicted.collect::<BTreeSet<_>>() - &clusters_with_copies(binding)
}
