//! Takes a logical cluster to Ready, and purges it when it is deleted.

use std::rc::Rc;
use std::sync::Arc;

use serde_json::Value;
use warren_catalog::{LogicalCluster, Phase, root_resource};
use warren_meta::well_known::finalizers;
use warren_meta::well_known::resources::{
    API_BINDINGS, CLUSTER_ROLE_BINDINGS, CLUSTER_ROLES, CRDS, LOGICAL_CLUSTERS, NAMESPACES, ROLE_BINDINGS, ROLES,
    SERVICE_ACCOUNTS, WORKSPACES,
};
use warren_meta::{ClusterName, Key, Object, Resource, Result, SmolStr};
use warren_registry::Plan;
use warren_store::{Record, Snapshot};

use crate::conditions::{Problem, problem, report};
use crate::controller::{Changed, Controller, Next};
use crate::drain::{Drained, drain};
use crate::{Settings, workspace};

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
            // Its finalizer was taken off by hand. Nothing can reach what is left.
            plan.guard_absent(key);
            return Ok(if erase(plan, state.content(&key.cluster)) { Next::Done } else { Next::Again });
        };
        let mut logical = record.value();
        if record.is_deleting() {
            return purge(plan, record, logical);
        }
        if let Some((owner, uid)) = owner_of(state, &logical)
            && state.get(&owner).is_none_or(|workspace| workspace.uid() != uid)
        {
            return plan.delete(record, None).map(|_| Next::Done);
        }
        let is_bound = |binding: &Arc<Record>| binding.value()["status"]["phase"] == "Bound";
        let is_ready =
            logical["status"]["phase"] == "Ready" || state.list(&key.cluster, &API_BINDINGS, None).all(is_bound);
        set_phase(&mut logical, &self.0, &key.cluster, is_ready, &plan.time);
        plan.update(record, logical).map(|()| Next::Done)
    }
}

/// The key and UID of the Workspace that a LogicalCluster belongs to.
pub(crate) fn owner_of(state: &Snapshot, logical: &Value) -> Option<(Key, SmolStr)> {
    let owner = &logical["spec"]["owner"];
    let cluster = ClusterName::parse(owner["cluster"].text())?;
    Some((
        Key::new(&cluster, &root_resource(state, &WORKSPACES)?, "", owner["name"].text()),
        owner["uid"].text().into(),
    ))
}

pub(crate) fn waiting_for_bindings() -> Problem {
    problem(
        "InitializerExists",
        "Initializers still exist: [system:apibindings]. The workspace's APIBindings say why they are not bound",
    )
}

pub(crate) fn set_phase(logical: &mut Value, settings: &Settings, cluster: &ClusterName, is_ready: bool, time: &str) {
    logical.set(&["status", "URL"], format!("{}/clusters/{cluster}", settings.external_url));
    report(logical, "WorkspaceInitialized", (!is_ready).then(waiting_for_bindings).as_ref(), time);
    workspace::set_phase(logical, if is_ready { "Ready" } else { "Initializing" });
    if is_ready {
        logical.unset(&["status", "initializers"]);
    } else {
        logical.set(&["status", "initializers"], ["system:apibindings"].as_slice());
    }
}

fn purge(plan: &mut Plan<'_>, record: &Record, mut logical: Value) -> Result<Next> {
    let (state, cluster) = (plan.state, &record.key().cluster);
    let of = |resource| state.list(cluster, resource, None);
    let content =
        state.resources(cluster).filter(|resource| **resource != LOGICAL_CLUSTERS && !SCAFFOLDING.contains(resource));
    let mut drained = drain(plan, content.flat_map(of), record.size())?;
    let scaffolding = || SCAFFOLDING.into_iter().flat_map(of);
    if matches!(drained, Drained::Wholly) {
        drained = drain(plan, scaffolding().filter(|record| is_held_by_others(record)), record.size())?;
    }
    let blocked = match drained {
        Drained::Partly => return Ok(Next::Again),
        Drained::Held(held) => held.problem("SomeResourcesRemain"),
        Drained::Wholly if is_held_by_others(record) => problem(
            "SomeResourcesRemain",
            format_args!("The LogicalCluster has the finalizers {}", logical["metadata"]["finalizers"]),
        ),
        Drained::Wholly => {
            let owner =
                owner_of(state, &logical).and_then(|(owner, uid)| state.get(&owner).filter(|found| found.uid() == uid));
            if !erase(plan, scaffolding()) || !plan.has_room_for(owner.map_or(0, |owner| owner.size())) {
                return Ok(Next::Again);
            }
            plan.erase(record);
            // In the same transaction, so that neither is ever seen without the other.
            if let Some(owner) = owner.filter(|owner| owner.is_deleting()) {
                let mut workspace = owner.value();
                workspace.remove_finalizer(finalizers::WORKSPACE);
                plan.update(owner, workspace)?;
            } else if let Some(owner) = owner {
                plan.delete(owner, None)?;
            }
            return Ok(Next::Done);
        }
    };
    report(&mut logical, "WorkspaceContentDeleted", Some(&blocked), &plan.time);
    plan.update(record, logical).map(|()| Next::Done)
}

fn is_held_by_others(record: &Record) -> bool {
    let ours = [finalizers::API_BINDING, finalizers::CRD, finalizers::LOGICAL_CLUSTER];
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
