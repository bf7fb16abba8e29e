//! Chooses a Workspace's shard, makes its logical cluster, shows its state, and starts its deletion.

use std::rc::Rc;
use std::time::Duration;

use rand::seq::IteratorRandom;
use serde_json::Value;
use warren_catalog::{LogicalCluster, Receipt, Residence, Shard, Stage, TypeRef, root_resource};
use warren_meta::digest::sha224_base36;
use warren_meta::well_known::resources::{LOGICAL_CLUSTERS, WORKSPACES};
use warren_meta::well_known::{annotations, finalizers, labels};
use warren_meta::{ClusterName, Key, LabelSelector, Object, Result, Status, WorkspacePath};
use warren_registry::Plan;
use warren_store::{Record, Scope, Snapshot};

use crate::Settings;
use crate::blueprint::Blueprint;
use crate::conditions::{Problem, problem, report};
use crate::controller::{Changed, Controller, Next, may_create_in};
use crate::logical_cluster::owner_of;
use crate::new_cluster;
use crate::phase::{report_initializers, set_pending, set_phase};

/// No change wakes a workspace whose type has gone missing.
pub(crate) const TYPE_RETRY: Duration = Duration::from_secs(10);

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
            owner_of(state, &change.record.value()).inspect(|(owner, _)| wake(owner));
        } else if change.is_of_shard() || Receipt::presence_of(key).is_some() {
            let Some(all) = root_resource(state, &WORKSPACES).as_ref().map(Scope::everywhere) else { return };
            let waits = |workspace: &Record| workspace.is_deleting() || is_scheduling(workspace);
            state.scan(&all, None).filter(|workspace| waits(workspace)).for_each(|workspace| wake(workspace.key()));
        } else {
            Receipt::subject(key).filter(is_workspace).inspect(|subject| wake(subject));
        }
    }

    fn reconcile(&self, plan: &mut Plan<'_>, key: &Key) -> Result<Next> {
        let Some(record) = plan.state.get(key) else { return Ok(Next::Done) };
        let mut workspace = record.value();
        let cluster = ClusterName::parse(workspace["spec"]["cluster"].text());
        let logical = cluster.as_ref().and_then(|cluster| LogicalCluster::record(plan.state, cluster));
        let mut next = Next::Done;
        match logical {
            Some(logical) if Residence::told_by(logical) == Residence::Moving => {}
            None if self.may_be_elsewhere(plan.state, record, &workspace) => {}
            None if record.is_deleting() => workspace.remove_finalizer(finalizers::WORKSPACE),
            None if workspace["spec"]["mount"].is_object() => {}
            None if cluster.is_none() || (is_scheduling(record) && self.is_here(&workspace)) => {
                next = self.schedule(plan, key, &mut workspace)?;
            }
            Some(logical) if record.is_deleting() || !logical.is_deleting() => {
                let shard = logical.mirrored_from().unwrap_or_else(|| self.0.shard_name.as_str().into());
                self.place(plan.state, &mut workspace, &shard, &LogicalCluster::of(logical).path);
                show(&mut workspace, &logical.value(), &plan.time);
                if is_let_go(&workspace) && !logical.is_deleting() && !logical.is_mirror() {
                    plan.guard(record);
                    plan.delete(logical, None)?;
                }
            }
            _ => return plan.delete(record, None).map(|_| Next::Done),
        }
        plan.update(record, workspace).map(|()| next)
    }
}

fn is_scheduling(workspace: &Record) -> bool {
    workspace.label(labels::PHASE) == Some("Scheduling")
}

/// Whether its cluster may go. Until then, others may need the content to finish their own work.
pub(crate) fn is_let_go(workspace: &Value) -> bool {
    workspace.is_deleting() && workspace["metadata"]["finalizers"].texts().eq([finalizers::WORKSPACE])
}

pub(crate) fn blueprint_of(state: &Snapshot, key: &Key, workspace: &Value) -> Result<Blueprint, Problem> {
    Blueprint::of(state, &key.cluster, &TypeRef::from_json(&workspace["spec"]["type"]))
}

impl Workspaces {
    fn is_here(&self, workspace: &Value) -> bool {
        workspace.annotation(annotations::SHARD).is_none_or(|shard| shard == self.0.shard_name)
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
            let cluster = new_cluster::random_name();
            workspace.set(&["spec", "cluster"], cluster.as_str());
            workspace.set_annotation(annotations::WORKSPACE_CLUSTER, cluster.as_str());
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

/// Repeats the LogicalCluster's status on its Workspace.
fn show(workspace: &mut Value, logical: &Value, time: &str) {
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
        crate::conditions::set(workspace, blocked.clone(), time);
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
