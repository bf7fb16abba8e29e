//! The order in which changes travel between shards.

use warren_catalog::{RECEIPTS, Receipt};
use warren_meta::well_known::resources::{API_EXPORTS, LOGICAL_CLUSTERS, WORKSPACE_TYPES, WORKSPACES};
use warren_meta::{Key, Resource};

use crate::position::POSITIONS;

/// What is offered comes after all that guards it and goes before it, and a receipt comes after all that it speaks of.
pub(crate) fn rank(key: &Key, is_gone: bool) -> u8 {
    let is = |resource: &Resource| key.resource.is(resource);
    match is_gone {
        // A shard notes how far it has seen before it stores any of that.
        _ if key.resource == POSITIONS => 0,
        _ if Receipt::presence_of(key).is_some() => 8,
        _ if key.resource == RECEIPTS => 7,
        true if is(&API_EXPORTS) || is(&WORKSPACE_TYPES) => 1,
        true if is(&LOGICAL_CLUSTERS) => 6,
        false if is(&LOGICAL_CLUSTERS) => 2,
        false if is(&API_EXPORTS) || is(&WORKSPACE_TYPES) => 4,
        false if is(&WORKSPACES) => 5,
        _ => 3,
    }
}
