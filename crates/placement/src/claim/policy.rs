//! A propagation policy, and what it writes on a template and its binding.

use warren_apis::typed::ObjectMeta;
use warren_meta::Result;

use crate::kinds::binding::{BindingSpec, BindingSuspension, WorkloadGroups};
use crate::kinds::placement::WorkloadGroup;
use crate::kinds::propagation::{PropagationPolicy, PropagationSpec};
use crate::marks::{annotations, labels};
use crate::selectors::ResourceSelectors;

pub(super) const CLAIM_LABELS: [&str; 2] = [labels::POLICY_ID, labels::CLUSTER_POLICY_ID];
pub(super) const CLAIM_ANNOTATIONS: [&str; 3] =
    [annotations::POLICY_NAME, annotations::POLICY_NAMESPACE, annotations::CLUSTER_POLICY_NAME];

/// A policy of either kind, prepared once for many templates.
#[derive(Debug, Clone)]
pub struct Policy {
    pub metadata: ObjectMeta,
    pub spec: PropagationSpec,
    pub(super) selectors: ResourceSelectors,
}

impl Policy {
    /// If this fails, the templates that the policy has claimed must be left alone.
    pub fn new(policy: PropagationPolicy) -> Result<Self> {
        let selectors = ResourceSelectors::compile(&policy.spec.resource_selectors, &policy.metadata.namespace)?;
        Ok(Self { metadata: policy.metadata, spec: policy.spec, selectors })
    }

    pub fn is_cluster_wide(&self) -> bool {
        self.metadata.namespace.is_empty()
    }

    /// Any namespaced policy ranks above every cluster-wide one.
    pub(super) fn rank(&self) -> (bool, i64) {
        (!self.is_cluster_wide(), self.spec.priority.unwrap_or(0))
    }

    pub(super) fn has_claimed(&self, template: &ObjectMeta) -> bool {
        let name = Some(self.metadata.name.as_str());
        if self.is_cluster_wide() {
            return template.annotation(annotations::CLUSTER_POLICY_NAME) == name;
        }
        template.annotation(annotations::POLICY_NAME) == name
            && template.annotation(annotations::POLICY_NAMESPACE) == Some(&self.metadata.namespace)
    }

    /// Writes the claim on a template or its binding, in place of any other.
    pub fn mark(&self, claimed: &mut ObjectMeta) {
        release(claimed);
        let id_label = if self.is_cluster_wide() {
            claimed.set_annotation(annotations::CLUSTER_POLICY_NAME, &self.metadata.name);
            labels::CLUSTER_POLICY_ID
        } else {
            claimed.set_annotation(annotations::POLICY_NAME, &self.metadata.name);
            claimed.set_annotation(annotations::POLICY_NAMESPACE, &self.metadata.namespace);
            labels::POLICY_ID
        };
        if let Some(id) = self.metadata.label(id_label) {
            claimed.set_label(id_label, id);
        }
    }

    /// Copies the policy's settings to the template's binding. The caller sets `schedulePriority`, which needs the
    /// PriorityClass.
    pub fn configure(&self, template: &ObjectMeta, binding: &mut BindingSpec) {
        let spec = &self.spec;
        binding.placement = Some(spec.placement.clone());
        binding.propagate_deps = spec.propagate_deps;
        binding.scheduler_name = spec.scheduler_name.clone();
        binding.failover = spec.failover.clone();
        binding.conflict_resolution = spec.conflict_resolution.clone();
        binding.preserve_resources_on_deletion = spec.preserve_resources_on_deletion;
        binding.workload_affinity_groups = self.groups_of(template);

        // A policy cannot suspend scheduling, so whoever did that on the binding is not overruled.
        let suspension = BindingSuspension {
            dispatch: spec.suspension.clone().unwrap_or_default(),
            scheduling: binding.suspension.as_ref().and_then(|suspension| suspension.scheduling),
        };
        binding.suspension = (suspension != BindingSuspension::default()).then_some(suspension);
    }

    fn groups_of(&self, template: &ObjectMeta) -> Option<WorkloadGroups> {
        let terms = self.spec.placement.workload_affinity.as_ref()?;
        let group = |term: &Option<WorkloadGroup>| {
            let key = &term.as_ref()?.group_by_label_key;
            Some(format!("{key}={}", template.label(key)?))
        };
        let groups = WorkloadGroups {
            affinity_group: group(&terms.affinity).unwrap_or_default(),
            anti_affinity_group: group(&terms.anti_affinity).unwrap_or_default(),
        };
        (groups != WorkloadGroups::default()).then_some(groups)
    }
}

pub fn is_claimed(object: &ObjectMeta) -> bool {
    CLAIM_ANNOTATIONS.iter().any(|key| object.annotation(key).is_some())
}

/// Removes the claim from a template or its binding.
pub fn release(claimed: &mut ObjectMeta) {
    for key in CLAIM_LABELS {
        claimed.remove_label(key);
    }
    for key in CLAIM_ANNOTATIONS {
        claimed.remove_annotation(key);
    }
}
