//! Makes and deletes the logical cluster of a Workspace that is on another shard and was scheduled to this one.

use std::rc::Rc;

use serde_json::{Value, json};
use warren_catalog::{LogicalCluster, Receipt, Residence, WorkspaceRef};
use warren_meta::well_known::resources::WORKSPACES;
use warren_meta::well_known::{annotations, labels};
use warren_meta::{ClusterName, Key, Object, Result};
use warren_registry::Plan;
use warren_store::{Record, Snapshot};

use crate::controller::{Changed, Controller, Next};
use crate::workspace::{TYPE_RETRY, awaits_only_its_cluster, belongs_to, blueprint_of};
use crate::{Settings, new_cluster};

pub(crate) struct RemoteWorkspaces(pub Rc<Settings>);

impl Controller for RemoteWorkspaces {
    fn name(&self) -> &'static str {
        "remote-workspace"
    }

    fn looks_at_other_shards(&self) -> bool {
        true
    }

    fn wake(&self, state: &Snapshot, change: Changed<'_>, wake: &mut dyn FnMut(&Key)) {
        let is_workspace = |key: &Key| key.resource.is(&WORKSPACES);
        let key = change.key();
        if is_workspace(key) && change.previous.into_iter().chain([change.record]).any(|side| side.is_mirror()) {
            wake(key);
        } else if change.opened_cluster().is_some() {
            WorkspaceRef::of(state, change.record).inspect(|owner| wake(&owner.key));
        } else {
            Receipt::subject(key).filter(is_workspace).inspect(|subject| wake(subject));
        }
    }

    /// The receipt says that the Workspace's cluster is gone or will never be made, or else that it is lost.
    fn reconcile(&self, plan: &mut Plan<'_>, key: &Key) -> Result<Next> {
        let (state, shard) = (plan.state, self.0.shard_name.as_str());
        let receipt = Receipt::key(key, shard);
        let mirror = state.get(key).filter(|record| record.is_mirror()).map(|record| (record, record.value()));
        let mirror = mirror.filter(|(_, workspace)| workspace.annotation(annotations::SHARD) == Some(shard));
        let cluster =
            mirror.as_ref().and_then(|(_, workspace)| ClusterName::parse(workspace["spec"]["cluster"].text()));
        let Some(((record, workspace), cluster)) = mirror.zip(cluster) else {
            return plan.acknowledge(&receipt, None).map(|()| Next::Done);
        };
        if Receipt::get(state, key, shard).is_some_and(|said| said.uid == record.uid()) {
            return Ok(Next::Done);
        }
        plan.guard(record);
        match LogicalCluster::own_record(state, &cluster).filter(|logical| belongs_to(state, logical, record)) {
            Some(logical) => {
                plan.acknowledge(&receipt, None)?;
                if awaits_only_its_cluster(&workspace) && Residence::told_by(logical) == Residence::Here {
                    plan.delete(logical, None)?;
                }
            }
            None if record.is_deleting() => plan.acknowledge(&receipt, Some((record.uid(), Value::Null)))?,
            None if record.label(labels::PHASE) == Some("Scheduling")
                && LogicalCluster::record(state, &cluster).is_none() =>
            {
                let Ok(blueprint) = blueprint_of(state, key, &workspace) else {
                    return Ok(Next::After(TYPE_RETRY));
                };
                new_cluster::create_for(plan, &self.0, key, &workspace, blueprint)?;
            }
            // Under the Workspace's UID, the receipt would say that the cluster was deleted on purpose.
            None => plan.acknowledge(&receipt, Some(("", json!({"lost": record.uid()}))))?,
        }
        Ok(Next::Done)
    }
}

/// Whether the shard says that it does not have the Workspace's cluster, though nobody deleted that.
pub(crate) fn says_lost(state: &Snapshot, workspace: &Record, shard: &str) -> bool {
    Receipt::get(state, workspace.key(), shard).is_some_and(|receipt| receipt.says["lost"] == workspace.uid())
}
