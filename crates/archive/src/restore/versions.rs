//! Refuses a restore that would leave an object in a version that its schema lacks.
//!
//! Nothing could convert such an object. It would be read as another version, and lose the fields that differ. A
//! binding follows its export, so this happens only where one of the two is restored and the other is not.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value;
use warren_authz::is_operator;
use warren_catalog::{Binding, Export, LogicalCluster, bound_resource};
use warren_meta::well_known::resources::{API_EXPORTS, API_RESOURCE_SCHEMAS};
use warren_meta::{ClusterName, Key, Object, Resource, Result, Status};
use warren_store::{Draft, Record, Scope, Snapshot};

use super::journal::{Journal, unstaged_key};
use super::rewrite::Rewrite;
use crate::partial::{name_of, some_of};

/// `staged` has the restored objects, and `bindings` those of them that are APIBindings.
pub(super) fn check(
    rewrite: &Rewrite<'_>,
    bindings: &[Arc<Record>],
    staged: &[Draft],
    journal: &mut Journal<'_>,
) -> Result<()> {
    let advice = "The provider can list that version in the export's schema again, with a conversion";
    refuse("objects in a version that their provider has dropped", &dropped(rewrite, bindings, staged)?, advice)?;
    let advice = "Have those objects stored in a version that the archive knows, or restore a clone";
    refuse("a schema that lacks the version of its consumers' objects", &unknown(rewrite, journal)?, advice)
}

fn refuse(what: &str, objects: &[String], advice: &str) -> Result<()> {
    if objects.is_empty() {
        return Ok(());
    }
    let why = format!("the archive has {what}: {}. Nothing was changed. {advice}", some_of(objects));
    Err(Status::new(409, "Conflict", why))
}

fn versions_of(schema: &Value) -> Vec<String> {
    schema["spec"]["versions"].items().iter().map(|version| version["name"].text().into()).collect()
}

/// The archive's objects whose provider is outside the tree, and has gone on to a schema without their version.
fn dropped(rewrite: &Rewrite<'_>, bindings: &[Arc<Record>], staged: &[Draft]) -> Result<Vec<String>> {
    let mut versions_by_schema: HashMap<String, Vec<String>> = HashMap::new();
    let mut followed: HashMap<(ClusterName, Resource), String> = HashMap::new();
    for record in bindings {
        let cluster = &record.key().cluster;
        let reference = &record.value()["spec"]["reference"]["export"];
        let Some(export) = rewrite.outside_export(cluster, reference)? else { continue };
        let binding = Binding::of(record);
        // It was waiting for the provider when the archive was taken, and goes on waiting with the schema that it had.
        if binding.holds_schema_back && is_operator(&rewrite.request.user) {
            continue;
        }
        for (resource, schema) in &export.resources {
            let Some((bound, schema)) = binding.bound(resource).zip(rewrite.schema_of(&export, schema)?) else {
                continue;
            };
            if bound.stored_as.identity() == export.identity.as_deref() && bound.schema_uid != schema.uid() {
                versions_by_schema.entry(schema.uid().into()).or_insert_with(|| versions_of(&schema.value()));
                followed.insert((cluster.clone(), bound.stored_as.clone()), schema.uid().into());
            }
        }
    }
    let paths = rewrite.paths();
    let describe_if_dropped = |record: &Record| {
        let key = unstaged_key(record.key())?;
        let version = record.stored_version();
        let listed = &versions_by_schema[followed.get(&(key.cluster.clone(), key.resource.clone()))?];
        let is_dropped = !listed.iter().any(|listed| listed == version);
        is_dropped.then(|| format!("{} is in {version}", name_of(paths[&key.cluster].as_str(), &key)))
    };
    Ok(staged.iter().map(Draft::record).filter_map(describe_if_dropped).collect())
}

/// The objects outside the tree whose provider is in the archive, with a schema that lacks their version.
fn unknown(rewrite: &Rewrite<'_>, journal: &mut Journal<'_>) -> Result<Vec<String>> {
    let state = rewrite.state;
    let contents = rewrite.contents;
    let mut found = Vec::new();
    // By the resource and the identity. Any number of exports may list the same.
    let mut offered: HashMap<Resource, Vec<Key>> = HashMap::new();
    for old in contents.keys_of(&API_EXPORTS) {
        let (key, export) = rewrite.object(old)?;
        let export = Export::of(&*Record::detached(&key, &export, 0)?);
        let Some(identity) = &export.identity else { continue };
        for (resource, schema) in &export.resources {
            let schema = Key::new(&old.cluster, &API_RESOURCE_SCHEMAS, "", schema);
            offered.entry(resource.with_identity(identity)).or_default().push(schema);
        }
    }
    for (resource, mut schemas) in offered {
        let is_outside = |cluster: &ClusterName| !rewrite.target.tree.clusters.contains(cluster);
        schemas.sort();
        schemas.dedup();
        schemas.retain(|schema| contents.has(schema));
        if schemas.is_empty() || !state.holders_of(&resource).any(is_outside) {
            continue;
        }
        let mut listed = Vec::new();
        for schema in &schemas {
            listed.extend(versions_of(&contents.object(schema)?));
        }
        rewrite.reader.scan(&Scope::everywhere(&resource), |record| {
            let key = record.key();
            let version = record.stored_version();
            // An object that its present schema cannot read either is no worse off.
            if is_outside(&key.cluster)
                && !record.is_mirror()
                && !listed.iter().any(|listed| listed == version)
                && rewrite.reader.read(|state| is_readable(state, record))?
            {
                let path = LogicalCluster::path_of(state, &key.cluster);
                found.push(format!("{} is in {version}", name_of(path.as_str(), key)));
            }
            journal.keep_alive()
        })?;
    }
    found.sort();
    Ok(found)
}

/// Whether the schema that the object's binding serves has its version.
fn is_readable(state: &Snapshot, record: &Record) -> Result<bool> {
    let key = record.key();
    let served = bound_resource(state, &key.cluster, &key.resource)?;
    let served = served.and_then(|(_, binding)| binding.bound(&key.resource)?.definition(state));
    Ok(served.is_some_and(|served| served.kinds.iter().any(|kind| kind.version == record.stored_version())))
}
