//! The named schemas of a document, in the form of OpenAPI v3.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::{Map, Value, json};
use warren_apis::{Definitions, Kind, REF_PREFIX, delete_options};
use warren_meta::{Object, SmolStr};

const META: &str = "io.k8s.apimachinery.pkg.apis.meta.v1";
const GVK: &str = "x-kubernetes-group-version-kind";

/// What each kind's schema is called.
#[derive(Default)]
pub(super) struct Names(HashMap<(SmolStr, SmolStr), String>);

impl Names {
    pub fn of(&self, kind: &Kind) -> String {
        self.0.get(&key(kind)).cloned().unwrap_or_else(|| custom_name(kind, &kind.kind))
    }

    pub fn of_list(&self, kind: &Kind) -> String {
        self.0.get(&key(kind)).map_or_else(|| custom_name(kind, &kind.list_kind), |name| format!("{name}List"))
    }
}

fn key(kind: &Kind) -> (SmolStr, SmolStr) {
    (kind.api_version.clone(), kind.kind.clone())
}

/// Such as `com.example.v1.Widget`.
fn custom_name(kind: &Kind, last: &str) -> String {
    let group = if kind.group.is_empty() { "core" } else { &kind.group };
    group.rsplit('.').chain([kind.version.as_str(), last]).collect::<Vec<_>>().join(".")
}

pub(super) fn meta(name: &str) -> String {
    format!("{META}.{name}")
}

pub(super) fn reference(name: &str) -> Value {
    json!({"$ref": format!("{REF_PREFIX}{name}")})
}

pub(super) fn gvk(kind: &Kind, name: &str) -> Value {
    json!({"group": kind.group, "version": kind.version, "kind": name})
}

/// Returns the schemas of the built-in kinds among these, and of the types that all kinds refer to.
pub(super) fn built_in(kinds: &[Arc<Kind>]) -> (Map<String, Value>, Names) {
    let mut definitions = Definitions::default();
    let mut names = Names::default();
    let described = kinds.iter().flat_map(|kind| &kind.subresources).filter(|subresource| !subresource.is_stream());
    let bodies = described.filter_map(|subresource| subresource.body());
    let all: Vec<&Arc<Kind>> = kinds.iter().chain(bodies).chain([delete_options()]).collect();
    for kind in &all {
        names.0.extend(kind.describe(&mut definitions).map(|name| (key(kind), name)));
    }
    let mut schemas = definitions.finish();
    all.iter().filter(|kind| kind.is_builtin()).for_each(|kind| add(kind, &names, &mut schemas));
    schemas.values_mut().for_each(|schema| walk(schema, &mut isolate_reference));
    (schemas, names)
}

/// Returns the schemas of a custom kind and its list, and none for a built-in kind.
pub(super) fn of_custom(kind: &Kind, names: &Names) -> Map<String, Value> {
    let mut schemas = Map::new();
    if !kind.is_builtin() {
        add(kind, names, &mut schemas);
    }
    schemas.values_mut().for_each(|schema| walk(schema, &mut isolate_reference));
    schemas
}

fn add(kind: &Kind, names: &Names, schemas: &mut Map<String, Value>) {
    let schema = schemas.entry(names.of(kind)).or_insert_with(|| custom(kind));
    schema[GVK] = json!([gvk(kind, &kind.kind)]);
    if kind.verbs.contains(&"list") {
        schemas.entry(names.of_list(kind)).or_insert_with(|| list(kind, names));
    }
}

/// Visits the nodes that say where values are, each after those below it.
pub(super) fn walk(schema: &mut Value, visit: &mut impl FnMut(&mut Value)) {
    let Some(node) = schema.as_object_mut() else { return };
    for (keyword, child) in node {
        match (keyword.as_str(), child) {
            ("properties", Value::Object(properties)) => properties.values_mut().for_each(|child| walk(child, visit)),
            ("items" | "additionalProperties", child) => walk(child, visit),
            _ => {}
        }
    }
    visit(schema);
}

/// OpenAPI 3.0 ignores whatever stands beside a `$ref`.
fn isolate_reference(schema: &mut Value) {
    if schema.as_object().is_some_and(|node| node.len() > 1)
        && let Some(target) = schema.unset(&["$ref"])
    {
        schema["allOf"] = json!([{"$ref": target}]);
    }
}

fn custom(kind: &Kind) -> Value {
    let source = kind.source_schema().and_then(|source| serde_json::from_str(source).ok());
    let mut schema = source.filter(Value::is_object).unwrap_or_else(|| json!({"type": "object"}));
    walk(&mut schema, &mut |node| {
        if node["x-kubernetes-embedded-resource"] == true {
            add_resource_fields(node, "ObjectMeta");
            let mut required: Vec<_> =
                node["required"].texts().filter(|name| !["kind", "apiVersion"].contains(name)).collect();
            required.extend(["kind", "apiVersion"]);
            node["required"] = required.into();
        }
        if node["x-kubernetes-int-or-string"] == true && node["anyOf"].is_null() && node["allOf"].is_null() {
            node["anyOf"] = json!([{"type": "integer"}, {"type": "string"}]);
        }
    });
    add_resource_fields(&mut schema, "ObjectMeta");
    if !kind.selectable_fields().is_empty() {
        let field = |name: &SmolStr| json!({"fieldPath": name});
        schema["x-kubernetes-selectable-fields"] = kind.selectable_fields().iter().map(field).collect();
    }
    schema
}

fn add_resource_fields(schema: &mut Value, metadata_type: &str) {
    let mut metadata = reference(&meta(metadata_type));
    metadata["description"] = "The standard metadata.".into();
    let text = |description: &str| json!({"type": "string", "description": description});
    schema.set(&["properties", "apiVersion"], text("The group and version of the object's schema."));
    schema.set(&["properties", "kind"], text("The object's kind."));
    schema.set(&["properties", "metadata"], metadata);
}

fn list(kind: &Kind, names: &Names) -> Value {
    let mut schema = json!({
        "type": "object",
        "description": format!("A list of {}.", kind.plural),
        "required": ["items"],
        "properties": {"items": {"type": "array", "description": "The objects.", "items": reference(&names.of(kind))}},
        GVK: [gvk(kind, &kind.list_kind)],
    });
    add_resource_fields(&mut schema, "ListMeta");
    schema
}
