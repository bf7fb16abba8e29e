//! APIBindings: which resources a cluster takes from which export.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;
use warren_apis::typed::{ConditionStatus, ConditionType, Reason};
use warren_meta::well_known::resources::{API_BINDINGS, CRDS};
use warren_meta::{ClusterName, Resource, SmolStr, Status};
use warren_store::{Record, Snapshot, Term};

use crate::{Claim, Definition, Export};

/// What requests need of an APIBinding. All but the export's name and the claims comes from the status, which only the system writes.
pub struct Binding {
    pub export_name: SmolStr,
    /// This is set once the export has been found.
    pub export_cluster: Option<ClusterName>,
    pub resources: Box<[Bound]>,
    /// The claims that the consumer accepts.
    pub claims: Box<[Arc<Claim>]>,
    /// This is false while a change to any export of that name, anywhere, may concern it.
    settled: bool,
    /// Whether its export's schema is held back for the sake of stored objects.
    pub holds_schema_back: bool,
    /// Whether the provider's workspace has had a webhook or an admission policy since it was bound.
    pub has_provider_admission: bool,
    /// Whether the export had a maximal permission policy when it was last seen.
    pub had_ceiling: bool,
    /// Why the object cannot be read. Such a binding serves and grants nothing, and no controller may act on it.
    pub defect: Option<Box<Status>>,
}

pub struct Bound {
    /// The resource with the export's identity.
    pub stored_as: Resource,
    pub schema_uid: SmolStr,
    pub schema_name: SmolStr,
    /// Whether its objects are the provider's, so none is stored here.
    pub is_virtual: bool,
    /// The versions in which objects are stored, in order.
    pub storage_versions: Box<[SmolStr]>,
}

impl Binding {
    pub fn of(record: &Record) -> Arc<Self> {
        record.memo(Self::read)
    }

    fn read(record: &Record) -> Self {
        let (Stored { spec, status }, defect) = match record.parse() {
            Ok(stored) => (stored, None),
            Err(defect) => (Stored::default(), Some(Box::new(defect))),
        };
        let bound = |resource: &StoredResource| Bound {
            stored_as: Resource::new(&resource.group, &resource.resource).with_identity(&resource.schema.identity_hash),
            schema_uid: resource.schema.uid.clone(),
            schema_name: resource.schema.name.clone(),
            is_virtual: resource.storage_versions.is_empty(),
            storage_versions: resource.storage_versions.as_slice().into(),
        };
        let accepted = Vec::from_iter(spec.permission_claims.iter().filter(|claim| claim["state"] == "Accepted"));
        let is_true = |name: ConditionType| {
            status.conditions.iter().any(|found| found.r#type == name && found.status == ConditionStatus::True)
        };
        Self {
            holds_schema_back: status.conditions.iter().any(|found| found.reason == Reason::StoredVersionMissing),
            has_provider_admission: is_true(ConditionType::ProviderAdmissionApplies),
            had_ceiling: is_true(ConditionType::MaximalPermissionPolicyApplies),
            defect,
            claims: Claim::read_all(record, &accepted).into(),
            export_name: spec.reference.export.name,
            export_cluster: ClusterName::parse(&status.api_export_cluster_name),
            resources: status.bound_resources.iter().map(bound).collect(),
            settled: is_true(ConditionType::ApiExportValid),
        }
    }

    pub fn export(&self, state: &Snapshot) -> Option<Arc<Export>> {
        Export::get(state, self.export_cluster.as_ref()?, &self.export_name).filter(|export| self.is_to(export))
    }

    /// The consumer's side of a claim that the export makes, if both allow the verb.
    pub fn granted(&self, asked: &Claim, verb: &str) -> Option<Arc<Claim>> {
        self.claims.iter().find(|accepted| accepted.agrees_with(asked, verb)).map(|accepted| accepted.within(asked))
    }

    /// A later export of the same name but with another identity is a stranger.
    pub fn is_to(&self, export: &Export) -> bool {
        self.export_cluster.as_ref() == Some(&export.cluster)
            && self.export_name == export.name
            && self.resources.iter().all(|bound| bound.stored_as.identity() == export.identity.as_deref())
    }

    /// The shard's copies of the schemas that it serves. The provider may have deleted the originals.
    pub fn schemas<'a>(&self, state: &'a Snapshot) -> impl Iterator<Item = &'a Arc<Record>> {
        self.resources.iter().filter_map(|bound| state.find(&ClusterName::BOUND_CRDS, &CRDS, "", &bound.schema_uid))
    }

    pub fn bound(&self, resource: &Resource) -> Option<&Bound> {
        self.resources.iter().find(|bound| bound.stored_as.qualified() == resource.qualified())
    }
}

impl Bound {
    /// Compiles the shard's own copy of the schema, which outlives the provider's.
    pub fn definition(&self, state: &Snapshot) -> Option<Arc<Definition>> {
        Definition::of(state.find(&ClusterName::BOUND_CRDS, &CRDS, "", &self.schema_uid)?)
    }
}

fn bound_term(cluster: &ClusterName, resource: &Resource) -> Term {
    Term::new(&["bound", cluster.as_str(), resource.qualified()])
}

pub fn consumer_term(cluster: &ClusterName, export: &str) -> Term {
    Term::new(&["consumer", cluster.as_str(), export])
}

/// Returns the term of the bindings that still look for an export of this name.
pub fn unbound_term(export: &str) -> Term {
    Term::new(&["unbound", export])
}

pub fn schema_term(uid: &str) -> Term {
    Term::new(&["schema", uid])
}

pub(crate) fn index(record: &Record, terms: &mut Vec<Term>) {
    let binding = Binding::of(record);
    let consumed = binding.export_cluster.as_ref().filter(|_| !record.is_mirror());
    terms.extend(consumed.map(|cluster| consumer_term(cluster, &binding.export_name)));
    terms.extend((!binding.settled).then(|| unbound_term(&binding.export_name)));
    terms.extend(binding.claims.iter().map(|claim| crate::claim::term(&record.key().cluster, &claim.resource)));
    for bound in &binding.resources {
        terms.extend([bound_term(&record.key().cluster, &bound.stored_as), schema_term(&bound.schema_uid)]);
    }
}

/// The binding through which a cluster serves a resource.
pub fn bound_resource<'a>(
    state: &'a Snapshot,
    cluster: &ClusterName,
    resource: &Resource,
) -> Option<(&'a Arc<Record>, Arc<Binding>)> {
    state.lookup(bound_term(cluster, resource)).next().map(|record| (record, Binding::of(record)))
}

/// Returns how a resource that root exports is stored. Only objects under this identity mean anything to the server.
pub fn root_resource(state: &Snapshot, resource: &Resource) -> Option<Resource> {
    let (_, binding) = bound_resource(state, &ClusterName::ROOT, resource)?;
    binding.bound(resource).map(|bound| bound.stored_as.clone())
}

pub fn binding_to<'a>(state: &'a Snapshot, cluster: &ClusterName, export: &Export) -> Option<&'a Arc<Record>> {
    state.list(cluster, &API_BINDINGS, None).find(|record| Binding::of(record).is_to(export))
}

/// The bindings that have found the export of this name in this cluster.
pub fn consumers<'a>(
    state: &'a Snapshot,
    cluster: &ClusterName,
    export: &str,
) -> impl Iterator<Item = &'a Arc<Record>> + use<'a> {
    state.lookup(consumer_term(cluster, export))
}

pub fn users_of_schema<'a>(state: &'a Snapshot, uid: &str) -> impl Iterator<Item = &'a Arc<Record>> + use<'a> {
    state.lookup(schema_term(uid))
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Stored {
    spec: StoredSpec,
    status: StoredStatus,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct StoredSpec {
    permission_claims: Vec<Value>,
    reference: StoredReference,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct StoredReference {
    export: StoredExport,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct StoredExport {
    name: SmolStr,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct StoredStatus {
    api_export_cluster_name: SmolStr,
    bound_resources: Vec<StoredResource>,
    conditions: Vec<StoredCondition>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct StoredCondition {
    r#type: ConditionType,
    status: ConditionStatus,
    reason: Reason,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct StoredResource {
    storage_versions: Vec<SmolStr>,
    group: SmolStr,
    resource: SmolStr,
    schema: StoredSchema,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct StoredSchema {
    name: SmolStr,
    #[serde(rename = "UID")]
    uid: SmolStr,
    identity_hash: SmolStr,
}
