//! Finds the object that an owner reference names, by the rules of Kubernetes' garbage collector.

use serde_json::Value;
use warren_catalog::{Api, View, find_kind};
use warren_meta::well_known::finalizers::FOREGROUND;
use warren_meta::{ClusterName, Key, Object, Resource, group_of};
use warren_store::{Record, Snapshot};

use super::has_finalizer;

pub(super) enum Owner {
    Alive,
    /// The owner is being deleted in the foreground, and waits for its dependents to go first.
    Waiting,
    /// The owner would be at this key.
    Gone(Key),
    /// The workspace does not serve this kind in this version, so nothing shows that the owner is gone.
    Unknown,
    /// A cluster-scoped dependent names an owner of this namespaced resource, which can never be looked up.
    InNoNamespace(Resource),
}

impl Owner {
    /// Returns one owner for each of the dependent's references, in their order.
    pub fn all_of(state: &Snapshot, dependent: &Record, references: &[Value]) -> Vec<Self> {
        references.iter().map(|reference| Self::of(state, dependent.key(), reference)).collect()
    }

    fn of(state: &Snapshot, dependent: &Key, reference: &Value) -> Self {
        let Some(api) = stored_api(state, &dependent.cluster, reference) else { return Self::Unknown };
        if api.kind.namespaced && dependent.namespace.is_empty() {
            return Self::InNoNamespace(api.stored_as);
        }
        let namespace = if api.kind.namespaced { dependent.namespace.as_str() } else { "" };
        let key = Key::new(&dependent.cluster, &api.stored_as, namespace, reference["name"].text());
        match state.get(&key).filter(|owner| reference["uid"] == owner.uid()) {
            Some(owner) if has_finalizer(owner, FOREGROUND) => Self::Waiting,
            Some(_) => Self::Alive,
            None => Self::Gone(key),
        }
    }

    /// Whether the owner could be looked up. A dependent is left as it is unless all of its owners could.
    pub fn is_resolved(&self) -> bool {
        !matches!(self, Self::Unknown | Self::InNoNamespace(_))
    }
}

/// Returns the API that a reference names, if the workspace serves that version and holds the objects itself.
fn stored_api(state: &Snapshot, cluster: &ClusterName, reference: &Value) -> Option<Api> {
    let api_version = reference["apiVersion"].text();
    let version = api_version.split_once('/').map_or(api_version, |(_, version)| version);
    let any_version = find_kind(state, cluster, group_of(api_version), reference["kind"].text())?;
    let api = View::Cluster(cluster.clone()).api(state, &any_version.kind.resource, version)?;
    // A review is never stored, and the objects of virtual storage are in the provider's workspace.
    (!api.kind.is_review() && !api.read_only).then_some(api)
}
