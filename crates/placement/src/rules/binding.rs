//! The rules of both kinds of binding, which users can write by hand.

use warren_meta::FieldError;

use super::errors::Errors;
use super::failover::failover;
use super::placement::placement;
use super::propagation::suspension;
use crate::kinds::binding::ResourceBinding;

pub fn binding(binding: &ResourceBinding) -> Vec<FieldError> {
    let spec = &binding.spec;
    let mut errors = Errors::default();
    // Otherwise the right to write a binding in one namespace would place the Secrets of another.
    if spec.resource.namespace != binding.metadata.namespace {
        let namespace = spec.resource.namespace.as_str();
        errors.push(FieldError::invalid("spec.resource.namespace", namespace, "must be the binding's own"));
    }
    errors.unique("spec.clusters", "name", spec.clusters.iter().map(|target| &target.name));
    errors.unique("spec.components", "name", spec.components.iter().map(|component| &component.name));
    if let Some(requirements) = &spec.replica_requirements {
        errors.amounts("spec.replicaRequirements.resourceRequest", &requirements.resource_request);
    }
    for (index, component) in spec.components.iter().enumerate() {
        if let Some(requirements) = &component.replica_requirements {
            let path = format!("spec.components[{index}].replicaRequirements.resourceRequest");
            errors.amounts(path, &requirements.resource_request);
        }
    }
    if let Some(settings) = &spec.placement {
        placement(settings, &mut errors);
    }
    if let Some(settings) = &spec.failover {
        failover(settings, spec.propagate_deps, &mut errors);
    }
    if let Some(settings) = &spec.suspension {
        suspension(&settings.dispatch, &mut errors);
    }
    errors.0
}
