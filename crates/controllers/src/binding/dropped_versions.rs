//! Holds a schema back from a workspace whose objects are stored in a version that the schema could not convert.

use warren_catalog::{Binding, Definition, bound_resource};
use warren_meta::{ClusterName, Key, Resource};
use warren_store::Snapshot;

use crate::conditions::{Problem, problem};
use crate::controller::Changed;

/// Where no webhook converts, the versions differ only in name, and any of them can read any object.
pub(super) fn check(
    state: &Snapshot,
    cluster: &ClusterName,
    resource: &Resource,
    served: &Definition,
    (schema_name, offered): (&str, &Definition),
) -> Result<(), Problem> {
    if served.any_kind().conversion_webhook.is_none() {
        return Ok(());
    }
    for dropped in served.kinds.iter().filter(|kind| offered.kind(&kind.api_version).is_none()) {
        if let Some(record) = state.list(cluster, resource, None).find(|it| it.stored_version() == dropped.version) {
            let why = format!(
                "APIResourceSchema {schema_name:?} lacks the version {}, in which objects such as {:?} are stored. \
                 The binding keeps its schema until they are deleted, or written again under a schema that stores \
                 another version",
                dropped.version,
                record.key().name,
            );
            return Err(problem(Binding::STORED_VERSION_MISSING, why));
        }
    }
    Ok(())
}

/// The schema may be let in once an object has gone, or is stored in another version.
pub(super) fn wake(state: &Snapshot, change: Changed<'_>, wake: &mut dyn FnMut(&Key)) {
    let key = change.key();
    let has_moved = change.previous.is_some_and(|previous| previous.stored_version() != change.record.stored_version());
    if (change.is_gone || has_moved)
        && key.resource.identity().is_some()
        && let Some((record, binding)) = bound_resource(state, &key.cluster, &key.resource)
        && binding.holds_schema_back
    {
        wake(record.key());
    }
}
