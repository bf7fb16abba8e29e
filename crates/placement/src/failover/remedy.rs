//! The actions that Remedies ask for on a cluster.

use std::collections::BTreeSet;

use crate::kinds::cluster::Cluster;
use crate::kinds::remedy::{ConditionRequirement, EqualityOperator, Remedy, RemedySpec};

/// Returns the cluster's `status.remedyActions`.
pub fn remedy_actions(cluster: &Cluster, remedies: &[Remedy]) -> Vec<String> {
    let matching = remedies.iter().filter(|remedy| !remedy.metadata.is_deleting() && applies(&remedy.spec, cluster));
    let actions: BTreeSet<_> = matching.flat_map(|remedy| &remedy.spec.actions).map(|action| action.as_str()).collect();
    actions.into_iter().map(String::from).collect()
}

fn applies(remedy: &RemedySpec, cluster: &Cluster) -> bool {
    let is_named =
        remedy.cluster_affinity.as_ref().is_none_or(|affinity| affinity.cluster_names.contains(&cluster.metadata.name));
    let mut requirements =
        remedy.decision_matches.iter().filter_map(|decision| decision.cluster_condition_match.as_ref());
    is_named && (remedy.decision_matches.is_empty() || requirements.any(|requirement| holds(requirement, cluster)))
}

fn holds(requirement: &ConditionRequirement, cluster: &Cluster) -> bool {
    let Some(condition) = cluster.status.conditions.get(requirement.condition_type.as_str().into()) else {
        return false;
    };
    match requirement.operator {
        EqualityOperator::Equal => condition.status.as_str() == requirement.condition_status,
        EqualityOperator::NotEqual => condition.status.as_str() != requirement.condition_status,
        EqualityOperator::Other(_) => false,
    }
}
