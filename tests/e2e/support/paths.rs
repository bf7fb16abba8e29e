//! The URLs that several tests use, below a workspace.

pub const ADMISSION: &str = "/apis/admissionregistration.k8s.io/v1";
pub const ALL_WIDGETS: &str = "/apis/example.com/v1/widgets";
pub const BINDINGS: &str = "/apis/apis.kcp.io/v1alpha2/apibindings";
pub const CLUSTER_ROLE_BINDINGS: &str = "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings";
pub const CONFIG_MAPS: &str = "/api/v1/namespaces/default/configmaps";
pub const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
pub const EXPORTS: &str = "/apis/apis.kcp.io/v1alpha2/apiexports";
pub const LOGICAL_CLUSTER: &str = "/apis/core.kcp.io/v1alpha1/logicalclusters/cluster";
pub const LOGICAL_CLUSTERS: &str = "/apis/core.kcp.io/v1alpha1/logicalclusters";
pub const SCHEMAS: &str = "/apis/apis.kcp.io/v1alpha1/apiresourceschemas";
pub const SECRETS: &str = "/api/v1/namespaces/default/secrets";
pub const SHARDS: &str = "/apis/core.kcp.io/v1alpha1/shards";
pub const TYPES: &str = "/apis/tenancy.kcp.io/v1alpha1/workspacetypes";
pub const VALIDATING_WEBHOOKS: &str = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations";
pub const WIDGETS: &str = "/apis/example.com/v1/namespaces/default/widgets";
pub const WORKSPACES: &str = "/apis/tenancy.kcp.io/v1alpha1/workspaces";
