//! The operator's limit on the workspaces below a workspace. It counts all levels, or children would escape it.

use warren_catalog::{Limits, LogicalCluster, locate};
use warren_meta::well_known::resources::WORKSPACES;
use warren_meta::{Resource, Result, WorkspacePath};
use warren_store::Snapshot;

use crate::change::Change;

/// Returns how many children the new Workspace's parent may have in all, if there is a limit on it or above it.
pub(crate) fn room(change: &Change<'_>, state: &Snapshot, defaults: Limits) -> Result<Option<RoomForChildren>> {
    if !change.is(&WORKSPACES) {
        return Ok(None);
    }
    let cluster = &change.key.cluster;
    let stored_as = &change.key.resource;
    let mut tightest: Option<RoomForChildren> = None;
    for path in std::iter::successors(Some(LogicalCluster::path_of(state, cluster)), WorkspacePath::parent) {
        let Some(max) = locate(state, &path).and_then(|above| defaults.of(state, &above).workspaces) else { continue };
        let free = max.saturating_sub(count(state, &path, stored_as, max));
        let why = format!("{path} has {max} workspaces below it, which is its limit");
        if free == 0 {
            return Err(change.forbidden(why));
        }
        let children = state.count(cluster, stored_as, None) + free;
        tightest = tightest.filter(|known| known.children <= children).or(Some(RoomForChildren { children, why }));
    }
    Ok(tightest)
}

pub(crate) struct RoomForChildren {
    pub children: usize,
    /// The message for the create that finds no room.
    pub why: String,
}

/// Counts the workspaces below `top`, and stops once it has reached `most`.
fn count(state: &Snapshot, top: &WorkspacePath, stored_as: &Resource, most: usize) -> usize {
    let mut found = 0;
    let mut parents = vec![top.clone()];
    while let Some(path) = parents.pop() {
        let Some(cluster) = locate(state, &path) else { continue };
        found += state.count(&cluster, stored_as, None);
        if found >= most {
            break;
        }
        parents.extend(state.list(&cluster, stored_as, None).filter_map(|child| path.join(&child.key().name)));
    }
    found
}
