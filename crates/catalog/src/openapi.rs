//! OpenAPI documents, as pure functions of the kinds that they describe.
//!
//! A document is written one kind at a time, since its whole tree would take twenty times its text.

mod gnostic;
mod operations;
mod schemas;
mod swagger;
#[cfg(test)]
mod tests;

use std::collections::HashSet;
use std::sync::Arc;

use prost::Message;
use serde_json::{Map, Value, json};
use warren_apis::Kind;
use warren_budget::MemoryBudget;
use warren_meta::{Result, Status};

use self::operations::{Operation, Parameter};
use self::schemas::{Names, reference};

/// Some of a document's paths and named schemas.
struct Part {
    paths: Map<String, Value>,
    schemas: Map<String, Value>,
}

/// The v3 document of the kinds of one group version.
pub fn v3(kinds: &[Arc<Kind>]) -> Result<Vec<u8>> {
    let head = format!(r#"{{"openapi":"3.0.0","info":{},"components":{{"schemas":{{"#, info());
    to_json(head, parts(kinds, v3_parameter, v3_operation), "}}")
}

/// The v3 document of a URL that only tells of others.
pub(crate) fn v3_of_document(path: &str) -> Value {
    let answer = json!({"description": "OK", "content": {"application/json": {"schema": {"type": "object"}}}});
    json!({"openapi": "3.0.0", "info": info(), "paths": {format!("/{path}/"): {"get": {"responses": {"200": answer}}}}})
}

/// The v2 document of all the kinds of a workspace.
pub fn v2_json(kinds: &[Arc<Kind>]) -> Result<Vec<u8>> {
    to_json(format!(r#"{{"swagger":"2.0","info":{},"definitions":{{"#, info()), swagger::parts(kinds), "}")
}

/// Returns the same in gnostic's protobuf, which is the only form of v2 that Go clients read.
pub fn v2_protobuf(kinds: &[Arc<Kind>]) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    // Messages that follow each other are read as one, with their lists joined.
    for Part { paths, schemas } in swagger::parts(kinds) {
        let mut document = json!({"swagger": "2.0", "info": info()});
        (document["paths"], document["definitions"]) = (paths.into(), schemas.into());
        bytes.extend(gnostic::Document::from(&document).encode_to_vec());
        check_size(bytes.len())?;
    }
    Ok(bytes)
}

/// `head` ends by opening the map of schemas, and `after_schemas` closes what it has opened.
fn to_json(head: String, parts: impl Iterator<Item = Part>, after_schemas: &str) -> Result<Vec<u8>> {
    let (mut document, mut paths) = (head.into_bytes(), br#","paths":{"#.to_vec());
    for part in parts {
        append_entries(&mut document, &part.schemas);
        append_entries(&mut paths, &part.paths);
        check_size(document.len() + paths.len())?;
    }
    document.extend_from_slice(after_schemas.as_bytes());
    document.append(&mut paths);
    document.extend_from_slice(b"}}");
    Ok(document)
}

fn append_entries(open_map: &mut Vec<u8>, entries: &Map<String, Value>) {
    for (name, value) in entries {
        let comma = if open_map.ends_with(b"{") { "" } else { "," };
        open_map.extend_from_slice(format!("{comma}{}:{value}", json!(name)).as_bytes());
    }
}

/// A buffer that grows takes twice its length.
fn check_size(bytes: usize) -> Result<()> {
    let most = MemoryBudget::current().one_request() / 2;
    if bytes as u64 > most { Err(too_large(most)) } else { Ok(()) }
}

pub(crate) fn too_large(most: u64) -> Status {
    Status::too_large(format_args!(
        "a document of all these APIs takes more than {most} bytes, which is the most that --memory-limit allows"
    ))
}

/// The first part has the schemas of built-in types, and each other is for one kind. Of equal names, the first counts.
fn parts(
    kinds: &[Arc<Kind>],
    parameter: fn(&Parameter) -> Value,
    add_bodies: fn(&Operation, &mut Value),
) -> impl Iterator<Item = Part> {
    let (schemas, names) = schemas::built_in(kinds);
    let mut taken: HashSet<String> = schemas.keys().cloned().collect();
    let of_kinds = kinds.iter().map(move |kind| {
        let (mut paths, mut schemas) = (paths(kind, &names, parameter, add_bodies), schemas::of_custom(kind, &names));
        paths.retain(|path, _| taken.insert(path.clone()));
        schemas.retain(|name, _| taken.insert(name.clone()));
        Part { paths, schemas }
    });
    [Part { paths: Map::new(), schemas }].into_iter().chain(of_kinds)
}

fn info() -> Value {
    json!({"title": "Warren", "version": env!("CARGO_PKG_VERSION")})
}

/// The two versions differ in how they write a parameter, and in where an operation has its bodies.
fn paths(
    kind: &Kind,
    names: &Names,
    parameter: fn(&Parameter) -> Value,
    add_bodies: fn(&Operation, &mut Value),
) -> Map<String, Value> {
    let mut paths = Map::new();
    for operation in operations::of(kind, names) {
        let item = paths.entry(&operation.path).or_insert(Value::Null);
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
