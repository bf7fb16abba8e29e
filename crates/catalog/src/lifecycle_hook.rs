//! Initializers and terminators: what a workspace's type must do before the workspace is ready, and before it goes.

use std::sync::Arc;

use warren_apis::kcp::tenancy::PolicyRule;
use warren_meta::{ClusterName, Result, SmolStr};
use warren_store::{Loaded, Record, SharedTerm, Snapshot, Term};

use crate::{LogicalCluster, Phase, TypeRef, WorkspaceType};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LifecycleStage {
    Initializing,
    Terminating,
}

impl LifecycleStage {
    pub const ALL: [Self; 2] = [Self::Initializing, Self::Terminating];

    /// Returns the word in `/services/<word>workspaces`.
    pub fn word(self) -> &'static str {
        self.pick("initializing", "terminating")
    }

    /// Returns the type's field that asks for the hook, which is the stem of the other names.
    pub fn role(self) -> &'static str {
        self.pick("initializer", "terminator")
    }

    /// Returns the name of the list in a LogicalCluster's spec and status.
    pub fn list(self) -> &'static str {
        self.pick("initializers", "terminators")
    }

    /// Returns the verb, on the WorkspaceType, that the hook needs.
    pub fn verb(self) -> &'static str {
        self.pick("initialize", "terminate")
    }

    pub(crate) fn pick<T>(self, initializing: T, terminating: T) -> T {
        if self == Self::Initializing { initializing } else { terminating }
    }
}

/// One type's initializer or terminator.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LifecycleHook {
    pub stage: LifecycleStage,
    /// `<the type's cluster name>:<type>`.
    pub entry: SmolStr,
}

impl LifecycleHook {
    /// Returns the group in which somebody acts with the permissions that the type lists for the hook.
    pub fn group(&self) -> String {
        format!("system:kcp:{}:{}", self.stage.role(), self.entry)
    }

    pub fn of_group(group: &str) -> Option<Self> {
        let (role, entry) = group.strip_prefix("system:kcp:")?.split_once(':')?;
        LifecycleStage::ALL
            .into_iter()
            .find(|stage| stage.role() == role)
            .map(|stage| Self { stage, entry: entry.into() })
    }

    /// Returns the type's cluster and name.
    pub fn owner(&self) -> Option<(ClusterName, &str)> {
        let (cluster, name) = self.entry.split_once(':')?;
        Some((ClusterName::parse(cluster)?, name))
    }

    pub fn workspace_type(&self, state: &Snapshot) -> Loaded<Option<Arc<WorkspaceType>>> {
        let Some((cluster, name)) = self.owner() else { return Ok(None) };
        WorkspaceType::get(state, &cluster, &TypeRef { path: SmolStr::default(), name: name.into() })
    }

    /// Returns the permissions that the type lists for it, which are none if the type is gone.
    pub fn permissions(&self, state: &Snapshot) -> Loaded<Result<Vec<PolicyRule>>> {
        let Some(of_type) = self.workspace_type(state)? else { return Ok(Ok(Vec::new())) };
        Ok(of_type
            .spec()
            .map(|spec| self.stage.pick(&spec.initializer_permissions, &spec.terminator_permissions).clone()))
    }

    /// Whether the cluster still lists it, be it due yet or not.
    pub fn is_pending_in(&self, cluster: &LogicalCluster) -> bool {
        self.stage.pick(&cluster.initializers, &cluster.terminators).contains(&self.entry)
    }

    /// Returns the term of the LogicalClusters that wait for it now.
    pub fn term(&self) -> SharedTerm {
        SharedTerm::new(&[self.stage.role(), &self.entry])
    }

    /// Whether the cluster waits for it now.
    pub fn is_due_in(&self, cluster: &LogicalCluster) -> bool {
        cluster.phase == self.stage.pick(Phase::Initializing, Phase::Deleting) && self.is_pending_in(cluster)
    }
}

pub(crate) fn index(record: &Record, terms: &mut Vec<Term>) {
    let cluster = LogicalCluster::of(record);
    for stage in LifecycleStage::ALL {
        let pending = stage.pick(&cluster.initializers, &cluster.terminators).iter();
        let hooks = pending.map(|entry| LifecycleHook { stage, entry: entry.clone() });
        terms.extend(hooks.filter(|hook| hook.is_due_in(&cluster)).map(|hook| Term::from(hook.term())));
    }
}
