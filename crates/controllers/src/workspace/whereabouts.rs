//! Finds a Workspace's logical cluster, and tells what it means if this shard sees none.

use warren_apis::kcp::tenancy::Workspace;
use warren_catalog::{LogicalCluster, Receipt, Shard};
use warren_meta::well_known::annotations;
use warren_meta::{ClusterName, Result, SmolStr};
use warren_store::Record;

use crate::cluster::Cluster;
use crate::settings::Settings;
use crate::workspace_link::{OwnedCluster, is_scheduling, says_lost};

pub(super) struct Whereabouts<'a> {
    parent: Cluster<'a>,
    workspace: &'a Record,
    /// The shard that the Workspace names. It is empty before the Workspace is scheduled.
    shard: SmolStr,
    /// Whether the Workspace names this shard, or none.
    pub is_here: bool,
}

impl<'a> Whereabouts<'a> {
    pub fn of(parent: Cluster<'a>, settings: &Settings, record: &'a Record, workspace: &Workspace) -> Self {
        let shard = workspace.metadata.annotation(annotations::SHARD);
        let is_here = shard.is_none_or(|shard| shard == settings.shard_name);
        Self { parent, workspace: record, shard: shard.unwrap_or_default().into(), is_here }
    }

    /// Returns the cluster of this name, if it is the Workspace's.
    pub fn owned_cluster(&self, name: &'a ClusterName) -> Result<Option<OwnedCluster<'a>>> {
        let owned = OwnedCluster::find(self.parent.other_cluster(name)?, self.workspace)?;
        Ok(owned.filter(|owned| self.is_current(owned)))
    }

    /// A shard that is put back from a copy may bring an old copy of a cluster that has left it since.
    fn is_current(&self, owned: &OwnedCluster<'_>) -> bool {
        let Some(holder) = owned.record.mirrored_from() else { return true };
        holder == self.shard
            || self.is_here
            || LogicalCluster::of(owned.record).is_moving
            || owned.object.metadata.annotation(annotations::AWAITS_WORKSPACE).is_some()
            || says_lost(self.parent, self.workspace, &self.shard)
    }

    /// Whether the cluster that this shard cannot see once existed, and has vanished without being deleted.
    pub fn is_lost(&self) -> bool {
        !self.workspace.is_deleting()
            && !is_scheduling(self.workspace)
            && (self.is_here || says_lost(self.parent, self.workspace, &self.shard) || !self.shard_exists())
    }

    /// A cluster on another shard counts as gone only by that shard's word, or once the shard itself is removed.
    pub fn may_be_elsewhere(&self) -> bool {
        if self.is_here {
            return false;
        }
        let receipt = Receipt::get(self.parent.across_clusters(), self.workspace.key(), &self.shard);
        let is_gone = receipt.is_some_and(|receipt| receipt.uid == self.workspace.uid());
        !is_gone && (!self.workspace.is_deleting() || self.shard_exists())
    }

    fn shard_exists(&self) -> bool {
        Shard::record(self.parent.across_clusters(), &self.shard).is_some()
    }
}
