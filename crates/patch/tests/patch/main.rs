mod apply;
mod json;
mod properties;
mod strategic;
mod update;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde_json::{Value, json};
use warren_meta::Object;
use warren_patch::Writer;
use warren_schema::Schema;

static SCHEMA: LazyLock<Schema> = LazyLock::new(|| {
    let text = json!({"type": "string"});
    let number = json!({"type": "integer"});
    let map = json!({"type": "object", "additionalProperties": text});
    let set = json!({"type": "array", "items": text, "x-kubernetes-list-type": "set", "x-kubernetes-patch-strategy": "merge"});
    Schema::compile(&json!({"type": "object", "properties": {
        "apiVersion": text,
        "kind": text,
        "metadata": {"type": "object", "properties": {"name": text, "uid": text, "labels": map, "annotations": map}},
        "status": map,
        "message": text,
        "spec": {"type": "object", "properties": {
            "color": text,
            "size": number,
            "map": map,
            "set": set,
            "args": {"type": "array", "items": text},
            "selector": {"type": "object", "additionalProperties": text, "x-kubernetes-map-type": "atomic"},
            "free": {"x-kubernetes-preserve-unknown-fields": true},
            "ports": {
                "type": "array",
                "x-kubernetes-list-type": "map",
                "x-kubernetes-list-map-keys": ["protocol", "port"],
                "items": {"type": "object", "properties": {
                    "port": number, "protocol": {"type": "string", "default": "TCP"}, "name": text,
                }},
            },
            "items": {
                "type": "array",
                "x-kubernetes-patch-strategy": "merge",
                "x-kubernetes-patch-merge-key": "name",
                "items": {"type": "object", "properties": {"name": text, "a": number, "b": number, "set": set}},
            },
        }},
    }}))
    .unwrap()
});

const EARLY: &str = "2030-01-01T00:00:00Z";
const LATE: &str = "2030-01-01T00:00:09Z";

fn writer(manager: &str) -> Writer<'_> {
    Writer {
        schema: &SCHEMA,
        api_version: "ex.io/v1",
        kind: "Widget",
        subresource: "",
        reset: &[&["status"]],
        blank: None,
        manager,
        time: EARLY,
    }
}

fn widget(spec: Value) -> Value {
    json!({"apiVersion": "ex.io/v1", "kind": "Widget", "metadata": {"name": "w"}, "spec": spec})
}

fn created(manager: &str, spec: Value) -> Value {
    let mut object = widget(spec);
    writer(manager).record_update(None, &mut object);
    object
}

fn updated(writer: Writer, live: &Value, path: &[&str], value: Value) -> Value {
    let mut new = live.clone();
    new.set(path, value);
    writer.record_update(Some(live), &mut new);
    new
}

fn entries(object: &Value) -> &[Value] {
    object["metadata"]["managedFields"].items()
}

/// What each manager owns under `spec`.
fn owners(object: &Value) -> Value {
    let owned = entries(object).iter().map(|entry| (entry["manager"].text(), &entry["fieldsV1"]["f:spec"]));
    json!(owned.collect::<BTreeMap<_, _>>())
}
