//! The rights of a workspace's initializers and terminators, which end when the workspace no longer waits for them.

use serde::Deserialize;
use warren_catalog::{LifecycleHook, LogicalCluster};
use warren_meta::well_known::resources::WORKSPACE_TYPES;
use warren_meta::{ClusterName, Result, Status, User};
use warren_store::{Loaded, Snapshot};

use crate::lifecycle_roles::permissions;
use crate::warrant::with_group_warrant;
use crate::{Action, Denied, as_seen_in, inactive, permits};

pub fn may_serve(state: &Snapshot, user: &User, hook: &LifecycleHook) -> Loaded<bool> {
    hook.owner().map_or(Ok(user.is_master()), |(cluster, name)| {
        permits(state, &cluster, user, &Action::on(hook.stage.verb(), &WORKSPACE_TYPES, name))
    })
}

/// Returns as whom a request for a cluster's content goes on: the caller with the permissions that the type lists
/// for the initializer or terminator, or, if it lists none, the workspace's creator.
pub fn enter_as_hook(state: &Snapshot, user: &User, hook: &LifecycleHook, cluster: &ClusterName) -> Result<User> {
    let refuse = |why: &str| {
        Action::on(hook.stage.verb(), &WORKSPACE_TYPES, hook.owner().map_or("", |(_, name)| name)).refusal(user, why)
    };
    if !may_serve(state, user, hook)? {
        return Err(refuse(Denied::NoAccess.reason()));
    }
    if inactive::closes_its_virtual_workspaces(state, &hook.owner().map_or(ClusterName::ADMIN, |(owner, _)| owner))? {
        return Err(refuse(inactive::OWNER_INACTIVE));
    }
    let logical = LogicalCluster::record(state, cluster)?.filter(|record| hook.is_due_in(&LogicalCluster::of(record)));
    let logical = logical.ok_or_else(|| refuse("that workspace does not wait for it"))?;
    // A list that cannot be read is not an empty one, which would give all of the creator's rights.
    if permissions(state, hook)?.map_err(|_| refuse("its workspace type cannot be read"))?.is_some() {
        let mut member = user.clone();
        member.groups.push(hook.group());
        // A service account has no groups outside its own workspace, and must stay itself to have its rights there.
        let keeps_group = as_seen_in(cluster, &member).is_in(&hook.group());
        return Ok(if keeps_group { member } else { with_group_warrant(&member, cluster, &hook.group()) });
    }
    let creator =
        User::deserialize(&logical.value()["spec"]["createdBy"]).ok().filter(|creator| !creator.name.is_empty());
    let why = format!("the workspace has no creator to act as; list {}Permissions in its type", hook.stage.role());
    let creator = creator.ok_or_else(|| Status::internal(why))?;
    // An inactive workspace keeps its creator out, so the request must show whose it really is.
    let is_inactive = LogicalCluster::of(logical).is_inactive;
    Ok(if is_inactive { with_group_warrant(&creator, cluster, &hook.group()) } else { creator })
}
