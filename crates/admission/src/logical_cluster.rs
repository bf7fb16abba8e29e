//! A LogicalCluster belongs to its Workspace, not to the admin inside it.

use serde::Deserialize;
use serde_json::{Map, Value};
use warren_apis::kcp::core::LogicalClusterSpec;
use warren_apis::typed::{decode, encode};
use warren_catalog::{LifecycleHook, LifecycleStage, locate};
use warren_meta::well_known::annotations;
use warren_meta::well_known::groups::CLUSTER_ADMIN;
use warren_meta::well_known::resources::LOGICAL_CLUSTERS;
use warren_meta::{ClusterName, FieldError, Object, Result, User, WorkspacePath};

use crate::change::Change;

#[derive(Deserialize)]
struct WithStatus {
    #[serde(default)]
    status: HookedStatus,
}

#[derive(Default, Deserialize)]
struct HookedStatus {
    initializers: Option<Vec<String>>,
    terminators: Option<Vec<String>>,
    /// All other fields, of which no request may change any.
    #[serde(flatten)]
    rest: Map<String, Value>,
}

impl HookedStatus {
    fn list(&self, stage: LifecycleStage) -> &Option<Vec<String>> {
        match stage {
            LifecycleStage::Initializing => &self.initializers,
            LifecycleStage::Terminating => &self.terminators,
        }
    }

    /// Returns the initializers, and then the terminators.
    fn pending(&self) -> Vec<LifecycleHook> {
        let of_stage =
            |stage| self.list(stage).iter().flatten().map(move |entry| LifecycleHook { stage, entry: entry.into() });
        LifecycleStage::ALL.into_iter().flat_map(of_stage).collect()
    }
}

pub(crate) fn validate(change: &Change<'_>, new: Option<&Value>) -> Result<()> {
    if !change.is(&LOGICAL_CLUSTERS) {
        return Ok(());
    }
    match (change.old, new) {
        (None, Some(new)) if is_system(change.user) => check_new(change, new),
        (None, _) => Err(change.forbidden("a LogicalCluster is made by creating a Workspace")),
        (Some(_), None) if change.key.cluster == ClusterName::ROOT => Err(change.forbidden("root cannot be deleted")),
        (Some(_), None) if is_system(change.user) || is_directly_deletable(change) => Ok(()),
        (Some(_), None) => Err(change.forbidden("LogicalCluster cannot be deleted; delete its Workspace")),
        (Some(_), Some(new)) if change.changes_spec(new)? => Err(change.forbidden("spec is set by the system")),
        // The garbage collector would delete the cluster with an owner that its admin controls.
        (Some(old), Some(new)) if old.owner_references() != new.owner_references() => {
            Err(change.forbidden("a LogicalCluster cannot have owner references"))
        }
        (Some(old), Some(new)) => {
            check_status(change, &decode::<WithStatus>(old)?.status, &decode::<WithStatus>(new)?.status)
        }
    }
}

fn is_directly_deletable(change: &Change<'_>) -> bool {
    change.old_spec::<LogicalClusterSpec>().is_some_and(|spec| spec.directly_deletable == Some(true))
}

/// Whether the user is the operator, or another shard.
fn is_system(user: &User) -> bool {
    user.is_master() || user.is_in(CLUSTER_ADMIN)
}

fn check_new(change: &Change<'_>, new: &Value) -> Result<()> {
    if change.key.cluster.is_system() {
        return Err(change.forbidden("a system cluster has no LogicalCluster"));
    }
    let Some(path) = new.annotation(annotations::PATH) else { return Ok(()) };
    match WorkspacePath::parse(path) {
        Some(path) if locate(change.state, &path)?.is_none() => Ok(()),
        _ => Err(change.forbidden(format_args!("the path {path:?} is malformed or taken"))),
    }
}

/// The only change to the status is that an initializer or a terminator is done, and only it can say so.
fn check_status(change: &Change<'_>, old: &HookedStatus, new: &HookedStatus) -> Result<()> {
    let still_pending = new.pending();
    let (kept, removed): (Vec<_>, Vec<_>) = old.pending().into_iter().partition(|hook| still_pending.contains(hook));
    let only_removes = kept == still_pending && old.rest == new.rest;
    match change.api.lifecycle_hook.as_deref() {
        Some(own) if only_removes && removed == [own.clone()] => Ok(()),
        Some(own) => {
            let list = own.stage.list();
            let why = format!("only removing the {:?} {} is supported", own.entry, own.stage.role());
            let error = FieldError::invalid(format_args!("status.{list}"), encode(new.list(own.stage)), why);
            change.refuse_if_any(&[error])
        }
        None if !only_removes => Err(change.forbidden("status is set by the system")),
        None => removed.iter().try_for_each(|hook| check_may_remove(change, hook)),
    }
}

fn check_may_remove(change: &Change<'_>, hook: &LifecycleHook) -> Result<()> {
    if warren_authz::may_serve(change.state, change.user, hook)? {
        return Ok(());
    }
    let verb = hook.stage.verb();
    Err(change.forbidden(format_args!("removing {:?} needs the verb {verb:?} on that workspace type", hook.entry)))
}
