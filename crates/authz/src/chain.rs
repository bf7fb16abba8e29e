//! The checks for one action in one cluster, in order.

use warren_catalog::{LogicalCluster, Phase, bound_resource};
use warren_meta::well_known::resources::{API_BINDINGS, API_EXPORTS};
use warren_meta::{ClusterName, Resource, User};
use warren_store::Snapshot;

use crate::{Action, rbac, scope};

/// Prefixes a consumer's name and groups when the provider's RBAC judges it.
const CONSUMER_PREFIX: &str = "apis.kcp.io:binding:";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Denied {
    /// Also for a workspace that does not exist, so that a stranger cannot tell.
    NoAccess,
    SystemStatus,
    AboveCeiling,
    NoRule,
}

impl Denied {
    pub fn reason(self) -> &'static str {
        match self {
            Self::NoAccess => "workspace access not permitted",
            Self::SystemStatus => "only the system may change this status",
            Self::AboveCeiling => "the APIExport's maximal permission policy does not allow it",
            Self::NoRule => "",
        }
    }
}

pub fn decide(state: &Snapshot, cluster: &ClusterName, user: &User, action: &Action<'_>) -> Result<(), Denied> {
    let user = &*scope::as_seen_in(cluster, user);
    if user.is_master() {
        return Ok(());
    }
    let require = |holds: bool, otherwise: Denied| if holds { Ok(()) } else { Err(otherwise) };
    require(may_enter(state, cluster, user), Denied::NoAccess)?;
    require(!writes_system_status(action), Denied::SystemStatus)?;
    require(is_below_ceiling(state, cluster, user, action), Denied::AboveCeiling)?;
    require(rbac::allows(state, cluster, user, action), Denied::NoRule)
}

/// RBAC alone, for rights such as `bind` and `use`, which need no access to the workspace that grants them.
pub fn permits(state: &Snapshot, cluster: &ClusterName, user: &User, action: &Action<'_>) -> bool {
    let user = &*scope::as_seen_in(cluster, user);
    user.is_master() || rbac::allows(state, cluster, user, action)
}

fn may_enter(state: &Snapshot, cluster: &ClusterName, user: &User) -> bool {
    let Some(logical) = LogicalCluster::get(state, cluster).filter(|_| !cluster.is_system()) else { return false };
    // `;` is or, `,` is and.
    let mut alternatives = logical.required_groups.split(';');
    let has_groups =
        logical.required_groups.is_empty() || alternatives.any(|all| all.split(',').all(|group| user.is_in(group)));
    let is_at_home =
        user.home() == Some(cluster.as_str()) || crate::duty::roles_on_duty(state, cluster, user).next().is_some();
    logical.phase != Phase::Scheduling
        && (is_at_home || (has_groups && rbac::allows(state, cluster, user, &Action::on_path("access", "/"))))
}

/// These statuses decide whose data is served to whom.
fn writes_system_status(action: &Action<'_>) -> bool {
    action.subresource == "status"
        && action.verb != "get"
        && [&API_EXPORTS, &API_BINDINGS].contains(&&Resource::new(action.group, action.resource))
}

fn is_below_ceiling(state: &Snapshot, cluster: &ClusterName, user: &User, action: &Action<'_>) -> bool {
    let bound = bound_resource(state, cluster, &Resource::new(action.group, action.resource));
    let Some(export) = bound.and_then(|(_, binding)| binding.export(state)).filter(|export| export.has_ceiling) else {
        return true;
    };
    let prefixed = |name: &String| format!("{CONSUMER_PREFIX}{name}");
    let groups = user.groups.iter().map(prefixed).collect();
    rbac::allows(
        state,
        &export.cluster,
        &User { name: prefixed(&user.global_name()), groups, ..User::default() },
        action,
    )
}
