//! Holds a schema back from a workspace whose objects are stored in a version that the schema could not convert.

use std::collections::BTreeSet;

use warren_apis::typed::{Problem, Reason};
use warren_catalog::Definition;
use warren_meta::Resource;

use crate::cluster::Cluster;
use crate::controller::Changed;
use crate::wakes::Wakes;

/// Where no webhook converts, the versions differ only in name, and any of them can read any object.
pub(super) fn check(
    cluster: Cluster<'_>,
    resource: &Resource,
    served: &Definition,
    offered: &Definition,
    schema_name: &str,
) -> Result<(), Problem> {
    if served.any_kind().conversion_webhook.is_none() {
        return Ok(());
    }
    let dropped = served.kinds.iter().filter(|kind| offered.kind(&kind.api_version).is_none());
    let dropped = BTreeSet::from_iter(dropped.map(|kind| kind.version.as_str()));
    if dropped.is_empty() {
        return Ok(());
    }
    let Some(record) = cluster.list(resource).find(|it| dropped.contains(it.stored_version())) else { return Ok(()) };
    let why = format!(
        "APIResourceSchema {schema_name:?} lacks the version {}, in which objects such as {:?} are stored. \
         The binding keeps its schema until they are deleted, or written again under a schema that stores \
         another version",
        record.stored_version(),
        record.key().name,
    );
    Err(Problem::new(Reason::StoredVersionMissing, why))
}

/// The schema may be let in once an object has gone, or is stored in another version.
pub(super) fn wake(cluster: Cluster<'_>, change: Changed<'_>, wakes: &mut Wakes<'_>) {
    let key = change.key();
    let has_moved = change.previous.is_some_and(|previous| previous.stored_version() != change.record.stored_version());
    if (change.is_gone || has_moved)
        && key.resource.identity().is_some()
        && let Some((record, binding)) = cluster.binding_of(&key.resource)
        && binding.holds_schema_back
    {
        wakes.key(record.key());
    }
}
