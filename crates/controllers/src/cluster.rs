//! A controller's view of one logical cluster.
//!
//! Every read of another cluster goes through [`Cluster::other_cluster`] or [`Cluster::across_clusters`], so a search
//! for those two names lists them all.

use std::sync::Arc;

use warren_catalog::{Binding, Bound, Definition, LogicalCluster, Residence};
use warren_meta::well_known::LOGICAL_CLUSTER_NAME;
use warren_meta::well_known::resources::LOGICAL_CLUSTERS;
use warren_meta::{ClusterName, Key, Resource, Result, Status, WorkspacePath};
use warren_store::{Loaded, Record, Scope, Snapshot, Term};

use crate::audience::Audience;

/// The term of the bindings that cannot be read.
pub(crate) const UNREADABLE_BINDINGS: [&str; 1] = ["unreadable binding"];

/// One logical cluster that is open in a snapshot. What it lacks does not exist.
#[derive(Clone, Copy)]
pub(crate) struct Cluster<'a> {
    state: &'a Snapshot,
    name: &'a ClusterName,
    records: warren_store::Cluster<'a>,
}

impl<'a> Cluster<'a> {
    pub fn open(state: &'a Snapshot, name: &'a ClusterName) -> Loaded<Self> {
        Ok(Self { state, name, records: state.open(name)? })
    }

    /// Opens another cluster, which may be on another shard or may not exist. If it sleeps, pass the error on: the loop
    /// then wakes it, and calls again.
    pub fn other_cluster(self, name: &'a ClusterName) -> Loaded<Self> {
        Self::open(self.state, name)
    }

    /// Opens the system cluster that has the shard's copies of bound schemas, which belong to no tenant.
    pub fn schema_copies(self) -> Self {
        static COPIES: ClusterName = ClusterName::BOUND_CRDS;
        Self { state: self.state, name: &COPIES, records: self.state.system(&COPIES) }
    }

    /// Returns all clusters, for a lookup that spans them or that follows a reference out of this one.
    pub fn across_clusters(self) -> &'a Snapshot {
        self.state
    }

    /// Returns the store's view of this cluster.
    pub fn records(self) -> warren_store::Cluster<'a> {
        self.records
    }

    pub fn name(self) -> &'a ClusterName {
        self.name
    }

    pub fn key(self, resource: &Resource, namespace: &str, name: &str) -> Key {
        Key::new(self.name, resource, namespace, name)
    }

    /// Panics for a key of another cluster, whose object must not pass for absent.
    pub fn get(self, key: &Key) -> Option<&'a Arc<Record>> {
        self.records.get(key)
    }

    pub fn find(self, resource: &Resource, namespace: &str, name: &str) -> Option<&'a Arc<Record>> {
        self.records.find(resource, namespace, name)
    }

    /// Returns the objects of a resource in all namespaces.
    pub fn list(self, resource: &Resource) -> impl Iterator<Item = &'a Arc<Record>> + use<'a> {
        self.records.list(resource, None)
    }

    /// Returns the objects of some resources that follow the key `after`. `resources` must start with that key's, or
    /// with the first that comes after it.
    pub fn list_after(
        self,
        resources: impl Iterator<Item = &'a Resource>,
        namespace: Option<&'a str>,
        after: Option<&'a Key>,
    ) -> impl Iterator<Item = &'a Arc<Record>> {
        resources.flat_map(move |resource| self.records.list_after(resource, namespace, after))
    }

    /// Returns the objects of a resource, as an audience.
    pub fn all_of(self, resource: &Resource) -> Audience {
        Audience::Scope(Scope { cluster: Some(self.name.clone()), ..Scope::everywhere(resource) })
    }

    /// Returns what [`Cluster::lookup`] would, as an audience.
    pub fn filed_under(self, words: &[&str]) -> Audience {
        Audience::Term(self.name.clone(), Term::new(words))
    }

    pub fn count(self, resource: &Resource, namespace: Option<&str>) -> usize {
        self.records.count(resource, namespace)
    }

    /// Returns the objects that an indexer has filed under the [`Term`] of these words.
    pub fn lookup(self, words: &[&str]) -> impl Iterator<Item = &'a Arc<Record>> + use<'a> {
        self.records.lookup(Term::new(words))
    }

    /// Returns the resources of which the cluster has objects, in order, from that of a key on.
    pub fn resources_from(self, first: Option<&'a Key>) -> impl Iterator<Item = &'a Resource> {
        self.records.resources().skip_while(move |resource| first.is_some_and(|key| **resource < key.resource))
    }

    pub fn content(self) -> impl Iterator<Item = &'a Arc<Record>> {
        self.records.content()
    }

    /// Returns all that is stored in the namespace under this key, whether or not the Namespace exists.
    pub fn namespace_content(self, namespace: &'a Key) -> impl Iterator<Item = &'a Arc<Record>> {
        debug_assert_eq!(namespace.cluster, *self.name);
        warren_registry::namespace_content(self.records, &namespace.name)
    }

    /// Returns the cluster's LogicalCluster, or its mirror.
    pub fn logical_cluster(self) -> Option<&'a Arc<Record>> {
        self.find(&LOGICAL_CLUSTERS, "", LOGICAL_CLUSTER_NAME)
    }

    pub fn path(self) -> WorkspacePath {
        LogicalCluster::path_of(self.state, self.name)
    }

    pub fn residence(self) -> Residence {
        Residence::of(self.state, self.name)
    }

    /// Returns the binding through which the cluster serves a resource.
    pub fn binding_of(self, resource: &Resource) -> Option<(&'a Arc<Record>, Arc<Binding>)> {
        warren_catalog::bound_in(self.records, resource)
    }

    /// Returns the definition with which a bound resource is served. It is the shard's copy, and no tenant's object.
    pub fn definition_of(self, bound: &Bound) -> Option<Arc<Definition>> {
        bound.definition(self.state)
    }

    /// Returns how a workload kind is stored, if the cluster has bound the built-in one.
    pub fn bound_built_in(self, resource: &Resource) -> Option<Resource> {
        warren_catalog::bound_built_in(self.state, self.records, resource)
    }

    /// Fails if a binding cannot be read, for then a resource that seems unbound may be bound.
    pub fn check_bindings(self) -> Result<()> {
        self.lookup(&UNREADABLE_BINDINGS).try_for_each(|record| readable_binding(record).map(drop))
    }
}

/// Returns the catalog's view of an APIBinding, unless the object cannot be read.
pub(crate) fn readable_binding(record: &Record) -> Result<Arc<Binding>> {
    let binding = Binding::of(record);
    match &binding.defect {
        Some(defect) => Err(Status::clone(defect)),
        None => Ok(binding),
    }
}
