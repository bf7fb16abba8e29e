//! One reconcile loop, and the controllers that it runs. It knows neither HTTP nor backends.
//!
//! There is one of each controller in a shard, never one for each workspace. A controller says what wakes it, and is a
//! function from a cluster and a key to a transaction. It is level-triggered: over settled data it writes nothing.
//!
//! A controller reads its own cluster through `Cluster`, and writes typed objects through `Context`. An object that
//! cannot be decoded fails the reconcile, and is left as it is. A reconcile that needs a sleeping cluster fails
//! too, and runs again once the loop has woken that.

mod aggregation;
mod audience;
mod backlog;
mod binding;
mod blueprint;
mod bootstrap;
mod bound_crds;
mod cached_resource;
mod cached_slice;
mod checkpoints;
mod claim_labels;
mod cluster;
mod context;
mod controller;
mod crd;
mod default_answers;
mod default_bindings;
mod drain;
mod election;
mod endpoint_slice;
mod endpoints;
mod event_expiry;
mod export;
mod export_urls;
mod garbage;
#[cfg(test)]
mod housekeeping;
mod identity;
mod in_flight;
mod logical_cluster;
mod metrics;
mod migration;
mod mirrored_bindings;
mod mount;
mod names;
mod namespace;
mod new_cluster;
mod one_at_a_time;
mod parking;
mod partition_set;
mod phase;
mod pod_grace;
mod policy_status;
mod quota;
mod remote_workspace;
mod run;
mod running;
mod settings;
mod shard_followers;
mod spread;
mod stored_versions;
mod survey;
#[cfg(test)]
mod tables;
mod token_secret;
mod unread;
mod usage;
mod wakes;
mod warning;
mod workspace;
mod workspace_link;
mod workspace_type;

use std::rc::Rc;
use std::sync::Arc;

pub use backlog::Backlog;
pub use blueprint::default_binding_name;
pub use bootstrap::{ROOT_SHARD, RootContent, bootstrap, shard_object};
pub use bound_crds::bound_crd;
use controller::Controller;
pub use election::Election;
pub use identity::new_identity_key;
pub use new_cluster::random_name;
pub use running::Running;
pub use settings::Settings;
use warren_authn::ServiceAccounts;
use warren_fairness::Fairness;
use warren_store::{Indexer, Store};

/// The indexes that the controllers look things up by.
pub const INDEXERS: [Indexer; 18] = [
    binding::index,
    export::index,
    identity::index,
    logical_cluster::index,
    names::index,
    partition_set::index,
    bound_crds::index,
    garbage::index,
    aggregation::index,
    endpoint_slice::index,
    warren_catalog::index_types,
    token_secret::index,
    mount::index,
    cached_resource::index,
    cached_slice::index,
    workspace::index,
    migration::index,
    shard_followers::index,
];

/// Runs the controllers on a thread of their own. They read `settings` again at [`Running::start_over`].
pub fn start(
    store: Store,
    settings: tokio::sync::watch::Receiver<Settings>,
    issuer: Arc<ServiceAccounts>,
    fairness: Fairness,
) -> std::io::Result<Running> {
    let election = settings.borrow().election.clone();
    let new_loop = {
        let store = store.clone();
        move |epoch| {
            let settings = settings.borrow().clone();
            let (limits, rules) = (settings.limits, settings.rules());
            run::Loop::new(
                store.clone(),
                all_controllers(settings, Arc::clone(&issuer)),
                limits,
                rules,
                fairness.clone(),
                epoch,
            )
        }
    };
    running::start(store, election, new_loop)
}

fn all_controllers(settings: Settings, issuer: Arc<ServiceAccounts>) -> Vec<Box<dyn Controller>> {
    let settings = Rc::new(settings);
    vec![
        Box::new(workspace::Workspaces(Rc::clone(&settings))),
        Box::new(remote_workspace::RemoteWorkspaces(Rc::clone(&settings))),
        Box::new(logical_cluster::LogicalClusters(Rc::clone(&settings))),
        Box::new(namespace::Namespaces(Rc::clone(&settings))),
        Box::new(token_secret::TokenSecrets { settings: Rc::clone(&settings), issuer }),
        Box::new(workspace_type::WorkspaceTypes(Rc::clone(&settings))),
        Box::new(default_bindings::DefaultBindings),
        Box::new(mount::Mounts),
        Box::new(pod_grace::PodGrace),
        Box::new(claim_labels::ClaimLabels),
        Box::new(cached_resource::CachedResources),
        Box::new(cached_slice::CachedSlices(Rc::clone(&settings))),
        Box::new(crd::Crds),
        Box::new(export::Exports),
        Box::new(binding::Bindings),
        Box::new(bound_crds::BoundCrds::default()),
        Box::new(stored_versions::StoredVersions),
        Box::new(endpoint_slice::EndpointSlices::new(Rc::clone(&settings))),
        Box::new(export_urls::ExportUrls(Rc::clone(&settings))),
        Box::new(partition_set::PartitionSets),
        Box::new(mirrored_bindings::MirroredBindings),
        Box::new(migration::MigrationStatus),
        Box::new(garbage::Collector::default()),
        Box::new(quota::Quotas),
        Box::new(aggregation::Aggregation),
        Box::new(policy_status::PolicyStatus),
        Box::new(event_expiry::EventExpiry(settings.event_ttl)),
    ]
}
