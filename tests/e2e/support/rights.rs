//! Giving users rights.

use anyhow::Result;
use serde_json::{Value, json};
use warren_harness::{Client, Server};

use super::CLUSTER_ROLE_BINDINGS;

/// Binds a new ClusterRole with one rule to a user.
pub async fn grant(workspace: &Client, user: &str, rule: Value) -> Result<()> {
    let role = workspace
        .post(
            "/apis/rbac.authorization.k8s.io/v1/clusterroles",
            &json!({"metadata": {"generateName": "r"}, "rules": [rule]}),
        )
        .await?
        .ok()?;
    let (name, subjects) = (&role["metadata"]["name"], json!([{"kind": "User", "name": user}]));
    let binding =
        json!({"metadata": {"name": name}, "roleRef": {"kind": "ClusterRole", "name": name}, "subjects": subjects});
    workspace.post(CLUSTER_ROLE_BINDINGS, &binding).await?.ok().map(drop)
}

/// Lets a user into a workspace, with no other right.
pub async fn let_in(workspace: &Client, user: &str) -> Result<()> {
    grant(workspace, user, json!({"verbs": ["access"], "nonResourceURLs": ["/"]})).await
}

/// Makes a user the admin of a workspace, and returns that user's client for it.
pub async fn hand_over(server: &Server, workspace: &Client, user: &str) -> Result<Client> {
    let subjects = json!([{"kind": "User", "name": user}]);
    let role = json!({"kind": "ClusterRole", "name": "cluster-admin"});
    let binding = json!({"metadata": {"name": user}, "roleRef": role, "subjects": subjects});
    workspace.post(CLUSTER_ROLE_BINDINGS, &binding).await?.ok()?;
    workspace.with_token(server.token(user)?)
}
