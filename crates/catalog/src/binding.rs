//! APIBindings: which resources a cluster takes from which export.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;
use warren_apis::typed::{ConditionStatus, ConditionType, Reason};
use warren_meta::well_known::resources::{API_BINDINGS, CRDS};
use warren_meta::{ClusterName, Resource, SmolStr, Status};
use warren_store::{Cluster, Loaded, Record, SharedTerm, Snapshot, Term};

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

    pub fn export(&self, state: &Snapshot) -> Loaded<Option<Arc<Export>>> {
        let Some(provider) = &self.export_cluster else { return Ok(None) };
        Ok(Export::get(state, provider, &self.export_name)?.filter(|export| self.is_to(export)))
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
        self.resources.iter().filter_map(|bound| bound.schema(state))
    }

    pub fn bound(&self, resource: &Resource) -> Option<&Bound> {
        self.resources.iter().find(|bound| bound.stored_as.qualified() == resource.qualified())
    }
}

impl Bound {
    /// Compiles the shard's own copy of the schema, which outlives the provider's.
    pub fn definition(&self, state: &Snapshot) -> Option<Arc<Definition>> {
        Definition::of(self.schema(state)?)
    }

    fn schema<'a>(&self, state: &'a Snapshot) -> Option<&'a Arc<Record>> {
        state.system(&ClusterName::BOUND_CRDS).find(&CRDS, "", &self.schema_uid)
    }
}

fn bound_term(resource: &Resource) -> Term {
    Term::new(&["bound", resource.qualified()])
}

/// Returns the term of the bindings that have found the export of this name in this cluster.
pub fn consumer_term(cluster: &ClusterName, export: &str) -> SharedTerm {
    SharedTerm::new(&["consumer", cluster.as_str(), export])
}

/// Returns the term of the bindings that still look for an export of this name.
pub fn unbound_term(export: &str) -> SharedTerm {
    SharedTerm::new(&["unbound", export])
}

pub fn schema_term(uid: &str) -> SharedTerm {
    SharedTerm::new(&["schema", uid])
}

pub(crate) fn index(record: &Record, terms: &mut Vec<Term>) {
    let binding = Binding::of(record);
    if let Some(provider) = binding.export_cluster.as_ref().filter(|_| !record.is_mirror()) {
        terms.push(consumer_term(provider, &binding.export_name).into());
    }
    if !binding.settled {
        terms.push(unbound_term(&binding.export_name).into());
    }
    terms.extend(binding.claims.iter().map(|claim| crate::claim::term(&claim.resource)));
    for bound in &binding.resources {
        terms.extend([bound_term(&bound.stored_as), schema_term(&bound.schema_uid).into()]);
    }
}

/// The binding through which a cluster serves a resource.
pub fn bound_resource<'a>(
    state: &'a Snapshot,
    cluster: &ClusterName,
    resource: &Resource,
) -> Loaded<Option<(&'a Arc<Record>, Arc<Binding>)>> {
    Ok(bound_in(state.open(cluster)?, resource))
}

/// Does the same for a cluster that is open.
pub fn bound_in<'a>(cluster: Cluster<'a>, resource: &Resource) -> Option<(&'a Arc<Record>, Arc<Binding>)> {
    cluster.lookup(bound_term(resource)).next().map(|record| (record, Binding::of(record)))
}

/// Returns how a resource that root exports is stored. Only objects under this identity mean anything to the server.
pub fn root_resource(state: &Snapshot, resource: &Resource) -> Option<Resource> {
    let (_, binding) = bound_in(state.root(), resource)?;
    binding.bound(resource).map(|bound| bound.stored_as.clone())
}

/// Wakes no cluster that is not a consumer, since anybody who may use an export can name any cluster.
pub fn binding_to<'a>(state: &'a Snapshot, cluster: &ClusterName, export: &Export) -> Loaded<Option<&'a Arc<Record>>> {
    let is_stranger = || !state.has_term(cluster, consumer_term(&export.cluster, &export.name));
    if !state.is_awake(cluster) && !state.has_mirrors(cluster) && is_stranger() {
        return Ok(None);
    }
    Ok(state.list(cluster, &API_BINDINGS, None)?.find(|record| Binding::of(record).is_to(export)))
}

/// Whether any binding has found the export of this name in this cluster.
pub fn has_consumers(state: &Snapshot, cluster: &ClusterName, export: &str) -> bool {
    state.count_under(consumer_term(cluster, export)) > 0
}

/// Returns the clusters that have a binding, or the mirror of one, which serves the schema with this UID.
pub fn users_of_schema<'a>(state: &'a Snapshot, uid: &str) -> impl Iterator<Item = &'a ClusterName> + use<'a> {
    state.clusters_under(schema_term(uid), None)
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
