//! The RBAC authorizer: the checks for one action in one cluster, in order.

use std::sync::Arc;

use warren_catalog::{Api, Export, LogicalCluster, Phase, bound_resource};
use warren_meta::well_known::groups::{CLUSTER_ADMIN, EXTERNAL_CLUSTER_ADMIN, KCP_ADMIN};
use warren_meta::{ClusterName, Resource, User};
use warren_store::{Loaded, Snapshot};

use crate::order::ask_in_order;
use crate::warrant::Identities;
use crate::{Action, Denied, lifecycle_roles, rbac};

/// Prefixes a consumer's name and groups when the provider's RBAC judges it.
const CONSUMER_PREFIX: &str = "apis.kcp.io:binding:";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Check {
    RequiredGroups,
    Access,
    SystemStatus,
    Ceiling,
    Rules,
}

pub(crate) struct Question<'a> {
    pub state: &'a Snapshot,
    pub cluster: &'a ClusterName,
    /// It is `None` for a cluster that does not exist, and for a system cluster.
    pub logical: Option<Arc<LogicalCluster>>,
    pub users: Identities<'a>,
    pub action: &'a Action<'a>,
}

/// The verdict is the inner result. The outer one says only whether there is a verdict yet.
pub fn decide(state: &Snapshot, cluster: &ClusterName, user: &User, action: &Action<'_>) -> Loaded<Result<(), Denied>> {
    let rbac = || {
        let question = Question::new(state, cluster, user, action)?;
        for check in Check::ALL {
            if let Err(denied) = check.run(&question)? {
                return Ok(Err(denied));
            }
        }
        Ok(Ok(()))
    };
    Ok(ask_in_order(cluster, user, action, rbac)?.map(drop))
}

/// For rights such as `bind` and `use`, which need no access to the workspace that grants them.
pub fn permits(state: &Snapshot, cluster: &ClusterName, user: &User, action: &Action<'_>) -> Loaded<bool> {
    let rbac = || Check::Rules.run(&Question::new(state, cluster, user, action)?);
    Ok(ask_in_order(cluster, user, action, rbac)?.is_ok())
}

impl Check {
    pub(crate) const ALL: [Self; 5] =
        [Self::RequiredGroups, Self::Access, Self::SystemStatus, Self::Ceiling, Self::Rules];

    pub(crate) fn run(self, question: &Question<'_>) -> Loaded<Result<(), Denied>> {
        let (passes, otherwise) = match self {
            Self::RequiredGroups => (question.has_required_groups()?, Denied::Excluded),
            Self::Access => (question.has_access()?, Denied::NoAccess),
            Self::SystemStatus => (!question.action.writes_system_status(), Denied::SystemStatus),
            Self::Ceiling => (question.is_below_ceiling()?, Denied::AboveCeiling),
            Self::Rules => (question.has_rule_for(question.action)?, Denied::NoRule),
        };
        Ok(if passes { Ok(()) } else { Err(otherwise) })
    }
}

impl<'a> Question<'a> {
    pub fn new(state: &'a Snapshot, cluster: &'a ClusterName, user: &'a User, action: &'a Action<'a>) -> Loaded<Self> {
        let logical = LogicalCluster::get(state, cluster)?.filter(|_| !cluster.is_system());
        Ok(Self { state, cluster, logical, users: Identities::of(cluster, user), action })
    }

    /// A workspace's own service accounts, its initializers and terminators, and other shards need no invitation.
    pub fn is_insider(&self) -> Loaded<bool> {
        if self.users.own.home() == Some(self.cluster.as_str()) || self.users.is_in(CLUSTER_ADMIN) {
            return Ok(true);
        }
        self.users.any(|user| Ok(!lifecycle_roles::held_by(self.state, self.cluster, user)?.is_empty()))
    }

    fn has_required_groups(&self) -> Loaded<bool> {
        let Some(logical) = &self.logical else {
            return Ok(self.users.is_in(CLUSTER_ADMIN) && !self.cluster.is_system());
        };
        // `;` is or, `,` is and.
        let mut alternatives = logical.required_groups.split(';').chain([KCP_ADMIN, EXTERNAL_CLUSTER_ADMIN]);
        Ok(logical.required_groups.is_empty()
            || alternatives.any(|all| all.split(',').all(|group| self.users.is_in(group)))
            || self.is_insider()?)
    }

    pub fn is_open(&self) -> bool {
        self.logical.as_ref().is_some_and(|logical| logical.phase != Phase::Scheduling)
            || self.users.is_in(CLUSTER_ADMIN)
    }

    fn has_access(&self) -> Loaded<bool> {
        // Metrics are about the process, not about the workspace whose RBAC guards them.
        Ok(self.action.path == Some("/metrics")
            || (self.is_open() && (self.is_insider()? || self.has_rule_for(&Action::on_path("access", "/"))?)))
    }

    fn has_rule_for(&self, action: &Action<'_>) -> Loaded<bool> {
        self.users.any(|user| rbac::allows(self.state, self.cluster, user, action))
    }

    /// The export that bounds the action, if there is one.
    pub fn ceiling(&self) -> Loaded<Option<Arc<Export>>> {
        let resource = Resource::new(self.action.group, self.action.resource);
        if Api::is_fixed(&resource) {
            return Ok(None);
        }
        let Some((_, binding)) = bound_resource(self.state, self.cluster, &resource)? else { return Ok(None) };
        Ok(binding.export(self.state)?.filter(|export| export.has_ceiling))
    }

    fn is_below_ceiling(&self) -> Loaded<bool> {
        let Some(export) = self.ceiling()? else { return Ok(true) };
        self.users.any(|user| ceiling_allows(self.state, &export, user, self.action))
    }
}

pub(crate) fn ceiling_allows(state: &Snapshot, export: &Export, user: &User, action: &Action<'_>) -> Loaded<bool> {
    let prefixed = |name: &String| format!("{CONSUMER_PREFIX}{name}");
    let groups = user.groups.iter().map(prefixed).collect();
    rbac::allows(
        state,
        &export.cluster,
        &User { name: prefixed(&user.global_name()), groups, ..User::default() },
        action,
    )
}
