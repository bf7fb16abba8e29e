//! Closes a cluster that no Workspace names, and opens it again when one does. It never deletes anything.

use warren_apis::kcp::core::LogicalCluster;
use warren_apis::typed::{ConditionType, Problem, Reason};
use warren_catalog::{Residence, WorkspaceRef, is_orphaned};
use warren_meta::well_known::{annotations, labels};
use warren_meta::{ClusterName, Result};
use warren_store::Record;

use crate::cluster::Cluster;
use crate::workspace_link::{naming_workspace, path_in_url};

/// Brings the label, the condition and the path of `logical`, which is decoded from `record`, in line with its Workspace.
pub(super) fn follow_workspace(
    cluster: Cluster<'_>,
    record: &Record,
    logical: &mut LogicalCluster,
    time: &str,
) -> Result<()> {
    let adopter = logical.metadata.remove_annotation(annotations::ADOPTED_BY);
    let Some(owner) = WorkspaceRef::of(cluster.across_clusters(), record) else { return Ok(()) };
    let parent = cluster.other_cluster(&owner.key.cluster)?;
    let why = match naming_workspace(cluster, &owner)? {
        Some(workspace) if is_orphaned(workspace) => {
            Problem::new(Reason::ParentOrphaned, "Its Workspace is in a cluster that is an orphan itself")
        }
        Some(workspace) => return open(parent, workspace, logical),
        None if may_yet_arrive(parent, &owner, logical) => return Ok(()),
        None => {
            // Only masters can reach an orphan, so only their word counts.
            if let Some(adopter) = adopter.filter(|_| is_orphaned(record)) {
                change_owner(logical, &adopter);
            }
            Problem::new(
                Reason::WorkspaceMissing,
                "No Workspace names this cluster; `warren orphans` adopts or purges it",
            )
        }
    };
    close(record, logical, &why, time);
    Ok(())
}

/// Whether the Workspace may be missing only because the cluster, or its parent, is on the move.
fn may_yet_arrive(parent: Cluster<'_>, owner: &WorkspaceRef, logical: &LogicalCluster) -> bool {
    match parent.logical_cluster().map(|parent| Residence::told_by(parent)) {
        Some(Residence::Moving) => true,
        Some(Residence::Here) => false,
        Some(Residence::Elsewhere) | None => {
            logical.metadata.annotation(annotations::AWAITS_WORKSPACE).is_some() && parent.get(&owner.key).is_none()
        }
    }
}

fn open(parent: Cluster<'_>, workspace: &Record, logical: &mut LogicalCluster) -> Result<()> {
    logical.metadata.remove_label(labels::ORPHANED);
    logical.metadata.remove_annotation(annotations::AWAITS_WORKSPACE);
    logical.status.conditions.remove(ConditionType::NamedByWorkspace);
    // An adoption may have given the cluster, or one above it, another path.
    let path = if workspace.is_mirror() {
        path_in_url(&workspace.parse()?)
    } else {
        parent.path().join(&workspace.key().name)
    };
    if let Some(path) = path {
        logical.metadata.set_annotation(annotations::PATH, path.as_str());
    }
    Ok(())
}

fn close(record: &Record, logical: &mut LogicalCluster, why: &Problem, time: &str) {
    if !is_orphaned(record) {
        let path = logical.metadata.annotation(annotations::PATH).unwrap_or_default();
        tracing::warn!(cluster = %record.key().cluster, path, why = why.message, "closing an orphaned logical cluster");
    }
    logical.metadata.set_label(labels::ORPHANED, "true");
    logical.status.conditions.report(ConditionType::NamedByWorkspace, Some(why), time);
}

/// `adopter` is `<parent's cluster>/<name>/<UID>` of a Workspace. The cluster opens once that Workspace names it.
fn change_owner(logical: &mut LogicalCluster, adopter: &str) {
    if let [cluster, name, uid] = adopter.split('/').collect::<Vec<_>>()[..]
        && ClusterName::parse(cluster).is_some()
        && let Some(owner) = &mut logical.spec.owner
    {
        owner.cluster = cluster.into();
        owner.name = name.into();
        owner.uid = uid.into();
    }
}
