//! APIExports. Looking one up is how a workspace reaches into another.

use std::sync::Arc;

use serde_json::Value;
use warren_meta::digest::sha224_base62;
use warren_meta::well_known::resources::{API_EXPORTS, API_RESOURCE_SCHEMAS, CACHED_SLICES};
use warren_meta::{ClusterName, Object, Resource, SmolStr};
use warren_store::{Record, Snapshot, Term};

use crate::cluster::follow;
use crate::{Claim, bound_resource};

#[derive(Debug, Clone)]
pub struct Export {
    pub cluster: ClusterName,
    pub name: SmolStr,
    pub identity: Option<SmolStr>,
    /// Each resource, and the name of its APIResourceSchema.
    pub resources: Vec<(Resource, SmolStr)>,
    /// Those of them whose objects are the provider's, each with its CachedResourceEndpointSlice and identity.
    pub(crate) cached: Vec<(Resource, SmolStr, SmolStr)>,
    pub claims: Vec<Arc<Claim>>,
    /// The same, as the export has them.
    pub claims_json: Value,
    /// Stands for the export in labels.
    pub hash: String,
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

    /// The part of an export that a CachedResourceEndpointSlice serves.
    pub fn of_slice(state: &Snapshot, cluster: &ClusterName, slice: &str) -> Option<Arc<Self>> {
        let reference = &state.find(cluster, &CACHED_SLICES, "", slice)?.value()["spec"]["export"];
        let export = Self::referred_to(state, cluster, reference).filter(|export| export.cluster == *cluster)?;
        let is_served = |resource: &Resource| export.cached.iter().any(|(own, via, _)| own == resource && via == slice);
        let resources = export.resources.iter().filter(|(resource, _)| is_served(resource)).cloned().collect();
        Some(Arc::new(Self { resources, claims: Vec::new(), ..Self::clone(&export) }))
    }

    pub fn offers(&self, resource: &Resource) -> bool {
        self.resources.iter().any(|(own, _)| own.qualified() == resource.qualified())
    }

    pub fn is_virtual(&self, resource: &Resource) -> bool {
        self.cached.iter().any(|(own, ..)| own.qualified() == resource.qualified())
    }

    pub fn claim_on(&self, resource: &Resource) -> Option<&Arc<Claim>> {
        self.claims.iter().find(|claim| claim.is_on(resource))
    }

    pub fn schema<'a>(&self, state: &'a Snapshot, name: &str) -> Option<&'a Arc<Record>> {
        state.find(&self.cluster, &API_RESOURCE_SCHEMAS, "", name)
    }

    fn read(record: &Record) -> Self {
        let export = record.value();
        let resource = |entry: &Value| -> (Resource, SmolStr) {
            (Resource::new(entry["group"].text(), entry["name"].text()), entry["schema"].text().into())
        };
        let annotations = export["metadata"]["annotations"].as_object().into_iter().flatten();
        let extra = annotations.filter(|(key, _)| key.starts_with(Self::EXTRA_ANNOTATION_PREFIX));
        let cached = export["spec"]["resources"].items().iter().filter_map(|entry| {
            let storage = entry["storage"].get("virtual")?;
            Some((resource(entry).0, storage["reference"]["name"].text().into(), storage["identityHash"].text().into()))
        });
        let claims = &export["spec"]["permissionClaims"];
        Self {
            cached: cached.collect(),
            claims: Claim::read_all(record, &Vec::from_iter(claims.items())),
            claims_json: claims.clone(),
            hash: sha224_base62(&format!("{}:{}", record.key().cluster, record.key().name)),
            cluster: record.key().cluster.clone(),
            name: record.key().name.clone(),
            identity: export["status"]["identityHash"].as_str().filter(|hash| !hash.is_empty()).map(SmolStr::from),
            resources: export["spec"]["resources"].items().iter().map(resource).collect(),
            has_ceiling: export["spec"]["maximalPermissionPolicy"]["local"].is_object(),
            extra_annotations: extra.map(|(key, value)| (key.clone(), value.text().into())).collect(),
        }
    }
}

fn identity_term(identity: &str) -> Term {
    Term::new(&["identity", identity])
}

pub(crate) fn index(record: &Record, terms: &mut Vec<Term>) {
    terms.extend(Export::of(record).identity.as_deref().map(identity_term));
}

/// Several exports may share a key, and with it their objects.
pub fn exports_with_identity<'a>(state: &'a Snapshot, identity: &str) -> impl Iterator<Item = Arc<Export>> + use<'a> {
    state.lookup(identity_term(identity)).map(|record| Export::of(record))
}

/// How a resource that root exports is stored. Only objects under this identity mean anything to the server.
pub fn root_resource(state: &Snapshot, resource: &Resource) -> Option<Resource> {
    let (_, binding) = bound_resource(state, &ClusterName::ROOT, resource)?;
    binding.bound(resource).map(|bound| bound.stored_as.clone())
}
