//! Some fields are judged by what their user may do outside the workspace. A tenant's webhook or policy also mutates
//! the requests of more powerful users, so it must leave those fields as they were sent.

use serde_json::Value;
use warren_meta::well_known::finalizers;
use warren_meta::well_known::resources::{API_BINDINGS, CACHED_SLICES, ENDPOINT_SLICES};
use warren_meta::{Object, Result};

use crate::Change;

pub(super) fn check(change: &Change<'_>, sent: &Value, mutated: &Value) -> Result<()> {
    let (field, finalizer) = if change.is(&API_BINDINGS) {
        ("reference", Some(finalizers::API_BINDING))
    } else if change.is(&ENDPOINT_SLICES) {
        ("export", None)
    } else if change.is(&CACHED_SLICES) {
        ("cachedResource", None)
    } else {
        return Ok(());
    };
    if sent["spec"][field] != mutated["spec"][field] {
        return Err(change.forbidden(format_args!("a webhook or policy may not change spec.{field}")));
    }
    match finalizer.filter(|finalizer| sent.has_finalizer(finalizer) && !mutated.has_finalizer(finalizer)) {
        Some(finalizer) => Err(change.forbidden(format_args!("a webhook or policy may not remove {finalizer}"))),
        None => Ok(()),
    }
}
