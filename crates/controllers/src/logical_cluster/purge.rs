//! Empties a cluster that is being deleted, and then removes it.

use std::sync::Arc;

use serde_json::Value;
use warren_catalog::{Receipt, Residence, WorkspaceRef};
use warren_meta::well_known::finalizers;
use warren_meta::well_known::resources::{
    API_BINDINGS, CLUSTER_ROLE_BINDINGS, CLUSTER_ROLES, CRDS, LOGICAL_CLUSTERS, NAMESPACES, ROLE_BINDINGS, ROLES,
    SERVICE_ACCOUNTS,
};
use warren_meta::{ClusterName, Object, Resource, Result};
use warren_registry::Plan;
use warren_store::{Record, Snapshot};

use crate::Settings;
use crate::conditions::{problem, report};
use crate::controller::Next;
use crate::drain::{Drained, drain};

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

fn content<'a>(state: &'a Snapshot, cluster: &ClusterName) -> impl Iterator<Item = &'a Resource> {
    state.resources(cluster).filter(|resource| **resource != LOGICAL_CLUSTERS && !SCAFFOLDING.contains(resource))
}

pub(super) fn purge(plan: &mut Plan<'_>, settings: &Settings, record: &Record, mut logical: Value) -> Result<Next> {
    let (state, cluster) = (plan.state, &record.key().cluster);
    // The content has gone already, or a master has taken the finalizers off by hand.
    if logical["metadata"]["finalizers"].items().is_empty() {
        return finish(plan, settings, record);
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
        Drained::Wholly => return finish(plan, settings, record),
    };
    report(&mut logical, "WorkspaceContentDeleted", Some(&blocked), &plan.time);
    plan.update(record, logical).map(|()| Next::Done)
}

/// Erases what is left, and then the LogicalCluster.
fn finish(plan: &mut Plan<'_>, settings: &Settings, record: &Record) -> Result<Next> {
    let (state, cluster) = (plan.state, &record.key().cluster);
    let owner = WorkspaceRef::of(state, record).and_then(|owner| owner.naming(state, cluster));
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
