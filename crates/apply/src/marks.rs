//! The labels with which objects in the target say whose they are. No tenant can set one.
//!
//! They are labels because Kubernetes' controllers copy annotations: a Deployment's to its ReplicaSets, for one.

use serde_json::Value;
use warren_meta::digest::sha256_hex;

/// Who has applied the object. Templates have it too, so that what the cluster makes from them can be watched by it.
pub const OWNER: &str = "workloads.warren.io/owner";
/// On a namespace: the logical cluster that it is for.
pub const WORKSPACE: &str = "workloads.warren.io/workspace";
/// On a namespace: its name in that workspace.
pub const NAMESPACE: &str = "workloads.warren.io/namespace";
/// On a copy: its original's UID.
pub const ORIGINAL: &str = "workloads.warren.io/original";
/// The fingerprint of what was applied last.
pub const APPLIED: &str = "workloads.warren.io/applied";
/// The provider sets this to `true` on its own namespaces whose Pods may connect to tenants' Pods.
pub const TRUSTED: &str = "workloads.warren.io/trusted";

/// The domains of labels and annotations that say something to Warren about one side, and would be false on the other.
const RESERVED_DOMAINS: [&str; 3] = ["warren.io", "syncagent.kcp.io", "internal.apis.kcp.io"];

pub fn is_reserved(key: &str) -> bool {
    let Some((domain, _)) = key.split_once('/') else { return false };
    let is_within = |own: &&str| domain.strip_suffix(own).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'));
    domain == "kcp.io" || RESERVED_DOMAINS.iter().any(is_within)
}

/// It fits into a label.
pub fn fingerprint(value: &Value) -> String {
    sha256_hex(value.to_string())[..32].into()
}

/// Returns the key under which a label of a tenant's namespace is repeated on its namespace in the target. Under its
/// own key it could switch off Pod Security, or whatever else the provider selects namespaces for.
pub fn namespace_label(key: &str) -> String {
    format!("label.workloads.warren.io/{}", &sha256_hex(key)[..32])
}
