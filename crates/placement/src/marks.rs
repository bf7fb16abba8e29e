//! The labels, annotations and finalizers that Karmada's clients know.

pub mod labels {
    // Each of these holds a UUID, and is copied to what its object claims or produces.
    pub const POLICY_ID: &str = "propagationpolicy.karmada.io/permanent-id";
    pub const CLUSTER_POLICY_ID: &str = "clusterpropagationpolicy.karmada.io/permanent-id";
    pub const BINDING_ID: &str = "resourcebinding.karmada.io/permanent-id";
    pub const CLUSTER_BINDING_ID: &str = "clusterresourcebinding.karmada.io/permanent-id";
    pub const WORK_ID: &str = "work.karmada.io/permanent-id";

    /// Is `true` on every copy.
    pub const MANAGED: &str = "karmada.io/managed";

    /// A user sets it to `true` so that a member's own count of replicas stays.
    pub const RETAIN_REPLICAS: &str = "resourcetemplate.karmada.io/retain-replicas";
    /// A user sets it to `Always` so that the object cannot be deleted.
    pub const DELETION_PROTECTED: &str = "resourcetemplate.karmada.io/deletion-protected";
    /// A user sets it to `true` so that a Namespace needs a policy like any other object.
    pub const SKIP_AUTO_PROPAGATION: &str = "namespace.karmada.io/skip-auto-propagation";
}

pub mod annotations {
    // On templates and bindings, these name the claim.
    pub const POLICY_NAME: &str = "propagationpolicy.karmada.io/name";
    pub const POLICY_NAMESPACE: &str = "propagationpolicy.karmada.io/namespace";
    pub const CLUSTER_POLICY_NAME: &str = "clusterpropagationpolicy.karmada.io/name";

    // These are on bindings.
    pub const APPLIED_PLACEMENT: &str = "policy.karmada.io/applied-placement";
    pub const DEPENDENCIES: &str = "resourcebinding.karmada.io/dependencies";

    // These are on Works.
    pub const BINDING_NAME: &str = "resourcebinding.karmada.io/name";
    pub const BINDING_NAMESPACE: &str = "resourcebinding.karmada.io/namespace";
    pub const CLUSTER_BINDING_NAME: &str = "clusterresourcebinding.karmada.io/name";
    pub const APPLIED_OVERRIDES: &str = "policy.karmada.io/applied-overrides";
    pub const APPLIED_CLUSTER_OVERRIDES: &str = "policy.karmada.io/applied-cluster-overrides";

    // These are on copies.
    pub const WORK_NAME: &str = "work.karmada.io/name";
    pub const WORK_NAMESPACE: &str = "work.karmada.io/namespace";
    pub const TEMPLATE_UID: &str = "resourcetemplate.karmada.io/uid";
    pub const TEMPLATE_GENERATION: &str = "resourcetemplate.karmada.io/generation";
    pub const MANAGED_LABELS: &str = "resourcetemplate.karmada.io/managed-labels";
    pub const MANAGED_ANNOTATIONS: &str = "resourcetemplate.karmada.io/managed-annotations";

    /// A user sets it to `overwrite` or `abort` on a template, where it beats the policy.
    pub const CONFLICT_RESOLUTION: &str = "work.karmada.io/conflict-resolution";
}

pub mod finalizers {
    pub const CLUSTER: &str = "karmada.io/cluster-controller";
    pub const WORK: &str = "karmada.io/execution-controller";
    pub const BINDING: &str = "karmada.io/binding-controller";
    pub const CLUSTER_BINDING: &str = "karmada.io/cluster-resource-binding-controller";
    pub const POLICY: &str = "karmada.io/propagation-policy-controller";
    pub const CLUSTER_POLICY: &str = "karmada.io/cluster-propagation-policy-controller";
    pub const DEPENDENCIES: &str = "karmada.io/binding-dependencies-distributor";
}

pub mod taints {
    pub const NOT_READY: &str = "cluster.karmada.io/not-ready";
    pub const UNREACHABLE: &str = "cluster.karmada.io/unreachable";
}
