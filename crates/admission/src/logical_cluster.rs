//! A LogicalCluster belongs to its Workspace, not to the admin inside it.

use serde_json::Value;
use warren_catalog::{Duty, Stage};
use warren_meta::well_known::resources::LOGICAL_CLUSTERS;
use warren_meta::{ClusterName, FieldError, Object, Result, Status};

use crate::Change;

pub(crate) fn validate(change: &Change<'_>, new: Option<&Value>) -> Result<()> {
    if !change.is(&LOGICAL_CLUSTERS) {
        return Ok(());
    }
    match (change.old, new) {
        (None, _) => Err(change.forbidden("a LogicalCluster is made by creating a Workspace")),
        (Some(_), None) if change.key.cluster == ClusterName::ROOT => Err(change.forbidden("root cannot be deleted")),
        (Some(_), None) if change.user.is_master() => Ok(()),
        (Some(_), None) => Err(change.forbidden("LogicalCluster cannot be deleted; delete its Workspace")),
        (Some(old), Some(new)) if old["spec"] != new["spec"] => Err(change.forbidden("spec is set by the system")),
        // The garbage collector would delete the cluster with an owner that its admin controls.
        (Some(old), Some(new)) if old["metadata"]["ownerReferences"] != new["metadata"]["ownerReferences"] => {
            Err(change.forbidden("a LogicalCluster cannot have owner references"))
        }
        (Some(old), Some(new)) => check_status(change, &old["status"], &new["status"]),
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
            let (list, kind) = (own.stage.list(), &change.api.kind);
            let why = format!("only removing the {:?} {} is supported", own.entry, own.stage.role());
            let error = FieldError::invalid(format_args!("status.{list}"), new[list].clone(), why);
            Err(Status::invalid(&kind.group, &kind.kind, &change.key.name, &[error]))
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
