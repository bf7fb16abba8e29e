//! CachedResources: a provider's own objects, which the consumers of its export may read. No copy is made of them.

use std::sync::Arc;

use warren_apis::kcp::cache::{CachedResource, CachedResourceEndpointSlice, CachedResourceSpec};
use warren_apis::kcp::common::Reference;
use warren_meta::well_known::resources::{CACHED_RESOURCES, CACHED_SLICES};
use warren_meta::{ClusterName, Key, LabelSelector, Resource, SmolStr};
use warren_store::{Loaded, Record, Snapshot};

use crate::{Export, referred_cluster};

#[derive(Debug)]
pub struct Cached {
    /// The key of the CachedResource, whose cluster has the objects.
    pub key: Key,
    pub resource: Resource,
    pub(crate) version: SmolStr,
    identity: SmolStr,
    selector: Option<LabelSelector>,
}

impl Cached {
    pub fn of(record: &Record) -> Arc<Self> {
        // One that cannot be read names no resource, and so shows nothing.
        record.memo(|record| {
            let CachedResource { spec, status, .. } = record.parse().unwrap_or_default();
            Self { identity: status.identity_hash.unwrap_or_default().into(), ..Self::new(record.key(), &spec) }
        })
    }

    /// Returns a CachedResource that has no identity yet.
    pub fn new(key: &Key, spec: &CachedResourceSpec) -> Self {
        Self {
            key: key.clone(),
            resource: Resource::new(spec.group.as_deref().unwrap_or_default(), &spec.resource),
            version: spec.version.as_deref().unwrap_or_default().into(),
            identity: SmolStr::default(),
            selector: spec.label_selector.clone().unwrap_or_default().compile().ok(),
        }
    }

    pub fn named_by(state: &Snapshot, from: &ClusterName, reference: &Reference) -> Loaded<Option<Arc<Self>>> {
        let Some(cluster) = referred_cluster(state, from, reference)? else { return Ok(None) };
        Ok(state.find(&cluster, &CACHED_RESOURCES, "", &reference.name)?.map(|record| Self::of(record)))
    }

    /// Returns what an export's virtual storage leads to, if every reference on the way holds.
    pub(crate) fn behind(state: &Snapshot, export: &Export, resource: &Resource) -> Loaded<Option<Arc<Self>>> {
        let storage = export.cached.iter().find(|(own, ..)| own.qualified() == resource.qualified());
        let Some((_, slice, identity)) = storage else { return Ok(None) };
        let Some(slice) = state.find(&export.cluster, &CACHED_SLICES, "", slice)? else { return Ok(None) };
        let Ok(slice) = slice.parse::<CachedResourceEndpointSlice>() else { return Ok(None) };
        Ok(Self::named_by(state, &export.cluster, &slice.spec.cached_resource)?.filter(|cached| {
            !identity.is_empty() && cached.identity == *identity && cached.resource.as_str() == resource.qualified()
        }))
    }

    pub fn selects(&self, record: &Record) -> bool {
        record.key().namespace.is_empty()
            && crate::why_withheld(record).is_none()
            && self.selector.as_ref().is_some_and(|selector| selector.matches(|label| record.label(label)))
    }
}

#[expect(clippy::disallowed_types, clippy::disallowed_methods, reason = "plans are defined above this crate")]
#[cfg(test)]
mod tests {
    use serde_json::json;
    use warren_meta::Object;
    use warren_meta::well_known::resources::{API_BINDINGS, API_EXPORTS, CRDS};
    use warren_store::{Backend, Draft, Options, Store, Txn};

    use super::*;
    use crate::View;

    #[tokio::test]
    async fn virtual_storage_that_leads_back_to_itself_shows_nothing() {
        let storage = json!({"virtual": {"reference": {"name": "x"}, "identityHash": "cached"}});
        let export = json!({
            "spec": {"resources": [{"group": "ex.io", "name": "sizes", "storage": storage}]},
            "status": {"identityHash": "exported"},
        });
        let slice = json!({"spec": {"cachedResource": {"name": "x"}}});
        let cached = json!({
            "spec": {"group": "ex.io", "resource": "sizes", "version": "v1"},
            "status": {"identityHash": "cached"},
        });
        let bound = json!({"group": "ex.io", "resource": "sizes", "schema": {"UID": "x", "identityHash": "exported"}});
        let binding = json!({
            "spec": {"reference": {"export": {"name": "x"}}},
            "status": {"apiExportClusterName": "root", "boundResources": [bound]},
        });
        let crd = json!({
            "spec": {"group": "ex.io", "versions": [{"name": "v1", "served": true, "storage": true}]},
            "status": {
                "acceptedNames": {"plural": "sizes", "kind": "Size"},
                "conditions": [{"type": "Established", "status": "True"}],
            },
        });
        let mut txn = Txn::default();
        for (cluster, resource, mut object) in [
            (ClusterName::ROOT, &API_EXPORTS, export),
            (ClusterName::ROOT, &CACHED_SLICES, slice),
            (ClusterName::ROOT, &CACHED_RESOURCES, cached),
            (ClusterName::ROOT, &API_BINDINGS, binding),
            (ClusterName::BOUND_CRDS, &CRDS, crd),
        ] {
            object.set(&["metadata", "name"], "x");
            txn.create(Draft::new(Key::new(&cluster, resource, "", "x"), &object).unwrap());
        }
        let directory = tempfile::tempdir().unwrap();
        let options = Options { indexers: vec![crate::index], ..Options::default() };
        let store = Store::open(Backend::Embedded(directory.path().join("db")), options).await.unwrap();
        store.commit(txn).await.unwrap();

        let state = store.snapshot();
        let sizes = Resource::new("ex.io", "sizes");
        let export = Export::get(&state, &ClusterName::ROOT, "x").unwrap().unwrap();
        assert!(Cached::behind(&state, &export, &sizes).unwrap().is_some());
        let api = View::Cluster(ClusterName::ROOT).api(&state, &sizes, "v1").unwrap().unwrap();
        assert_eq!(
            (api.stored_as.as_str(), api.read_only, api.cached.is_some()),
            ("sizes.ex.io:exported", true, false)
        );
    }
}
