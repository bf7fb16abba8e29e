//! Which path is which cluster, and which APIs a cluster serves. It does not know who is asking.
//!
//! Everything here is read from a snapshot of the store, so it is never behind a write that has been answered. What
//! needs the records of a sleeping cluster returns `NotLoaded`. The rest reads the directory, root or a system cluster.

mod api;
mod binding;
mod cached;
mod claim;
mod claimed;
mod cluster;
mod definition;
mod discovery;
mod documents;
mod export;
mod flat;
mod flat_request;
mod lifecycle_hook;
mod limits;
mod migration;
mod naming;
pub mod openapi;
mod orphan;
mod paths;
mod provider;
mod receipt;
mod reference;
mod runner;
mod shard;
mod silence;
mod type_ref;
mod view;
mod workspace;
mod workspace_type;

pub use api::{Api, bound_built_in, find_kind, is_served, stored_kind};
pub use binding::{
    Binding, Bound, binding_to, bound_in, bound_resource, consumer_term, has_consumers, root_resource, schema_term,
    unbound_term, users_of_schema,
};
pub use cached::Cached;
pub use claim::Claim;
pub use claimed::{claim_labels, is_claimed, is_claimed_in};
pub use cluster::{LogicalCluster, MOVING_FIELD, Phase, is_orphaned};
pub use definition::{Definition, accepted_names, crd_name, crds_of_group};
pub use documents::{Document, Page};
pub use export::{Export, exports_with_identity};
pub use flat::Flat;
pub use flat_request::{FlatDestination, FlatRequest};
pub use lifecycle_hook::{LifecycleHook, LifecycleStage};
pub use limits::Limits;
pub use migration::{MIGRATIONS, Migration, Move, MoveStep};
pub use naming::Naming;
pub use orphan::{WorkspaceRef, named_cluster};
pub use paths::{home_cluster, locate, without_home_alias};
pub use provider::{ADMISSION_CONFIGURATIONS, Provider};
pub use receipt::{RECEIPTS, Receipt};
pub use reference::referred_cluster;
pub use runner::runner_of;
pub use shard::{Residence, Shard, why_withheld};
pub use silence::Silence;
pub use type_ref::TypeRef;
pub use view::View;
pub use warren_budget::{off_io_threads, off_io_threads_if, polled_off_io_threads_if};
use warren_meta::well_known::resources::{API_BINDINGS, API_EXPORTS, CRDS, LOGICAL_CLUSTERS, NAMESPACES, WORKSPACES};
use warren_store::{Record, Term};
pub use workspace::{Lost, Mount, is_unavailable};
pub use workspace_type::WorkspaceType;
pub use workspace_type::users::{
    clusters_of_type, extends, heir_term, index as index_types, term_of_type, type_with_heirs,
};

/// The store's indexer for this crate.
pub fn index(record: &Record, terms: &mut Vec<Term>) {
    match &record.key().resource {
        resource if *resource == API_BINDINGS => binding::index(record, terms),
        resource if *resource == CRDS => definition::index(record, terms),
        resource if *resource == API_EXPORTS => export::index(record, terms),
        resource if resource.is(&WORKSPACES) => workspace::index(record, terms),
        resource if *resource == LOGICAL_CLUSTERS => lifecycle_hook::index(record, terms),
        resource if *resource == NAMESPACES => flat::index(record, terms),
        _ => {}
    }
}
