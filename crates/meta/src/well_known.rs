//! Names that kcp and Kubernetes have fixed.

pub mod groups {
    pub const MASTERS: &str = "system:masters";
    pub const AUTHENTICATED: &str = "system:authenticated";
    pub const UNAUTHENTICATED: &str = "system:unauthenticated";
    pub const KCP_ADMIN: &str = "system:kcp:admin";
    /// Other shards, when they call this one directly.
    pub const CLUSTER_ADMIN: &str = "system:kcp:logical-cluster-admin";
    /// Other shards, when they call through the front-proxy.
    pub const EXTERNAL_CLUSTER_ADMIN: &str = "system:kcp:external-logical-cluster-admin";
}

/// Keys of a user's `extra`.
pub mod extras {
    pub const CLUSTER_NAME: &str = "authentication.kcp.io/cluster-name";
    /// Each value lists `cluster:<name>` entries between commas. A cluster must be in every value.
    pub const SCOPES: &str = "authentication.kcp.io/scopes";
    /// Each value is another user in JSON, whose rights are lent to this one.
    pub const WARRANT: &str = "authorization.kcp.io/warrant";
}

pub mod annotations {
    /// On a Workspace that waits for the orphaned cluster of this name, and gets no new one.
    pub const ADOPTS: &str = "warren.io/adopts";
    /// On an orphaned LogicalCluster: the Workspace that a master gives it to.
    pub const ADOPTED_BY: &str = "warren.io/adopted-by";
    /// On a LogicalCluster that a migration has brought, until its Workspace names the new shard.
    pub const AWAITS_WORKSPACE: &str = "warren.io/awaits-workspace";
    pub const CLUSTER: &str = "kcp.io/cluster";
    pub const PATH: &str = "kcp.io/path";
    pub const TYPE: &str = "internal.tenancy.kcp.io/type";
    pub const OWNER: &str = "experimental.tenancy.kcp.io/owner";
    pub const SHARD: &str = "core.kcp.io/shard";
    pub const SHARD_HASH: &str = "internal.tenancy.kcp.io/shard";
    pub const WORKSPACE_CLUSTER: &str = "internal.tenancy.kcp.io/cluster";
    pub const REQUIRED_GROUPS: &str = "authorization.kcp.io/required-groups";
    /// With the spelling that older clients use.
    pub const INACTIVE: [&str; 2] = ["core.kcp.io/inactive", "internal.kcp.io/inactive"];
    pub const MAX_OBJECTS: &str = "core.kcp.io/max-total-objects";
    pub const MAX_BYTES: &str = "warren.io/max-bytes";
    pub const MAX_WATCHES: &str = "warren.io/max-watches";
    pub const MAX_WORKSPACES: &str = "warren.io/max-workspaces";
    /// The operator's, on a LogicalCluster.
    pub const LIMITS: [&str; 4] = [MAX_OBJECTS, MAX_BYTES, MAX_WATCHES, MAX_WORKSPACES];
    pub const RESOURCE_BINDINGS: &str = "internal.apis.kcp.io/resource-bindings";
    /// On a default APIBinding: which of its answers to permission claims are the system's.
    pub const DEFAULT_ANSWERS: &str = "warren.io/default-answers";
    /// On a token's Secret.
    pub const ACCOUNT_NAME: &str = "kubernetes.io/service-account.name";
    pub const ACCOUNT_UID: &str = "kubernetes.io/service-account.uid";
}

pub mod labels {
    pub const PHASE: &str = "tenancy.kcp.io/phase";
    pub const EXPORT: &str = "internal.apis.kcp.io/export";
    /// On a LogicalCluster that no Workspace names, and on the Workspaces in it.
    pub const ORPHANED: &str = "warren.io/orphaned";
    /// On a copy of another shard's object that lacks its content. An annotation with this key says why.
    pub const WITHHELD: &str = "warren.io/withheld";
}

pub mod finalizers {
    pub const WORKSPACE: &str = "core.kcp.io/logicalcluster";
    pub const LOGICAL_CLUSTER: &str = "core.kcp.io/logicalcluster-deletion";
    pub const TERMINATORS: &str = "kcp.io/has-terminators";
    pub const API_BINDING: &str = "apis.kcp.io/apibinding-finalizer";
    pub const CRD: &str = "customresourcecleanup.apiextensions.k8s.io";
    /// In a namespace's `spec.finalizers`.
    pub const NAMESPACE: &str = "kubernetes";
    pub const ORPHAN: &str = "orphan";
    pub const FOREGROUND: &str = "foregroundDeletion";
}

/// Resources that the server itself acts on. Those that root exports are stored with its identity appended.
pub mod resources {
    use crate::Resource;

    macro_rules! resources {
        ($($name:ident = $text:literal,)*) => { $(pub static $name: Resource = Resource::from_static($text);)* };
    }

    resources! {
        NAMESPACES = "namespaces",
        CONFIG_MAPS = "configmaps",
        SECRETS = "secrets",
        SERVICE_ACCOUNTS = "serviceaccounts",
        EVENTS = "events",
        PODS = "pods",
        RESOURCE_QUOTAS = "resourcequotas",
        LEASES = "leases.coordination.k8s.io",
        ROLES = "roles.rbac.authorization.k8s.io",
        ROLE_BINDINGS = "rolebindings.rbac.authorization.k8s.io",
        CLUSTER_ROLES = "clusterroles.rbac.authorization.k8s.io",
        CLUSTER_ROLE_BINDINGS = "clusterrolebindings.rbac.authorization.k8s.io",
        CRDS = "customresourcedefinitions.apiextensions.k8s.io",
        MUTATING_WEBHOOKS = "mutatingwebhookconfigurations.admissionregistration.k8s.io",
        VALIDATING_WEBHOOKS = "validatingwebhookconfigurations.admissionregistration.k8s.io",
        MUTATING_POLICIES = "mutatingadmissionpolicies.admissionregistration.k8s.io",
        MUTATING_POLICY_BINDINGS = "mutatingadmissionpolicybindings.admissionregistration.k8s.io",
        VALIDATING_POLICIES = "validatingadmissionpolicies.admissionregistration.k8s.io",
        VALIDATING_POLICY_BINDINGS = "validatingadmissionpolicybindings.admissionregistration.k8s.io",
        LOGICAL_CLUSTERS = "logicalclusters.core.kcp.io",
        API_EXPORTS = "apiexports.apis.kcp.io",
        API_BINDINGS = "apibindings.apis.kcp.io",
        API_RESOURCE_SCHEMAS = "apiresourceschemas.apis.kcp.io",
        ENDPOINT_SLICES = "apiexportendpointslices.apis.kcp.io",
        WORKSPACES = "workspaces.tenancy.kcp.io",
        WORKSPACE_TYPES = "workspacetypes.tenancy.kcp.io",
        SHARDS = "shards.core.kcp.io",
        CACHED_RESOURCES = "cachedresources.cache.kcp.io",
        CACHED_SLICES = "cachedresourceendpointslices.cache.kcp.io",
    }
}

/// The type of a Secret that holds a service account's token.
pub const TOKEN_SECRET_TYPE: &str = "kubernetes.io/service-account-token";

/// The name of the one LogicalCluster object in each cluster.
pub const LOGICAL_CLUSTER_NAME: &str = "cluster";

/// The master's context in a shard's admin.kubeconfig.
pub const SHARD_BASE: &str = "shard-base";
