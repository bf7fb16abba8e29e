//! From a step's short form to a whole request.

use anyhow::Result;
use serde_json::{Value, json};
use warren_harness::{APPLY_PATCH, Client, JSON, JSON_PATCH, MERGE_PATCH, Request, STRATEGIC_PATCH};
use warren_meta::Object;

use super::case::Step;

const KINDS: &str = "ConfigMap Secret ServiceAccount Namespace Event ResourceQuota Lease CertificateSigningRequest \
    Role RoleBinding ClusterRole ClusterRoleBinding CustomResourceDefinition TokenReview SelfSubjectReview \
    SubjectAccessReview SelfSubjectAccessReview LocalSubjectAccessReview SelfSubjectRulesReview \
    MutatingWebhookConfiguration ValidatingWebhookConfiguration ValidatingAdmissionPolicy \
    ValidatingAdmissionPolicyBinding MutatingAdmissionPolicy MutatingAdmissionPolicyBinding Widget Thing Cluster \
    Pod Service PersistentVolumeClaim LimitRange Deployment StatefulSet DaemonSet Job CronJob PodDisruptionBudget \
    HorizontalPodAutoscaler";

pub fn build<'a>(client: &'a Client, step: &Step, id: &str) -> Result<Request<'a>> {
    let (method, content_type) = match step.verb.as_str() {
        "JSONPATCH" => ("PATCH", JSON_PATCH),
        "MERGE" => ("PATCH", MERGE_PATCH),
        "STRATEGIC" => ("PATCH", STRATEGIC_PATCH),
        "APPLY" => ("PATCH", APPLY_PATCH),
        "TABLE" | "WATCH" => ("GET", JSON),
        method => (method, JSON),
    };
    let added = match step.verb.as_str() {
        "APPLY" if !step.path.contains("fieldManager=") => Some("fieldManager=m"),
        "WATCH" => Some("watch=true"),
        _ => None,
    };
    let separator = if step.path.contains('?') { '&' } else { '?' };
    let path = added.map_or(step.path.clone(), |added| format!("{}{separator}{added}", step.path));
    let mut request = client.request(method.parse()?, &path);
    let table = (step.verb == "TABLE").then_some("application/json;as=Table;v=v1;g=meta.k8s.io");
    let accept = step.accept.as_deref().or(table).map(|accept| ("accept", accept));
    for (name, value) in step.headers.iter().map(|(name, value)| (name.as_str(), value.as_str())).chain(accept) {
        request = request.header(name, value);
    }
    let body = match &step.body {
        Value::Null | Value::Number(_) => return Ok(request),
        Value::String(text) => text.clone(),
        Value::Object(_) if ["POST", "PUT", "APPLY"].contains(&step.verb.as_str()) => completed(step, id).to_string(),
        other => other.to_string(),
    };
    Ok(request.body(step.content_type.as_deref().unwrap_or(content_type), body))
}

/// The body, with what its URL tells.
fn completed(step: &Step, id: &str) -> Value {
    let segments: Vec<&str> = step.path.split('?').next().unwrap_or_default().split('/').skip(1).collect();
    let (api_version, rest) = match &segments[..] {
        ["api", version, rest @ ..] => (version.to_string(), rest),
        ["apis", group, version, rest @ ..] => (format!("{group}/{version}"), rest),
        _ => return step.body.clone(),
    };
    let (default_name, rest) = match rest {
        ["namespaces", _, "status" | "finalize"] => (id, rest),
        ["namespaces", _, rest @ ..] if !rest.is_empty() => ("a", rest),
        rest => (id, rest),
    };
    let plural = |kind: &str| kind.strip_suffix('y').map_or(format!("{kind}s"), |stem| format!("{stem}ies"));
    let is_named = |kind: &&str| rest.first().is_some_and(|resource| plural(kind).eq_ignore_ascii_case(resource));
    let (api_version, kind) = match rest.get(2) {
        Some(&"scale") => ("autoscaling/v1", "Scale"),
        Some(&"token") => ("authentication.k8s.io/v1", "TokenRequest"),
        _ => (api_version.as_str(), KINDS.split_whitespace().find(is_named).unwrap_or("Unknown")),
    };
    let mut body = json!({"apiVersion": api_version, "kind": kind});
    if !kind.ends_with("Review") && step.body["metadata"]["generateName"].is_null() {
        body.set(&["metadata", "name"], rest.get(1).copied().unwrap_or(default_name));
    }
    for (field, value) in step.body.as_object().into_iter().flatten() {
        match (field.as_str(), value.as_object()) {
            ("name", _) => body.set(&["metadata", "name"], value.clone()),
            ("metadata", Some(given)) => body.map_at(&["metadata"]).extend(given.clone()),
            _ => body[field] = value.clone(),
        }
    }
    body
}

/// The CRD that a `DEFINE` or `REDEFINE` describes.
pub fn definition(step: &Step, group: &str) -> Value {
    let status = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    let schema = json!({"type": "object", "properties": {"spec": step.body, "status": status}});
    let mut version = json!({"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}});
    json_patch::merge(&mut version, &step.version.clone().into());
    let names = json!({"plural": "widgets", "kind": "Widget"});
    let mut spec = json!({"group": group, "scope": "Namespaced", "names": names, "versions": [version]});
    json_patch::merge(&mut spec, &step.crd.clone().into());
    json!({"metadata": {"name": format!("{}.{}", spec["names"]["plural"].text(), spec["group"].text())}, "spec": spec})
}
