//! Which objects can be placed at all.

use warren_apis::typed::{ObjectMeta, PartialObject};
use warren_meta::group_of;

use crate::marks::labels;
use crate::names;

/// Users' own groups may end in `.karmada.io` too, so these are listed.
const OWN_GROUPS: [&str; 6] = [
    "apps.karmada.io",
    "cluster.karmada.io",
    "config.karmada.io",
    "policy.karmada.io",
    "remedy.karmada.io",
    "work.karmada.io",
];
/// The groups of Karmada's components that Warren does not have.
pub(crate) const UNSUPPORTED_GROUPS: [&str; 3] =
    ["autoscaling.karmada.io", "networking.karmada.io", "search.karmada.io"];

/// Says whether objects of the kind can be templates. It needs no object, so it suits a first look at a key.
pub fn is_template_kind(group: &str, kind: &str) -> bool {
    let is_transient = matches!((group, kind), ("" | "events.k8s.io", "Event") | ("coordination.k8s.io", "Lease"));
    !is_transient && !OWN_GROUPS.contains(&group) && !UNSUPPORTED_GROUPS.contains(&group)
}

pub fn is_template(object: &PartialObject) -> bool {
    let is_namespace = object.api_version == "v1" && object.kind == "Namespace";
    let namespace = if is_namespace { &object.metadata.name } else { &object.metadata.namespace };
    is_template_kind(group_of(&object.api_version), &object.kind) && !is_reserved(namespace)
}

/// Says whether a Namespace goes to every cluster without a policy.
pub fn goes_to_every_cluster(namespace: &ObjectMeta) -> bool {
    let opts_out =
        namespace.label(labels::SKIP_AUTO_PROPAGATION).is_some_and(|value| value.eq_ignore_ascii_case("true"));
    !opts_out && namespace.name != "default" && !is_reserved(&namespace.name)
}

fn is_reserved(namespace: &str) -> bool {
    namespace.starts_with("kube-")
        || namespace == names::SYSTEM_NAMESPACE
        || namespace == names::CLUSTER_NAMESPACE
        || names::cluster_of_work_namespace(namespace).is_some()
}
