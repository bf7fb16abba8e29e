//! The roles that a workspace's type gives its initializers and terminators, while the workspace waits for them.

use std::sync::Arc;

use serde::Deserialize;
use warren_catalog::{Duty, LogicalCluster};
use warren_meta::{ClusterName, User};
use warren_store::Snapshot;

use crate::Rule;
use crate::rule::Role;
use crate::scope::groups_of;

/// The permissions that the type lists for its initializer or terminator, if it lists any.
pub(crate) fn permissions(state: &Snapshot, duty: &Duty) -> Option<Role> {
    let listed = &duty.workspace_type(state)?.spec[format!("{}Permissions", duty.stage.role())];
    Vec::<Rule>::deserialize(listed).ok().filter(|rules| !rules.is_empty()).map(|rules| Role { rules })
}

/// The duties that are due in a cluster, and whose groups the user has.
pub(crate) fn due_for<'a>(state: &'a Snapshot, cluster: &'a ClusterName, user: &'a User) -> impl Iterator<Item = Duty> {
    let duties = groups_of(user).filter_map(|group| Duty::of_group(group));
    duties.filter(|duty| LogicalCluster::get(state, cluster).is_some_and(|logical| duty.is_due_in(&logical)))
}

/// What a user holds in a cluster by the groups of duties that are due there.
pub(crate) fn held_by<'a>(
    state: &'a Snapshot,
    cluster: &'a ClusterName,
    user: &'a User,
) -> impl Iterator<Item = Arc<Role>> {
    due_for(state, cluster, user).filter_map(|duty| permissions(state, &duty)).map(Arc::new)
}
