//! Takes a logical cluster through its phases.

mod orphan;
mod purge;

use std::rc::Rc;

use warren_apis::kcp::apis::ApiBinding;
use warren_apis::kcp::core::LogicalCluster;
use warren_catalog::{self as catalog, Phase, is_orphaned, named_cluster};
use warren_meta::well_known::annotations;
use warren_meta::well_known::resources::{API_BINDINGS, LOGICAL_CLUSTERS, WORKSPACES};
use warren_meta::{Key, Result, Status};

pub(crate) use self::purge::index;
use self::purge::purge;
use crate::binding::UNBOUND;
use crate::blueprint::{BINDINGS_INITIALIZER, Blueprint};
use crate::cluster::Cluster;
use crate::context::{Context, edit};
use crate::controller::{Changed, Controller, Next};
use crate::settings::Settings;
use crate::wakes::Wakes;
use crate::{new_cluster, phase};

pub(crate) struct LogicalClusters(pub Rc<Settings>);

impl Controller for LogicalClusters {
    fn name(&self) -> &'static str {
        "logicalcluster"
    }

    fn wake(&self, cluster: Cluster<'_>, change: Changed<'_>, wakes: &mut Wakes<'_>) {
        let key = change.key();
        if key.resource == LOGICAL_CLUSTERS {
            // A reconcile would wake the parent, whose own changes wake this key if they concern it.
            let is_at_rest = change.finds_settled(change.record) && phase::is_ready(change.record);
            if !is_at_rest {
                wakes.key(key);
            }
            return;
        }
        if key.resource.is(&WORKSPACES) {
            for workspace in change.previous.into_iter().chain([change.record]) {
                let Some(child) = named_cluster(workspace) else { continue };
                let listing = cluster.across_clusters().listing(&child);
                let Some(listing) = listing.filter(|listing| !listing.is_mirror) else { continue };
                // These are the changes after which a cluster may have become an orphan, or have ceased to be one.
                if change.is_gone || workspace.is_mirror() || is_orphaned(workspace) || listing.is_orphaned {
                    wakes.key(&catalog::LogicalCluster::key(&child));
                }
            }
        }
        let is_binding = key.resource == API_BINDINGS;
        if (is_binding || change.record.is_deleting())
            && change.previous.is_some()
            && let Some(logical) = cluster.logical_cluster()
        {
            let phase = catalog::LogicalCluster::of(logical).phase;
            if phase == Phase::Deleting || (is_binding && phase == Phase::Initializing) {
                wakes.key(logical.key());
            }
        }
    }

    fn reconcile(&self, context: &mut Context<'_>, key: &Key) -> Result<Next> {
        let cluster = context.cluster;
        let Some(record) = cluster.get(key) else { return Ok(Next::Done) };
        let mut logical = edit::<LogicalCluster>(record)?;
        if record.is_deleting() {
            phase::settle(&mut logical, &self.0, cluster.name(), context.time());
            return purge(context, &self.0, record, logical);
        }
        orphan::follow_workspace(cluster, record, &mut logical, context.time())?;
        let known = catalog::LogicalCluster::of(record);
        if known.phase == Phase::Scheduling
            && let Some(own_type) = &known.workspace_type
        {
            // A home workspace starts as this object alone.
            let blueprint = Blueprint::of(cluster, own_type)?.map_err(|why| Status::internal(why.message))?;
            logical.metadata.set_annotation(annotations::SHARD, &self.0.shard_name);
            new_cluster::populate(context, &self.0, cluster, &known.path, &mut logical, blueprint)?;
        } else {
            if known.phase == Phase::Initializing && are_all_bound(cluster)? {
                phase::finish_initializer(&mut logical, BINDINGS_INITIALIZER);
            }
            phase::settle(&mut logical, &self.0, cluster.name(), context.time());
        }
        context.update(record, &logical)?;
        Ok(Next::Done)
    }
}

fn are_all_bound(cluster: Cluster<'_>) -> Result<bool> {
    // A binding that cannot be read is filed there too, and is an error.
    cluster.lookup(&UNBOUND).next().map_or(Ok(true), |binding| binding.parse::<ApiBinding>().map(|_| false))
}
