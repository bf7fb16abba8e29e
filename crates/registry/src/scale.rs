//! The scale subresource: a small object of its own that stands for one field of its parent.

use std::sync::Arc;

use serde_json::Value;
use warren_apis::{Kind, ScalePaths, Subresource};
use warren_catalog::Api;
use warren_meta::{Object, Result, Status};
use warren_store::Record;

use crate::Call;

/// Stands for replicas that the parent does not state, to tell whether a patch has set them.
const UNSTATED: i32 = i32::MIN;

pub(crate) fn is_asked(call: &Call) -> bool {
    call.subresource == Some(Subresource::Scale)
}

fn paths(kind: &Kind) -> Result<&ScalePaths> {
    kind.scale_paths().ok_or_else(Status::no_route)
}

pub(crate) fn answer(kind: &Kind, parent: &Record) -> Result<Arc<Record>> {
    let paths = paths(kind)?;
    let object = parent.value();
    if !paths.has_replicas(&object) {
        return Err(Status::internal(format_args!(
            "the spec replicas field \".{}\" does not exist",
            paths.spec_steps().join(".")
        )));
    }
    Record::detached(parent.key(), &paths.read(&object).map_err(Status::internal)?, parent.version())
}

/// The path to the replicas in a version of the resource, or `own` if that version does not say.
fn path_in<'a>(api: &'a Api, own: &'a ScalePaths, api_version: &str) -> Vec<&'a str> {
    let kind = api.definition.as_ref().and_then(|definition| definition.kind(api_version));
    kind.and_then(|kind| kind.scale_paths()).unwrap_or(own).spec_steps()
}

/// The Scale that stands for `parent`, with the owners of the replicas.
pub(crate) fn of(api: &Api, parent: &Value) -> Result<Value> {
    let paths = paths(&api.kind)?;
    let mut scale = paths.read(parent).map_err(Status::internal)?;
    if !paths.has_replicas(parent) {
        scale["spec"]["replicas"] = UNSTATED.into();
    }
    warren_patch::owners_to_scale(parent, |version| path_in(api, paths, version), &mut scale);
    Ok(scale)
}

/// The parent after `scale` has been written.
pub(crate) fn into_parent(api: &Api, scale: &Value, parent: &Value) -> Result<Value> {
    let kind = &api.kind;
    let paths = paths(kind)?;
    let mut parent = parent.clone();
    if scale["spec"]["replicas"] == UNSTATED {
        let path = &paths.spec_replicas;
        return Err(Status::bad_request(format_args!("the spec replicas field {path:?} cannot be empty")));
    }
    paths.write(&mut parent, scale);
    warren_patch::owners_from_scale(scale, |version| path_in(api, paths, version), &mut parent);
    kind.normalize(&mut parent).map_err(|why| Status::bad_request(format_args!("{}: {why}", parent.name())))?;
    Ok(parent)
}
