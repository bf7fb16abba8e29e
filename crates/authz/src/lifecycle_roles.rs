//! The roles that a workspace's type gives its initializers and terminators, while the workspace waits for them.

use std::sync::Arc;

use warren_catalog::{LifecycleHook, LogicalCluster};
use warren_meta::{ClusterName, Result, SmolStr, User};
use warren_store::{Loaded, Snapshot};

use crate::Rule;
use crate::rule::Role;
use crate::scope::groups_of;

/// Returns the permissions that the type lists for its initializer or terminator, if it lists any. The inner result
/// fails if the type cannot be read.
pub(crate) fn permissions(state: &Snapshot, hook: &LifecycleHook) -> Loaded<Result<Option<Role>>> {
    let words = |list: Option<Vec<String>>| list.into_iter().flatten().map(SmolStr::from).collect();
    Ok(hook.permissions(state)?.map(|all| {
        let rules = Vec::from_iter(all.into_iter().map(|listed| Rule {
            verbs: words(Some(listed.verbs)),
            api_groups: words(listed.api_groups),
            resources: words(listed.resources),
            resource_names: words(listed.resource_names),
            paths: words(listed.non_resource_urls),
        }));
        (!rules.is_empty()).then_some(Role { rules })
    }))
}

/// Returns the initializers and terminators that a cluster waits for, and whose groups the user has.
pub(crate) fn due_for(state: &Snapshot, cluster: &ClusterName, user: &User) -> Loaded<Vec<LifecycleHook>> {
    let mut due = Vec::new();
    for hook in groups_of(user).filter_map(|group| LifecycleHook::of_group(group)) {
        if LogicalCluster::get(state, cluster)?.is_some_and(|logical| hook.is_due_in(&logical)) {
            due.push(hook);
        }
    }
    Ok(due)
}

/// Returns what a user holds in a cluster by the groups of the initializers and terminators that it waits for.
pub(crate) fn held_by(state: &Snapshot, cluster: &ClusterName, user: &User) -> Loaded<Vec<Arc<Role>>> {
    let mut roles = Vec::new();
    for hook in due_for(state, cluster, user)? {
        // A type that cannot be read grants nothing.
        if let Ok(Some(role)) = permissions(state, &hook)? {
            roles.push(Arc::new(role));
        }
    }
    Ok(roles)
}
