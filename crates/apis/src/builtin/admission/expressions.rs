//! What the CEL expressions of webhooks and policies may read. They must compile when they are stored.

use std::sync::{Arc, LazyLock};

use serde_json::{Value, json};
use warren_meta::{FieldError, FieldErrorKind};
use warren_schema::Schema;
use warren_schema::cel::{Env, INSTANTIATION_FAILED, Returns};

use crate::check::At;

/// The names that every admission expression has, with `params` if its policy has a `paramKind`.
pub fn admission_env(params: bool) -> Env {
    static REQUEST: LazyLock<Arc<Schema>> = LazyLock::new(|| schema(&request()));
    static NAMESPACE: LazyLock<Arc<Schema>> = LazyLock::new(|| schema(&namespace()));
    let untyped: &[&str] = if params { &["object", "oldObject", "params"] } else { &["object", "oldObject"] };
    Env::new(untyped).with_typed("request", &REQUEST).with_typed("namespaceObject", &NAMESPACE).with_authorizer()
}

fn schema(source: &Value) -> Arc<Schema> {
    Arc::new(Schema::compile(source).expect("a fixed schema compiles"))
}

/// An object with the named string fields, and `others`.
fn object(strings: &[&str], mut others: Value) -> Value {
    strings.iter().for_each(|name| others[name] = json!({"type": "string"}));
    json!({"type": "object", "properties": others})
}

fn request() -> Value {
    let strings = json!({"type": "array", "items": {"type": "string"}});
    let [kind, resource] = ["kind", "resource"].map(|last| object(&["group", "version", last], json!({})));
    let user = json!({"groups": strings, "extra": {"type": "object", "additionalProperties": strings}});
    let others = json!({
        "kind": kind,
        "requestKind": kind,
        "resource": resource,
        "requestResource": resource,
        "userInfo": object(&["username", "uid"], user),
        "dryRun": {"type": "boolean"},
        // The one way for a schema to say "any type".
        "options": {"x-kubernetes-int-or-string": true},
    });
    object(&["name", "namespace", "operation", "subResource", "requestSubResource"], others)
}

fn namespace() -> Value {
    let strings = json!({"type": "array", "items": {"type": "string"}});
    let map = json!({"type": "object", "additionalProperties": {"type": "string"}});
    let (time, number) = (json!({"type": "string", "format": "date-time"}), json!({"type": "integer"}));
    let metadata = json!({
        "labels": map,
        "annotations": map,
        "finalizers": strings,
        "creationTimestamp": time,
        "deletionTimestamp": time,
        "deletionGracePeriodSeconds": number,
        "generation": number,
    });
    let condition = object(&["type", "status", "reason", "message"], json!({"lastTransitionTime": time}));
    let parts = json!({
        "metadata": object(&["name", "generateName", "namespace", "uid", "resourceVersion"], metadata),
        "spec": object(&[], json!({"finalizers": strings})),
        "status": object(&["phase"], json!({"conditions": {"type": "array", "items": condition}})),
    });
    object(&[], parts)
}

pub(super) fn compile(expression: &At<'_>, env: &mut Env, returns: Returns, if_absent: &str) {
    attempt(expression, if_absent, |source| env.compile(source, returns).map(drop));
}

pub(super) fn attempt(expression: &At<'_>, if_absent: &str, compile: impl FnOnce(&str) -> Result<(), String>) {
    if expression.str().trim().is_empty() {
        expression.required(if_absent);
    } else if let Err(problem) = compile(expression.str()) {
        if problem.starts_with(INSTANTIATION_FAILED) {
            expression.report([FieldError::new(FieldErrorKind::Internal, expression.path, None, problem)]);
        } else {
            expression.invalid(problem);
        }
    }
}
