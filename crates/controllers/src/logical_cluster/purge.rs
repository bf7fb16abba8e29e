//! Empties a cluster that is being deleted, and then removes it.

use std::sync::{Arc, LazyLock};

use memchr::memmem::Finder;
use serde_json::Value;
use warren_apis::kcp::core::LogicalCluster;
use warren_apis::kcp::tenancy::Workspace;
use warren_apis::typed::{ConditionType, Edit, ObjectMeta, Problem, Reason, encode};
use warren_catalog::{Receipt, Residence, WorkspaceRef};
use warren_meta::well_known::finalizers;
use warren_meta::well_known::resources::{
    API_BINDINGS, CLUSTER_ROLE_BINDINGS, CLUSTER_ROLES, CRDS, LOGICAL_CLUSTERS, NAMESPACES, ROLE_BINDINGS, ROLES,
    SERVICE_ACCOUNTS,
};
use warren_meta::{Key, Resource, Result};
use warren_registry::Propagation;
use warren_store::{Record, Term};

use crate::cluster::Cluster;
use crate::context::{Context, edit};
use crate::controller::Next;
use crate::drain::{Drained, Pass, Stage};
use crate::settings::Settings;
use crate::workspace_link::naming_workspace;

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

/// The term of the scaffolding that has finalizers of others.
const HELD_SCAFFOLDING: [&str; 1] = ["held scaffolding"];

pub(crate) fn index(record: &Record, terms: &mut Vec<Term>) {
    if SCAFFOLDING.contains(&&record.key().resource) && is_held_by_others(record) {
        terms.push(Term::new(&HELD_SCAFFOLDING));
    }
}

/// Returns the cluster's objects that follow a key, but for its LogicalCluster and the scaffolding.
fn content<'a>(cluster: Cluster<'a>, after: Option<&'a Key>) -> impl Iterator<Item = &'a Arc<Record>> {
    let is_content = |resource: &&Resource| **resource != LOGICAL_CLUSTERS && !SCAFFOLDING.contains(resource);
    cluster.list_after(cluster.resources_from(after).filter(is_content), None, after)
}

fn scaffolding<'a>(cluster: Cluster<'a>, after: Option<&'a Key>) -> impl Iterator<Item = &'a Arc<Record>> {
    let resources = SCAFFOLDING.into_iter().skip_while(move |own| after.is_some_and(|key| key.resource != **own));
    cluster.list_after(resources, None, after)
}

pub(super) fn purge(
    context: &mut Context<'_>,
    settings: &Settings,
    record: &Record,
    mut logical: Edit<LogicalCluster>,
) -> Result<Next> {
    // The content has gone already, or a master has taken the finalizers off by hand.
    if logical.metadata.finalizers.is_empty() {
        return finish(context, settings, record);
    }
    // Terminators come first, since their work needs the content.
    let blocked = if let Some(terminators) = &logical.status.terminators {
        let why = format!("The content is kept for the terminators {}", encode(terminators));
        Problem::new(Reason::TerminatorExists, why)
    } else {
        match drain_cluster(context, record.size())? {
            Drained::Partly => return Ok(Next::Again),
            Drained::Held(held) => held.problem(Reason::SomeResourcesRemain),
            Drained::Wholly if is_held_by_others(record) => {
                logical.metadata.remove_finalizer(finalizers::LOGICAL_CLUSTER);
                let why = format!("The LogicalCluster has the finalizers {}", encode(&logical.metadata.finalizers));
                Problem::new(Reason::SomeResourcesRemain, why)
            }
            Drained::Wholly => return finish(context, settings, record),
        }
    };
    logical.status.conditions.report(ConditionType::WorkspaceContentDeleted, Some(&blocked), context.time());
    context.update(record, &logical)?;
    Ok(Next::Done)
}

/// Deletes the content, and then that part of the scaffolding whose deletion others want to hear of.
fn drain_cluster(context: &mut Context<'_>, room: usize) -> Result<Drained> {
    let cluster = context.cluster;
    let background = Some(Propagation::Background);
    let pass = Pass::resume(context, Stage::Content);
    let drained = pass.delete(context, content(cluster, pass.after.as_ref()), |_| true, room, background)?;
    if !matches!(drained, Drained::Wholly) || cluster.lookup(&HELD_SCAFFOLDING).next().is_none() {
        return Ok(drained);
    }
    let pass = Pass::resume(context, Stage::Scaffolding);
    pass.delete(context, scaffolding(cluster, pass.after.as_ref()), is_held_by_others, room, background)
}

/// Erases what is left, and then the LogicalCluster.
fn finish(context: &mut Context<'_>, settings: &Settings, logical: &Record) -> Result<Next> {
    let cluster = context.cluster;
    let workspace = match WorkspaceRef::of(cluster.across_clusters(), logical) {
        Some(owner) => naming_workspace(cluster, &owner)?,
        None => None,
    };
    for record in content(cluster, None).chain(scaffolding(cluster, None)) {
        if !context.has_room_for(0) {
            return Ok(Next::Again);
        }
        if !context.touches(record.key()) {
            context.erase(record);
        }
    }
    if !context.has_room_for(workspace.map_or(0, |workspace| workspace.size())) {
        return Ok(Next::Again);
    }
    context.erase(logical);
    // The Workspace goes in the same transaction, so that neither is ever seen without the other.
    if let Some(workspace) = workspace {
        release_workspace(context, settings, workspace)?;
    }
    Ok(Next::Done)
}

/// Lets the Workspace go, or tells its shard that it may.
fn release_workspace(context: &mut Context<'_>, settings: &Settings, record: &Record) -> Result<()> {
    if Residence::of(context.cluster.across_clusters(), &record.key().cluster) != Residence::Here {
        return context.put_receipt(&Receipt::key(record.key(), &settings.shard_name), record.uid(), Value::Null);
    }
    if !record.is_deleting() {
        return context.delete(record, None).map(drop);
    }
    let mut workspace = edit::<Workspace>(record)?;
    workspace.metadata.remove_finalizer(finalizers::WORKSPACE);
    context.update(record, &workspace)
}

/// Metadata that cannot be read counts as holding, so that the drain reports it.
fn is_held_by_others(record: &Record) -> bool {
    static FIELD: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new("\"finalizers\":"));
    // This runs for every write of a role or a binding, and few have finalizers.
    if FIELD.find(&record.metadata_json()).is_none() {
        return false;
    }
    let ours = [finalizers::API_BINDING, finalizers::CRD, finalizers::LOGICAL_CLUSTER, finalizers::TERMINATORS];
    let Ok(metadata) = record.parse_metadata::<ObjectMeta>() else { return true };
    metadata.finalizers.iter().any(|finalizer| !ours.contains(&finalizer.as_str()))
}
