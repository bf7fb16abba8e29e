//! The workspaces of a type, and the types that extend it.

use std::collections::HashSet;

use warren_meta::well_known::resources::{LOGICAL_CLUSTERS, WORKSPACE_TYPES};
use warren_meta::{ClusterName, Key};
use warren_store::{Loaded, Record, SharedTerm, Snapshot, Term};

use crate::{LogicalCluster, TypeRef, WorkspaceType};

fn type_term(reference: &TypeRef) -> SharedTerm {
    SharedTerm::new(&["of type", &reference.path, &reference.name])
}

/// Returns the term of the types that extend one of this name, in any cluster.
pub fn heir_term(name: &str) -> SharedTerm {
    SharedTerm::new(&["extends", name])
}

fn bases(workspace_type: &Record) -> Vec<TypeRef> {
    WorkspaceType::of(workspace_type).spec().into_iter().flat_map(TypeRef::bases_in).collect()
}

/// Files a cluster under its type, and a type under the names of those that it extends.
pub fn index(record: &Record, terms: &mut Vec<Term>) {
    if record.key().resource == LOGICAL_CLUSTERS {
        terms.extend(LogicalCluster::of(record).workspace_type.as_ref().map(type_term).map(Term::from));
    } else if record.key().resource.is(&WORKSPACE_TYPES) {
        terms.extend(bases(record).iter().map(|base| Term::from(heir_term(&base.name))));
    }
}

/// Returns the clusters of the type under this key, as far as this shard has or mirrors them.
pub fn clusters_of_type<'a>(state: &'a Snapshot, key: &Key) -> impl Iterator<Item = &'a ClusterName> + use<'a> {
    state.clusters_under(term_of_type(state, key), None)
}

/// Returns the term under which those are filed.
pub fn term_of_type(state: &Snapshot, key: &Key) -> SharedTerm {
    let path = LogicalCluster::path_of(state, &key.cluster);
    type_term(&TypeRef { path: path.as_str().into(), name: key.name.clone() })
}

/// Returns the key of a type, and those of all that extend it, directly or not.
pub fn type_with_heirs(state: &Snapshot, key: &Key) -> Loaded<HashSet<Key>> {
    let mut found = HashSet::from([key.clone()]);
    let mut open = vec![key.clone()];
    while let Some(base) = open.pop() {
        for heir in state.lookup(heir_term(&base.name)) {
            let heir = heir?;
            if extends(state, heir, &base)? && found.insert(heir.key().clone()) {
                open.push(heir.key().clone());
            }
        }
    }
    Ok(found)
}

/// Whether `heir` directly extends the type under the key `base`.
pub fn extends(state: &Snapshot, heir: &Record, base: &Key) -> Loaded<bool> {
    for reference in bases(heir).iter().filter(|reference| reference.name == base.name) {
        if WorkspaceType::get(state, &heir.key().cluster, reference)?.is_some_and(|found| found.cluster == base.cluster)
        {
            return Ok(true);
        }
    }
    Ok(false)
}
