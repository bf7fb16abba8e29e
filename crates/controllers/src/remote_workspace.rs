//! Makes and deletes the logical cluster of a Workspace that is on another shard and was scheduled to this one.

use std::rc::Rc;

use serde_json::Value;
use warren_catalog::{LogicalCluster, Receipt, Residence};
use warren_meta::well_known::resources::WORKSPACES;
use warren_meta::well_known::{annotations, labels};
use warren_meta::{ClusterName, Key, Object, Result};
use warren_registry::Plan;
use warren_store::Snapshot;

use crate::controller::{Changed, Controller, Next};
use crate::logical_cluster::owner_of;
use crate::workspace::{TYPE_RETRY, blueprint_of, is_let_go};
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
            owner_of(state, &change.record.value()).inspect(|(owner, _)| wake(owner));
        } else {
            Receipt::subject(key).filter(is_workspace).inspect(|subject| wake(subject));
        }
    }

    /// The receipt says that the Workspace's cluster is gone, or will never be made.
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
        match LogicalCluster::record(state, &cluster) {
            Some(logical) => {
                let is_own = || owner_of(state, &logical.value()).is_some_and(|(_, uid)| uid == record.uid());
                if is_let_go(&workspace) && Residence::told_by(logical) == Residence::Here && is_own() {
                    plan.delete(logical, None)?;
                }
            }
            None if record.is_deleting() => plan.acknowledge(&receipt, Some((record.uid(), Value::Null)))?,
            None if record.label(labels::PHASE) == Some("Scheduling") => {
                let Ok(blueprint) = blueprint_of(state, key, &workspace) else {
                    return Ok(Next::After(TYPE_RETRY));
                };
                new_cluster::create_for(plan, &self.0, key, &workspace, blueprint)?;
            }
            None => {}
        }
        Ok(Next::Done)
    }
}
