//! Makes and deletes the logical cluster of a Workspace that is on another shard and was scheduled to this one.

use std::rc::Rc;

use serde_json::Value;
use warren_apis::kcp::tenancy::Workspace;
use warren_apis::typed::encode;
use warren_catalog::{Receipt, Residence, WorkspaceRef};
use warren_meta::well_known::annotations;
use warren_meta::well_known::resources::WORKSPACES;
use warren_meta::{Key, Result};

use crate::blueprint::{Blueprint, TYPE_RETRY};
use crate::cluster::Cluster;
use crate::context::Context;
use crate::controller::{Changed, Controller, Next};
use crate::new_cluster;
use crate::settings::Settings;
use crate::wakes::Wakes;
use crate::workspace_link::{LostNotice, OwnedCluster, awaits_only_its_cluster, cluster_name, is_scheduling};

pub(crate) struct RemoteWorkspaces(pub Rc<Settings>);

impl Controller for RemoteWorkspaces {
    fn name(&self) -> &'static str {
        "remote-workspace"
    }

    fn looks_at_other_shards(&self) -> bool {
        true
    }

    fn wake(&self, cluster: Cluster<'_>, change: Changed<'_>, wakes: &mut Wakes<'_>) {
        let key = change.key();
        if key.resource.is(&WORKSPACES) {
            if change.record.is_mirror() || change.previous.is_some_and(|previous| previous.is_mirror()) {
                wakes.key(key);
            }
        } else if change.opened_cluster().is_some() {
            if let Some(owner) = WorkspaceRef::of(cluster.across_clusters(), change.record) {
                wakes.key(&owner.key);
            }
        } else if let Some(subject) = Receipt::subject(key).filter(|subject| subject.resource.is(&WORKSPACES)) {
            wakes.key(&subject);
        }
    }

    /// The receipt says that the Workspace's cluster is gone or will never be made, or else that it is lost.
    fn reconcile(&self, context: &mut Context<'_>, key: &Key) -> Result<Next> {
        let parent = context.cluster;
        let shard = self.0.shard_name.as_str();
        let receipt = Receipt::key(key, shard);
        let Some(record) = parent.get(key).filter(|record| record.is_mirror()) else {
            context.withdraw_receipt(&receipt)?;
            return Ok(Next::Done);
        };
        let workspace: Workspace = record.parse()?;
        let is_ours = workspace.metadata.annotation(annotations::SHARD) == Some(shard);
        let Some(name) = cluster_name(&workspace).filter(|_| is_ours) else {
            context.withdraw_receipt(&receipt)?;
            return Ok(Next::Done);
        };
        if Receipt::get(parent.across_clusters(), key, shard).is_some_and(|said| said.uid == record.uid()) {
            return Ok(Next::Done);
        }
        context.guard(record);
        let child = parent.other_cluster(&name)?;
        match OwnedCluster::find(child, record)?.filter(|owned| !owned.record.is_mirror()) {
            Some(owned) => {
                context.withdraw_receipt(&receipt)?;
                if awaits_only_its_cluster(&workspace) && Residence::told_by(owned.record) == Residence::Here {
                    context.delete(owned.record, None)?;
                }
            }
            None if record.is_deleting() => context.put_receipt(&receipt, record.uid(), Value::Null)?,
            None if is_scheduling(record) && child.logical_cluster().is_none() => {
                let Ok(blueprint) = Blueprint::of_workspace(parent, &workspace)? else {
                    return Ok(Next::After(TYPE_RETRY));
                };
                new_cluster::create_for(context, &self.0, &workspace, blueprint)?;
            }
            // Under the Workspace's UID, the receipt would say that the cluster was deleted on purpose.
            None => context.put_receipt(&receipt, "", encode(&LostNotice { workspace_uid: record.uid().into() }))?,
        }
        Ok(Next::Done)
    }
}
