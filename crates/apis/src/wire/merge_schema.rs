//! The schemas that guide patches and field ownership of built-in types.

use std::sync::{Arc, LazyLock};

use serde_json::{Map, Value, json};
use warren_schema::Schema;

use super::layout::{Field, Message, OBJECT_META, SCHEMA_PROPS, Shape, Ty};

static METADATA: LazyLock<Arc<Schema>> = LazyLock::new(|| Arc::new(compile(&message(*OBJECT_META))));

/// Adds the one shared ObjectMeta node, at the root and in embedded resources.
pub(crate) fn with_metadata(schema: &Schema) -> Arc<Schema> {
    Arc::new(schema.with_object_meta(&METADATA))
}

pub(crate) fn of(root: &'static Message) -> Arc<Schema> {
    with_metadata(&compile(&message(root)))
}

fn compile(source: &Value) -> Schema {
    Schema::compile(source).expect("a schema made from the table compiles")
}

fn message(message: &'static Message) -> Value {
    // It is recursive, and only ever found inside an atomic list.
    if std::ptr::eq(message, *SCHEMA_PROPS) {
        return anything();
    }
    let mut properties = Map::new();
    message.each_field(&mut |field| {
        let mut schema = match field.shape {
            Shape::List => json!({"type": "array", "items": one(field.ty)}),
            Shape::Map => json!({"type": "object", "additionalProperties": one(field.ty)}),
            _ => one(field.ty),
        };
        annotate_field(&mut schema, field);
        properties.insert(field.name.into(), schema);
    });
    let mut schema = json!({"type": "object", "properties": properties});
    annotate_message(&mut schema, message);
    schema
}

fn one(ty: Ty) -> Value {
    match ty {
        Ty::String | Ty::Bytes | Ty::Time | Ty::MicroTime => json!({"type": "string"}),
        Ty::Bool => json!({"type": "boolean"}),
        Ty::Int32 | Ty::Int64 => json!({"type": "integer"}),
        Ty::Float => json!({"type": "number"}),
        Ty::Quantity | Ty::FineQuantity | Ty::IntOrString => json!({}),
        Ty::Strings => json!({"type": "array", "items": {"type": "string"}}),
        Ty::Json | Ty::SchemaOrList | Ty::SchemaOrBool | Ty::SchemaOrStrings => anything(),
        Ty::Message(inner) => message(inner.get()),
    }
}

fn anything() -> Value {
    json!({"x-kubernetes-preserve-unknown-fields": true})
}

pub(super) fn annotate_message(schema: &mut Value, message: &Message) {
    if message.atomic {
        schema["x-kubernetes-map-type"] = "atomic".into();
    }
}

pub(super) fn annotate_field(schema: &mut Value, field: &Field) {
    // A list item that leaves out its key has the key's default.
    if field.always && field.shape == Shape::Plain && field.ty == Ty::String {
        schema["default"] = "".into();
    }
    if let Some(default) = field.default {
        schema["default"] = default.into();
    }
    let merge = &field.merge;
    if field.shape == Shape::List {
        schema["x-kubernetes-list-type"] = merge.list_type.into();
    }
    if merge.list_type == "map" {
        schema["x-kubernetes-list-map-keys"] = json!(merge.keys);
    }
    if merge.is_atomic_map {
        schema["x-kubernetes-map-type"] = "atomic".into();
    }
    if !merge.strategies.is_empty() {
        schema["x-kubernetes-patch-strategy"] = merge.strategies.join(",").into();
        if let Some(key) = merge.keys.first() {
            schema["x-kubernetes-patch-merge-key"] = (*key).into();
        }
    }
}
