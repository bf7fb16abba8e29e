//! The operator's limit on the workspaces below a workspace. It counts all levels, or children would escape it.
//!
//! The counts come from the directory. Of the ancestors, only one that has a limit of its own is woken.

use warren_catalog::{Limits, LogicalCluster, locate};
use warren_meta::well_known::resources::{LOGICAL_CLUSTERS, WORKSPACES};
use warren_meta::{ClusterName, Resource, Result, WorkspacePath};
use warren_store::{Loaded, Record, SharedTerm, Snapshot, Term};

use crate::change::Change;

fn own_limit_term() -> SharedTerm {
    SharedTerm::new(&["limits its workspaces"])
}

pub(crate) fn index(record: &Record, terms: &mut Vec<Term>) {
    if record.key().resource == LOGICAL_CLUSTERS && LogicalCluster::of(record).limits.workspaces.is_some() {
        terms.push(own_limit_term().into());
    }
}

/// Returns how many children the new Workspace's parent may have in all, if there is a limit on it or above it.
pub(crate) fn room(change: &Change<'_>, state: &Snapshot, defaults: Limits) -> Result<Option<RoomForChildren>> {
    if !change.is(&WORKSPACES) {
        return Ok(None);
    }
    let cluster = &change.key.cluster;
    let stored_as = &change.key.resource;
    let mut tightest: Option<RoomForChildren> = None;
    for path in std::iter::successors(Some(LogicalCluster::path_of(state, cluster)), WorkspacePath::parent) {
        let Some(above) = locate(state, &path)? else { continue };
        let Some(max) = limit_of(state, &above, defaults)? else { continue };
        let free = max.saturating_sub(count(state, &path, stored_as, max));
        let why = format!("{path} has {max} workspaces below it, which is its limit");
        if free == 0 {
            return Err(change.forbidden(why));
        }
        let children = state.count(cluster, stored_as) + free;
        tightest = tightest.filter(|known| known.children <= children).or(Some(RoomForChildren { children, why }));
    }
    Ok(tightest)
}

pub(crate) struct RoomForChildren {
    pub children: usize,
    /// The message for the create that finds no room.
    pub why: String,
}

fn limit_of(state: &Snapshot, cluster: &ClusterName, defaults: Limits) -> Loaded<Option<usize>> {
    if state.has_term(cluster, own_limit_term()) {
        return Ok(defaults.of(state, cluster)?.workspaces);
    }
    // All tenants are below root, so the default does not hold there.
    Ok(defaults.workspaces.filter(|max| *max > 0 && *cluster != ClusterName::ROOT))
}

/// Counts the workspaces below `top`, and stops once it has reached `most`.
fn count(state: &Snapshot, top: &WorkspacePath, stored_as: &Resource, most: usize) -> usize {
    let is_within = |path: &WorkspacePath| {
        path.as_str().strip_prefix(top.as_str()).is_some_and(|rest| rest.is_empty() || rest.starts_with(':'))
    };
    let mut found = 0;
    for parent in state.holders_of(stored_as) {
        if state.listing(parent).is_some_and(|listing| !listing.is_orphaned && is_within(&listing.path)) {
            found += state.count(parent, stored_as);
            if found >= most {
                break;
            }
        }
    }
    found
}
