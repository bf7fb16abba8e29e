//! The rules of a FederatedResourceQuota.

use std::collections::BTreeMap;

use warren_apis::Quantity;
use warren_meta::{FieldError, names};

use super::errors::Errors;
use crate::kinds::quota::FederatedResourceQuota;

pub fn federated_quota(quota: &FederatedResourceQuota) -> Vec<FieldError> {
    let spec = &quota.spec;
    let mut errors = Errors::default();
    errors.unique(
        "spec.staticAssignments",
        "clusterName",
        spec.static_assignments.iter().map(|share| &share.cluster_name),
    );
    let mut assigned = BTreeMap::<&str, Quantity>::new();
    for (index, share) in spec.static_assignments.iter().enumerate() {
        errors.check(
            format_args!("spec.staticAssignments[{index}].clusterName"),
            &share.cluster_name,
            names::dns_label,
        );
        for (name, text) in &share.hard {
            let path = format!("spec.staticAssignments[{index}].hard[{name}]");
            if !spec.overall.contains_key(name) {
                errors.forbid(&path, "the resource is not in spec.overall");
            }
            let sum = assigned.entry(name).or_default();
            *sum = sum.plus(errors.amount(&path, text).unwrap_or_default());
        }
    }
    for (name, text) in &spec.overall {
        let path = format!("spec.overall[{name}]");
        if let Some(limit) = errors.amount(&path, text)
            && let Some(sum) = assigned.get(name.as_str()).filter(|sum| sum.exceeds(limit))
        {
            errors.push(FieldError::invalid(
                path,
                limit.to_string(),
                format_args!("the static assignments add up to {sum}"),
            ));
        }
    }
    errors.0
}
