//! Some fields are judged by what their user may do outside the workspace. A tenant's webhook or policy also mutates
//! the requests of more powerful users, so it must leave those fields as they were sent.

use serde_json::Value;
use warren_meta::well_known::finalizers;
use warren_meta::well_known::resources::{API_BINDINGS, CACHED_SLICES, ENDPOINT_SLICES};
use warren_meta::{Object, Result};

use crate::Change;

pub(super) fn check(change: &Change<'_>, sent: &Value, mutated: &Value) -> Result<()> {
    let (paths, finalizer): (&[&[&str]], _) = if change.is(&API_BINDINGS) {
        (&[&["spec", "reference"]], Some(finalizers::API_BINDING))
    } else if change.is(&ENDPOINT_SLICES) {
        (&[&["spec", "export"]], None)
    } else if change.is(&CACHED_SLICES) {
        (&[&["spec", "cachedResource"]], None)
    } else {
        return Ok(());
    };
    if let Some(path) = paths.iter().find(|path| at(sent, path) != at(mutated, path)) {
        return Err(change.forbidden(format_args!("a webhook or policy may not change {}", path.join("."))));
    }
    match finalizer.filter(|finalizer| sent.has_finalizer(finalizer) && !mutated.has_finalizer(finalizer)) {
        Some(finalizer) => Err(change.forbidden(format_args!("a webhook or policy may not remove {finalizer}"))),
        None => Ok(()),
    }
}

fn at<'a>(object: &'a Value, path: &[&str]) -> &'a Value {
    path.iter().fold(object, |value, step| &value[step])
}
