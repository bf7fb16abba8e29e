//! The rights of a workspace's initializers and terminators, which end with their duty.

use serde::Deserialize;
use warren_catalog::{Duty, LogicalCluster};
use warren_meta::well_known::resources::WORKSPACE_TYPES;
use warren_meta::{ClusterName, Result, Status, User};
use warren_store::Snapshot;

use crate::lifecycle_roles::permissions;
use crate::warrant::with_group_warrant;
use crate::{Action, Denied, as_seen_in, inactive, permits};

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
    // A list that cannot be read is not an empty one, which would give all of the creator's rights.
    if permissions(state, duty).map_err(|_| refuse("its workspace type cannot be read"))?.is_some() {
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
