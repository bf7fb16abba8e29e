//! APIExports. Looking one up is how a workspace reaches into another.

use std::sync::Arc;

use serde_json::Value;
use warren_meta::well_known::resources::{API_EXPORTS, API_RESOURCE_SCHEMAS};
use warren_meta::{ClusterName, Object, Resource, SmolStr};
use warren_store::{Record, Snapshot};

use crate::bound_resource;
use crate::cluster::follow;

#[derive(Debug)]
pub struct Export {
    pub cluster: ClusterName,
    pub name: SmolStr,
    pub identity: Option<SmolStr>,
    /// Each resource, and the name of its APIResourceSchema.
    pub resources: Vec<(Resource, SmolStr)>,
    /// Whether consumers must also pass the provider's RBAC.
    pub has_ceiling: bool,
    /// Annotations that its bindings repeat.
    pub extra_annotations: Vec<(String, String)>,
}

impl Export {
    pub const EXTRA_ANNOTATION_PREFIX: &str = "extra.apis.kcp.io/";

    pub fn get(state: &Snapshot, cluster: &ClusterName, name: &str) -> Option<Arc<Self>> {
        state.find(cluster, &API_EXPORTS, "", name).map(|record| Self::of(record))
    }

    pub fn of(record: &Record) -> Arc<Self> {
        record.memo(Self::read)
    }

    /// The cluster that a `{path, name}` reference in an object of `from` points to.
    pub fn cluster_of(state: &Snapshot, from: &ClusterName, reference: &Value) -> Option<ClusterName> {
        follow(state, from, reference["path"].text())
    }

    pub fn referred_to(state: &Snapshot, from: &ClusterName, reference: &Value) -> Option<Arc<Self>> {
        Self::get(state, &Self::cluster_of(state, from, reference)?, reference["name"].text())
    }

    pub fn schema<'a>(&self, state: &'a Snapshot, name: &str) -> Option<&'a Arc<Record>> {
        state.find(&self.cluster, &API_RESOURCE_SCHEMAS, "", name)
    }

    fn read(record: &Record) -> Self {
        let export = record.value();
        let resource =
            |entry: &Value| (Resource::new(entry["group"].text(), entry["name"].text()), entry["schema"].text().into());
        let annotations = export["metadata"]["annotations"].as_object().into_iter().flatten();
        let extra = annotations.filter(|(key, _)| key.starts_with(Self::EXTRA_ANNOTATION_PREFIX));
        Self {
            cluster: record.key().cluster.clone(),
            name: record.key().name.clone(),
            identity: export["status"]["identityHash"].as_str().filter(|hash| !hash.is_empty()).map(SmolStr::from),
            resources: export["spec"]["resources"].items().iter().map(resource).collect(),
            has_ceiling: export["spec"]["maximalPermissionPolicy"]["local"].is_object(),
            extra_annotations: extra.map(|(key, value)| (key.clone(), value.text().into())).collect(),
        }
    }
}

/// How a resource that root exports is stored. Only objects under this identity mean anything to the server.
pub fn root_resource(state: &Snapshot, resource: &Resource) -> Option<Resource> {
    let (_, binding) = bound_resource(state, &ClusterName::ROOT, resource)?;
    binding.bound(resource).map(|bound| bound.stored_as.clone())
}
