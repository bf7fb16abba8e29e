//! Finds a binding's export, and lists that export's resources in the binding's status.

use std::sync::Arc;

use warren_apis::Kind;
use warren_apis::k8s::crd::accept_names;
use warren_apis::kcp::apis::{ApiBinding, BindingPhase, BoundResource, BoundSchema};
use warren_apis::kcp::schemas::Names;
use warren_apis::typed::{ConditionType, Problem, Reason};
use warren_catalog::{Definition, Export};
use warren_meta::well_known::labels;
use warren_meta::well_known::resources::API_BINDINGS;
use warren_meta::{Key, Resource, Result, SmolStr, Status};
use warren_store::Record;

use super::claims::report_claims;
use super::{dropped_versions, restrictions};
use crate::bound_crds;
use crate::cluster::Cluster;
use crate::names::{NameGrants, names_of};

/// A turn binds schemas of this many bytes, and one more. The binding's own change then wakes it for the rest.
const SCHEMA_BYTES_PER_TURN: usize = 1 << 20;

/// One resource of an export.
struct Offer<'a> {
    /// The resource, with the export's identity.
    resource: Resource,
    schema: &'a Record,
    is_virtual: bool,
}

/// Brings the binding's status up to date. Returns the schemas that could not be bound for want of the shard's copy.
pub(crate) fn bind<'a>(
    cluster: Cluster<'a>,
    binding: &mut ApiBinding,
    grants: &mut NameGrants,
    time: &str,
) -> Result<Vec<&'a Arc<Record>>> {
    let mut uncopied = Vec::new();
    let mut invalid = None;
    let mut outdated = None;
    match find_export(cluster, binding)? {
        Err(why) => invalid = Some(why),
        Ok((export, identity)) => {
            adopt_metadata(binding, &export);
            report_claims(binding, &export.permission_claims, time);
            restrictions::remember(cluster, &mut binding.status.conditions, &export, time);
            for (resource, schema_name) in &export.resources {
                let Some(schema) = export.schema(cluster.across_clusters(), schema_name)? else {
                    let why = format!(
                        "APIResourceSchema {schema_name:?} of the APIExport does not exist; its provider must create it"
                    );
                    invalid = Some(Problem::new(Reason::InternalError, why));
                    continue;
                };
                let is_copied = bound_crds::is_ready(cluster, schema);
                if !is_copied || grants.schema_bytes > SCHEMA_BYTES_PER_TURN {
                    uncopied.extend((!is_copied).then_some(schema));
                    outdated =
                        Some(Problem::new(Reason::WaitingForEstablished, "Waiting for API(s) to be established"));
                    continue;
                }
                let offer = Offer {
                    resource: resource.with_identity(&identity),
                    schema,
                    is_virtual: export.is_virtual(resource),
                };
                if let Some(why) = bind_resource(cluster, binding, grants, &offer)? {
                    outdated = Some(why);
                }
            }
        }
    }

    let status = &mut binding.status;
    let unfinished = invalid.as_ref().or(outdated.as_ref());
    let is_bound = status.phase == Some(BindingPhase::Bound) || unfinished.is_none();
    status.phase = Some(if is_bound { BindingPhase::Bound } else { BindingPhase::Binding });
    status.conditions.report(ConditionType::Ready, unfinished.filter(|_| !is_bound), time);
    status.conditions.report(ConditionType::ApiExportValid, invalid.as_ref(), time);
    status.conditions.report(ConditionType::BindingUpToDate, unfinished, time);
    status.conditions.report(ConditionType::InitialBindingCompleted, unfinished.filter(|_| !is_bound), time);
    Ok(uncopied)
}

/// Returns the export with its identity, or why it cannot be bound. It fails if the export cannot be read.
fn find_export(cluster: Cluster<'_>, binding: &ApiBinding) -> Result<Result<(Arc<Export>, SmolStr), Problem>> {
    let reference = binding.spec.reference.export.clone().unwrap_or_default();
    let problem = |reason: Reason, why: &str| {
        let path = reference.path.as_deref().unwrap_or(cluster.name().as_str());
        Ok(Err(Problem::new(reason, format_args!("APIExport {path}|{} {why}", reference.name))))
    };
    let Some(export) = Export::named_by(cluster.across_clusters(), cluster.name(), &reference)? else {
        return problem(Reason::ApiExportNotFound, "not found");
    };
    if let Some(defect) = &export.defect {
        return Err(Status::clone(defect));
    }
    let Some(identity) = export.identity.clone() else {
        return problem(Reason::MissingIdentityHash, "has no identity yet");
    };
    if binding.status.bound_resources.iter().any(|bound| bound.schema.identity_hash != identity) {
        let why = "no longer has the identity that was bound; restore its identity Secret, or bind it anew";
        return problem(Reason::ApiExportInvalidReference, why);
    }
    Ok(Ok((export, identity)))
}

fn adopt_metadata(binding: &mut ApiBinding, export: &Export) {
    let ApiBinding { metadata, status, .. } = binding;
    if status.api_export_cluster_name.as_deref() != Some(export.cluster.as_str()) {
        status.api_export_cluster_name = Some(export.cluster.as_str().into());
        metadata.set_label(labels::EXPORT, &export.hash);
    }
    metadata.annotations.retain(|key, _| !key.starts_with(Export::EXTRA_ANNOTATION_PREFIX));
    metadata.annotations.extend(export.extra_annotations.iter().cloned());
}

/// Returns why the resource cannot be bound, if it cannot. An entry is never removed: a resource that the export
/// withdraws keeps being served.
fn bind_resource(
    cluster: Cluster<'_>,
    binding: &mut ApiBinding,
    grants: &mut NameGrants,
    offer: &Offer<'_>,
) -> Result<Option<Problem>> {
    let resource = &offer.resource;
    let entries = &mut binding.status.bound_resources;
    let old = entries.iter_mut().find(|entry| entry.group == resource.group() && entry.resource == resource.plural());
    let changes_storage = old.as_ref().is_some_and(|old| old.storage_versions.is_empty() != offer.is_virtual);
    if old.as_ref().is_some_and(|old| old.schema.uid == offer.schema.uid()) && !changes_storage {
        return Ok(None);
    }
    let key = cluster.key(&API_BINDINGS, "", &binding.metadata.name);
    let definition = match check_schema(cluster, &key, offer, changes_storage) {
        Ok(definition) => definition,
        Err(why) => return Ok(Some(why)),
    };
    let kind = definition.any_kind();
    let names = names_of(kind);
    let taken = grants.taken(cluster, &key, resource, &names)?;
    if let Some(conflict) = accept_names(&names, &Names::default(), &taken).conflict {
        let why = format!(
            "Unable to bind {}: {}; delete the CRD or APIBinding that holds the name",
            resource.qualified(),
            conflict.message,
        );
        return Ok(Some(Problem::new(Reason::NamingConflicts, why)));
    }
    grants.grant_to_binding(&key.name, kind);
    grants.schema_bytes += offer.schema.size();
    match old {
        Some(old) => *old = bound_entry(offer, kind, old.storage_versions.clone()),
        None => entries.push(bound_entry(offer, kind, Vec::new())),
    }
    Ok(None)
}

/// Returns the offered definition, if it can serve the objects that the binding has so far.
fn check_schema(
    cluster: Cluster<'_>,
    binding: &Key,
    offer: &Offer<'_>,
    changes_storage: bool,
) -> Result<Arc<Definition>, Problem> {
    let resource = &offer.resource;
    let schema_name = &offer.schema.key().name;
    let invalid = |why: &str| {
        Problem::new(Reason::ApiResourceSchemaInvalid, format_args!("APIResourceSchema {schema_name:?} {why}"))
    };
    let offered =
        Definition::of(offer.schema).filter(|offered| offered.any_kind().resource.as_str() == resource.qualified());
    let offered = offered.ok_or_else(|| invalid("does not define the resource that the APIExport lists it for"))?;
    let is_namespaced = offered.any_kind().namespaced;
    if let Some((record, holder)) = cluster.binding_of(resource)
        && record.key() == binding
        && let Some(served) = holder.bound(resource).and_then(|bound| cluster.definition_of(bound))
    {
        if served.any_kind().namespaced != is_namespaced {
            return Err(invalid("changes the scope, which would strand the existing objects"));
        }
        dropped_versions::check(cluster, resource, &served, &offered, schema_name)?;
    }
    if offer.is_virtual && (changes_storage || is_namespaced) {
        return Err(invalid("can have virtual storage only if it is cluster-scoped and never had other storage"));
    }
    Ok(offered)
}

/// `storage_versions` are those that the binding has listed so far.
fn bound_entry(offer: &Offer<'_>, kind: &Kind, mut storage_versions: Vec<String>) -> BoundResource {
    if offer.is_virtual {
        storage_versions.clear();
    } else {
        storage_versions.extend(kind.storage_api_version.rsplit('/').next().map(String::from));
        storage_versions.sort_unstable();
        storage_versions.dedup();
    }
    let schema = BoundSchema {
        name: offer.schema.key().name.to_string(),
        uid: offer.schema.uid().into(),
        identity_hash: offer.resource.identity().unwrap_or_default().into(),
    };
    BoundResource {
        group: offer.resource.group().into(),
        resource: offer.resource.plural().into(),
        schema,
        storage_versions,
    }
}
