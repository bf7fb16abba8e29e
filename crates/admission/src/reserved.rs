//! Names and metadata that belong to the system.

use serde_json::Value;
use warren_catalog::{Api, LogicalCluster};
use warren_meta::well_known::resources::{
    API_BINDINGS, API_EXPORTS, API_RESOURCE_SCHEMAS, CACHED_RESOURCES, CRDS, LOGICAL_CLUSTERS, WORKSPACE_TYPES,
    WORKSPACES,
};
use warren_meta::well_known::{annotations, finalizers, labels};
use warren_meta::{ClusterName, Object, Resource, Result};

use crate::Change;

const KCP_GROUPS: [&str; 6] =
    ["apis.kcp.io", "core.kcp.io", "tenancy.kcp.io", "topology.kcp.io", "cache.kcp.io", "migration.kcp.io"];

/// Whether no tenant may define a resource in the group.
pub fn is_reserved_group(group: &str) -> bool {
    KCP_GROUPS.contains(&group) || group.ends_with(".apis.kcp.io") || group == "core"
}

/// What only the system may set on a kind: keys, each with its field of the metadata, and a finalizer.
fn system_metadata(change: &Change<'_>) -> (&'static [(&'static str, &'static str)], Option<&'static str>) {
    const A: &str = "annotations";
    const PHASE: (&str, &str) = ("labels", labels::PHASE);
    if change.is(&WORKSPACES) {
        use annotations::{OWNER, REQUIRED_GROUPS, SHARD, SHARD_HASH, WORKSPACE_CLUSTER};
        let keys = &[(A, OWNER), (A, SHARD), (A, SHARD_HASH), (A, WORKSPACE_CLUSTER), PHASE, (A, REQUIRED_GROUPS)];
        (keys, Some(finalizers::WORKSPACE))
    } else if change.is(&LOGICAL_CLUSTERS) {
        use annotations::{OWNER, PATH, REQUIRED_GROUPS, RESOURCE_BINDINGS, SHARD, TYPE};
        let keys = &[(A, OWNER), (A, PATH), (A, RESOURCE_BINDINGS), (A, SHARD), (A, TYPE), PHASE, (A, REQUIRED_GROUPS)];
        (keys, Some(finalizers::LOGICAL_CLUSTER))
    } else if change.is(&API_BINDINGS) {
        (&[("labels", labels::EXPORT), (A, annotations::DEFAULT_ANSWERS)], Some(finalizers::API_BINDING))
    } else {
        (&[], None)
    }
}

/// A manifest that leaves the system's metadata out keeps it. One that says otherwise is refused.
pub(crate) fn mutate(change: &Change<'_>, new: &mut Value) -> Result<()> {
    let (keys, finalizer) = system_metadata(change);
    let founds_cluster = change.old.is_none() && change.is(&LOGICAL_CLUSTERS);
    if change.is(&WORKSPACES) || change.is(&LOGICAL_CLUSTERS) {
        keep_entry(change, new, "labels", labels::ORPHANED)?;
    }
    if !founds_cluster {
        keys.iter().try_for_each(|(field, key)| keep_entry(change, new, field, key))?;
    }
    if let Some(finalizer) = finalizer.filter(|finalizer| !new.has_finalizer(finalizer)) {
        restore_finalizer(change, new, finalizer)?;
    }
    let shows_path =
        [&API_EXPORTS, &API_BINDINGS, &WORKSPACE_TYPES, &CACHED_RESOURCES].into_iter().any(|kind| change.is(kind));
    if shows_path || (new.annotation(annotations::PATH).is_some() && !change.is(&LOGICAL_CLUSTERS)) {
        new.set_annotation(annotations::PATH, LogicalCluster::path_of(change.state, &change.key.cluster).as_str());
    }
    Ok(())
}

fn keep_entry(change: &Change<'_>, new: &mut Value, field: &str, key: &str) -> Result<()> {
    let (kept, sent) = (&change.before()["metadata"][field][key], &new["metadata"][field][key]);
    let is_about_access = key == annotations::OWNER || key == annotations::REQUIRED_GROUPS;
    if kept == sent || (is_about_access && change.user.is_master()) {
        return Ok(());
    }
    if sent.is_null() {
        new.set(&["metadata", field, key], kept.clone());
    } else if change.old.is_none() && !is_about_access {
        // A copy of another object's manifest.
        new.unset(&["metadata", field, key]);
    } else {
        return Err(change.forbidden(format_args!("metadata.{field}[{key}] is set by the system")));
    }
    Ok(())
}

/// An object that is being deleted gets none back, and only a master may take it off.
fn restore_finalizer(change: &Change<'_>, new: &mut Value, finalizer: &str) -> Result<()> {
    match change.old.filter(|old| old.is_deleting()) {
        None => new.add_finalizer(finalizer),
        Some(old) if old.has_finalizer(finalizer) && !change.user.is_master() => {
            return Err(change.forbidden(format_args!("removing the finalizer {finalizer} is forbidden")));
        }
        Some(_) => {}
    }
    Ok(())
}

pub(crate) fn validate(change: &Change<'_>, new: &Value) -> Result<()> {
    let name = new.name();
    if change.is(&WORKSPACE_TYPES)
        && (["system", "any"].contains(&name) || (name == "root" && change.key.cluster != ClusterName::ROOT))
    {
        return Err(change.forbidden(format_args!("the name {name} is reserved")));
    }
    if change.old.is_none() && (change.is(&CRDS) || change.is(&API_RESOURCE_SCHEMAS)) {
        let group = new["spec"]["group"].text();
        if is_reserved_group(group) {
            return Err(change.forbidden(format_args!("{group} is a reserved group")));
        }
        // Its objects would share the storage of the built-in ones.
        let resource = Resource::new(group, new["spec"]["names"]["plural"].text());
        if Api::is_fixed(&resource) {
            return Err(change.forbidden(format_args!("{} is a built-in resource", resource.as_str())));
        }
    }
    if change.is(&CRDS) {
        let is_reserved = |key: &&String| {
            key.split('/').next().is_some_and(|domain| domain == "apis.kcp.io" || domain.ends_with(".apis.kcp.io"))
        };
        if let Some(key) = new["metadata"]["annotations"].as_object().and_then(|all| all.keys().find(is_reserved)) {
            return Err(change.forbidden(format_args!("{key} is a reserved annotation")));
        }
    }
    Ok(())
}
