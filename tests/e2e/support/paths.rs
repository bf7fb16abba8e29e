//! The URLs that several tests use, below a workspace.

pub const WORKSPACES: &str = "/apis/tenancy.kcp.io/v1alpha1/workspaces";
pub const LOGICAL_CLUSTER: &str = "/apis/core.kcp.io/v1alpha1/logicalclusters/cluster";
pub const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
pub const CONFIG_MAPS: &str = "/api/v1/namespaces/default/configmaps";
