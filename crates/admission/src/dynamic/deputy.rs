//! Some fields are judged by what their user may do outside the workspace. A tenant's webhook or policy also mutates
//! the requests of more powerful users, so it must leave those fields as they were sent.

use serde::Deserialize;
use serde_json::Value;
use warren_meta::well_known::finalizers;
use warren_meta::well_known::resources::{API_BINDINGS, CACHED_SLICES, ENDPOINT_SLICES};
use warren_meta::{Object, Result};

use crate::change::Change;
use crate::spec::spec_of;

/// The references in the specs of those kinds. They are not validated yet, so they are compared as they are.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct References {
    reference: Value,
    export: Value,
    cached_resource: Value,
}

pub(super) fn check(change: &Change<'_>, sent: &Value, mutated: &Value) -> Result<()> {
    let keep = |name: &str, field: fn(References) -> Value| {
        // A spec that is no map refers to nothing.
        let read = |object| field(spec_of(object).unwrap_or_default());
        if read(sent) != read(mutated) {
            return Err(change.forbidden(format_args!("a webhook or policy may not change spec.{name}")));
        }
        Ok(())
    };
    if change.is(&API_BINDINGS) {
        keep("reference", |spec| spec.reference)?;
        let finalizer = finalizers::API_BINDING;
        if sent.has_finalizer(finalizer) && !mutated.has_finalizer(finalizer) {
            return Err(change.forbidden(format_args!("a webhook or policy may not remove {finalizer}")));
        }
    } else if change.is(&ENDPOINT_SLICES) {
        keep("export", |spec| spec.export)?;
    } else if change.is(&CACHED_SLICES) {
        keep("cachedResource", |spec| spec.cached_resource)?;
    }
    Ok(())
}
