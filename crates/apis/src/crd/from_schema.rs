//! From an APIResourceSchema to a CustomResourceDefinition.

use serde_json::{Value, json};
use warren_meta::Object;

use super::groups::{APPROVAL, name_of};
use crate::NAME_VALIDATION;
use crate::path::Path;
use crate::strategy::items_mut;
use crate::wire::canonical;
use crate::wire::layout::SCHEMA_PROPS;
use crate::workloads::BUILT_IN;

/// The CRD that serves the same API as an APIResourceSchema. It is named as a CRD must be, and has no status.
pub fn crd_from_resource_schema(resource_schema: &Value) -> Value {
    let mut spec = resource_schema["spec"].clone();
    let name_validation = spec.unset(&["nameValidation"]);
    for version in items_mut(&mut spec, "versions") {
        let mut schema = version.unset(&["schema"]).unwrap_or_default();
        // This drops the keywords that a CRD cannot have. Validation has refused whatever makes it fail.
        let _ = canonical::part(&mut schema, *SCHEMA_PROPS, &Path::ROOT, &mut canonical::Notes::default());
        version.set(&["schema", "openAPIV3Schema"], schema);
    }
    let name = name_of(&spec);
    let mut crd = json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": name},
        "spec": spec,
    });
    if name_validation.is_some_and(|rule| rule == "PathSegmentName") {
        crd.set_annotation(NAME_VALIDATION, "path-segment");
    }
    for key in [APPROVAL, BUILT_IN] {
        if let Some(value) = resource_schema.annotation(key) {
            crd.set_annotation(key, value);
        }
    }
    crd
}
