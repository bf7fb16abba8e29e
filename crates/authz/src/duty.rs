//! The rights of a workspace's initializers and terminators, which end with their duty.

use std::sync::Arc;

use serde::Deserialize;
use warren_catalog::{Duty, LogicalCluster};
use warren_meta::well_known::resources::WORKSPACE_TYPES;
use warren_meta::{ClusterName, Result, Status, User};
use warren_store::Snapshot;

use crate::rbac::{Role, groups_of};
use crate::warrant::with_group_warrant;
use crate::{Action, Denied, Rule, as_seen_in, inactive, permits};

pub fn may_serve(state: &Snapshot, user: &User, duty: &Duty) -> bool {
    duty.owner().map_or(user.is_master(), |(cluster, name)| {
        permits(state, &cluster, user, &Action::on(duty.stage.verb(), &WORKSPACE_TYPES, name))
    })
}

/// As whom a request for a cluster's content goes on: the caller with the permissions that the type lists for the
/// duty, or, if it lists none, the workspace's creator.
pub fn enter_on_duty(state: &Snapshot, user: &User, duty: &Duty, cluster: &ClusterName) -> Result<User> {
    let refuse = |why: &str| {
        Action::on(duty.stage.verb(), &WORKSPACE_TYPES, duty.owner().map_or("", |(_, name)| name)).refusal(user, why)
    };
    if !may_serve(state, user, duty) {
        return Err(refuse(Denied::NoAccess.reason()));
    }
    if inactive::closes_its_virtual_workspaces(state, &duty.owner().map_or(ClusterName::ADMIN, |(owner, _)| owner)) {
        return Err(refuse(inactive::OWNER_INACTIVE));
    }
    let logical = LogicalCluster::record(state, cluster).filter(|record| duty.is_due_in(&LogicalCluster::of(record)));
    let logical = logical.ok_or_else(|| refuse("that workspace does not wait for it"))?;
    if permissions(state, duty).is_some() {
        let mut member = user.clone();
        member.groups.push(duty.group());
        // A service account has no groups outside its own workspace, and must stay itself to have its rights there.
        let keeps_group = as_seen_in(cluster, &member).is_in(&duty.group());
        return Ok(if keeps_group { member } else { with_group_warrant(&member, cluster, &duty.group()) });
    }
    let creator =
        User::deserialize(&logical.value()["spec"]["createdBy"]).ok().filter(|creator| !creator.name.is_empty());
    let why = format!("the workspace has no creator to act as; list {}Permissions in its type", duty.stage.role());
    let creator = creator.ok_or_else(|| Status::internal(why))?;
    // An inactive workspace keeps its creator out, so the request must show whose it really is.
    let is_inactive = LogicalCluster::of(logical).is_inactive;
    Ok(if is_inactive { with_group_warrant(&creator, cluster, &duty.group()) } else { creator })
}

fn permissions(state: &Snapshot, duty: &Duty) -> Option<Role> {
    let listed = &duty.workspace_type(state)?.spec[format!("{}Permissions", duty.stage.role())];
    Vec::<Rule>::deserialize(listed).ok().filter(|rules| !rules.is_empty()).map(|rules| Role { rules })
}

/// The duties that are due in a cluster, and whose groups the user has.
pub(crate) fn due_for<'a>(state: &'a Snapshot, cluster: &'a ClusterName, user: &'a User) -> impl Iterator<Item = Duty> {
    let duties = groups_of(user).filter_map(|group| Duty::of_group(group));
    duties.filter(|duty| LogicalCluster::get(state, cluster).is_some_and(|logical| duty.is_due_in(&logical)))
}

/// What a user holds in a cluster by the groups of duties that are due there.
pub(crate) fn roles_on_duty<'a>(
    state: &'a Snapshot,
    cluster: &'a ClusterName,
    user: &'a User,
) -> impl Iterator<Item = Arc<Role>> {
    due_for(state, cluster, user).filter_map(|duty| permissions(state, &duty)).map(Arc::new)
}
