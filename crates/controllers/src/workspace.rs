//! Makes a Workspace's logical cluster, shows its state, and starts its deletion.

use std::rc::Rc;
use std::time::Duration;

use serde_json::{Value, json};
use warren_catalog::{LogicalCluster, Stage, TypeRef, root_resource};
use warren_meta::digest::sha224_base36;
use warren_meta::well_known::resources::{LOGICAL_CLUSTERS, SHARDS, WORKSPACES};
use warren_meta::well_known::{annotations, finalizers, labels};
use warren_meta::{ClusterName, Key, LabelSelector, Object, Result, Status, User, WorkspacePath};
use warren_registry::Plan;
use warren_store::{Record, Scope, Snapshot};

use crate::Settings;
use crate::blueprint::Blueprint;
use crate::conditions::{Problem, problem, report};
use crate::controller::{Changed, Controller, Next, may_create_in};
use crate::logical_cluster::owner_of;
use crate::new_cluster;
use crate::phase::{report_initializers, set_pending, set_phase};

const UNSCHEDULABLE: &str = "experimental.core.kcp.io/unschedulable";
/// No change wakes a workspace whose type has gone missing.
const TYPE_RETRY: Duration = Duration::from_secs(10);

pub(crate) struct Workspaces(pub Rc<Settings>);

impl Controller for Workspaces {
    fn name(&self) -> &'static str {
        "workspace"
    }

    fn wake(&self, state: &Snapshot, change: Changed<'_>, wake: &mut dyn FnMut(&Key)) {
        let key = change.key();
        if key.resource.qualified() == WORKSPACES.as_str() {
            wake(key);
        } else if key.resource == LOGICAL_CLUSTERS && change.previous.is_some() {
            owner_of(state, &change.record.value()).inspect(|(owner, _)| wake(owner));
        } else if key.resource.qualified() == SHARDS.as_str() {
            let Some(all) = root_resource(state, &WORKSPACES).as_ref().map(Scope::everywhere) else { return };
            let waiting =
                state.scan(&all, None).filter(|workspace| workspace.label(labels::PHASE) == Some("Scheduling"));
            waiting.for_each(|workspace| wake(workspace.key()));
        }
    }

    fn reconcile(&self, plan: &mut Plan<'_>, key: &Key) -> Result<Next> {
        let Some(record) = plan.state.get(key) else { return Ok(Next::Done) };
        let mut workspace = record.value();
        let cluster = ClusterName::parse(workspace["spec"]["cluster"].text());
        let logical = cluster.as_ref().and_then(|cluster| LogicalCluster::record(plan.state, cluster));
        let mut next = Next::Done;
        match logical {
            None if record.is_deleting() => workspace.remove_finalizer(finalizers::WORKSPACE),
            None if workspace["spec"]["mount"].is_object() => {}
            None if cluster.is_none() => next = self.schedule(plan, key, &mut workspace)?,
            Some(logical) if record.is_deleting() || !logical.is_deleting() => {
                self.mirror(&mut workspace, &logical.value(), &LogicalCluster::of(logical).path, &plan.time);
                // Others may still need the content to finish their own work.
                let is_last = workspace["metadata"]["finalizers"].texts().eq([finalizers::WORKSPACE]);
                if record.is_deleting() && is_last && !logical.is_deleting() {
                    plan.guard(record);
                    plan.delete(logical, None)?;
                }
            }
            _ => return plan.delete(record, None).map(|_| Next::Done),
        }
        plan.update(record, workspace).map(|()| next)
    }
}

impl Workspaces {
    fn schedule(&self, plan: &mut Plan<'_>, key: &Key, workspace: &mut Value) -> Result<Next> {
        if !may_create_in(plan, &key.cluster) {
            return Ok(Next::Done);
        }
        let found = self.own_shard(plan.state, workspace).and_then(|shard| {
            Ok((shard, Blueprint::of(plan.state, &key.cluster, &TypeRef::from_json(&workspace["spec"]["type"]))?))
        });
        let (shard, blueprint) = match found {
            Ok(found) => found,
            Err(why) => {
                report(workspace, "WorkspaceScheduled", Some(&why), &plan.time);
                set_phase(workspace, "Scheduling");
                return Ok(if why.reason == "Unschedulable" { Next::Done } else { Next::After(TYPE_RETRY) });
            }
        };
        let path = LogicalCluster::path_of(plan.state, &key.cluster).join(&key.name);
        let path = path.ok_or_else(|| Status::bad_request("the workspace has no valid path"))?;
        let cluster = new_cluster::random_name();
        let mut logical = new_cluster::new_logical_cluster(&self.0, &blueprint.workspace_type.to_string());
        logical.set_annotation(annotations::PATH, path.as_str());
        if let Some(groups) = workspace.annotation(annotations::REQUIRED_GROUPS) {
            logical.set_annotation(annotations::REQUIRED_GROUPS, groups);
        }
        logical["spec"]["owner"] = json!({
            "apiVersion": workspace["apiVersion"], "resource": "workspaces", "name": key.name,
            "cluster": key.cluster.as_str(), "uid": workspace.uid(),
        });
        let creator =
            workspace.annotation(annotations::OWNER).and_then(|owner| serde_json::from_str::<User>(owner).ok());
        // The creator's groups move to the LogicalCluster, where the parent's readers do not see them.
        if let Some(creator) = creator.filter(|creator| !creator.name.is_empty()) {
            workspace.set_annotation(annotations::OWNER, &json!({"username": creator.name}).to_string());
            logical["spec"]["createdBy"] = json!(creator);
        }
        new_cluster::populate(plan, &self.0, (&cluster, &path), &mut logical, blueprint)?;
        plan.create(&cluster, &LOGICAL_CLUSTERS, &mut logical)?;

        workspace.set(&["spec", "cluster"], cluster.as_str());
        workspace.set_annotation(annotations::WORKSPACE_CLUSTER, cluster.as_str());
        workspace.set_annotation(annotations::SHARD, &self.0.shard_name);
        workspace.set_annotation(annotations::SHARD_HASH, &sha224_base36(&self.0.shard_name, 28)[..8]);
        shard.label("region").inspect(|region| workspace.set_label("region", region));
        self.mirror(workspace, &logical, &path, &plan.time);
        Ok(Next::Done)
    }

    fn own_shard<'a>(&self, state: &'a Snapshot, workspace: &Value) -> Result<&'a Record, Problem> {
        let unschedulable = |why: &str| problem("Unschedulable", why);
        let selector = LabelSelector::from_json(&workspace["spec"]["location"]["selector"]);
        let selector =
            selector.map_err(|error| unschedulable(&format!("spec.location.selector is invalid: {error}")))?;
        let shard = root_resource(state, &SHARDS)
            .and_then(|shards| state.find(&ClusterName::ROOT, &shards, "", &self.0.shard_name));
        let fits = |shard: &&Record| {
            selector.matches(|label| shard.label(label)) && shard.metadata()["annotations"][UNSCHEDULABLE].is_null()
        };
        shard
            .map(|shard| &**shard)
            .filter(fits)
            .ok_or_else(|| unschedulable("No available shards to schedule the workspace"))
    }

    fn mirror(&self, workspace: &mut Value, logical: &Value, path: &WorkspacePath, time: &str) {
        let status = &logical["status"];
        workspace.set(&["spec", "URL"], format!("{}/clusters/{path}", self.0.external_url));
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
}
