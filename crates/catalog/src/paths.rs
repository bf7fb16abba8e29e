//! Which path is which logical cluster.

use std::borrow::Cow;

use warren_meta::{ClusterName, WorkspacePath};
use warren_store::{Loaded, Snapshot};

use crate::orphan::is_disowned;

fn is_mirror(state: &Snapshot, cluster: &ClusterName) -> bool {
    state.listing(cluster).is_some_and(|listing| listing.is_mirror)
}

/// Returns the cluster that has this canonical path. An orphan has none, even before it is labelled.
fn at_path(state: &Snapshot, path: &str) -> Loaded<Option<ClusterName>> {
    let mut candidates = state.clusters_at(path);
    let Some(first) = candidates.next() else { return Ok(None) };
    let second = candidates.next();
    // This shard labels its own orphans at once, so the usual request needs only the directory.
    if second.is_none() && !is_mirror(state, first) {
        return Ok(Some(first.clone()));
    }
    let mut named = Vec::new();
    for cluster in [first].into_iter().chain(second).chain(candidates) {
        if !is_disowned(state, cluster)? {
            named.push(cluster);
        }
    }
    Ok(named.into_iter().min_by_key(|cluster| is_mirror(state, cluster)).cloned())
}

/// Returns the cluster at a path, which may also be a cluster's name or start with one.
pub fn locate(state: &Snapshot, path: &WorkspacePath) -> Loaded<Option<ClusterName>> {
    if let Some(name) = ClusterName::parse(path.as_str()) {
        return Ok((name.is_system() || state.listing(&name).is_some()).then_some(name));
    }
    if let Some(cluster) = at_path(state, path.as_str())? {
        return Ok(Some(cluster));
    }
    let Some((first, rest)) = path.as_str().split_once(':') else { return Ok(None) };
    let Some(top) = ClusterName::parse(first) else { return Ok(None) };
    let Some(listing) = state.listing(&top) else { return Ok(None) };
    // An orphan's former path may be another tenant's by now.
    if listing.is_orphaned || (listing.is_mirror && is_disowned(state, &top)?) {
        return Ok(None);
    }
    at_path(state, &format!("{}:{rest}", listing.path))
}

/// Returns the cluster that a reference in an object of `from` names. No path means `from` itself.
pub(crate) fn follow(state: &Snapshot, from: &ClusterName, path: &str) -> Loaded<Option<ClusterName>> {
    if path.is_empty() {
        return Ok(Some(from.clone()));
    }
    let Some(path) = WorkspacePath::parse(path) else { return Ok(None) };
    Ok(locate(state, &path)?.filter(|cluster| !cluster.is_system()))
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
