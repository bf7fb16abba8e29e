//! What a clone's objects must not take over from their originals.
//!
//! A status and a finalizer say that a controller has made something for the object, such as a database. With them, a
//! clone would pass for the owner of the original's, and deleting the clone would destroy it.

use serde_json::Value;
use warren_admission::is_reserved_group;
use warren_meta::well_known::finalizers;
use warren_meta::well_known::resources::{LOGICAL_CLUSTERS, NAMESPACES, WORKSPACES};
use warren_meta::{Key, Object};

use crate::restore::contents::is_fixed;
use crate::restore::obsolete::is_servers_finalizer;

pub(super) fn start_afresh(key: &Key, object: &mut Value) {
    // The server adds the terminators' finalizer from the workspace's type, as it does for any new workspace.
    let stays = |finalizer: &Value| is_servers_finalizer(finalizer.text()) || finalizer == finalizers::TERMINATORS;
    retain(object, &["metadata", "finalizers"], stays);
    if key.resource == NAMESPACES {
        retain(object, &["spec", "finalizers"], stays);
    }
    // The status of the server's own kinds is the server's, and is rewritten for the clone.
    if !is_fixed(&key.resource) && !is_reserved_group(key.resource.group()) {
        object.unset(&["status"]);
        retain(object, &["metadata", "managedFields"], |entry| entry["subresource"] != "status");
    }
}

/// Whether the object was deleted, and only the finalizers that it has lost still held it.
pub(crate) fn is_gone(key: &Key, object: &Value) -> bool {
    let holds_others = [&LOGICAL_CLUSTERS, &NAMESPACES, &WORKSPACES].iter().any(|holder| key.resource.is(holder));
    object.is_deleting() && object["metadata"]["finalizers"].items().is_empty() && !holds_others
}

/// A list that becomes empty goes.
fn retain(object: &mut Value, path: &[&str], stays: impl Fn(&Value) -> bool) {
    if let Some(Value::Array(mut items)) = object.unset(path) {
        items.retain(stays);
        if !items.is_empty() {
            object.set(path, items);
        }
    }
}
