//! CachedResources: a provider's own objects, which the consumers of its export may read. No copy is made of them.

use std::sync::Arc;

use serde_json::Value;
use warren_meta::well_known::resources::{CACHED_RESOURCES, CACHED_SLICES};
use warren_meta::{ClusterName, Key, LabelSelector, Object, Resource, SmolStr};
use warren_store::{Record, Snapshot};

use crate::{Api, Export, View};

#[derive(Debug)]
pub struct Cached {
    /// Of the CachedResource, whose cluster has the objects.
    pub key: Key,
    pub resource: Resource,
    version: SmolStr,
    identity: SmolStr,
    selector: Option<LabelSelector>,
}

impl Cached {
    pub fn of(record: &Record) -> Arc<Self> {
        record.memo(|record| Self::read(record.key(), &record.value()))
    }

    pub fn read(key: &Key, cached: &Value) -> Self {
        let spec = &cached["spec"];
        Self {
            key: key.clone(),
            resource: Resource::new(spec["group"].text(), spec["resource"].text()),
            version: spec["version"].text().into(),
            identity: cached["status"]["identityHash"].text().into(),
            selector: LabelSelector::from_json(&spec["labelSelector"]).ok(),
        }
    }

    /// By a `{path, name}` reference in an object of `from`.
    pub fn referred_to(state: &Snapshot, from: &ClusterName, reference: &Value) -> Option<Arc<Self>> {
        let cluster = Export::cluster_of(state, from, reference)?;
        state.find(&cluster, &CACHED_RESOURCES, "", reference["name"].text()).map(|record| Self::of(record))
    }

    /// What an export's virtual storage leads to, if every reference on the way holds.
    pub(crate) fn behind(state: &Snapshot, export: &Export, resource: &Resource) -> Option<Arc<Self>> {
        let (_, slice, identity) = export.cached.iter().find(|(own, ..)| own.qualified() == resource.qualified())?;
        let slice = state.find(&export.cluster, &CACHED_SLICES, "", slice)?.value();
        let cached = Self::referred_to(state, &export.cluster, &slice["spec"]["cachedResource"])?;
        (!identity.is_empty() && cached.identity == *identity && cached.resource.as_str() == resource.qualified())
            .then_some(cached)
    }

    /// How the provider's workspace serves the objects, if it does.
    pub fn api(&self, state: &Snapshot) -> Option<Api> {
        View::Cluster(self.key.cluster.clone()).api(state, &self.resource, &self.version)
    }

    pub fn selects(&self, record: &Record) -> bool {
        record.key().namespace.is_empty()
            && self.selector.as_ref().is_some_and(|selector| selector.matches(|label| record.label(label)))
    }
}
