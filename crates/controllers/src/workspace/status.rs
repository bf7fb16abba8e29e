//! What a Workspace's status says of its logical cluster.

use warren_apis::kcp::common::Phase;
use warren_apis::kcp::core::LogicalCluster;
use warren_apis::kcp::tenancy::Workspace;
use warren_apis::typed::{Condition, ConditionStatus, ConditionType, Problem, Reason};
use warren_catalog::{self as catalog, Silence, is_orphaned};
use warren_meta::well_known::annotations;

use crate::cluster::Cluster;
use crate::phase::{is_marked_inactive, pending, report_initializers, set_workspace_phase};
use crate::workspace_link::OwnedCluster;

/// Repeats the LogicalCluster's status on its Workspace.
pub(super) fn show_cluster(workspace: &mut Workspace, logical: &LogicalCluster, time: &str) {
    let Workspace { metadata, status, .. } = workspace;
    // The creator's groups are on the LogicalCluster now, where the parent's readers do not see them.
    if let Some(creator) = logical.metadata.annotation(annotations::OWNER) {
        metadata.set_annotation(annotations::OWNER, creator);
    }
    status.initializers = pending(logical.status.initializers.as_deref());
    status.terminators = pending(logical.status.terminators.as_deref());
    status.conditions.remove(ConditionType::WorkspaceClusterFound);
    report_initializers(&mut status.conditions, status.initializers.as_deref(), time);
    status.conditions.report(ConditionType::WorkspaceScheduled, None, time);
    if let Some(blocked) = logical.status.conditions.get(ConditionType::WorkspaceContentDeleted) {
        status.conditions.set(blocked.clone(), time);
    }

    let phase = if metadata.is_deleting() {
        if status.terminators.is_some() { Phase::Terminating } else { Phase::Deleting }
    } else if status.initializers.is_some() {
        Phase::Initializing
    } else if status.conditions.iter().any(closes_workspace) {
        Phase::Unavailable
    } else {
        Phase::Ready
    };
    set_workspace_phase(workspace, phase);
}

/// Other controllers close a workspace with conditions of their own, which are known by the start of their types.
fn closes_workspace(condition: &Condition) -> bool {
    condition.r#type.as_str().starts_with("Workspace") && condition.status == ConditionStatus::False
}

pub(super) fn show_lost(workspace: &mut Workspace, time: &str) {
    let why = format!(
        "The shard {} no longer has the logical cluster {}. Restore that shard's data, or delete this Workspace",
        workspace.metadata.annotation(annotations::SHARD).unwrap_or_default(),
        workspace.spec.cluster.as_deref().unwrap_or_default(),
    );
    let lost = Problem::new(Reason::Lost, why);
    workspace.status.conditions.report(ConditionType::WorkspaceClusterFound, Some(&lost), time);
    set_workspace_phase(workspace, Phase::Unavailable);
}

pub(super) fn show_awaiting_adoption(workspace: &mut Workspace, time: &str) {
    let waiting =
        Problem::new(Reason::WaitingForAdoption, "Waiting for `warren orphans adopt` to hand the cluster over");
    workspace.status.conditions.report(ConditionType::WorkspaceScheduled, Some(&waiting), time);
    set_workspace_phase(workspace, Phase::Scheduling);
}

/// Keeps the condition `Accessible`, which is present only while it is false.
pub(super) fn show_access(
    parent: Cluster<'_>,
    workspace: &mut Workspace,
    owned: Option<&OwnedCluster<'_>>,
    time: &str,
) {
    match why_inaccessible(parent, workspace, owned) {
        Some(why) => workspace.status.conditions.report(ConditionType::Accessible, Some(&why), time),
        None => workspace.status.conditions.remove(ConditionType::Accessible),
    }
}

fn why_inaccessible(parent: Cluster<'_>, workspace: &Workspace, owned: Option<&OwnedCluster<'_>>) -> Option<Problem> {
    let shard = workspace.metadata.annotation(annotations::SHARD)?;
    if Silence::is_noted(parent.across_clusters(), shard) {
        let why = format!("The shard {shard} is down, or cut off from the cache");
        return Some(Problem::new(Reason::ShardUnreachable, why));
    }
    // A cluster that is being moved or restored is inactive too, but only for a moment.
    let owned = owned.filter(|owned| catalog::LogicalCluster::of(owned.record).is_inactive)?;
    if is_orphaned(owned.record) {
        return Some(Problem::new(Reason::Orphaned, "No Workspace names one of its ancestors; see `warren orphans`"));
    }
    is_marked_inactive(&owned.object.metadata)
        .then(|| Problem::new(Reason::Inactive, "The operator has marked its LogicalCluster inactive"))
}
