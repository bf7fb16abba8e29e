//! Names and metadata that belong to the system.

use serde_json::Value;
use warren_apis::k8s::crd::CrdSpec;
use warren_catalog::{Api, LogicalCluster};
use warren_meta::well_known::resources::{
    API_BINDINGS, API_EXPORTS, API_RESOURCE_SCHEMAS, CACHED_RESOURCES, CRDS, LOGICAL_CLUSTERS, WORKSPACE_TYPES,
    WORKSPACES,
};
use warren_meta::well_known::{annotations, finalizers, labels};
use warren_meta::{ClusterName, Object, Resource, Result};

use crate::change::Change;
use crate::metadata_map::MetadataMap::{self, Annotations, Labels};
use crate::spec::spec_of;

const KCP_GROUPS: [&str; 6] =
    ["apis.kcp.io", "core.kcp.io", "tenancy.kcp.io", "topology.kcp.io", "cache.kcp.io", "migration.kcp.io"];

/// Whether no tenant may define a resource in the group.
pub fn is_reserved_group(group: &str) -> bool {
    KCP_GROUPS.contains(&group) || group.ends_with(".apis.kcp.io") || group == "core"
}

/// What only the system may set in the metadata of one kind.
struct SystemMetadata {
    entries: &'static [(MetadataMap, &'static str)],
    finalizer: &'static str,
}

const OF_WORKSPACE: SystemMetadata = SystemMetadata {
    entries: &[
        (Annotations, annotations::OWNER),
        (Annotations, annotations::SHARD),
        (Annotations, annotations::SHARD_HASH),
        (Annotations, annotations::WORKSPACE_CLUSTER),
        (Labels, labels::PHASE),
        (Annotations, annotations::REQUIRED_GROUPS),
    ],
    finalizer: finalizers::WORKSPACE,
};
const OF_LOGICAL_CLUSTER: SystemMetadata = SystemMetadata {
    entries: &[
        (Annotations, annotations::OWNER),
        (Annotations, annotations::PATH),
        (Annotations, annotations::RESOURCE_BINDINGS),
        (Annotations, annotations::SHARD),
        (Annotations, annotations::TYPE),
        (Labels, labels::PHASE),
        (Annotations, annotations::REQUIRED_GROUPS),
    ],
    finalizer: finalizers::LOGICAL_CLUSTER,
};
const OF_API_BINDING: SystemMetadata = SystemMetadata {
    entries: &[(Labels, labels::EXPORT), (Annotations, annotations::DEFAULT_ANSWERS)],
    finalizer: finalizers::API_BINDING,
};

/// A manifest that leaves the system's metadata out keeps it. One that says otherwise is refused.
pub(crate) fn mutate(change: &Change<'_>, new: &mut Value) -> Result<()> {
    if change.is(&WORKSPACES) {
        keep_entry(change, new, Labels, labels::ORPHANED)?;
        keep_all(change, new, &OF_WORKSPACE)?;
    } else if change.is(&LOGICAL_CLUSTERS) {
        keep_entry(change, new, Labels, labels::ORPHANED)?;
        match change.old {
            Some(_) => keep_all(change, new, &OF_LOGICAL_CLUSTER)?,
            // Whoever may found a cluster says where it is, and whose.
            None => restore_finalizer(change, new, OF_LOGICAL_CLUSTER.finalizer)?,
        }
    } else if change.is(&API_BINDINGS) {
        keep_all(change, new, &OF_API_BINDING)?;
    }
    let shows_path =
        [&API_EXPORTS, &API_BINDINGS, &WORKSPACE_TYPES, &CACHED_RESOURCES].into_iter().any(|kind| change.is(kind));
    if shows_path || (new.annotation(annotations::PATH).is_some() && !change.is(&LOGICAL_CLUSTERS)) {
        new.set_annotation(annotations::PATH, LogicalCluster::path_of(change.state, &change.key.cluster).as_str());
    }
    Ok(())
}

fn keep_all(change: &Change<'_>, new: &mut Value, system: &SystemMetadata) -> Result<()> {
    for (map, key) in system.entries {
        keep_entry(change, new, *map, key)?;
    }
    restore_finalizer(change, new, system.finalizer)
}

fn keep_entry(change: &Change<'_>, new: &mut Value, map: MetadataMap, key: &str) -> Result<()> {
    let kept = map.get(change.before(), key);
    let sent = map.get(new, key);
    let is_about_access = key == annotations::OWNER || key == annotations::REQUIRED_GROUPS;
    if kept == sent || (is_about_access && change.user.is_master()) {
        return Ok(());
    }
    match (kept, sent) {
        (Some(kept), None) => map.set(new, key, kept),
        // The manifest is a copy of another object's.
        _ if change.old.is_none() && !is_about_access => map.remove(new, key),
        _ => return Err(change.forbidden(format_args!("{map}[{key}] is set by the system"))),
    }
    Ok(())
}

/// An object that is being deleted gets no finalizer back, and only a master may take it off.
fn restore_finalizer(change: &Change<'_>, new: &mut Value, finalizer: &str) -> Result<()> {
    if new.has_finalizer(finalizer) {
        return Ok(());
    }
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
    if change.is(&WORKSPACE_TYPES) {
        check_type_name(change, new.name())
    } else if change.is(&API_RESOURCE_SCHEMAS) {
        check_defined_resource(change, new)
    } else if change.is(&CRDS) {
        check_defined_resource(change, new)?;
        check_crd_annotations(change, new)
    } else {
        Ok(())
    }
}

fn check_type_name(change: &Change<'_>, name: &str) -> Result<()> {
    if ["system", "any"].contains(&name) || (name == "root" && change.key.cluster != ClusterName::ROOT) {
        return Err(change.forbidden(format_args!("the name {name} is reserved")));
    }
    Ok(())
}

/// A CRD and an APIResourceSchema name their resource in the same fields, which cannot change later.
fn check_defined_resource(change: &Change<'_>, new: &Value) -> Result<()> {
    if change.old.is_some() {
        return Ok(());
    }
    let CrdSpec { group, names, .. } = spec_of(new)?;
    if is_reserved_group(&group) {
        return Err(change.forbidden(format_args!("{group} is a reserved group")));
    }
    // Its objects would share the storage of the built-in ones.
    let resource = Resource::new(&group, &names.plural);
    if Api::is_fixed(&resource) {
        return Err(change.forbidden(format_args!("{} is a built-in resource", resource.as_str())));
    }
    Ok(())
}

fn check_crd_annotations(change: &Change<'_>, new: &Value) -> Result<()> {
    let is_reserved = |key: &&String| {
        key.split('/').next().is_some_and(|domain| domain == "apis.kcp.io" || domain.ends_with(".apis.kcp.io"))
    };
    match Annotations.keys(new).find(is_reserved) {
        Some(key) => Err(change.forbidden(format_args!("{key} is a reserved annotation"))),
        None => Ok(()),
    }
}
