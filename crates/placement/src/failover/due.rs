//! When each of a binding's copies is to be evicted.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use crate::fleet::Fleet;
use crate::kinds::binding::{EvictionTask, ResourceBinding, TargetCluster};
use crate::kinds::common::{Health, TaintEffect};
use crate::kinds::failover::{PurgeMode, StatePreservation};
use crate::time;
use crate::tolerations::tolerated_until;

const DEFAULT_TOLERATION_SECONDS: i64 = 300;

/// Since when each of one binding's copies has been unhealthy. No object records that, so the caller keeps it between
/// calls. Losing it only starts the wait again.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct UnhealthySince(BTreeMap<String, Timestamp>);

impl UnhealthySince {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn observe(&mut self, binding: &ResourceBinding, now: Timestamp) {
        let before = std::mem::take(&mut self.0);
        if binding.spec.failover.as_ref().is_none_or(|failover| failover.application.is_none()) {
            return;
        }
        let targets: BTreeSet<_> = binding.spec.clusters.iter().map(|target| &target.name).collect();
        for copy in &binding.status.aggregated_status {
            if copy.health == Some(Health::Unhealthy) && targets.contains(&copy.cluster_name) {
                self.0.insert(copy.cluster_name.clone(), before.get(&copy.cluster_name).copied().unwrap_or(now));
            }
        }
    }
}

pub(super) struct Due<'a> {
    pub at: Timestamp,
    /// The task as far as its cause determines it.
    pub task: EvictionTask,
    pub preservation: Option<&'a StatePreservation>,
}

/// Returns the target's earliest eviction, which may lie ahead.
pub(super) fn earliest<'a>(
    binding: &'a ResourceBinding,
    target: &TargetCluster,
    fleet: &Fleet,
    unhealthy: &UnhealthySince,
) -> Option<Due<'a>> {
    [by_taint(binding, target, fleet), by_health(binding, target, unhealthy)]
        .into_iter()
        .flatten()
        .min_by_key(|due| due.at)
}

fn by_taint<'a>(binding: &'a ResourceBinding, target: &TargetCluster, fleet: &Fleet) -> Option<Due<'a>> {
    let tolerations = &binding.spec.placement.as_ref()?.cluster_tolerations;
    let evicting = fleet.get(&target.name)?.taints.iter().filter(|taint| taint.effect == TaintEffect::NoExecute);
    let (at, key) = evicting.filter_map(|taint| Some((tolerated_until(taint, tolerations)?, &taint.key))).min()?;
    let failover = binding.spec.failover.as_ref().and_then(|failover| failover.cluster.as_ref());
    let task = EvictionTask {
        reason: "TaintUntolerated".into(),
        message: format!("The cluster has the taint {key}."),
        producer: "TaintManager".into(),
        ..task_for(target, failover.and_then(|failover| failover.purge_mode.as_ref()))
    };
    Some(Due { at, task, preservation: failover.and_then(|failover| failover.state_preservation.as_ref()) })
}

fn by_health<'a>(binding: &'a ResourceBinding, target: &TargetCluster, unhealthy: &UnhealthySince) -> Option<Due<'a>> {
    let failover = binding.spec.failover.as_ref()?.application.as_ref()?;
    let seconds = failover.decision_conditions.toleration_seconds.unwrap_or(DEFAULT_TOLERATION_SECONDS);
    let at = time::after(*unhealthy.0.get(&target.name)?, seconds);
    let task = EvictionTask {
        reason: "ApplicationFailure".into(),
        message: format!("The copy has been unhealthy for {seconds} s."),
        producer: "ApplicationFailover".into(),
        grace_period_seconds: failover.grace_period_seconds,
        ..task_for(target, failover.purge_mode.as_ref())
    };
    Some(Due { at, task, preservation: failover.state_preservation.as_ref() })
}

fn task_for(target: &TargetCluster, purge_mode: Option<&PurgeMode>) -> EvictionTask {
    EvictionTask {
        from_cluster: target.name.clone(),
        replicas: (target.replicas > 0).then_some(target.replicas),
        purge_mode: Some(purge_mode.cloned().unwrap_or(PurgeMode::Gracefully)),
        suppress_deletion: (purge_mode == Some(&PurgeMode::Never)).then_some(true),
        ..EvictionTask::default()
    }
}
