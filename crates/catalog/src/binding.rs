//! APIBindings: which resources a cluster takes from which export.

use std::hash::{Hash, Hasher};
use std::sync::{Arc, LazyLock};

use serde::Deserialize;
use serde_json::Value;
use warren_apis::typed::{ConditionStatus, ConditionType, Reason};
use warren_meta::well_known::resources::{API_BINDINGS, CRDS};
use warren_meta::{ClusterName, Resource, SmolStr, Status};
use warren_store::{Cluster, Interner, Loaded, Record, SharedTerm, Snapshot, Term};

use crate::{Claim, Definition, Export};

/// What requests need of an APIBinding. All but the export's name and the claims comes from the status, which only the system writes.
///
/// Equal ones are held once for all clusters, so it says nothing of the binding's own name or cluster.
#[derive(PartialEq)]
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

impl Hash for Binding {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let flags = [self.settled, self.holds_schema_back, self.has_provider_admission, self.had_ceiling];
        (&self.export_name, &self.export_cluster, &self.resources, flags, self.defect.is_some()).hash(state);
        // A claim has no hash of its own, and this text has all of it.
        format!("{:?}", self.claims).hash(state);
    }
}

#[derive(PartialEq, Hash)]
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
        static IN_USE: LazyLock<Interner<Binding>> = LazyLock::new(Interner::default);
        record.shared_memo(&IN_USE, Self::read)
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

#[cfg(test)]
mod tests {
    use serde_json::json;
    use warren_meta::Key;

    use super::*;

    fn binding(cluster: &str, app: &str, schema_uid: &str) -> Arc<Binding> {
        let claim = json!({"resource": "secrets", "state": "Accepted", "selector": {"matchLabels": {"app": app}}});
        let object = json!({
            "apiVersion": "apis.kcp.io/v1alpha2", "kind": "APIBinding", "metadata": {"name": cluster},
            "spec": {"reference": {"export": {"name": "widgets"}}, "permissionClaims": [claim]},
            "status": {
                "boundResources": [{"resource": "widgets", "schema": {"UID": schema_uid}}],
                "conditions": [{"type": "Ready", "status": "True", "message": cluster}],
            },
        });
        let key = Key::new(&ClusterName::parse(cluster).unwrap(), &API_BINDINGS, "", cluster);
        Binding::of(&Record::detached(&key, &object, 1).unwrap())
    }

    #[test]
    fn clusters_share_a_parsed_binding_only_if_it_serves_and_grants_the_same() {
        let first = binding("a", "web", "1");
        assert!(Arc::ptr_eq(&first, &binding("b", "web", "1")));
        let other_claim = binding("c", "db", "1");
        assert_eq!(other_claim.claims[0].labels[0].1, "db");
        assert!(Arc::ptr_eq(&other_claim, &binding("d", "db", "1")));
        assert_eq!(binding("e", "web", "2").resources[0].schema_uid, "2");
    }
}
