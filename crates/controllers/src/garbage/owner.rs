//! Finds the object that an owner reference names, by the rules of Kubernetes' garbage collector.

use std::collections::HashMap;

use warren_apis::typed::{ObjectMeta, OwnerReference};
use warren_catalog::{Api, View, find_kind};
use warren_meta::well_known::finalizers::FOREGROUND;
use warren_meta::{Key, Resource, group_of};
use warren_store::{Loaded, Record};

use crate::cluster::Cluster;

/// This many owners of one object get a guard, or are searched for in other namespaces.
pub(super) const CHECKED_OWNERS: usize = 16;

/// This many kinds of owner are looked up for one object, since each costs a search among the workspace's APIs.
const MAX_OWNER_KINDS: usize = 64;

/// Returns the apiVersions and kinds that are looked up. Owners of any other count as unknown.
pub(super) fn owner_kinds(references: &[OwnerReference]) -> Vec<(&str, &str)> {
    let mut kinds = Vec::new();
    for reference in references {
        let kind = (reference.api_version.as_str(), reference.kind.as_str());
        if kinds.len() < MAX_OWNER_KINDS && !kinds.contains(&kind) {
            kinds.push(kind);
        }
    }
    kinds
}

pub(super) struct Owner {
    pub reference: OwnerReference,
    pub state: OwnerState,
}

#[derive(PartialEq)]
pub(super) enum OwnerState {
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
    pub fn all_of(cluster: Cluster<'_>, dependent: &Record, references: Vec<OwnerReference>) -> Loaded<Vec<Self>> {
        let mut apis = HashMap::new();
        for kind in owner_kinds(&references) {
            apis.extend(stored_api(cluster, kind)?.map(|api| (kind, api)));
        }
        let owner = |reference: &OwnerReference| {
            let api = apis.get(&(reference.api_version.as_str(), reference.kind.as_str()));
            let state = api.map_or(OwnerState::Unknown, |api| look_up(cluster, dependent.key(), api, reference));
            Self { state, reference: reference.clone() }
        };
        Ok(references.iter().map(owner).collect())
    }

    /// Whether the owner could be looked up. A dependent is left as it is unless all of its owners could.
    pub fn is_resolved(&self) -> bool {
        !matches!(self.state, OwnerState::Unknown | OwnerState::InNoNamespace(_))
    }
}

/// An object whose metadata cannot be read counts as not having the finalizer, so none of its dependents goes.
pub(super) fn is_deleting_with(record: &Record, finalizer: &str) -> bool {
    record.is_deleting()
        && record.parse_metadata::<ObjectMeta>().is_ok_and(|metadata| metadata.has_finalizer(finalizer))
}

fn look_up(cluster: Cluster<'_>, dependent: &Key, api: &Api, reference: &OwnerReference) -> OwnerState {
    if api.kind.namespaced && dependent.namespace.is_empty() {
        return OwnerState::InNoNamespace(api.stored_as.clone());
    }
    let namespace = if api.kind.namespaced { dependent.namespace.as_str() } else { "" };
    let key = cluster.key(&api.stored_as, namespace, &reference.name);
    match cluster.get(&key).filter(|owner| reference.uid == owner.uid()) {
        Some(owner) if is_deleting_with(owner, FOREGROUND) => OwnerState::Waiting,
        Some(_) => OwnerState::Alive,
        None => OwnerState::Gone(key),
    }
}

/// Returns the API that a reference names, if the workspace serves that version and holds the objects itself.
fn stored_api(cluster: Cluster<'_>, (api_version, kind): (&str, &str)) -> Loaded<Option<Api>> {
    // The catalog follows virtual storage to its provider.
    let state = cluster.across_clusters();
    let version = api_version.split_once('/').map_or(api_version, |(_, version)| version);
    let Some(any_version) = find_kind(state, cluster.name(), group_of(api_version), kind)? else { return Ok(None) };
    let api = View::Cluster(cluster.name().clone()).api(state, &any_version.kind.resource, version)?;
    // A review is never stored, and the objects of virtual storage are in the provider's workspace.
    Ok(api.filter(|api| !api.kind.is_review() && !api.read_only))
}
