//! The rules of a placement, in a policy or a binding.

use warren_apis::typed::encode;
use warren_meta::{FieldError, names};

use super::errors::Errors;
use crate::kinds::common::{TaintEffect, Toleration};
use crate::kinds::placement::{AffinityTerm, ClusterAffinity, Placement, SpreadField, WorkloadAffinity};
use crate::strategy::{Bounds, Strategy, spread_field};

const PATH: &str = "spec.placement";
/// A binding holds its placement in an annotation too, and all of those must fit in 256 KiB.
const MAX_PLACEMENT_BYTES: usize = 128 << 10;

pub(super) fn placement(placement: &Placement, errors: &mut Errors) {
    if encode(placement).to_string().len() > MAX_PLACEMENT_BYTES {
        return errors.push(FieldError::too_long(PATH, MAX_PLACEMENT_BYTES as u64));
    }
    if let Some(affinity) = &placement.cluster_affinity {
        errors.extend(cluster_affinity(&format!("{PATH}.clusterAffinity"), affinity));
        if !placement.cluster_affinities.is_empty() {
            errors.forbid(format!("{PATH}.clusterAffinities"), "may not be set together with clusterAffinity");
        }
    }
    let terms = &placement.cluster_affinities;
    errors.unique(format!("{PATH}.clusterAffinities"), "affinityName", terms.iter().map(|term| &term.affinity_name));
    for (index, term) in terms.iter().enumerate() {
        affinity_term(&format!("{PATH}.clusterAffinities[{index}]"), term, Strategy::of(placement), errors);
    }
    for (index, each) in placement.cluster_tolerations.iter().enumerate() {
        toleration(&format!("{PATH}.clusterTolerations[{index}]"), each, errors);
    }
    spread_constraints(placement, errors);
    if let Strategy::StaticWeights(rules) = Strategy::of(placement) {
        for (index, rule) in rules.iter().enumerate() {
            let path = format!("{PATH}.replicaScheduling.weightPreference.staticWeightList[{index}].targetCluster");
            errors.extend(cluster_affinity(&path, &rule.target_cluster));
        }
    }
    if let Some(affinity) = &placement.workload_affinity {
        workload_affinity(affinity, errors);
    }
}

/// `path` is the affinity's own, such as `spec.targetClusters`.
pub fn cluster_affinity(path: &str, affinity: &ClusterAffinity) -> Vec<FieldError> {
    let mut errors = Errors::default();
    errors.label_selector(format_args!("{path}.labelSelector"), &affinity.label_selector);
    for (index, requirement) in
        affinity.field_selector.iter().flat_map(|selector| &selector.match_expressions).enumerate()
    {
        if requirement.values.is_empty() {
            errors.push(FieldError::required(format!("{path}.fieldSelector.matchExpressions[{index}].values"), ""));
        }
    }
    errors.0
}

fn affinity_term(path: &str, term: &AffinityTerm, strategy: Strategy, errors: &mut Errors) {
    errors.check(format_args!("{path}.affinityName"), &term.affinity_name, names::qualified_name);
    errors.extend(cluster_affinity(path, &term.affinity));
    if term.overflow_affinities.is_empty() {
        return;
    }
    let path = format!("{path}.overflowAffinities");
    if !strategy.follows_capacity() {
        errors.forbid(&path, "needs replicas that are divided by dynamicWeight, or Aggregated");
    }
    if term.affinity == ClusterAffinity::default() {
        errors.forbid(&path, "the term selects every cluster, so none is left to overflow to");
    }
    errors.unique(&path, "affinityName", term.overflow_affinities.iter().map(|overflow| &overflow.affinity_name));
    for (index, overflow) in term.overflow_affinities.iter().enumerate() {
        let name_path = format!("{path}[{index}].affinityName");
        errors.check(&name_path, &overflow.affinity_name, names::qualified_name);
        if overflow.affinity_name == term.affinity_name {
            errors.push(FieldError::duplicate(name_path, overflow.affinity_name.as_str()));
        }
        errors.extend(cluster_affinity(&format!("{path}[{index}]"), &overflow.affinity));
    }
}

fn toleration(path: &str, toleration: &Toleration, errors: &mut Errors) {
    match toleration.operator.as_str() {
        "" | "Equal" if toleration.key.is_empty() => {
            errors.push(FieldError::required(format!("{path}.key"), "unless the operator is Exists"));
        }
        "Exists" if !toleration.value.is_empty() => {
            errors.forbid(format!("{path}.value"), "may not be set with Exists")
        }
        "" | "Equal" | "Exists" => {}
        other => errors.push(FieldError::not_supported(format!("{path}.operator"), other, &["Equal", "Exists"])),
    }
    let effect = toleration.effect.as_str();
    if !effect.is_empty() && !TaintEffect::KNOWN.contains(&effect) {
        errors.push(FieldError::not_supported(format!("{path}.effect"), effect, TaintEffect::KNOWN));
    }
}

fn spread_constraints(placement: &Placement, errors: &mut Errors) {
    let path = format!("{PATH}.spreadConstraints");
    let constraints = &placement.spread_constraints;
    let clusters = Bounds::on(SpreadField::Cluster, placement);
    errors.unique(&path, "spreadByField", constraints.iter().map(|constraint| spread_field(constraint).as_str()));
    if !constraints.is_empty() && clusters.is_none() {
        errors.push(FieldError::required(&path, "one of the constraints must have spreadByField: cluster"));
    }
    for (index, constraint) in constraints.iter().enumerate() {
        if !constraint.spread_by_label.is_empty() {
            errors.forbid(format!("{path}[{index}].spreadByLabel"), "is not supported; use spreadByField");
        }
        let bounds = Bounds::of(constraint);
        if bounds.max < bounds.min {
            let detail = "may not be less than minGroups";
            errors.push(FieldError::invalid(format!("{path}[{index}].maxGroups"), constraint.max_groups, detail));
        }
        if *spread_field(constraint) == SpreadField::Region
            && clusters.is_some_and(|clusters| clusters.max < bounds.min)
        {
            let detail = "each region needs a cluster, and the cluster constraint's maxGroups allows fewer";
            errors.push(FieldError::invalid(format!("{path}[{index}].minGroups"), constraint.min_groups, detail));
        }
    }
}

fn workload_affinity(affinity: &WorkloadAffinity, errors: &mut Errors) {
    let path = |field| format!("{PATH}.workloadAffinity.{field}.groupByLabelKey");
    for (field, group) in [("affinity", &affinity.affinity), ("antiAffinity", &affinity.anti_affinity)] {
        if let Some(group) = group {
            errors.check(path(field), &group.group_by_label_key, names::qualified_name);
        }
    }
    if affinity.affinity.is_some() && affinity.affinity == affinity.anti_affinity {
        errors.forbid(path("antiAffinity"), "may not be the key of the affinity too");
    }
}
