//! rbac.authorization.k8s.io.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::kcp::common::LabelSelector;
use crate::typed::{ObjectMeta, typed_object};

const GROUP: &str = "rbac.authorization.k8s.io";

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ClusterRole {
    pub metadata: ObjectMeta,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub aggregation_rule: Option<AggregationRule>,
    /// Rules are only ever copied whole. A role without any is stored with null here.
    pub rules: Option<Vec<Value>>,
}

typed_object!(ClusterRole, "rbac.authorization.k8s.io/v1", "ClusterRole");

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct AggregationRule {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub cluster_role_selectors: Vec<LabelSelector>,
}

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ClusterRoleBinding {
    pub metadata: ObjectMeta,
    pub role_ref: RbacReference,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub subjects: Vec<RbacReference>,
}

typed_object!(ClusterRoleBinding, "rbac.authorization.k8s.io/v1", "ClusterRoleBinding");

/// Names a role, a user or a group.
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RbacReference {
    pub api_group: &'static str,
    pub kind: &'static str,
    pub name: String,
}

impl RbacReference {
    pub fn cluster_role(name: &str) -> Self {
        Self { api_group: GROUP, kind: "ClusterRole", name: name.into() }
    }

    pub fn user(name: &str) -> Self {
        Self { api_group: GROUP, kind: "User", name: name.into() }
    }

    pub fn group(name: &str) -> Self {
        Self { api_group: GROUP, kind: "Group", name: name.into() }
    }
}
