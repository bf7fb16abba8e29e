//! Keeps tenants' Pods from taking over the service cluster's nodes. Each namespace that the agent makes there enforces
//! a level of Pod Security, which is the provider's to choose.

use serde_json::{Value, json};
use warren_meta::Object;

use crate::client::Resource;

const PREFIX: &str = "pod-security.kubernetes.io/";
const ENFORCE: &str = "pod-security.kubernetes.io/enforce";

/// The content of a namespace that is made for copies.
pub(super) fn namespace(level: &str) -> Value {
    json!({"metadata": {"labels": {ENFORCE: level}}})
}

/// A tenant's object as it sets out for the service cluster. If its copy is a namespace, the tenant's word on Pod
/// Security does not go along.
pub(super) fn confined(original: &Value, copies: &Resource, level: &str) -> Value {
    let mut original = original.clone();
    if copies.name() == Resource::namespaces().name() {
        original.map_at(&["metadata", "labels"]).retain(|key, _| !key.starts_with(PREFIX));
        original.set_label(ENFORCE, level);
    }
    original
}

#[test]
fn a_tenant_cannot_choose_the_level_of_a_namespace_that_is_copied() {
    let labels = json!({"a": "b", ENFORCE: "privileged", "pod-security.kubernetes.io/enforce-version": "v1.0"});
    let original = json!({"metadata": {"labels": labels}});
    let copy = confined(&original, &Resource::namespaces(), "baseline");
    assert_eq!(copy["metadata"]["labels"], json!({"a": "b", ENFORCE: "baseline"}));
    assert_eq!(confined(&original, &Resource::secrets(), "baseline"), original);
}
