//! One reconcile loop, and the controllers that it runs. It knows neither HTTP nor backends.
//!
//! There is one of each controller in a shard, never one for each workspace. A controller says what wakes it, and is a
//! function from a snapshot and a key to a transaction. It is level-triggered: over settled data it writes nothing.

mod aggregation;
mod backlog;
mod binding;
mod blueprint;
mod bootstrap;
mod bound_crds;
mod cached_resource;
mod cached_slice;
mod claim_labels;
mod claims;
mod conditions;
mod controller;
mod crd;
mod default_bindings;
mod drain;
mod election;
mod endpoint_slice;
mod endpoints;
mod event_expiry;
mod export;
mod export_urls;
mod garbage;
mod identity;
mod logical_cluster;
mod metrics;
mod migration;
mod mirrored_bindings;
mod mount;
mod names;
mod namespace;
mod new_cluster;
mod partition_set;
mod phase;
mod policy_status;
mod quota;
mod remote_workspace;
mod run;
mod running;
mod stored_versions;
#[cfg(test)]
mod tables;
mod token_secret;
mod workspace;
mod workspace_type;

use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

pub use backlog::Backlog;
pub use blueprint::default_binding_name;
pub use bootstrap::{ROOT_SHARD, RootContent, bootstrap, shard_object};
pub use bound_crds::bound_crd;
use controller::Controller;
pub use election::Election;
pub use identity::new_identity_key;
pub use new_cluster::random_name;
pub use running::Running;
use warren_authn::ServiceAccounts;
use warren_store::{Indexer, Store};

/// The indexes that the controllers look things up by.
pub const INDEXERS: [Indexer; 8] = [
    garbage::index,
    aggregation::index,
    endpoint_slice::index,
    warren_catalog::index_types,
    token_secret::index,
    mount::index,
    cached_resource::index,
    cached_slice::index,
];

#[derive(Debug, Clone)]
pub struct Settings {
    pub shard_name: String,
    pub base_url: String,
    pub external_url: String,
    pub virtual_workspace_url: String,
    /// Whether an APIExport's status lists its virtual workspaces.
    pub lists_export_urls: bool,
    /// Published in every namespace, in PEM.
    pub root_ca: String,
    pub event_ttl: Duration,
    /// Without one, this process runs the controllers whatever others do.
    pub election: Option<Election>,
}

/// Runs the controllers on a thread of their own. They read `settings` again at [`Running::start_over`].
pub fn start(
    store: Store,
    settings: tokio::sync::watch::Receiver<Settings>,
    issuer: Arc<ServiceAccounts>,
) -> std::io::Result<Running> {
    let election = settings.borrow().election.clone();
    running::start(store, election, move || all_controllers(settings.borrow().clone(), issuer))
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
        Box::new(claim_labels::ClaimLabels),
        Box::new(cached_resource::CachedResources),
        Box::new(cached_slice::CachedSlices(Rc::clone(&settings))),
        Box::new(crd::Crds),
        Box::new(export::Exports),
        Box::new(binding::Bindings),
        Box::new(bound_crds::BoundCrds::default()),
        Box::new(stored_versions::StoredVersions::default()),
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
