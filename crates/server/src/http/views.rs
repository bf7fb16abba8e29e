//! Which view a URL's prefix stands for.

use std::sync::Arc;

use warren_authz::{Action, decide};
use warren_catalog::{Export, View, locate};
use warren_meta::well_known::groups::CLUSTER_ADMIN;
use warren_meta::well_known::resources::{LOGICAL_CLUSTERS, WORKSPACES};
use warren_meta::{ClusterName, Result, Status, User, WorkspacePath};
use warren_store::Snapshot;

use super::mount::Place;
use super::route::{Prefix, Target};

pub(super) fn view_of(state: &Snapshot, prefix: &Prefix, place: Place, target: &Target, user: &User) -> Result<View> {
    let of_export = |export: Option<Arc<Export>>, consumer: &Option<ClusterName>| {
        export.map_or(View::Missing, |export| View::Export { export, consumer: consumer.clone() })
    };
    Ok(match prefix {
        Prefix::None if matches!(target, Target::Path(path) if path == "/metrics") => View::Cluster(ClusterName::ROOT),
        Prefix::None => View::Cluster(user.home().and_then(ClusterName::parse).unwrap_or(ClusterName::ADMIN)),
        Prefix::AllClusters => View::AllClusters,
        Prefix::Duty { duty, cluster } => View::Duty { duty: Arc::new(duty.clone()), cluster: cluster.clone() },
        Prefix::Workspace(path) => match (place, ClusterName::parse(path.as_str())) {
            (Place::Cluster(cluster), _) => View::Cluster(cluster),
            // To the system any name is an empty cluster, which is how one without a Workspace comes to be.
            (Place::Nowhere, Some(new))
                if user.is_master() || (user.is_in(CLUSTER_ADMIN) && names_logical_cluster(target)) =>
            {
                View::Cluster(new)
            }
            _ if !may_know_of(state, path, user) => View::Missing,
            (Place::Unavailable(why), _) => return Err(Status::unavailable(format_args!("workspace {path} {why}"))),
            _ => return Err(Status::not_found(&WORKSPACES, path.as_str())),
        },
        Prefix::Export { cluster, name, consumer } => of_export(Export::get(state, cluster, name), consumer),
        Prefix::Replication { cluster, slice, consumer } => {
            of_export(Export::of_slice(state, cluster, slice), consumer)
        }
        Prefix::Flat { cluster, name } => Export::get(state, cluster, name).map_or(View::Missing, View::Flat),
        Prefix::Schemas { consumer } => View::Schemas { consumer: consumer.clone() },
    })
}

/// Beside its LogicalCluster, a workspace is open to the initializer or terminator that it waits for.
pub(super) fn enter_content(
    state: &Snapshot,
    view: View,
    user: Arc<User>,
    target: &Target,
) -> Result<(View, Arc<User>)> {
    match view {
        View::Duty { duty, cluster: Some(cluster) } if !names_logical_cluster(target) => {
            let user = warren_authz::enter_on_duty(state, &user, &duty, &cluster)?;
            Ok((View::Cluster(cluster), Arc::new(user)))
        }
        view => Ok((view, user)),
    }
}

pub(super) fn names_logical_cluster(target: &Target) -> bool {
    matches!(target, Target::Objects(objects) if objects.resource == LOGICAL_CLUSTERS)
}

/// The state of a workspace that cannot be entered is told only to those who could look it up in its nearest ancestor.
pub(super) fn may_know_of(state: &Snapshot, path: &WorkspacePath, user: &User) -> bool {
    let mut lineage = std::iter::successors(Some(path.clone()), WorkspacePath::parent);
    let nearest = lineage.find_map(|child| Some((locate(state, &child.parent()?)?, child)));
    nearest.is_some_and(|(parent, child)| {
        decide(state, &parent, user, &Action::on("get", &WORKSPACES, child.base())).is_ok()
    })
}
