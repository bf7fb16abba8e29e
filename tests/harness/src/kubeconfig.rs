//! Kubeconfigs for clients and servers under test.

use serde_json::{Value, json};

/// With one cluster and one user, which are current.
pub fn single_context(cluster: Value, user: Value) -> Value {
    json!({
        "apiVersion": "v1", "kind": "Config", "current-context": "only",
        "contexts": [{"name": "only", "context": {"cluster": "only", "user": "only"}}],
        "clusters": [{"name": "only", "cluster": cluster}], "users": [{"name": "only", "user": user}],
    })
}
