//! The rights of a workspace's initializers and terminators, which end with their duty.

use std::sync::Arc;

use serde::Deserialize;
use warren_catalog::{Duty, LogicalCluster};
use warren_meta::well_known::resources::WORKSPACE_TYPES;
use warren_meta::{ClusterName, Result, Status, User};
use warren_store::Snapshot;

use crate::rbac::{Role, groups_of};
use crate::{Action, Denied, Rule, as_seen_in, permits};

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
    let logical = LogicalCluster::record(state, cluster).filter(|record| duty.is_due_in(&LogicalCluster::of(record)));
    let logical = logical.ok_or_else(|| refuse("that workspace does not wait for it"))?;
    if permissions(state, duty).is_some() {
        let mut user = as_seen_in(cluster, user).into_owned();
        user.groups.push(duty.group());
        return Ok(user);
    }
    let creator =
        User::deserialize(&logical.value()["spec"]["createdBy"]).ok().filter(|creator| !creator.name.is_empty());
    let why = format!("the workspace has no creator to act as; list {}Permissions in its type", duty.stage.role());
    creator.ok_or_else(|| Status::internal(why))
}

fn permissions(state: &Snapshot, duty: &Duty) -> Option<Role> {
    let listed = &duty.workspace_type(state)?.spec[format!("{}Permissions", duty.stage.role())];
    Vec::<Rule>::deserialize(listed).ok().filter(|rules| !rules.is_empty()).map(|rules| Role { rules })
}

/// What a user holds in a cluster by the groups of duties that are due there.
pub(crate) fn roles_on_duty<'a>(
    state: &'a Snapshot,
    cluster: &'a ClusterName,
    user: &'a User,
) -> impl Iterator<Item = Arc<Role>> {
    let duties = groups_of(user).filter_map(|group| Duty::of_group(group));
    let due = duties.filter(|duty| LogicalCluster::get(state, cluster).is_some_and(|logical| duty.is_due_in(&logical)));
    due.filter_map(|duty| permissions(state, &duty)).map(Arc::new)
}
