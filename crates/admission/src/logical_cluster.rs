//! A LogicalCluster belongs to its Workspace, not to the admin inside it.

use serde_json::Value;
use warren_meta::well_known::resources::LOGICAL_CLUSTERS;
use warren_meta::{ClusterName, Result};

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
        (Some(old), Some(new)) => match ["spec", "status"].into_iter().find(|part| old[part] != new[part]) {
            Some(part) => Err(change.forbidden(format_args!("{part} is set by the system"))),
            // The garbage collector would delete the cluster with an owner that its admin controls.
            None if old["metadata"]["ownerReferences"] != new["metadata"]["ownerReferences"] => {
                Err(change.forbidden("a LogicalCluster cannot have owner references"))
            }
            None => Ok(()),
        },
    }
}
