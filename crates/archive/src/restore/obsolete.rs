//! What becomes of the old tree's objects that the archive lacks.
//!
//! Most are erased. One with a controller's finalizer stands for something outside the server, so it is deleted in the
//! ordinary way: it stays in the restored tree, with a deletion timestamp, until that controller lets it go.

use std::collections::HashSet;
use std::sync::Arc;

use serde_json::Value;
use warren_catalog::{Api, Binding, LogicalCluster, crd_name};
use warren_meta::well_known::finalizers;
use warren_meta::well_known::resources::{API_BINDINGS, CRDS, LOGICAL_CLUSTERS, NAMESPACES, WORKSPACES};
use warren_meta::{ClusterName, Key, Object, Result, Status};
use warren_store::{Loaded, Record, Snapshot};

use super::journal::{staged_for, staged_in};
use crate::partial::{name_of, some_of};

/// The finalizers whose work lies inside the store, and is the server's.
const SERVERS_FINALIZERS: [&str; 7] = [
    finalizers::API_BINDING,
    finalizers::CRD,
    finalizers::FOREGROUND,
    finalizers::LOGICAL_CLUSTER,
    finalizers::NAMESPACE,
    finalizers::ORPHAN,
    finalizers::WORKSPACE,
];

pub(super) fn is_servers_finalizer(finalizer: &str) -> bool {
    SERVERS_FINALIZERS.contains(&finalizer)
}

#[derive(Default)]
pub(super) struct Obsolete {
    pub erased: Vec<Arc<Record>>,
    /// The objects that wait for a controller, and the namespaces that they are in.
    pub finalized: Vec<Arc<Record>>,
    /// Names each that has a controller's finalizer, and for which the restored tree has no place.
    stranded: Vec<String>,
}

impl Obsolete {
    /// Compares a cluster with what is staged. An object that the archive has is not obsolete: it stays until it
    /// is overwritten, so that no provider sees it deleted.
    pub fn add_cluster(&mut self, state: &Snapshot, cluster: &ClusterName) -> Loaded<()> {
        let successor = |record: &Record| staged_for(state, record.key());
        let mut lacking = Vec::from_iter(
            state.open(cluster)?.content().filter(|old| successor(old).is_none_or(|new| new.uid() != old.uid())),
        );
        // A namespace is judged after its objects, and the LogicalCluster is erased after all else.
        lacking.sort_by_key(|old| (old.key().resource == LOGICAL_CLUSTERS, old.key().resource == NAMESPACES));
        let mut needed_namespaces = HashSet::new();
        for old in lacking {
            let key = old.key();
            let is_needed = key.resource == NAMESPACES && needed_namespaces.contains(&key.name);
            let finalizer = controllers_finalizer(old);
            if is_needed || finalizer.is_some() {
                let Some(why) = why_it_cannot_stay(state, key) else {
                    needed_namespaces.insert(&key.namespace);
                    self.finalized.push(Arc::clone(old));
                    continue;
                };
                self.stranded.extend(finalizer.map(|finalizer| describe(state, key, &finalizer, why)));
            }
            // A LogicalCluster keeps its cluster closed until its successor takes its place.
            if key.resource != LOGICAL_CLUSTERS || successor(old).is_none() {
                self.erased.push(Arc::clone(old));
            }
        }
        Ok(())
    }

    /// Takes note of the top's Workspace, if another is about to take its place.
    pub fn add_replaced_workspace(&mut self, state: &Snapshot, old: &Record) {
        let describe = |finalizer: String| describe(state, old.key(), &finalizer, NAME_IS_TAKEN);
        self.stranded.extend(controllers_finalizer(old).map(describe));
    }

    /// Fails if an object would vanish before its controller has seen it deleted.
    pub fn check(&self) -> Result<()> {
        if self.stranded.is_empty() {
            return Ok(());
        }
        let advice = "Nothing was changed; delete these, wait until they are gone, and restore again";
        let why = format!("the restore would remove objects unfinalized: {}. {advice}", some_of(&self.stranded));
        Err(Status::new(409, "Conflict", why))
    }
}

fn controllers_finalizer(record: &Record) -> Option<String> {
    let metadata = record.metadata();
    let namespace = if record.key().resource == NAMESPACES { record.value() } else { Value::Null };
    let mut all = metadata["finalizers"].texts().chain(namespace["spec"]["finalizers"].texts());
    all.find(|finalizer| !is_servers_finalizer(finalizer)).map(String::from)
}

const NAME_IS_TAKEN: &str = "the archive has another object of that name";

fn why_it_cannot_stay(state: &Snapshot, key: &Key) -> Option<&'static str> {
    let is_staged = |key: &Key| staged_for(state, key).is_some();
    let is_bound = || {
        let binds =
            |binding: &Arc<Record>| Binding::of(binding).resources.iter().any(|bound| bound.stored_as == key.resource);
        staged_in(state, &key.cluster, &API_BINDINGS).iter().any(binds)
    };
    let is_served = || match key.resource.identity() {
        Some(_) => is_bound(),
        None => Api::is_fixed(&key.resource) || is_staged(&Key::new(&key.cluster, &CRDS, "", &crd_name(&key.resource))),
    };
    if !is_staged(&LogicalCluster::key(&key.cluster)) {
        Some("the archive lacks its workspace")
    } else if is_staged(key) {
        Some(NAME_IS_TAKEN)
    } else if [&API_BINDINGS, &CRDS, &WORKSPACES].iter().any(|holder| key.resource.is(holder)) {
        Some("the archive lacks it, and what it holds")
    } else if !is_served() {
        Some("the archive lacks its binding or CRD")
    } else {
        None
    }
}

fn describe(state: &Snapshot, key: &Key, finalizer: &str, why: &str) -> String {
    let object = name_of(LogicalCluster::path_of(state, &key.cluster).as_str(), key);
    format!("{object} has the finalizer {finalizer}, and {why}")
}
