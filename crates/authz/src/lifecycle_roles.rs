//! The roles that a workspace's type gives its initializers and terminators, while the workspace waits for them.

use std::sync::Arc;

use warren_catalog::{LifecycleHook, LogicalCluster};
use warren_meta::{ClusterName, Result, SmolStr, User};
use warren_store::Snapshot;

use crate::Rule;
use crate::rule::Role;
use crate::scope::groups_of;

/// Returns the permissions that the type lists for its initializer or terminator, if it lists any.
pub(crate) fn permissions(state: &Snapshot, hook: &LifecycleHook) -> Result<Option<Role>> {
    let words = |list: Option<Vec<String>>| list.into_iter().flatten().map(SmolStr::from).collect();
    let rules = Vec::from_iter(hook.permissions(state)?.into_iter().map(|listed| Rule {
        verbs: words(Some(listed.verbs)),
        api_groups: words(listed.api_groups),
        resources: words(listed.resources),
        resource_names: words(listed.resource_names),
        paths: words(listed.non_resource_urls),
    }));
    Ok((!rules.is_empty()).then_some(Role { rules }))
}

/// Returns the initializers and terminators that a cluster waits for, and whose groups the user has.
pub(crate) fn due_for<'a>(
    state: &'a Snapshot,
    cluster: &'a ClusterName,
    user: &'a User,
) -> impl Iterator<Item = LifecycleHook> {
    let hooks = groups_of(user).filter_map(|group| LifecycleHook::of_group(group));
    hooks.filter(|hook| LogicalCluster::get(state, cluster).is_some_and(|logical| hook.is_due_in(&logical)))
}

/// Returns what a user holds in a cluster by the groups of the initializers and terminators that it waits for.
pub(crate) fn held_by<'a>(
    state: &'a Snapshot,
    cluster: &'a ClusterName,
    user: &'a User,
) -> impl Iterator<Item = Arc<Role>> {
    // A type that cannot be read grants nothing.
    due_for(state, cluster, user).filter_map(|hook| permissions(state, &hook).ok()?).map(Arc::new)
}
