//! Takes a logical cluster to Ready, and purges it when it is deleted.

use std::rc::Rc;
use std::sync::Arc;

use serde_json::Value;
use warren_catalog::{LogicalCluster, Phase, Receipt, Residence, root_resource};
use warren_meta::well_known::resources::{
    API_BINDINGS, CLUSTER_ROLE_BINDINGS, CLUSTER_ROLES, CRDS, LOGICAL_CLUSTERS, NAMESPACES, ROLE_BINDINGS, ROLES,
    SERVICE_ACCOUNTS, WORKSPACES,
};
use warren_meta::well_known::{annotations, finalizers};
use warren_meta::{ClusterName, Key, Object, Resource, Result, SmolStr, Status};
use warren_registry::Plan;
use warren_store::{Record, Snapshot};

use crate::blueprint::{BINDINGS_INITIALIZER, Blueprint};
use crate::conditions::{problem, report};
use crate::controller::{Changed, Controller, Next};
use crate::drain::{Drained, drain};
use crate::{Settings, new_cluster, phase};

/// What people and controllers need to reach the content and take their finalizers off. It goes last, in this order.
static SCAFFOLDING: [&Resource; 8] = [
    &API_BINDINGS,
    &CRDS,
    &SERVICE_ACCOUNTS,
    &ROLE_BINDINGS,
    &ROLES,
    &NAMESPACES,
    &CLUSTER_ROLES,
    &CLUSTER_ROLE_BINDINGS,
];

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
        if change.is_gone && key.resource.qualified() == WORKSPACES.as_str() {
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

fn content<'a>(state: &'a Snapshot, cluster: &ClusterName) -> impl Iterator<Item = &'a Resource> {
    state.resources(cluster).filter(|resource| **resource != LOGICAL_CLUSTERS && !SCAFFOLDING.contains(resource))
}

fn purge(plan: &mut Plan<'_>, settings: &Settings, record: &Record, mut logical: Value) -> Result<Next> {
    let (state, cluster) = (plan.state, &record.key().cluster);
    // The content has gone already, or a master has taken the finalizers off by hand.
    if logical["metadata"]["finalizers"].items().is_empty() {
        return finish(plan, settings, record, &logical);
    }
    // Terminators come first, since their work needs the content.
    if let Some(terminators) = logical["status"].get("terminators") {
        let waiting =
            problem("TerminatorExists", format_args!("The content is kept for the terminators {terminators}"));
        report(&mut logical, "WorkspaceContentDeleted", Some(&waiting), &plan.time);
        return plan.update(record, logical).map(|()| Next::Done);
    }
    let of = |resource| state.list(cluster, resource, None);
    let mut drained = drain(plan, content(state, cluster).flat_map(of), record.size())?;
    if matches!(drained, Drained::Wholly) {
        drained = drain(
            plan,
            SCAFFOLDING.into_iter().flat_map(of).filter(|record| is_held_by_others(record)),
            record.size(),
        )?;
    }
    let blocked = match drained {
        Drained::Partly => return Ok(Next::Again),
        Drained::Held(held) => held.problem("SomeResourcesRemain"),
        Drained::Wholly if is_held_by_others(record) => {
            logical.remove_finalizer(finalizers::LOGICAL_CLUSTER);
            let held = &logical["metadata"]["finalizers"];
            problem("SomeResourcesRemain", format_args!("The LogicalCluster has the finalizers {held}"))
        }
        Drained::Wholly => return finish(plan, settings, record, &logical),
    };
    report(&mut logical, "WorkspaceContentDeleted", Some(&blocked), &plan.time);
    plan.update(record, logical).map(|()| Next::Done)
}

/// Erases what is left, and then the LogicalCluster.
fn finish(plan: &mut Plan<'_>, settings: &Settings, record: &Record, logical: &Value) -> Result<Next> {
    let (state, cluster) = (plan.state, &record.key().cluster);
    let owner = owner_of(state, logical).and_then(|(owner, uid)| state.get(&owner).filter(|found| found.uid() == uid));
    let left = content(state, cluster).chain(SCAFFOLDING).flat_map(|resource| state.list(cluster, resource, None));
    if !erase(plan, left) || !plan.has_room_for(owner.map_or(0, |owner| owner.size())) {
        return Ok(Next::Again);
    }
    plan.erase(record);
    // In the same transaction, so that neither is ever seen without the other.
    if let Some(owner) = owner.filter(|owner| Residence::of(state, &owner.key().cluster) != Residence::Here) {
        plan.acknowledge(&Receipt::key(owner.key(), &settings.shard_name), Some((owner.uid(), Value::Null)))?;
    } else if let Some(owner) = owner.filter(|owner| owner.is_deleting()) {
        let mut workspace = owner.value();
        workspace.remove_finalizer(finalizers::WORKSPACE);
        plan.update(owner, workspace)?;
    } else if let Some(owner) = owner {
        plan.delete(owner, None)?;
    }
    Ok(Next::Done)
}

fn is_held_by_others(record: &Record) -> bool {
    let ours = [finalizers::API_BINDING, finalizers::CRD, finalizers::LOGICAL_CLUSTER, finalizers::TERMINATORS];
    record.metadata()["finalizers"].texts().any(|finalizer| !ours.contains(&finalizer))
}

/// Returns whether all fitted into the plan.
fn erase<'a>(plan: &mut Plan<'_>, records: impl Iterator<Item = &'a Arc<Record>>) -> bool {
    for record in records {
        if !plan.has_room_for(0) {
            return false;
        }
        if !plan.touches(record.key()) {
            plan.erase(record);
        }
    }
    true
}
