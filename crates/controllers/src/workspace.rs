//! Chooses a Workspace's shard, makes its logical cluster, shows its state, and starts its deletion.

mod audiences;
mod scheduling;
mod status;
mod whereabouts;

use std::rc::Rc;

use warren_apis::kcp::tenancy::Workspace;
use warren_catalog::{
    LogicalCluster, Receipt, Residence, Silence, WorkspaceRef, is_orphaned, named_cluster, root_resource,
};
use warren_meta::well_known::resources::{LOGICAL_CLUSTERS, WORKSPACES};
use warren_meta::well_known::{annotations, finalizers, labels};
use warren_meta::{ClusterName, Key, Result};
use warren_store::Record;

use self::audiences::Reachability;
pub(crate) use self::audiences::{index, waiting_term};
use self::whereabouts::Whereabouts;
use crate::cluster::Cluster;
use crate::context::{Context, edit};
use crate::controller::{Changed, Controller, Next};
use crate::phase::is_ready;
use crate::settings::Settings;
use crate::wakes::Wakes;
use crate::workspace_link::{OwnedCluster, awaits_only_its_cluster, cluster_name, is_scheduling};

pub(crate) struct Workspaces(pub Rc<Settings>);

impl Controller for Workspaces {
    fn name(&self) -> &'static str {
        "workspace"
    }

    fn wake(&self, cluster: Cluster<'_>, change: Changed<'_>, wakes: &mut Wakes<'_>) {
        let key = change.key();
        if key.resource.is(&WORKSPACES) {
            if !is_at_rest(cluster, change) {
                wakes.key(key);
            }
        } else if key.resource == LOGICAL_CLUSTERS
            && (change.previous.is_some() || change.record.is_mirror() || change.is_look)
        {
            if let Some(owner) = WorkspaceRef::of(cluster.across_clusters(), change.record) {
                wakes.key(&owner.key);
            }
            if change.previous.is_some_and(|previous| is_orphaned(previous) != is_orphaned(change.record))
                && let Some(workspaces) = root_resource(cluster.across_clusters(), &WORKSPACES)
            {
                wakes.all(cluster.all_of(&workspaces));
            }
        } else if let Some(shard) = Silence::shard_of(key) {
            let outdated = if change.is_gone { Reachability::Unreachable } else { Reachability::Reachable };
            wakes.all(audiences::on_shard(shard, outdated));
        } else if let Some(shard) = Receipt::presence_of(key).or(change.is_of_shard().then_some(&key.name)) {
            wakes.all(audiences::waiting());
            // The removal of a shard makes its workspaces lost.
            if change.is_gone {
                wakes.all(audiences::on_shard(shard, Reachability::Reachable));
            }
            // A start cannot see that a silence has ended.
            if change.is_gone || !Silence::is_noted(cluster.across_clusters(), shard) {
                wakes.all(audiences::on_shard(shard, Reachability::Unreachable));
            }
        } else if let Some(subject) = Receipt::subject(key).filter(|subject| subject.resource.is(&WORKSPACES)) {
            wakes.key(&subject);
        }
    }

    fn reconcile(&self, context: &mut Context<'_>, key: &Key) -> Result<Next> {
        let settings = &*self.0;
        let parent = context.cluster;
        let Some(record) = parent.get(key) else { return Ok(Next::Done) };
        let mut workspace = edit::<Workspace>(record)?;
        let named = cluster_name(&workspace);
        let adopted = workspace.metadata.annotation(annotations::ADOPTS).and_then(ClusterName::parse);
        let whereabouts = Whereabouts::of(parent, settings, record, &workspace);
        let owned = match named.as_ref().or(adopted.as_ref()) {
            Some(name) => whereabouts.owned_cluster(name)?,
            None => None,
        };
        // The label tells the cluster's shard, which may not know the parent.
        if parent.logical_cluster().is_some_and(|logical| is_orphaned(logical)) {
            workspace.metadata.set_label(labels::ORPHANED, "true");
        } else {
            workspace.metadata.remove_label(labels::ORPHANED);
        }

        let mut next = Next::Done;
        match &owned {
            Some(owned) if LogicalCluster::of(owned.record).is_moving => {}
            Some(owned) if record.is_deleting() || !owned.record.is_deleting() => {
                follow_cluster(context, settings, record, &mut workspace, owned)?;
            }
            None if named.is_some() && whereabouts.is_lost() => status::show_lost(&mut workspace, context.time()),
            None if whereabouts.may_be_elsewhere() => {}
            None if record.is_deleting() => workspace.metadata.remove_finalizer(finalizers::WORKSPACE),
            None if workspace.spec.mount.is_some() => {}
            None if named.is_none() && adopted.is_some() => {
                status::show_awaiting_adoption(&mut workspace, context.time())
            }
            None if named.is_none() || (is_scheduling(record) && whereabouts.is_here) => {
                next = scheduling::schedule(context, settings, key, &mut workspace)?;
            }
            // A master has deleted the LogicalCluster itself.
            _ => {
                context.delete(record, None)?;
                return Ok(Next::Done);
            }
        }
        status::show_access(parent, &mut workspace, owned.as_ref(), context.time());
        context.update(record, &workspace)?;
        Ok(next)
    }
}

/// Whether a look can pass over a Workspace, whose reconcile would wake its cluster. That is so if nothing but a change
/// to that cluster's LogicalCluster could call for one, since such a change wakes the Workspace by itself.
fn is_at_rest(parent: Cluster<'_>, change: Changed<'_>) -> bool {
    change.finds_settled(change.record)
        && is_ready(change.record)
        && parent.logical_cluster().is_some_and(|logical| change.finds_settled(logical))
        && named_cluster(change.record).is_some_and(|child| Residence::holds(parent.across_clusters(), &child))
}

/// Shows on the Workspace where its cluster is and in what state, and deletes that cluster when its time has come.
fn follow_cluster(
    context: &mut Context<'_>,
    settings: &Settings,
    record: &Record,
    workspace: &mut Workspace,
    owned: &OwnedCluster<'_>,
) -> Result<()> {
    let logical = owned.record;
    let shard = logical.mirrored_from().unwrap_or_else(|| settings.shard_name.as_str().into());
    let path = context.cluster.path().join(&record.key().name);
    let path = path.unwrap_or_else(|| LogicalCluster::of(logical).path.clone());
    if cluster_name(workspace).is_none() {
        scheduling::name_cluster(workspace, &logical.key().cluster);
    }
    scheduling::assign_shard(context.cluster, settings, workspace, &shard, &path);
    status::show_cluster(workspace, &owned.object, context.time());
    if awaits_only_its_cluster(workspace) && !logical.is_deleting() && !logical.is_mirror() {
        context.guard(record);
        context.delete(logical, None)?;
    }
    Ok(())
}
