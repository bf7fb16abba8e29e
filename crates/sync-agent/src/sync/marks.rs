//! The agent's labels, annotations and finalizer. Those under `syncagent.kcp.io` are api-syncagent's.

use serde_json::Value;
use warren_meta::Object;

use crate::client::Id;
use crate::hash;

pub(crate) const AGENT: &str = "syncagent.kcp.io/agent-name";
pub(crate) const SOURCE_GENERATION: &str = "syncagent.kcp.io/source-generation";

// On an original.
pub(super) const FINALIZER: &str = "syncagent.kcp.io/cleanup";
pub(super) const RELATED: &str = "related-resources.syncagent.kcp.io/";
pub(crate) const ERROR: &str = "syncagent.warren.io/error";
pub(super) const DETACH: &str = "syncagent.warren.io/detach";
/// The agents that rely on the finalizer, where a filter may give an object to another.
pub(super) const HELD_BY: &str = "syncagent.warren.io/held-by";

// On a copy.
pub(super) const CLUSTER: &str = "syncagent.kcp.io/remote-object-cluster";
const NAMESPACE_HASH: &str = "syncagent.kcp.io/remote-object-namespace-hash";
const NAME_HASH: &str = "syncagent.kcp.io/remote-object-name-hash";
const NAMESPACE: &str = "syncagent.kcp.io/remote-object-namespace";
const NAME: &str = "syncagent.kcp.io/remote-object-name";
pub(super) const PATH: &str = "syncagent.kcp.io/remote-object-workspace-path";
/// That of its original. One kind may be published as several.
pub(super) const RESOURCE: &str = "syncagent.warren.io/resource";
pub(super) const SYNCED: &str = "syncagent.warren.io/synced";

/// Whether a label or an annotation stays on its side.
pub(super) fn is_private(key: &str) -> bool {
    let domain = key.split_once('/').map_or("", |(domain, _)| domain);
    ["syncagent.kcp.io", "syncagent.warren.io", "internal.apis.kcp.io"].iter().any(|own| domain.ends_with(own))
        || ["kcp.io/cluster", "kubectl.kubernetes.io/last-applied-configuration"].contains(&key)
}

pub(super) fn link(copy: &mut Value, original: &Id) {
    copy.set_label(CLUSTER, original.cluster());
    copy.set_label(NAME_HASH, &hash::sha1(original.name()));
    copy.set_annotation(NAME, original.name());
    if !original.namespace().is_empty() {
        copy.set_label(NAMESPACE_HASH, &hash::sha1(original.namespace()));
        copy.set_annotation(NAMESPACE, original.namespace());
    }
}

pub(super) fn original_of(copy: &Value) -> Option<Id> {
    Some(Id::new(copy.label(CLUSTER)?, copy.annotation(NAMESPACE).unwrap_or_default(), copy.annotation(NAME)?))
}

/// Whether the label is somewhere below the metadata. From a Pod template, it would make Pods pass for another
/// tenant's copies.
pub(super) fn has_nested_link(object: &Value) -> bool {
    fn holds(value: &Value) -> bool {
        value.get(CLUSTER).is_some()
            || value.items().iter().chain(value.as_object().into_iter().flat_map(|map| map.values())).any(holds)
    }
    object.as_object().into_iter().flatten().any(|(field, value)| field != "metadata" && holds(value))
}
