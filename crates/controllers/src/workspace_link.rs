//! How a Workspace and its logical cluster are tied together, on one shard or across two.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use warren_apis::kcp::common::Phase;
use warren_apis::kcp::core::LogicalCluster;
use warren_apis::kcp::tenancy::Workspace;
use warren_apis::typed::decode;
use warren_catalog::{Receipt, WorkspaceRef};
use warren_meta::well_known::{finalizers, labels};
use warren_meta::{ClusterName, Result, WorkspacePath};
use warren_store::Record;

use crate::cluster::Cluster;

/// The LogicalCluster that was made for a Workspace or given to it, or its mirror.
pub(crate) struct OwnedCluster<'a> {
    pub record: &'a Arc<Record>,
    pub object: LogicalCluster,
}

impl<'a> OwnedCluster<'a> {
    /// Returns the LogicalCluster of `cluster`, if it belongs to this Workspace.
    pub fn find(cluster: Cluster<'a>, workspace: &Record) -> Result<Option<Self>> {
        let Some(record) = cluster.logical_cluster() else { return Ok(None) };
        // This comes first, so that a LogicalCluster that cannot be read is not taken for another's.
        let object = record.parse()?;
        let owner = WorkspaceRef::of(cluster.across_clusters(), record);
        let is_owned = owner.is_some_and(|owner| owner.key == *workspace.key() && owner.uid == workspace.uid());
        Ok(is_owned.then_some(Self { record, object }))
    }
}

/// Returns the Workspace that `owner` refers to, or its mirror, if it still names `cluster`.
pub(crate) fn naming_workspace<'a>(cluster: Cluster<'a>, owner: &WorkspaceRef) -> Result<Option<&'a Arc<Record>>> {
    let state = cluster.across_clusters();
    let naming = owner.naming(state, cluster.name())?;
    if naming.is_none()
        && let Some(workspace) = state.get(&owner.key)?
    {
        // A Workspace that cannot be read may well name the cluster.
        workspace.parse::<Workspace>()?;
    }
    Ok(naming)
}

/// Returns the cluster in a Workspace's spec.
pub(crate) fn cluster_name(workspace: &Workspace) -> Option<ClusterName> {
    workspace.spec.cluster.as_deref().and_then(ClusterName::parse)
}

/// Returns a scheduled Workspace's path, for a shard that may not know its parent.
pub(crate) fn path_in_url(workspace: &Workspace) -> Option<WorkspacePath> {
    workspace.spec.url.as_deref()?.rsplit('/').next().and_then(WorkspacePath::parse)
}

/// Goes by the label, since only the system can write that.
pub(crate) fn is_scheduling(workspace: &Record) -> bool {
    workspace.label(labels::PHASE).map(Phase::from) == Some(Phase::Scheduling)
}

/// Whether the Workspace's cluster may go. Until then, others may need the content to finish their own work.
pub(crate) fn awaits_only_its_cluster(workspace: &Workspace) -> bool {
    workspace.metadata.is_deleting() && workspace.metadata.finalizers == [finalizers::WORKSPACE]
}

/// What a shard's receipt says if the shard lacks a Workspace's cluster, though nobody deleted that.
#[derive(Serialize, Deserialize)]
pub(crate) struct LostNotice {
    #[serde(rename = "lost")]
    pub workspace_uid: String,
}

/// Whether the shard says that it has lost the Workspace's cluster.
pub(crate) fn says_lost(parent: Cluster<'_>, workspace: &Record, shard: &str) -> bool {
    let Some(receipt) = Receipt::get(parent.across_clusters(), workspace.key(), shard) else { return false };
    decode::<LostNotice>(&receipt.says).is_ok_and(|notice| notice.workspace_uid == workspace.uid())
}
