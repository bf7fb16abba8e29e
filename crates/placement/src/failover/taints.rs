//! The taints that follow from a cluster's conditions.

use jiff::Timestamp;
use warren_apis::typed::{ConditionStatus, ConditionType, Conditions};
use warren_meta::{Result, Status};

use crate::affinity::Affinity;
use crate::fleet::Member;
use crate::kinds::cluster::Cluster;
use crate::kinds::common::{Taint, TaintEffect};
use crate::kinds::placement::SetOperator;
use crate::kinds::taint_policy::{ClusterTaintPolicy, ConditionMatch, PolicyTaint};
use crate::marks::taints::{NOT_READY, UNREACHABLE};
use crate::time;

/// The limit of a cluster's `spec.taints`.
const MAX_TAINTS: usize = 64;

/// Brings the cluster's taints in line with its condition Ready, and then with the policies from oldest to newest.
/// After an error the cluster is as it was.
pub fn update_taints(cluster: &mut Cluster, policies: &[ClusterTaintPolicy], now: Timestamp) -> Result<()> {
    let conditions = &cluster.status.conditions;
    let mut taints = cluster.spec.taints.clone();

    // These only keep new workloads away, so an outage alone moves nothing.
    let ready = conditions.get(ConditionType::Ready).map(|condition| &condition.status);
    let is_not_ready = ready == Some(&ConditionStatus::False);
    let is_unreachable = !is_not_ready && ready != Some(&ConditionStatus::True);
    for (key, applies) in [(NOT_READY, is_not_ready), (UNREACHABLE, is_unreachable)] {
        let taint = PolicyTaint { key: key.into(), effect: TaintEffect::NoSchedule, value: String::new() };
        if applies { add(&mut taints, &taint) } else { remove(&mut taints, &taint) }
    }

    let member = Member::new(cluster);
    let mut policies: Vec<_> = policies.iter().filter(|policy| policy.metadata.deletion_timestamp.is_none()).collect();
    policies
        .sort_by_cached_key(|policy| (time::parse(&policy.metadata.creation_timestamp), policy.metadata.name.clone()));
    for ClusterTaintPolicy { spec, .. } in policies {
        let targets = spec.target_clusters.as_ref().map(Affinity::compile).transpose()?;
        if !targets.unwrap_or_default().matches(&member) {
            continue;
        }
        let adds = all_hold(&spec.add_on_conditions, conditions);
        let removes = all_hold(&spec.remove_on_conditions, conditions);
        for taint in &spec.taints {
            if removes {
                remove(&mut taints, taint);
            } else if adds {
                add(&mut taints, taint);
            }
        }
        if taints.len() > MAX_TAINTS {
            return Err(Status::bad_request(format_args!("the cluster would have more than {MAX_TAINTS} taints")));
        }
    }

    // A taint that one policy removes and a later one adds keeps its time, or its tolerations would never run out.
    for taint in taints.iter_mut().filter(|taint| taint.time_added.is_none()) {
        let before = cluster.spec.taints.iter().find(|old| old.key == taint.key && old.effect == taint.effect);
        taint.time_added = match before {
            Some(old) if old.time_added.is_some() || old.effect != TaintEffect::NoExecute => old.time_added.clone(),
            _ => Some(time::format(now)),
        };
    }
    cluster.spec.taints = taints;
    Ok(())
}

/// An empty list never holds.
fn all_hold(matches: &[ConditionMatch], conditions: &Conditions) -> bool {
    let holds = |wanted: &ConditionMatch| {
        let Some(condition) = conditions.get(wanted.condition_type.as_str().into()) else { return false };
        match wanted.operator {
            SetOperator::In => wanted.status_values.contains(&condition.status),
            SetOperator::NotIn => !wanted.status_values.contains(&condition.status),
            SetOperator::Other(_) => false,
        }
    };
    !matches.is_empty() && matches.iter().all(holds)
}

fn add(taints: &mut Vec<Taint>, new: &PolicyTaint) {
    if !taints.iter().any(|taint| is_same(taint, new)) {
        taints.push(Taint {
            key: new.key.clone(),
            value: new.value.clone(),
            effect: new.effect.clone(),
            time_added: None,
        });
    }
}

fn remove(taints: &mut Vec<Taint>, old: &PolicyTaint) {
    taints.retain(|taint| !is_same(taint, old));
}

fn is_same(taint: &Taint, other: &PolicyTaint) -> bool {
    taint.key == other.key && taint.effect == other.effect
}
