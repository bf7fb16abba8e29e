//! The rules of both kinds of propagation policy.

use warren_meta::{FieldError, group_of};

use super::errors::Errors;
use super::failover::failover;
use super::placement::placement;
use crate::kinds::propagation::{Preemption, PropagationPolicy, ResourceSelector, Suspension};
use crate::templates::UNSUPPORTED_GROUPS;

pub fn propagation_policy(policy: &PropagationPolicy) -> Vec<FieldError> {
    let spec = &policy.spec;
    let mut errors = Errors(resource_selectors(&spec.resource_selectors, &policy.metadata.namespace));
    if spec.preemption == Some(Preemption::Always) {
        for (index, _) in spec.resource_selectors.iter().enumerate().filter(|(_, selector)| selector.name.is_empty()) {
            errors
                .push(FieldError::required(format!("spec.resourceSelectors[{index}].name"), "with preemption: Always"));
        }
    }
    if spec.association {
        errors.forbid("spec.association", "is not supported; use propagateDeps");
    }
    placement(&spec.placement, &mut errors);
    if let Some(settings) = &spec.failover {
        failover(settings, spec.propagate_deps, &mut errors);
    }
    if let Some(settings) = &spec.suspension {
        suspension(settings, &mut errors);
    }
    errors.0
}

/// Checks `spec.resourceSelectors`. The namespace is empty for a cluster-wide policy.
pub fn resource_selectors(selectors: &[ResourceSelector], policy_namespace: &str) -> Vec<FieldError> {
    let mut errors = Errors::default();
    for (index, selector) in selectors.iter().enumerate() {
        let path = format!("spec.resourceSelectors[{index}]");
        for (field, value) in [("apiVersion", &selector.api_version), ("kind", &selector.kind)] {
            if value.is_empty() {
                errors.push(FieldError::required(format!("{path}.{field}"), ""));
            }
        }
        let group = group_of(&selector.api_version);
        if UNSUPPORTED_GROUPS.contains(&group) {
            errors.forbid(format!("{path}.apiVersion"), format_args!("the kinds of {group} are not supported"));
        }
        let namespace = selector.namespace.as_str();
        if !policy_namespace.is_empty() && !namespace.is_empty() && namespace != policy_namespace {
            errors.push(FieldError::invalid(format!("{path}.namespace"), namespace, "must be the policy's own"));
        }
        errors.label_selector(format_args!("{path}.labelSelector"), &selector.label_selector);
    }
    errors.0
}

pub(super) fn suspension(suspension: &Suspension, errors: &mut Errors) {
    let names_clusters = suspension.dispatching_on_clusters.as_ref().is_some_and(|on| !on.cluster_names.is_empty());
    if suspension.dispatching == Some(true) && names_clusters {
        errors.forbid("spec.suspension.dispatchingOnClusters", "may not be set together with dispatching");
    }
}
