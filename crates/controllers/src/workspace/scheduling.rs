//! Chooses a shard for a new Workspace, and makes its logical cluster if that shard is this one.

use rand::seq::IteratorRandom;
use warren_apis::kcp::common::Phase;
use warren_apis::kcp::tenancy::Workspace;
use warren_apis::typed::{ConditionType, Problem, Reason};
use warren_catalog::{Receipt, Shard};
use warren_meta::digest::sha224_base36;
use warren_meta::well_known::annotations;
use warren_meta::{ClusterName, Key, LabelSelector, Result, Status, WorkspacePath};

use super::status::show_cluster;
use crate::blueprint::{Blueprint, TYPE_RETRY};
use crate::cluster::Cluster;
use crate::context::Context;
use crate::controller::Next;
use crate::new_cluster;
use crate::phase::set_workspace_phase;
use crate::settings::Settings;

const REGION_LABEL: &str = "region";

/// On another shard, the cluster is made when the Workspace's mirror arrives there.
pub(super) fn schedule(
    context: &mut Context<'_>,
    settings: &Settings,
    key: &Key,
    workspace: &mut Workspace,
) -> Result<Next> {
    let parent = context.cluster;
    if !context.may_create() {
        return Ok(Next::Done);
    }
    set_workspace_phase(workspace, Phase::Scheduling);
    let is_new = workspace.spec.cluster.is_none();
    let shard = if is_new { choose_shard(parent, settings, workspace) } else { Ok(settings.shard_name.as_str()) };
    let shard = match shard {
        Ok(shard) => shard,
        Err(why) => {
            report_unscheduled(workspace, &why, context.time());
            return Ok(Next::Done);
        }
    };
    let blueprint = match Blueprint::of_workspace(parent, workspace)? {
        Ok(blueprint) => blueprint,
        Err(why) => {
            report_unscheduled(workspace, &why, context.time());
            return Ok(Next::After(TYPE_RETRY));
        }
    };
    if is_new {
        let path =
            parent.path().join(&key.name).ok_or_else(|| Status::bad_request("the workspace has no valid path"))?;
        name_cluster(workspace, &new_cluster::random_name());
        assign_shard(parent, settings, workspace, shard, &path);
    }
    if shard == settings.shard_name {
        let logical = new_cluster::create_for(context, settings, workspace, blueprint)?;
        show_cluster(workspace, &logical, context.time());
    } else {
        let why = format!("The shard {shard} has yet to create the workspace");
        report_unscheduled(workspace, &Problem::new(Reason::WaitingForShard, why), context.time());
    }
    Ok(Next::Done)
}

fn report_unscheduled(workspace: &mut Workspace, why: &Problem, time: &str) {
    workspace.status.conditions.report(ConditionType::WorkspaceScheduled, Some(why), time);
}

/// Picks any shard that fits. A Shard object counts only once a server of that name has joined the cache.
fn choose_shard<'a>(parent: Cluster<'a>, settings: &Settings, workspace: &Workspace) -> Result<&'a str, Problem> {
    let selector = match workspace.spec.location.as_ref().and_then(|location| location.selector.as_ref()) {
        Some(selector) => selector.compile().map_err(|error| {
            Problem::new(Reason::Unschedulable, format_args!("spec.location.selector is invalid: {error}"))
        })?,
        None => LabelSelector::default(),
    };
    let state = parent.across_clusters();
    Shard::all(state)
        .filter(|shard| selector.matches(|label| shard.label(label)) && Shard::of(shard).is_schedulable)
        .map(|shard| shard.key().name.as_str())
        .filter(|name| *name == settings.shard_name || Receipt::has_joined(state, name))
        .choose(&mut rand::rng())
        .ok_or_else(|| Problem::new(Reason::Unschedulable, "No available shards to schedule the workspace"))
}

pub(super) fn name_cluster(workspace: &mut Workspace, cluster: &ClusterName) {
    workspace.spec.cluster = Some(cluster.as_str().into());
    workspace.metadata.set_annotation(annotations::WORKSPACE_CLUSTER, cluster.as_str());
}

/// Says on the Workspace which shard has its cluster, and at which URL.
pub(super) fn assign_shard(
    parent: Cluster<'_>,
    settings: &Settings,
    workspace: &mut Workspace,
    shard_name: &str,
    path: &WorkspacePath,
) {
    let shard = Shard::record(parent.across_clusters(), shard_name);
    let metadata = &mut workspace.metadata;
    if metadata.annotation(annotations::SHARD) != Some(shard_name) {
        metadata.set_annotation(annotations::SHARD, shard_name);
        metadata.set_annotation(annotations::SHARD_HASH, &sha224_base36(shard_name, 28)[..8]);
        if let Some(region) = shard.and_then(|shard| shard.label(REGION_LABEL)) {
            metadata.set_label(REGION_LABEL, region);
        }
    }
    if shard_name == settings.shard_name {
        workspace.spec.url = Some(format!("{}/clusters/{path}", settings.external_url));
    } else if let Some(shard) = shard {
        workspace.spec.url = Some(format!("{}/clusters/{path}", Shard::of(shard).external_url));
    }
}
