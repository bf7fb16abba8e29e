//! Chooses a Workspace's shard, makes its logical cluster, shows its state, and starts its deletion.

use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use rand::seq::IteratorRandom;
use serde_json::Value;
use warren_catalog::{
    LogicalCluster, Lost, Receipt, Shard, Silence, Stage, TypeRef, WorkspaceRef, is_orphaned, root_resource,
};
use warren_meta::digest::sha224_base36;
use warren_meta::well_known::resources::{LOGICAL_CLUSTERS, WORKSPACES};
use warren_meta::well_known::{annotations, finalizers, labels};
use warren_meta::{ClusterName, Key, LabelSelector, Object, Result, Status, WorkspacePath};
use warren_registry::Plan;
use warren_store::{Record, Scope, Snapshot};

use crate::Settings;
use crate::blueprint::Blueprint;
use crate::conditions::{self, Problem, problem, report};
use crate::controller::{Changed, Controller, Next, may_create_in};
use crate::new_cluster;
use crate::phase::{report_initializers, set_pending, set_phase};
use crate::remote_workspace::says_lost;

/// No change wakes a workspace whose type has gone missing.
pub(crate) const TYPE_RETRY: Duration = Duration::from_secs(10);

/// This condition is present only while it is false. It does not start with `Workspace`, so it closes nothing.
const ACCESSIBLE: &str = "Accessible";

pub(crate) struct Workspaces(pub Rc<Settings>);

impl Controller for Workspaces {
    fn name(&self) -> &'static str {
        "workspace"
    }

    fn wake(&self, state: &Snapshot, change: Changed<'_>, wake: &mut dyn FnMut(&Key)) {
        let key = change.key();
        let is_workspace = |key: &Key| key.resource.is(&WORKSPACES);
        if is_workspace(key) {
            wake(key);
        } else if key.resource == LOGICAL_CLUSTERS && (change.previous.is_some() || change.record.is_mirror()) {
            WorkspaceRef::of(state, change.record).inspect(|owner| wake(&owner.key));
            if change.previous.is_some_and(|previous| is_orphaned(previous) != is_orphaned(change.record))
                && let Some(workspaces) = root_resource(state, &WORKSPACES)
            {
                state.list(&key.cluster, &workspaces, None).for_each(|child| wake(child.key()));
            }
        } else if let Some(shard) = Silence::shard_of(key) {
            let Some(all) = root_resource(state, &WORKSPACES).as_ref().map(Scope::everywhere) else { return };
            let is_there = |workspace: &Record| workspace.metadata()["annotations"][annotations::SHARD] == shard;
            state.scan(&all, None).filter(|workspace| is_there(workspace)).for_each(|workspace| wake(workspace.key()));
        } else if change.is_of_shard() || Receipt::presence_of(key).is_some() {
            let Some(all) = root_resource(state, &WORKSPACES).as_ref().map(Scope::everywhere) else { return };
            // The removal of a shard can make any workspace lost.
            let waits = |workspace: &Record| change.is_gone || workspace.is_deleting() || is_scheduling(workspace);
            state.scan(&all, None).filter(|workspace| waits(workspace)).for_each(|workspace| wake(workspace.key()));
        } else {
            Receipt::subject(key).filter(is_workspace).inspect(|subject| wake(subject));
        }
    }

    fn reconcile(&self, plan: &mut Plan<'_>, key: &Key) -> Result<Next> {
        let Some(record) = plan.state.get(key) else { return Ok(Next::Done) };
        let mut workspace = record.value();
        let cluster = ClusterName::parse(workspace["spec"]["cluster"].text());
        let adopted = workspace.annotation(annotations::ADOPTS).and_then(ClusterName::parse);
        let logical = cluster.as_ref().or(adopted.as_ref());
        let logical = logical.and_then(|cluster| self.logical_cluster(plan.state, cluster, record, &workspace));
        // The label tells the cluster's shard, which may not know the parent.
        if LogicalCluster::record(plan.state, &key.cluster).is_some_and(|parent| is_orphaned(parent)) {
            workspace.set_label(labels::ORPHANED, "true");
        } else {
            workspace.remove_label(labels::ORPHANED);
        }
        let mut next = Next::Done;
        match logical {
            Some(logical) if LogicalCluster::of(logical).is_moving => {}
            None if cluster.is_some() && self.is_lost(plan.state, record, &workspace) => {
                show_lost(&mut workspace, &plan.time);
            }
            None if self.may_be_elsewhere(plan.state, record, &workspace) => {}
            None if record.is_deleting() => workspace.remove_finalizer(finalizers::WORKSPACE),
            None if workspace["spec"]["mount"].is_object() => {}
            None if cluster.is_none() && adopted.is_some() => {
                let waiting =
                    problem("WaitingForAdoption", "Waiting for `warren orphans adopt` to hand the cluster over");
                set_phase(&mut workspace, "Scheduling");
                report(&mut workspace, "WorkspaceScheduled", Some(&waiting), &plan.time);
            }
            None if cluster.is_none() || (is_scheduling(record) && self.is_here(&workspace)) => {
                next = self.schedule(plan, key, &mut workspace)?;
            }
            Some(logical) if record.is_deleting() || !logical.is_deleting() => {
                let shard = logical.mirrored_from().unwrap_or_else(|| self.0.shard_name.as_str().into());
                let path = LogicalCluster::path_of(plan.state, &key.cluster).join(&key.name);
                let path = path.unwrap_or_else(|| LogicalCluster::of(logical).path.clone());
                if cluster.is_none() {
                    name_cluster(&mut workspace, &logical.key().cluster);
                }
                self.place(plan.state, &mut workspace, &shard, &path);
                show(&mut workspace, &logical.value(), &plan.time);
                if awaits_only_its_cluster(&workspace) && !logical.is_deleting() && !logical.is_mirror() {
                    plan.guard(record);
                    plan.delete(logical, None)?;
                }
            }
            // A master has deleted the LogicalCluster itself.
            _ => return plan.delete(record, None).map(|_| Next::Done),
        }
        match why_inaccessible(plan.state, &workspace, logical.map(Arc::as_ref)) {
            Some(why) => report(&mut workspace, ACCESSIBLE, Some(&why), &plan.time),
            None => conditions::remove(&mut workspace, ACCESSIBLE),
        }
        plan.update(record, workspace).map(|()| next)
    }
}

fn is_scheduling(workspace: &Record) -> bool {
    workspace.label(labels::PHASE) == Some("Scheduling")
}

/// Whether its cluster may go. Until then, others may need the content to finish their own work.
pub(crate) fn awaits_only_its_cluster(workspace: &Value) -> bool {
    workspace.is_deleting() && workspace["metadata"]["finalizers"].texts().eq([finalizers::WORKSPACE])
}

/// Whether the LogicalCluster was made for this Workspace, or given to it.
pub(crate) fn belongs_to(state: &Snapshot, logical: &Record, workspace: &Record) -> bool {
    WorkspaceRef::of(state, logical).is_some_and(|owner| owner.key == *workspace.key() && owner.uid == workspace.uid())
}

/// Returns a scheduled Workspace's path, for a shard that may not know its parent.
pub(crate) fn path_in_url(workspace: &Value) -> Option<WorkspacePath> {
    workspace["spec"]["URL"].text().rsplit('/').next().and_then(WorkspacePath::parse)
}

fn name_cluster(workspace: &mut Value, cluster: &ClusterName) {
    workspace.set(&["spec", "cluster"], cluster.as_str());
    workspace.set_annotation(annotations::WORKSPACE_CLUSTER, cluster.as_str());
}

pub(crate) fn blueprint_of(state: &Snapshot, key: &Key, workspace: &Value) -> Result<Blueprint, Problem> {
    Blueprint::of(state, &key.cluster, &TypeRef::from_json(&workspace["spec"]["type"]))
}

impl Workspaces {
    fn is_here(&self, workspace: &Value) -> bool {
        workspace.annotation(annotations::SHARD).is_none_or(|shard| shard == self.0.shard_name)
    }

    /// Returns the Workspace's LogicalCluster, or its mirror.
    fn logical_cluster<'a>(
        &self,
        state: &'a Snapshot,
        cluster: &ClusterName,
        record: &Record,
        workspace: &Value,
    ) -> Option<&'a Arc<Record>> {
        let logical = LogicalCluster::record(state, cluster).filter(|logical| belongs_to(state, logical, record))?;
        let Some(holder) = logical.mirrored_from() else { return Some(logical) };
        let expected = workspace.annotation(annotations::SHARD).unwrap_or_default();
        // A shard that is put back from a copy may bring an old copy of a cluster that has left it since.
        let is_current = holder == expected
            || self.is_here(workspace)
            || LogicalCluster::of(logical).is_moving
            || !logical.metadata()["annotations"][annotations::AWAITS_WORKSPACE].is_null()
            || says_lost(state, record, expected);
        is_current.then_some(logical)
    }

    /// Whether the cluster that this shard cannot see once existed, and has vanished without being deleted.
    fn is_lost(&self, state: &Snapshot, record: &Record, workspace: &Value) -> bool {
        let shard = workspace.annotation(annotations::SHARD).unwrap_or_default();
        !record.is_deleting()
            && !is_scheduling(record)
            && (self.is_here(workspace) || says_lost(state, record, shard) || Shard::record(state, shard).is_none())
    }

    /// A cluster on another shard counts as gone only by that shard's word, or once the shard itself is removed.
    fn may_be_elsewhere(&self, state: &Snapshot, record: &Record, workspace: &Value) -> bool {
        let shard = workspace.annotation(annotations::SHARD).unwrap_or_default();
        !self.is_here(workspace)
            && Receipt::get(state, record.key(), shard).is_none_or(|gone| gone.uid != record.uid())
            && (!record.is_deleting() || Shard::record(state, shard).is_some())
    }

    /// On another shard, the cluster is made when the Workspace's mirror arrives there.
    fn schedule(&self, plan: &mut Plan<'_>, key: &Key, workspace: &mut Value) -> Result<Next> {
        let state = plan.state;
        if !may_create_in(plan, &key.cluster) {
            return Ok(Next::Done);
        }
        let is_new = workspace["spec"]["cluster"].is_null();
        let shard = if is_new { self.choose_shard(state, workspace) } else { Ok(self.0.shard_name.as_str()) };
        set_phase(workspace, "Scheduling");
        let (shard, blueprint) = match shard.and_then(|shard| Ok((shard, blueprint_of(state, key, workspace)?))) {
            Ok(found) => found,
            Err(why) => {
                report(workspace, "WorkspaceScheduled", Some(&why), &plan.time);
                return Ok(if why.reason == "Unschedulable" { Next::Done } else { Next::After(TYPE_RETRY) });
            }
        };
        if is_new {
            let path = LogicalCluster::path_of(state, &key.cluster).join(&key.name);
            let path = path.ok_or_else(|| Status::bad_request("the workspace has no valid path"))?;
            name_cluster(workspace, &new_cluster::random_name());
            self.place(state, workspace, shard, &path);
        }
        if self.is_here(workspace) {
            let logical = new_cluster::create_for(plan, &self.0, key, workspace, blueprint)?;
            show(workspace, &logical, &plan.time);
        } else {
            let waiting = problem("WaitingForShard", format_args!("The shard {shard} has yet to create the workspace"));
            report(workspace, "WorkspaceScheduled", Some(&waiting), &plan.time);
        }
        Ok(Next::Done)
    }

    /// Any that fits. A Shard object counts only once a server of that name has joined the cache.
    fn choose_shard<'a>(&self, state: &'a Snapshot, workspace: &Value) -> Result<&'a str, Problem> {
        let unschedulable = |why: &str| problem("Unschedulable", why);
        let selector = LabelSelector::from_json(&workspace["spec"]["location"]["selector"]);
        let selector =
            selector.map_err(|error| unschedulable(&format!("spec.location.selector is invalid: {error}")))?;
        Shard::all(state)
            .filter(|shard| selector.matches(|label| shard.label(label)) && Shard::of(shard).is_schedulable)
            .map(|shard| shard.key().name.as_str())
            .filter(|name| *name == self.0.shard_name || state.get(&Receipt::presence_key(name)).is_some())
            .choose(&mut rand::rng())
            .ok_or_else(|| unschedulable("No available shards to schedule the workspace"))
    }

    /// Says on the Workspace which shard has its cluster.
    fn place(&self, state: &Snapshot, workspace: &mut Value, name: &str, path: &WorkspacePath) {
        let shard = Shard::record(state, name);
        if workspace.annotation(annotations::SHARD) != Some(name) {
            workspace.set_annotation(annotations::SHARD, name);
            workspace.set_annotation(annotations::SHARD_HASH, &sha224_base36(name, 28)[..8]);
            shard.and_then(|shard| shard.label("region")).inspect(|region| workspace.set_label("region", region));
        }
        let own = (name == self.0.shard_name).then(|| self.0.external_url.clone());
        if let Some(base) = own.or_else(|| Some(Shard::of(shard?).external_url.clone())) {
            workspace.set(&["spec", "URL"], format!("{base}/clusters/{path}"));
        }
    }
}

fn why_inaccessible(state: &Snapshot, workspace: &Value, logical: Option<&Record>) -> Option<Problem> {
    let shard = workspace.annotation(annotations::SHARD)?;
    if Silence::is_noted(state, shard) {
        return Some(problem("ShardUnreachable", format_args!("The shard {shard} is down, or cut off from the cache")));
    }
    // A cluster that is being moved or restored is inactive too, but only for a moment.
    let logical = logical.filter(|logical| LogicalCluster::of(logical).is_inactive)?;
    if is_orphaned(logical) {
        return Some(problem("Orphaned", "No Workspace names one of its ancestors; see `warren orphans`"));
    }
    let is_marked = LogicalCluster::is_marked_inactive(&logical.value());
    is_marked.then(|| problem("Inactive", "The operator has marked its LogicalCluster inactive"))
}

fn show_lost(workspace: &mut Value, time: &str) {
    let why = format!(
        "The shard {} no longer has the logical cluster {}. Restore that shard's data, or delete this Workspace",
        workspace.annotation(annotations::SHARD).unwrap_or_default(),
        workspace["spec"]["cluster"].text(),
    );
    report(workspace, Lost::CONDITION, Some(&problem("Lost", why)), time);
    set_phase(workspace, "Unavailable");
}

/// Repeats the LogicalCluster's status on its Workspace.
fn show(workspace: &mut Value, logical: &Value, time: &str) {
    conditions::remove(workspace, Lost::CONDITION);
    // The creator's groups are on the LogicalCluster now, where the parent's readers do not see them.
    if let Some(creator) = logical.annotation(annotations::OWNER) {
        workspace.set_annotation(annotations::OWNER, creator);
    }
    let status = &logical["status"];
    Stage::ALL.into_iter().for_each(|stage| set_pending(workspace, stage, status[stage.list()].items().to_vec()));
    let is_initialized = report_initializers(workspace, time);
    report(workspace, "WorkspaceScheduled", None, time);
    if let Some(blocked) =
        status["conditions"].items().iter().find(|condition| condition["type"] == "WorkspaceContentDeleted")
    {
        conditions::set(workspace, blocked.clone(), time);
    }

    let is_failure =
        |condition: &Value| condition["type"].text().starts_with("Workspace") && condition["status"] == "False";
    let phase = match (workspace.is_deleting(), is_initialized) {
        (true, _) if status["terminators"].is_null() => "Deleting",
        (true, _) => "Terminating",
        (false, false) => "Initializing",
        (false, true) if workspace["status"]["conditions"].items().iter().any(is_failure) => "Unavailable",
        (false, true) => "Ready",
    };
    set_phase(workspace, phase);
}
