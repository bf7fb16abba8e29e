//! The roles that a workspace's type gives its initializers and terminators, while the workspace waits for them.

use std::sync::Arc;

use warren_catalog::{Duty, LogicalCluster};
use warren_meta::{ClusterName, Result, SmolStr, User};
use warren_store::Snapshot;

use crate::Rule;
use crate::rule::Role;
use crate::scope::groups_of;

/// Returns the permissions that the type lists for its initializer or terminator, if it lists any.
pub(crate) fn permissions(state: &Snapshot, duty: &Duty) -> Result<Option<Role>> {
    let words = |list: Option<Vec<String>>| list.into_iter().flatten().map(SmolStr::from).collect();
    let rules = Vec::from_iter(duty.permissions(state)?.into_iter().map(|listed| Rule {
        verbs: words(Some(listed.verbs)),
        api_groups: words(listed.api_groups),
        resources: words(listed.resources),
        resource_names: words(listed.resource_names),
        paths: words(listed.non_resource_urls),
    }));
    Ok((!rules.is_empty()).then_some(Role { rules }))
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
    // A type that cannot be read grants nothing.
    due_for(state, cluster, user).filter_map(|duty| permissions(state, &duty).ok()?).map(Arc::new)
}
