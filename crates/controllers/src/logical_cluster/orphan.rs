//! Closes a cluster that no Workspace names, and opens it again when one does. It never deletes anything.

use serde_json::Value;
use warren_catalog::{LogicalCluster, Residence, WorkspaceRef, is_orphaned};
use warren_meta::well_known::{annotations, labels};
use warren_meta::{ClusterName, Object, WorkspacePath};
use warren_registry::Plan;
use warren_store::{Record, Snapshot};

use crate::conditions::{self, Problem, problem, report};
use crate::workspace::path_in_url;

const CONDITION: &str = "NamedByWorkspace";

/// Brings the label, the condition and the path of `logical`, the value of `record`, in line with its Workspace.
pub(super) fn follow_workspace(plan: &Plan<'_>, record: &Record, logical: &mut Value) {
    let state = plan.state;
    let adopter = logical.annotation(annotations::ADOPTED_BY).map(String::from);
    logical.remove_annotation(annotations::ADOPTED_BY);
    let Some(owner) = WorkspaceRef::of(state, record) else { return };
    let why = match owner.naming(state, &record.key().cluster) {
        Some(workspace) if is_orphaned(workspace) => {
            problem("ParentOrphaned", "Its Workspace is in a cluster that is an orphan itself")
        }
        Some(workspace) => return open(state, workspace, logical),
        None if may_yet_arrive(state, &owner, logical) => return,
        None => problem("WorkspaceMissing", "No Workspace names this cluster; `warren orphans` adopts or purges it"),
    };
    // Only masters can reach an orphan, so only their word counts.
    if let Some(adopter) = adopter.filter(|_| is_orphaned(record) && why.reason == "WorkspaceMissing") {
        change_owner(logical, &adopter);
    }
    close(record, logical, &why, &plan.time);
}

/// Whether the Workspace may be missing only because the cluster, or its parent, is on the move.
fn may_yet_arrive(state: &Snapshot, owner: &WorkspaceRef, logical: &Value) -> bool {
    match LogicalCluster::record(state, &owner.key.cluster).map(|parent| Residence::told_by(parent)) {
        Some(Residence::Moving) => true,
        Some(Residence::Here) => false,
        Some(Residence::Elsewhere) | None => {
            logical.annotation(annotations::AWAITS_WORKSPACE).is_some() && state.get(&owner.key).is_none()
        }
    }
}

fn open(state: &Snapshot, workspace: &Record, logical: &mut Value) {
    logical.remove_label(labels::ORPHANED);
    logical.remove_annotation(annotations::AWAITS_WORKSPACE);
    conditions::remove(logical, CONDITION);
    // An adoption may have given the cluster, or one above it, another path.
    if let Some(path) = path_of(state, workspace) {
        logical.set_annotation(annotations::PATH, path.as_str());
    }
}

fn path_of(state: &Snapshot, workspace: &Record) -> Option<WorkspacePath> {
    if workspace.is_mirror() {
        return path_in_url(&workspace.value());
    }
    LogicalCluster::path_of(state, &workspace.key().cluster).join(&workspace.key().name)
}

fn close(record: &Record, logical: &mut Value, why: &Problem, time: &str) {
    if !is_orphaned(record) {
        let path = logical.annotation(annotations::PATH).unwrap_or_default();
        tracing::warn!(cluster = %record.key().cluster, path, why = why.message, "closing an orphaned logical cluster");
    }
    logical.set_label(labels::ORPHANED, "true");
    report(logical, CONDITION, Some(why), time);
}

/// `adopter` is `<parent's cluster>/<name>/<UID>` of a Workspace. The cluster opens once that Workspace names it.
fn change_owner(logical: &mut Value, adopter: &str) {
    if let [cluster, name, uid] = adopter.split('/').collect::<Vec<_>>()[..]
        && ClusterName::parse(cluster).is_some()
    {
        for (field, value) in [("cluster", cluster), ("name", name), ("uid", uid)] {
            logical.set(&["spec", "owner", field], value);
        }
    }
}
