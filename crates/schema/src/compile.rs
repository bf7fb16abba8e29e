//! From an `openAPIV3Schema` to a [`Schema`].

use std::sync::Arc;

use serde_json::Value;
use warren_meta::{FieldError, Object, SmolStr};

use crate::{ListType, PatchStrategy, Schema, Type};

impl Schema {
    /// Lenient: the structural rules for a CRD are checked apart.
    pub fn compile(source: &Value) -> Result<Schema, Vec<FieldError>> {
        Ok(node(source))
    }
}

fn node(source: &Value) -> Schema {
    let child = |source: &Value| Arc::new(node(source));
    let names = |key: &str| source[key].texts().map(SmolStr::from).collect();
    let strategy = |name: &str| source["x-kubernetes-patch-strategy"].text().split([',', '|']).any(|part| part == name);
    let additional = &source["additionalProperties"];
    Schema {
        ty: match source["type"].text() {
            "object" => Type::Object,
            "array" => Type::Array,
            "string" => Type::String,
            "integer" => Type::Integer,
            "number" => Type::Number,
            "boolean" => Type::Boolean,
            _ => Type::Any,
        },
        properties: source["properties"].as_object().into_iter().flatten().map(|(k, v)| (k.into(), child(v))).collect(),
        additional: (additional.is_object() || additional == true).then(|| child(additional)),
        items: source.get("items").filter(|items| items.is_object()).map(child),
        required: names("required"),
        list_type: match source["x-kubernetes-list-type"].text() {
            "atomic" => Some(ListType::Atomic),
            "set" => Some(ListType::Set),
            "map" => Some(ListType::Map(names("x-kubernetes-list-map-keys"))),
            _ => None,
        }
        .map(Box::new),
        default: source.get("default").filter(|default| !default.is_null()).cloned().map(Box::new),
        format: source["format"].text().into(),
        patch_merge_key: source["x-kubernetes-patch-merge-key"].text().into(),
        patch_strategy: PatchStrategy {
            merge: strategy("merge"),
            retain_keys: strategy("retainKeys"),
            replace: strategy("replace"),
        },
        atomic_map: source["x-kubernetes-map-type"] == "atomic",
        preserve_unknown: source["x-kubernetes-preserve-unknown-fields"] == true,
        embedded: source["x-kubernetes-embedded-resource"] == true,
        int_or_string: source["x-kubernetes-int-or-string"] == true || source["format"] == "int-or-string",
        nullable: source["nullable"] == true,
    }
}
