//! Who is kept out of an inactive workspace, and out of all that it offers to others.

use warren_catalog::{LogicalCluster, Phase, View};
use warren_meta::well_known::resources::LOGICAL_CLUSTERS;
use warren_meta::{ClusterName, User};
use warren_store::{Loaded, Snapshot};

use crate::denied::Objection;
use crate::warrant::Identities;
use crate::{Action, is_operator, lifecycle_roles};

const INACTIVE: &str = "logical cluster is marked inactive";
pub(crate) const OWNER_INACTIVE: &str = "the logical cluster that owns this virtual workspace is marked inactive";

pub(crate) fn check(state: &Snapshot, user: &User, view: &View, action: &Action<'_>) -> Result<(), Objection> {
    if !matches!(view, View::Cluster(_)) && closes_its_virtual_workspaces(state, &view.owner())? {
        return Err(OWNER_INACTIVE.into());
    }
    let Some(cluster) = view.cluster().filter(|_| !is_served_while_inactive(action)) else { return Ok(()) };
    match LogicalCluster::get(state, cluster)? {
        Some(logical) if logical.is_inactive && !helps_to_delete(state, user, view, cluster, &logical)? => {
            Err(INACTIVE.into())
        }
        _ => Ok(()),
    }
}

/// A move closes a workspace too, but its exports and types go on serving meanwhile.
pub(crate) fn closes_its_virtual_workspaces(state: &Snapshot, cluster: &ClusterName) -> Loaded<bool> {
    Ok(LogicalCluster::record(state, cluster)?.is_some_and(|record| {
        let logical = LogicalCluster::of(record);
        logical.is_inactive && (!logical.is_moving || LogicalCluster::is_marked_inactive(&record.value()))
    }))
}

/// A deletion waits for terminators and for providers' finalizers, so those get in. The operator does too, since the
/// workspace's own users can no longer take their finalizers off.
fn helps_to_delete(
    state: &Snapshot,
    user: &User,
    view: &View,
    cluster: &ClusterName,
    logical: &LogicalCluster,
) -> Loaded<bool> {
    if logical.phase != Phase::Deleting || logical.is_moving {
        return Ok(false);
    }
    if matches!(view, View::Export { .. }) || is_operator(user) {
        return Ok(true);
    }
    Identities::of(cluster, user).any(|user| Ok(!lifecycle_roles::due_for(state, cluster, user)?.is_empty()))
}

/// What kubectl needs to make the cluster active again.
fn is_served_while_inactive(action: &Action<'_>) -> bool {
    match action.path {
        Some(path) => path.starts_with("/openapi"),
        None => action.resource == LOGICAL_CLUSTERS.plural() && action.group == LOGICAL_CLUSTERS.group(),
    }
}
