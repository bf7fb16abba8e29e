//! Giving users rights.

use anyhow::Result;
use serde_json::{Value, json};
use warren_harness::{Client, Server};
use warren_meta::Object;

use super::CLUSTER_ROLE_BINDINGS;

pub fn role_binding(name: &str, role: &str, user: &str) -> Value {
    json!({"metadata": {"name": name}, "roleRef": {"kind": "ClusterRole", "name": role}, "subjects": [{"kind": "User", "name": user}]})
}

/// Binds a new ClusterRole with one rule to a user.
pub async fn grant(workspace: &Client, user: &str, rule: Value) -> Result<()> {
    let role = workspace
        .post(
            "/apis/rbac.authorization.k8s.io/v1/clusterroles",
            &json!({"metadata": {"generateName": "r"}, "rules": [rule]}),
        )
        .await?
        .ok()?;
    workspace.post(CLUSTER_ROLE_BINDINGS, &role_binding(role.name(), role.name(), user)).await?.ok().map(drop)
}

/// Lets a user into a workspace, with no other right.
pub async fn let_in(workspace: &Client, user: &str) -> Result<()> {
    grant(workspace, user, json!({"verbs": ["access"], "nonResourceURLs": ["/"]})).await
}

/// Lets a user into a workspace, with every verb on every resource.
pub async fn grant_all(workspace: &Client, user: &str) -> Result<()> {
    let_in(workspace, user).await?;
    grant(workspace, user, json!({"verbs": ["*"], "apiGroups": ["*"], "resources": ["*"]})).await
}

/// Makes a user the admin of a workspace, and returns that user's client for it.
pub async fn hand_over(server: &Server, workspace: &Client, user: &str) -> Result<Client> {
    workspace.post(CLUSTER_ROLE_BINDINGS, &role_binding(user, "cluster-admin", user)).await?.ok()?;
    workspace.with_token(server.token(user)?)
}
