//! Takes a logical cluster through its phases.

mod orphan;
mod purge;

use std::rc::Rc;
use std::sync::Arc;

use warren_catalog::{LogicalCluster, Phase, is_orphaned, named_cluster};
use warren_meta::well_known::annotations;
use warren_meta::well_known::resources::{API_BINDINGS, LOGICAL_CLUSTERS, WORKSPACES};
use warren_meta::{Key, Object, Result, Status};
use warren_registry::Plan;
use warren_store::{Record, Snapshot};

use self::purge::purge;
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
        if key.resource.is(&WORKSPACES) {
            for workspace in change.previous.into_iter().chain([change.record]) {
                let named = named_cluster(workspace).and_then(|cluster| LogicalCluster::own_record(state, &cluster));
                let Some(logical) = named else { continue };
                // These are the changes after which a cluster may have become an orphan, or have ceased to be one.
                if change.is_gone || workspace.is_mirror() || is_orphaned(workspace) || is_orphaned(logical) {
                    wake(logical.key());
                }
            }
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
        let Some(record) = state.get(key) else { return Ok(Next::Done) };
        let mut logical = record.value();
        if record.is_deleting() {
            phase::settle(&mut logical, &self.0, &key.cluster, &plan.time);
            return purge(plan, &self.0, record, logical);
        }
        orphan::follow_workspace(plan, record, &mut logical);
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
