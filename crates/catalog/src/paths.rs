//! Which path is which logical cluster.

use std::borrow::Cow;

use warren_meta::{ClusterName, WorkspacePath};
use warren_store::{Record, Snapshot, Term};

use crate::cluster::{LogicalCluster, is_orphaned};
use crate::orphan::is_disowned;

fn path_term(path: &str) -> Term {
    Term::new(&["path", path])
}

pub(crate) fn index(record: &Record, terms: &mut Vec<Term>) {
    if !is_orphaned(record) {
        terms.push(path_term(LogicalCluster::of(record).path.as_str()));
    }
}

/// Returns the cluster that has this canonical path. An orphan has none, even before it is labelled.
fn at_path(state: &Snapshot, path: &str) -> Option<ClusterName> {
    let mut candidates = state.lookup(path_term(path));
    let first = candidates.next()?;
    let second = candidates.next();
    // This shard labels its own orphans at once, so the usual request needs no further look.
    if second.is_none() && !first.is_mirror() {
        return Some(first.key().cluster.clone());
    }
    let named = [first].into_iter().chain(second).chain(candidates).filter(|logical| !is_disowned(state, logical));
    named.min_by_key(|logical| logical.is_mirror()).map(|logical| logical.key().cluster.clone())
}

/// Returns the cluster at a path, which may also be a cluster's name or start with one.
pub fn locate(state: &Snapshot, path: &WorkspacePath) -> Option<ClusterName> {
    if let Some(name) = ClusterName::parse(path.as_str()) {
        return (name.is_system() || LogicalCluster::record(state, &name).is_some()).then_some(name);
    }
    at_path(state, path.as_str()).or_else(|| {
        let (first, rest) = path.as_str().split_once(':')?;
        let top = LogicalCluster::record(state, &ClusterName::parse(first)?)?;
        // An orphan's former path may be another tenant's by now.
        if is_orphaned(top) || (top.is_mirror() && is_disowned(state, top)) {
            return None;
        }
        at_path(state, &format!("{}:{rest}", LogicalCluster::of(top).path))
    })
}

/// Returns the cluster that a reference in an object of `from` names. No path means `from` itself.
pub(crate) fn follow(state: &Snapshot, from: &ClusterName, path: &str) -> Option<ClusterName> {
    if path.is_empty() {
        return Some(from.clone());
    }
    locate(state, &WorkspacePath::parse(path)?).filter(|cluster| !cluster.is_system())
}

/// Returns the name of a user's home workspace.
pub fn home_cluster(user: &str) -> ClusterName {
    ClusterName::parse(&warren_meta::digest::sha224_base36(user, 8)).expect("letters and digits are a name")
}

/// `user:<name>` stands for that user's home, whatever the name is made of.
pub fn without_home_alias(path: &str) -> Cow<'_, str> {
    let Some(rest) = path.strip_prefix("user:") else { return path.into() };
    let (user, below) = rest.split_at(rest.find(':').unwrap_or(rest.len()));
    format!("{}{below}", home_cluster(user)).into()
}
