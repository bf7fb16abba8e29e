//! OpenAPI documents, as pure functions of the kinds that they describe.

mod gnostic;
mod operations;
mod schemas;
mod swagger;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use prost::Message;
use serde_json::{Map, Value, json};
use warren_apis::Kind;

use self::operations::{Operation, Parameter};
use self::schemas::{Names, reference};

/// The v3 document of the kinds of one group version.
pub fn v3(kinds: &[Arc<Kind>]) -> Vec<u8> {
    let (schemas, names) = schemas::collect(kinds);
    let mut document = json!({"openapi": "3.0.0", "info": info()});
    document["paths"] = paths(kinds, &names, v3_parameter, v3_operation);
    document["components"]["schemas"] = schemas.into();
    document.to_string().into_bytes()
}

/// The v3 document of a URL that only tells of others.
pub(crate) fn v3_of_document(path: &str) -> Value {
    let answer = json!({"description": "OK", "content": {"application/json": {"schema": {"type": "object"}}}});
    json!({"openapi": "3.0.0", "info": info(), "paths": {format!("/{path}/"): {"get": {"responses": {"200": answer}}}}})
}

/// The v2 document of all the kinds of a workspace.
pub fn v2_json(kinds: &[Arc<Kind>]) -> Vec<u8> {
    swagger::document(kinds).to_string().into_bytes()
}

/// Returns the same in gnostic's protobuf, which is the only form of v2 that Go clients read.
pub fn v2_protobuf(kinds: &[Arc<Kind>]) -> Vec<u8> {
    gnostic::Document::from(&swagger::document(kinds)).encode_to_vec()
}

fn info() -> Value {
    json!({"title": "Warren", "version": env!("CARGO_PKG_VERSION")})
}

/// The two versions differ in how they write a parameter, and in where an operation has its bodies.
fn paths(
    kinds: &[Arc<Kind>],
    names: &Names,
    parameter: fn(&Parameter) -> Value,
    add_bodies: fn(&Operation, &mut Value),
) -> Value {
    let mut paths = Value::from(Map::new());
    for operation in kinds.iter().flat_map(|kind| operations::of(kind, names)) {
        let item = &mut paths[&operation.path];
        let in_path = operation.path_parameters().map(parameter).collect::<Vec<_>>();
        if !in_path.is_empty() {
            item["parameters"] = in_path.into();
        }
        let mut written = json!({
            "description": operation.description,
            "operationId": operation.id,
            "tags": [operation.tag],
            "x-kubernetes-action": operation.action,
            "x-kubernetes-group-version-kind": operation.gvk,
        });
        written["parameters"] = operation.query.iter().copied().flatten().map(parameter).collect();
        add_bodies(&operation, &mut written);
        item[operation.method] = written;
    }
    paths
}

fn v3_parameter(parameter: &Parameter) -> Value {
    let mut written = parameter.without_type();
    written["schema"] = json!({"type": parameter.ty});
    written
}

fn v3_operation(operation: &Operation, written: &mut Value) {
    let content = |types: &[&str], name: &str| -> Value {
        types.iter().map(|ty| (*ty, json!({"schema": reference(name)}))).collect()
    };
    if let Some(body) = &operation.body {
        written["requestBody"] = json!({"required": body.required, "content": content(body.types, &body.schema)});
    }
    for (code, description) in operation.successes {
        let content = content(operations::ANSWER_TYPES, &operation.answer);
        written["responses"][*code] = json!({"description": description, "content": content});
    }
}
