//! What follows from a CRD's group: its name, and whether it is one of Kubernetes' own.

use serde_json::Value;
use warren_meta::Object;

pub const APPROVAL: &str = "api-approved.kubernetes.io";

/// Kubernetes' own groups without a dot. A workspace serves none of them, so a CRD may.
pub(crate) const PLAIN_GROUPS: [&str; 6] = ["", "apps", "autoscaling", "batch", "extensions", "policy"];

/// `<plural>.<group>`, with `core` for the empty group.
pub fn name_of(spec: &Value) -> String {
    name(spec["names"]["plural"].text(), spec["group"].text())
}

pub(crate) fn name(plural: &str, group: &str) -> String {
    format!("{plural}.{}", if group.is_empty() { "core" } else { group })
}

/// Whether it is in one of Kubernetes' own groups.
pub(crate) fn is_protected(crd: &Value) -> bool {
    is_protected_group(crd["spec"]["group"].text())
}

pub(crate) fn is_protected_group(group: &str) -> bool {
    let is_under = |domain| group.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'));
    ["k8s.io", "kubernetes.io"].into_iter().any(is_under)
}

/// Clients know these groups' kinds from Kubernetes, and send them strategic merge patches even where a CRD serves them.
pub(crate) fn is_kubernetes_group(group: &str) -> bool {
    let named = ["discovery", "networking", "node", "resource", "scheduling", "storage"];
    PLAIN_GROUPS.contains(&group) || group.strip_suffix(".k8s.io").is_some_and(|name| named.contains(&name))
}
