//! Moving an object from kubectl's client-side apply to server-side apply, and back.

use serde_json::Value;
use warren_budget::tree::json_fits;
use warren_meta::{Object, annotations_fit};

use super::check::check;
use super::entries::MANAGED_FIELDS;
use super::fields::{Changes, claimed};
use super::set::FieldSet;
use super::shape::Shape;
use crate::value::go_json;

pub const KUBECTL: &str = "kubectl";
const ANNOTATION: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// What client-side apply set and nobody has changed since. kubectl takes that over without a conflict.
pub fn untouched_fields(live: &Value, api_version: &str, shape: Shape) -> Option<FieldSet> {
    let last: Value =
        serde_json::from_str(live.annotation(ANNOTATION).filter(|text| json_fits(text.as_bytes()))?).ok()?;
    let mut content = live.clone();
    content.unset(&MANAGED_FIELDS);
    // As in kube-apiserver, duplicate list items on either side rule a takeover out.
    if last["apiVersion"] != api_version || check(&last, shape).is_err() || check(&content, shape).is_err() {
        return None;
    }
    let changes = Changes::between(&last, live, shape);
    let mut fields = claimed(&last, shape);
    fields.subtract(changes.written.root());
    fields.subtract(changes.removed.root());
    Some(fields)
}

/// Keeps an annotation that is there up to date, or drops it if it no longer fits.
pub fn refresh(object: &mut Value, config: &Value) {
    if object.annotation(ANNOTATION).is_none_or(str::is_empty) {
        return;
    }
    let mut config = config.clone();
    config.unset(&["metadata", "annotations", ANNOTATION]);
    object.set_annotation(ANNOTATION, &(go_json("", &config) + "\n"));
    if !annotations_fit(&object["metadata"]["annotations"]) {
        object.remove_annotation(ANNOTATION);
    }
}
