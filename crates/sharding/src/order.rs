//! The order in which changes travel between shards.

use warren_catalog::{RECEIPTS, Receipt};
use warren_meta::well_known::resources::{API_EXPORTS, LOGICAL_CLUSTERS, WORKSPACE_TYPES, WORKSPACES};
use warren_meta::{Key, Resource};

/// What is offered comes after all that guards it and goes before it, and a receipt comes after all that it speaks of.
pub(crate) fn rank(key: &Key, is_gone: bool) -> u8 {
    let is = |resource: &Resource| key.resource.is(resource);
    match is_gone {
        _ if Receipt::presence_of(key).is_some() => 7,
        _ if key.resource == RECEIPTS => 6,
        true if is(&API_EXPORTS) || is(&WORKSPACE_TYPES) => 0,
        true if is(&LOGICAL_CLUSTERS) => 5,
        false if is(&LOGICAL_CLUSTERS) => 1,
        false if is(&API_EXPORTS) || is(&WORKSPACE_TYPES) => 3,
        false if is(&WORKSPACES) => 4,
        _ => 2,
    }
}
