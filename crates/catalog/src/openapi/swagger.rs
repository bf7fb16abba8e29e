//! The v2 document. Clients validate by it, so what v2 cannot express is left open, never made stricter.

use std::sync::Arc;

use serde_json::{Value, json};
use warren_apis::{Kind, REF_PREFIX};
use warren_meta::Object;

use super::Part;
use super::operations::{ANSWER_TYPES, Operation, Parameter};
use super::schemas::walk;

pub(super) fn parts(kinds: &[Arc<Kind>]) -> impl Iterator<Item = Part> {
    super::parts(kinds, parameter, add_bodies).map(|mut part| {
        part.schemas.values_mut().for_each(|schema| walk(schema, &mut downgrade));
        part
    })
}

fn reference(name: &str) -> String {
    format!("#/definitions/{name}")
}

fn parameter(parameter: &Parameter) -> Value {
    let mut written = parameter.without_type();
    written["type"] = parameter.ty.into();
    written
}

fn add_bodies(operation: &Operation, written: &mut Value) {
    if let (Some(body), Some(parameters)) = (&operation.body, written["parameters"].as_array_mut()) {
        let schema = json!({"$ref": reference(&body.schema)});
        parameters.push(json!({"name": "body", "in": "body", "required": body.required, "schema": schema}));
        written["consumes"] = body.types.into();
    }
    written["produces"] = ANSWER_TYPES.into();
    for (code, description) in operation.successes {
        written["responses"][*code] =
            json!({"description": description, "schema": {"$ref": reference(&operation.answer)}});
    }
}

fn downgrade(schema: &mut Value) {
    let target =
        schema.get("$ref").unwrap_or(&schema["allOf"][0]["$ref"]).text().strip_prefix(REF_PREFIX).map(reference);
    let nullable = schema["nullable"] == true;
    let open = schema["x-kubernetes-preserve-unknown-fields"] == true;
    // Clients take a null for a missing field. `nullable` is still on the nodes below, and goes now.
    let mut may_be_null = Vec::new();
    for (name, property) in schema.get_mut("properties").and_then(Value::as_object_mut).into_iter().flatten() {
        may_be_null.extend(property.unset(&["nullable"]).filter(|nullable| *nullable == true).map(|_| name.clone()));
    }
    schema.unset(&["items", "nullable"]);
    schema.unset(&["additionalProperties", "nullable"]);
    let is_root = schema.get("x-kubernetes-group-version-kind").is_some();
    let node = schema.map_at(&[]);
    node.retain(|keyword, value| match (keyword.as_str(), value) {
        ("allOf" | "anyOf" | "oneOf" | "not" | "default", _) => false,
        ("properties" | "items", _) => !nullable && !open,
        ("type", ty) => is_root || !(nullable || (open && matches!(ty.text(), "array" | "object"))),
        ("required", Value::Array(required)) => {
            required.retain(|name| may_be_null.binary_search_by(|null| null.as_str().cmp(name.text())).is_err());
            !required.is_empty()
        }
        _ => true,
    });
    node.extend(target.map(|target| ("$ref".into(), target.into())));
}
