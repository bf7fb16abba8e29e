//! A LogicalCluster belongs to its Workspace, not to the admin inside it.

use serde_json::Value;
use warren_catalog::{Duty, Stage, locate};
use warren_meta::well_known::annotations;
use warren_meta::well_known::groups::CLUSTER_ADMIN;
use warren_meta::well_known::resources::LOGICAL_CLUSTERS;
use warren_meta::{ClusterName, FieldError, Object, Result, User, WorkspacePath};

use crate::Change;

pub(crate) fn validate(change: &Change<'_>, new: Option<&Value>) -> Result<()> {
    if !change.is(&LOGICAL_CLUSTERS) {
        return Ok(());
    }
    match (change.old, new) {
        (None, Some(new)) if is_system(change.user) => check_new(change, new),
        (None, _) => Err(change.forbidden("a LogicalCluster is made by creating a Workspace")),
        (Some(_), None) if change.key.cluster == ClusterName::ROOT => Err(change.forbidden("root cannot be deleted")),
        (Some(old), None) if is_system(change.user) || old["spec"]["directlyDeletable"] == true => Ok(()),
        (Some(_), None) => Err(change.forbidden("LogicalCluster cannot be deleted; delete its Workspace")),
        (Some(old), Some(new)) if old["spec"] != new["spec"] => Err(change.forbidden("spec is set by the system")),
        // The garbage collector would delete the cluster with an owner that its admin controls.
        (Some(old), Some(new)) if old["metadata"]["ownerReferences"] != new["metadata"]["ownerReferences"] => {
            Err(change.forbidden("a LogicalCluster cannot have owner references"))
        }
        (Some(old), Some(new)) => check_status(change, &old["status"], &new["status"]),
    }
}

/// The operator, and other shards.
fn is_system(user: &User) -> bool {
    user.is_master() || user.is_in(CLUSTER_ADMIN)
}

fn check_new(change: &Change<'_>, new: &Value) -> Result<()> {
    if change.key.cluster.is_system() {
        return Err(change.forbidden("a system cluster has no LogicalCluster"));
    }
    let Some(path) = new.annotation(annotations::PATH) else { return Ok(()) };
    match WorkspacePath::parse(path).filter(|path| locate(change.state, path).is_none()) {
        Some(_) => Ok(()),
        None => Err(change.forbidden(format_args!("the path {path:?} is malformed or taken"))),
    }
}

/// The only change to the status is that a duty is done, and only those who may do it can say so.
fn check_status(change: &Change<'_>, old: &Value, new: &Value) -> Result<()> {
    let mut removed = Vec::new();
    for stage in Stage::ALL {
        let gone = old[stage.list()].texts().filter(|entry| !new[stage.list()].texts().any(|kept| kept == *entry));
        removed.extend(gone.map(|entry| Duty { stage, entry: entry.into() }));
    }
    let only_removes = without(old, &removed) == without(new, &[]);
    match change.api.duty.as_deref() {
        Some(own) if only_removes && removed == [own.clone()] => Ok(()),
        Some(own) => {
            let list = own.stage.list();
            let why = format!("only removing the {:?} {} is supported", own.entry, own.stage.role());
            let error = FieldError::invalid(format_args!("status.{list}"), new[list].clone(), why);
            change.refuse_if_any(&[error])
        }
        None if !only_removes => Err(change.forbidden("status is set by the system")),
        None => match removed.iter().find(|duty| !warren_authz::may_serve(change.state, change.user, duty)) {
            Some(duty) => Err(change.forbidden(format_args!(
                "removing {:?} needs the verb {:?} on that workspace type",
                duty.entry,
                duty.stage.verb()
            ))),
            None => Ok(()),
        },
    }
}

/// With both lists present, so that an empty one equals none.
fn without(status: &Value, done: &[Duty]) -> Value {
    let mut rest = status.clone();
    for stage in Stage::ALL {
        let pending =
            status[stage.list()].texts().filter(|entry| !done.contains(&Duty { stage, entry: (*entry).into() }));
        rest.set(&[stage.list()], pending.collect::<Vec<_>>());
    }
    rest
}
