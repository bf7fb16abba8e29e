//! What the server, the sync agent and the command line agree on, so that a cluster can run a workspace's workloads.

use serde_json::{Value, json};

/// The verb of the provider that runs Pods. In a claim on `pods`, it has their streams sent to that provider. On
/// `apiexports/content`, it permits opening the tunnels that carry them.
pub const SERVE: &str = "serve";
/// Where an agent opens a tunnel, below `/clusters/*` of its export's virtual workspace.
pub const TUNNEL_PATH: &str = "/tunnel";
/// What a tunnel's request names in `Upgrade`. After the 101, the server is the one that sends an HTTP/1.1 request.
pub const TUNNEL_PROTOCOL: &str = "warren-tunnel/1";
/// The server closes a tunnel that has not been used for this many seconds, so each is authorized again that often.
pub const TUNNEL_IDLE_SECONDS: u64 = 45;

const READ: &[&str] = &["get", "list", "watch"];
/// The agent writes statuses, and its annotation of a failure.
const REPORT: &[&str] = &["get", "list", "watch", "update", "patch"];
/// The cluster makes and removes such objects too.
const MIRROR: &[&str] = &["get", "list", "watch", "update", "patch", "create", "delete"];
const RUN: &[&str] = &["get", "list", "watch", "update", "patch", "create", "delete", SERVE];

const FIXED_CLAIMS: &[(&str, &[&str])] = &[
    ("namespaces", READ),
    ("configmaps", READ),
    ("secrets", READ),
    ("serviceaccounts", READ),
    ("serviceaccounts/token", &["create"]),
    ("events", &["get", "create", "update", "patch"]),
];

const WORKLOAD_CLAIMS: &[(&str, &str, &[&str])] = &[
    ("", "pods", RUN),
    ("", "pods/binding", &["create"]),
    ("", "persistentvolumeclaims", MIRROR),
    ("", "replicationcontrollers", REPORT),
    ("", "services", REPORT),
    ("", "limitranges", REPORT),
    ("apps", "deployments", REPORT),
    ("apps", "statefulsets", REPORT),
    ("apps", "daemonsets", REPORT),
    ("apps", "replicasets", MIRROR),
    ("apps", "controllerrevisions", MIRROR),
    ("batch", "jobs", MIRROR),
    ("batch", "cronjobs", REPORT),
    ("autoscaling", "horizontalpodautoscalers", REPORT),
    ("policy", "poddisruptionbudgets", REPORT),
    ("networking.k8s.io", "ingresses", REPORT),
    ("networking.k8s.io", "networkpolicies", REPORT),
];

/// Returns the permission claims that the agent needs. `identity` is that of root's export of the workload kinds.
pub fn claims(identity: &str) -> Vec<Value> {
    let fixed = FIXED_CLAIMS.iter().map(|(resource, verbs)| json!({"group": "", "resource": resource, "verbs": verbs}));
    let bound = WORKLOAD_CLAIMS.iter().map(
        |(group, resource, verbs)| json!({"group": group, "resource": resource, "identityHash": identity, "verbs": verbs}),
    );
    fixed.chain(bound).collect()
}

/// Returns the identity of the workload kinds, if this is an APIBinding that has bound root's export of them.
pub fn identity_in(binding: &Value) -> Option<&str> {
    let is_roots = binding["spec"]["reference"]["export"]["name"] == super::EXPORT
        && binding["status"]["apiExportClusterName"] == "root";
    binding["status"]["boundResources"][0]["schema"]["identityHash"].as_str().filter(|_| is_roots)
}
