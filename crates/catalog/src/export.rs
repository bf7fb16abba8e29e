//! APIExports. Looking one up is how a workspace reaches into another.

use std::sync::Arc;

use serde_json::Value;
use warren_apis::kcp::apis::{ApiExport, MaximalPermissionPolicy, PermissionClaim};
use warren_apis::typed::decode;
use warren_meta::digest::sha224_base62;
use warren_meta::well_known::resources::{API_EXPORTS, API_RESOURCE_SCHEMAS};
use warren_meta::{ClusterName, Object, Resource, SmolStr, Status};
use warren_store::{Loaded, Record, SharedTerm, Snapshot, Term};

use crate::Claim;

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
    /// The same claims, as the export has them.
    pub permission_claims: Vec<PermissionClaim>,
    /// The hash stands for the export in labels.
    pub hash: String,
    /// Whether consumers must also pass the provider's RBAC.
    pub has_ceiling: bool,
    /// Annotations that its bindings repeat.
    pub extra_annotations: Vec<(String, String)>,
    /// Why the object cannot be read whole. It then claims nothing, and no controller may act on it.
    pub defect: Option<Status>,
}

impl Export {
    pub const EXTRA_ANNOTATION_PREFIX: &str = "extra.apis.kcp.io/";

    pub fn get(state: &Snapshot, cluster: &ClusterName, name: &str) -> Loaded<Option<Arc<Self>>> {
        Ok(state.find(cluster, &API_EXPORTS, "", name)?.map(|record| Self::of(record)))
    }

    pub fn of(record: &Record) -> Arc<Self> {
        record.memo(Self::read)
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

    pub fn claim_on_subresource(&self, resource: &Resource, subresource: &str) -> Option<&Arc<Claim>> {
        self.claim_on(&Resource::new(resource.group(), &format!("{}/{subresource}", resource.plural())))
    }

    pub fn schema<'a>(&self, state: &'a Snapshot, name: &str) -> Loaded<Option<&'a Arc<Record>>> {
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
        let (permission_claims, claims, defect) = match record.parse::<ApiExport>() {
            Ok(typed) => (typed.spec.permission_claims, &export["spec"]["permissionClaims"], None),
            Err(defect) => (Vec::new(), &Value::Null, Some(defect)),
        };
        let policy = decode::<Option<MaximalPermissionPolicy>>(&export["spec"]["maximalPermissionPolicy"]);
        Self {
            cached: cached.collect(),
            claims: Claim::read_all(record, &Vec::from_iter(claims.items())),
            permission_claims,
            defect,
            hash: sha224_base62(&format!("{}:{}", record.key().cluster, record.key().name)),
            cluster: record.key().cluster.clone(),
            name: record.key().name.clone(),
            identity: export["status"]["identityHash"].as_str().filter(|hash| !hash.is_empty()).map(SmolStr::from),
            resources: export["spec"]["resources"].items().iter().map(resource).collect(),
            // A policy that cannot be read applies.
            has_ceiling: policy.map_or(true, |policy| policy.is_some_and(|policy| policy.local.is_some())),
            extra_annotations: extra.map(|(key, value)| (key.clone(), value.text().into())).collect(),
        }
    }
}

fn identity_term(identity: &str) -> SharedTerm {
    SharedTerm::new(&["identity", identity])
}

fn offer_term(resource: &Resource) -> SharedTerm {
    SharedTerm::new(&["offered", resource.qualified()])
}

pub(crate) fn index(record: &Record, terms: &mut Vec<Term>) {
    let export = Export::of(record);
    let Some(identity) = &export.identity else { return };
    terms.push(identity_term(identity).into());
    terms.extend(export.resources.iter().map(|(resource, _)| Term::from(offer_term(resource))));
}

/// Several exports may share a key, and with it their objects.
pub fn exports_with_identity<'a>(
    state: &'a Snapshot,
    identity: &str,
) -> impl Iterator<Item = Loaded<Arc<Export>>> + use<'a> {
    state.lookup(identity_term(identity)).map(|record| Ok(Export::of(record?)))
}

/// Returns the exports that have an identity, and a resource of this name.
pub(crate) fn exports_offering<'a>(
    state: &'a Snapshot,
    resource: &Resource,
) -> impl Iterator<Item = Loaded<Arc<Export>>> + use<'a> {
    state.lookup(offer_term(resource)).map(|record| Ok(Export::of(record?)))
}
