//! Binds an APIBinding to its export's resources, and deletes their objects before it goes.

mod dropped_versions;
mod restrictions;

use std::sync::Arc;

use serde_json::{Value, json};
use warren_apis::crd::accept_names;
use warren_catalog::{Binding, Definition, Export, LogicalCluster, bound_resource, consumers, unbound_bindings};

use warren_meta::well_known::resources::{API_BINDINGS, API_EXPORTS, API_RESOURCE_SCHEMAS};
use warren_meta::well_known::{finalizers, labels};
use warren_meta::{Key, Object, Resource, Result, Status};
use warren_registry::Plan;
use warren_store::{Record, Snapshot};

use crate::bound_crds;
use crate::claims::report_claims;
use crate::conditions::{Problem, problem, report};
use crate::controller::{Changed, Controller, Next};
use crate::crd::may_free_names;
use crate::drain::{Drained, drain_binding};
use crate::names::{Names, names_of};

pub(crate) struct Bindings;

impl Controller for Bindings {
    fn name(&self) -> &'static str {
        "apibinding"
    }

    fn takes_turns(&self) -> bool {
        true
    }

    fn wake(&self, state: &Snapshot, change: Changed<'_>, wake: &mut dyn FnMut(&Key)) {
        let key = change.key();
        let mut wake_all =
            |records: &mut dyn Iterator<Item = &Arc<Record>>| records.for_each(|record| wake(record.key()));
        if key.resource == API_EXPORTS {
            wake_all(&mut consumers(state, &key.cluster, &key.name).chain(unbound_bindings(state, &key.name)));
        } else if key.resource == API_RESOURCE_SCHEMAS {
            let exports = state.list(&key.cluster, &API_EXPORTS, None).map(|export| Export::of(export));
            for export in exports.filter(|export| export.resources.iter().any(|(_, schema)| *schema == key.name)) {
                wake_all(&mut consumers(state, &key.cluster, &export.name));
            }
        } else if may_free_names(change) {
            wake_all(&mut state.list(&key.cluster, &API_BINDINGS, None));
        } else if key.resource == API_BINDINGS {
            wake(key);
        } else if change.record.is_deleting() && key.resource.identity().is_some() {
            let binding = bound_resource(state, &key.cluster, &key.resource).map(|(record, _)| record);
            wake_all(&mut binding.into_iter().filter(|binding| binding.is_deleting()));
        }
        dropped_versions::wake(state, change, wake);
        restrictions::wake(state, change, wake);
    }

    fn reconcile(&self, plan: &mut Plan<'_>, key: &Key) -> Result<Next> {
        let state = plan.state;
        let Some(record) = state.get(key) else { return Ok(Next::Done) };
        if let Some(defect) = &Binding::of(record).defect {
            return Err(Status::clone(defect));
        }
        let (mut binding, mut names) = (record.value(), Names::default());
        if record.is_deleting() {
            let bound = Binding::of(record);
            plan.guard(record);
            match drain_binding(plan, record)? {
                Drained::Partly => return Ok(Next::Again),
                Drained::Held(held) => {
                    let waiting = held.problem("SomeFinalizersRemain");
                    report(&mut binding, "BindingResourceDeleteSuccess", Some(&waiting), &plan.time);
                }
                Drained::Wholly if binding.has_finalizer(finalizers::API_BINDING) => {
                    binding.remove_finalizer(finalizers::API_BINDING);
                    bound.resources.iter().for_each(|bound| names.release(&bound.stored_as));
                }
                Drained::Wholly => {}
            }
        } else if LogicalCluster::record(state, &key.cluster).is_none_or(|cluster| !cluster.is_deleting()) {
            let uncopied = bind(state, &plan.time, key, &mut binding, &mut names);
            if !uncopied.is_empty() {
                for schema in uncopied {
                    if plan.has_room_for(schema.size()) {
                        bound_crds::prepare(plan, schema)?;
                    }
                }
                return Ok(Next::Again);
            }
        }
        plan.update(record, binding)?;
        names.commit(plan, &key.cluster).map(|()| Next::Done)
    }
}

/// Brings the binding's status up to date. Returns the schemas that could not be bound for want of the shard's copy.
pub(crate) fn bind<'a>(
    state: &'a Snapshot,
    time: &str,
    key: &Key,
    binding: &mut Value,
    names: &mut Names,
) -> Vec<&'a Arc<Record>> {
    let mut uncopied = Vec::new();
    let (mut invalid, mut outdated) = (None, None);
    match find_export(state, key, binding) {
        Err(why) => invalid = Some(why),
        Ok((export, identity)) => {
            adopt_metadata(binding, &export);
            report_claims(binding, &export, time);
            restrictions::remember(state, binding, &export, time);
            for (resource, schema_name) in &export.resources {
                let Some(schema) = export.schema(state, schema_name) else {
                    let why = format!(
                        "APIResourceSchema {schema_name:?} of the APIExport does not exist; its provider must create it"
                    );
                    invalid = Some(problem("InternalError", why));
                    continue;
                };
                if !bound_crds::is_ready(state, schema) {
                    uncopied.push(schema);
                    outdated = Some(problem("WaitingForEstablished", "Waiting for API(s) to be established"));
                } else if let Err(why) = bind_resource(
                    state,
                    key,
                    binding,
                    names,
                    &resource.with_identity(&identity),
                    (schema, export.is_virtual(resource)),
                ) {
                    outdated = Some(why);
                }
            }
        }
    }
    let is_bound = binding["status"]["phase"] == "Bound" || (invalid.is_none() && outdated.is_none());
    let unfinished = invalid.as_ref().or(outdated.as_ref());
    binding.set(&["status", "phase"], if is_bound { "Bound" } else { "Binding" });
    report(binding, "Ready", unfinished.filter(|_| !is_bound), time);
    report(binding, "APIExportValid", invalid.as_ref(), time);
    report(binding, "BindingUpToDate", unfinished, time);
    report(binding, "InitialBindingCompleted", unfinished.filter(|_| !is_bound), time);
    uncopied
}

fn find_export(state: &Snapshot, key: &Key, binding: &Value) -> Result<(Arc<Export>, warren_meta::SmolStr), Problem> {
    let reference = &binding["spec"]["reference"]["export"];
    let shown = || {
        format!("APIExport {}|{}", reference["path"].as_str().unwrap_or(key.cluster.as_str()), reference["name"].text())
    };
    let export = Export::referred_to(state, &key.cluster, reference);
    let export = export.ok_or_else(|| problem("APIExportNotFound", format_args!("{} not found", shown())))?;
    let identity = export.identity.clone();
    let identity =
        identity.ok_or_else(|| problem("MissingIdentityHash", format_args!("{} has no identity yet", shown())))?;
    if binding["status"]["boundResources"]
        .items()
        .iter()
        .any(|bound| bound["schema"]["identityHash"] != identity.as_str())
    {
        let why = format!(
            "{} no longer has the identity that was bound; restore its identity Secret, or bind it anew",
            shown()
        );
        return Err(problem("APIExportInvalidReference", why));
    }
    Ok((export, identity))
}

fn adopt_metadata(binding: &mut Value, export: &Export) {
    if binding["status"]["apiExportClusterName"] != export.cluster.as_str() {
        binding.set(&["status", "apiExportClusterName"], export.cluster.as_str());
        binding.set_label(labels::EXPORT, &export.hash);
    }
    binding.map_at(&["metadata", "annotations"]).retain(|key, _| !key.starts_with(Export::EXTRA_ANNOTATION_PREFIX));
    export.extra_annotations.iter().for_each(|(key, value)| binding.set_annotation(key, value));
}

/// Entries are never removed: a resource that the export withdraws keeps being served.
fn bind_resource(
    state: &Snapshot,
    key: &Key,
    binding: &mut Value,
    names: &mut Names,
    resource: &Resource,
    (schema, is_virtual): (&Record, bool),
) -> Result<(), Problem> {
    let entries = binding["status"]["boundResources"].items();
    let at =
        entries.iter().position(|entry| entry["group"] == resource.group() && entry["resource"] == resource.plural());
    let old = at.map_or(&Value::Null, |at| &entries[at]);
    let changes_storage = at.is_some() && old["storageVersions"].items().is_empty() != is_virtual;
    if old["schema"]["UID"] == schema.uid() && !changes_storage {
        return Ok(());
    }
    let schema_name = &schema.key().name;
    let invalid =
        |why: &str| problem("APIResourceSchemaInvalid", format_args!("APIResourceSchema {schema_name:?} {why}"));
    let definition =
        Definition::of(schema).filter(|definition| definition.any_kind().resource.as_str() == resource.qualified());
    let definition =
        definition.ok_or_else(|| invalid("does not define the resource that the APIExport lists it for"))?;
    let kind = definition.any_kind();
    let served = bound_resource(state, &key.cluster, resource).filter(|(holder, _)| holder.key() == key);
    let served = served.and_then(|(_, holder)| holder.bound(resource)?.definition(state));
    if served.as_ref().is_some_and(|served| served.any_kind().namespaced != kind.namespaced) {
        return Err(invalid("changes the scope, which would strand the existing objects"));
    }
    if let Some(served) = &served {
        dropped_versions::check(state, &key.cluster, resource, served, (schema_name, &definition))?;
    }
    if is_virtual && (changes_storage || kind.namespaced) {
        return Err(invalid("can have virtual storage only if it is cluster-scoped and never had other storage"));
    }
    let wanted = json!({"spec": {"names": names_of(kind)}});
    if let Some((_, conflict)) = accept_names(&wanted, &names.taken(state, key, resource)).conflict {
        let why = format!(
            "Unable to bind {}: {conflict}; delete the CRD or APIBinding that holds the name",
            resource.qualified()
        );
        return Err(problem("NamingConflicts", why));
    }
    names.grant_to_binding(&key.name, kind);

    let mut versions: Vec<&str> =
        old["storageVersions"].texts().chain(kind.storage_api_version.rsplit('/').next()).collect();
    versions.retain(|_| !is_virtual);
    versions.sort_unstable();
    versions.dedup();
    let entry = json!({
        "group": resource.group(), "resource": resource.plural(), "storageVersions": versions,
        "schema": {"name": schema_name, "UID": schema.uid(), "identityHash": resource.identity()},
    });
    if let Value::Array(entries) = binding.map_at(&["status"]).entry("boundResources").or_insert(json!([])) {
        match at {
            Some(at) => entries[at] = entry,
            None => entries.push(entry),
        }
    }
    Ok(())
}
