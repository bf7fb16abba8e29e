//! Takes a logical cluster through its phases.

mod purge;

use std::rc::Rc;
use std::sync::Arc;

use serde_json::Value;
use warren_catalog::{LogicalCluster, Phase, Receipt, Residence, root_resource};
use warren_meta::well_known::annotations;
use warren_meta::well_known::resources::{API_BINDINGS, LOGICAL_CLUSTERS, WORKSPACES};
use warren_meta::{ClusterName, Key, Object, Result, SmolStr, Status};
use warren_registry::Plan;
use warren_store::{Record, Snapshot};

use self::purge::{erase, purge};
use crate::blueprint::{BINDINGS_INITIALIZER, Blueprint};
use crate::controller::{Changed, Controller, Next};
use crate::{Settings, new_cluster, phase};

pub(crate) struct LogicalClusters(pub Rc<Settings>);

impl Controller for LogicalClusters {
    fn name(&self) -> &'static str {
        "logicalcluster"
    }

    fn wake(&self, state: &Snapshot, change: Changed<'_>, wake: &mut dyn FnMut(&Key)) {
        let key = change.key();
        if key.resource == LOGICAL_CLUSTERS {
            return wake(key);
        }
        if change.is_gone && key.resource.is(&WORKSPACES) {
            ClusterName::parse(change.record.value()["spec"]["cluster"].text())
                .inspect(|own| wake(&LogicalCluster::key(own)));
        }
        let is_binding = key.resource == API_BINDINGS;
        if (is_binding || change.record.is_deleting()) && change.previous.is_some() {
            let phase = LogicalCluster::get(state, &key.cluster).map(|logical| logical.phase);
            if phase == Some(Phase::Deleting) || (is_binding && phase == Some(Phase::Initializing)) {
                wake(&LogicalCluster::key(&key.cluster));
            }
        }
    }

    fn reconcile(&self, plan: &mut Plan<'_>, key: &Key) -> Result<Next> {
        let state = plan.state;
        let Some(record) = state.get(key) else {
            // Nothing can reach what was written into a cluster that does not exist.
            plan.guard_absent(key);
            return Ok(if erase(plan, state.content(&key.cluster)) { Next::Done } else { Next::Again });
        };
        let mut logical = record.value();
        if record.is_deleting() {
            phase::settle(&mut logical, &self.0, &key.cluster, &plan.time);
            return purge(plan, &self.0, record, logical);
        }
        if let Some((owner, uid)) = owner_of(state, &logical)
            && state.get(&owner).is_none_or(|workspace| workspace.uid() != uid)
            // On one shard of several, a missing Workspace may only be elsewhere.
            && (Residence::holds(state, &owner.cluster) || state.get(&Receipt::presence_key(&self.0.shard_name)).is_none())
        {
            return plan.delete(record, None).map(|_| Next::Done);
        }
        let known = LogicalCluster::of(record);
        // A home workspace starts as this object alone.
        if let Some(own) = known.workspace_type.as_ref().filter(|_| known.phase == Phase::Scheduling) {
            let blueprint = Blueprint::of(state, &key.cluster, own).map_err(|why| Status::internal(why.message))?;
            logical.set_annotation(annotations::SHARD, &self.0.shard_name);
            new_cluster::populate(plan, &self.0, (&key.cluster, &known.path), &mut logical, blueprint)?;
            return plan.update(record, logical).map(|()| Next::Done);
        }
        let is_bound = |binding: &Arc<Record>| binding.value()["status"]["phase"] == "Bound";
        if known.phase == Phase::Initializing && state.list(&key.cluster, &API_BINDINGS, None).all(is_bound) {
            phase::finish_initializer(&mut logical, BINDINGS_INITIALIZER);
        }
        phase::settle(&mut logical, &self.0, &key.cluster, &plan.time);
        plan.update(record, logical).map(|()| Next::Done)
    }
}

/// The key and UID of the Workspace that a LogicalCluster belongs to.
pub fn owner_of(state: &Snapshot, logical: &Value) -> Option<(Key, SmolStr)> {
    let owner = &logical["spec"]["owner"];
    let cluster = ClusterName::parse(owner["cluster"].text())?;
    Some((
        Key::new(&cluster, &root_resource(state, &WORKSPACES)?, "", owner["name"].text()),
        owner["uid"].text().into(),
    ))
}
