//! Seeded sequences of writes by several managers, on generated schemas and on built-in kinds.

use std::env;

use rand::prelude::*;
use serde_json::{Value, json};
use warren_meta::Object;

use super::Suite;

const SCHEMAS: u64 = 10;
const OBJECTS_PER_SCHEMA: usize = 3;
const WRITES: usize = 25;
const NAMES: [&str; 3] = ["a", "b", "c"];

/// `SEED` chooses other sequences.
pub fn add_to(mut suite: Suite) -> Suite {
    let first = env::var("SEED").map_or(0, |seed| seed.parse().expect("SEED is a number"));
    for seed in first..first + SCHEMAS {
        let mut dice = Dice(StdRng::seed_from_u64(seed));
        let (spec, status) = (dice.structure(3), dice.structure(1));
        let version = json!({"subresources": {"status": {}}, "schema": {"openAPIV3Schema": {"properties": {
            "status": {"x-kubernetes-preserve-unknown-fields": null, "properties": status["properties"]},
        }}}});
        let mut steps = vec![json!({"DEFINE": spec, "version": version})];
        let schema = structure(json!({"metadata": metadata(), "spec": spec, "status": status}));
        for object in 0..OBJECTS_PER_SCHEMA {
            steps.extend(dice.writes(&format!("$widgets/o{object}"), &schema, false));
        }
        suite = suite.case(format!("random/seed {seed}, custom"), steps);
        for (collection, schema) in builtins() {
            let steps = dice.writes(&format!("${collection}/a"), &schema, true);
            suite = suite.case(format!("random/seed {seed}, {collection}"), steps);
        }
    }
    suite
}

fn structure(properties: Value) -> Value {
    json!({"type": "object", "properties": properties})
}

fn map(values: &Value) -> Value {
    json!({"type": "object", "additionalProperties": values})
}

fn list(items: &Value, merged_as: &str) -> Value {
    json!({"type": "array", "items": items, "x-kubernetes-list-type": merged_as})
}

fn keyed_list(mut item: Value) -> Value {
    (item["required"], item["properties"]["name"]) = (json!(["name"]), json!({"type": "string"}));
    let mut list = list(&item, "map");
    list["x-kubernetes-list-map-keys"] = json!(["name"]);
    list
}

fn metadata() -> Value {
    let (text, finalizer) = (json!({"type": "string"}), json!({"enum": ["a.io/a", "a.io/b", "a.io/c"]}));
    structure(json!({"labels": map(&text), "annotations": map(&text), "finalizers": list(&finalizer, "set")}))
}

/// Only to draw values from.
fn builtins() -> [(&'static str, Value); 3] {
    let text = json!({"type": "string"});
    let account = json!({
        "metadata": metadata(),
        "secrets": keyed_list(structure(json!({}))),
        "imagePullSecrets": list(&structure(json!({"name": text})), "atomic"),
        "automountServiceAccountToken": {"type": "boolean"},
    });
    let lease = structure(json!({"holderIdentity": text, "leaseTransitions": {"type": "integer"}}));
    [
        ("cm", structure(json!({"metadata": metadata(), "data": map(&text)}))),
        ("accounts", structure(account)),
        ("leases", structure(json!({"metadata": metadata(), "spec": lease}))),
    ]
}

/// Draws from few names and values, so that managers often meet.
struct Dice(StdRng);

impl Dice {
    fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.0.random_range(0..options.len())].clone()
    }

    fn some_names(&mut self) -> Vec<&'static str> {
        let count = self.0.random_range(0..=NAMES.len());
        NAMES.choose_multiple(&mut self.0, count).copied().collect()
    }

    fn structure(&mut self, depth: u32) -> Value {
        structure(NAMES.into_iter().map(|name| (name, self.schema(depth - 1))).collect())
    }

    fn schema(&mut self, depth: u32) -> Value {
        let scalar = json!({"type": self.pick(&["string", "integer", "boolean"])});
        match self.0.random_range(if depth == 0 { 0..6 } else { 3..12 }) {
            0 => json!({"type": "string", "default": "a"}),
            1 => json!({"type": "string", "nullable": true}),
            2 | 3 => scalar,
            4 => list(&scalar, self.pick(&["set", "atomic"])),
            5 => json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true}),
            6 | 7 => keyed_list(self.structure(depth)),
            8 => map(&self.schema(depth - 1)),
            9 => {
                let mut atomic = self.structure(depth);
                atomic["x-kubernetes-map-type"] = "atomic".into();
                atomic
            }
            _ => self.structure(depth),
        }
    }

    /// With `nulls`, some fields are null, which a merge patch takes as removal.
    fn value(&mut self, schema: &Value, nulls: bool) -> Value {
        let field =
            |dice: &mut Self, schema: &Value| match (nulls || schema["nullable"] == true) && dice.0.random_bool(0.2) {
                true => Value::Null,
                false => dice.value(schema, nulls),
            };
        match schema["type"].text() {
            "string" => self.pick(&NAMES[..2]).into(),
            "integer" => self.0.random_range(0..2).into(),
            "boolean" => self.0.random_bool(0.5).into(),
            "array" if schema["x-kubernetes-list-type"] == "map" => {
                let names = self.some_names();
                let item = |name: &str| {
                    let mut item = self.value(&schema["items"], false);
                    item["name"] = name.into();
                    item
                };
                names.into_iter().map(item).collect()
            }
            "array" => {
                let mut items = Vec::new();
                for _ in self.some_names() {
                    let item = self.value(&schema["items"], false);
                    if !items.contains(&item) {
                        items.push(item);
                    }
                }
                items.into()
            }
            "object" => match schema["properties"].as_object() {
                Some(properties) => {
                    let chosen: Vec<_> = properties.iter().filter(|_| self.0.random_bool(0.6)).collect();
                    chosen.into_iter().map(|(name, schema)| (name.clone(), field(self, schema))).collect()
                }
                None => {
                    let text = json!({"type": "string"});
                    let free = [text.clone(), map(&text), list(&text, "atomic")];
                    let names = self.some_names();
                    let entry = |name| {
                        let schema = schema.get("additionalProperties").cloned().unwrap_or_else(|| self.pick(&free));
                        (name, field(self, &schema))
                    };
                    names.into_iter().map(entry).collect()
                }
            },
            _ => self.pick(schema["enum"].items()),
        }
    }

    fn writes(&mut self, path: &str, schema: &Value, is_builtin: bool) -> Vec<Value> {
        let verbs = ["APPLY", "APPLY", "APPLY", "APPLY", "EDIT", "MERGE", "JSONPATCH", "STRATEGIC"];
        let write = |number: usize| {
            let verb = if number == 0 { "APPLY" } else { self.pick(&verbs[..verbs.len() - usize::from(!is_builtin)]) };
            let part = if !is_builtin && number > 0 && self.0.random_bool(0.15) { "/status" } else { "" };
            let force = if verb == "APPLY" && self.0.random_bool(0.5) { "&force=true" } else { "" };
            let mut body = self.value(schema, verb != "APPLY" && verb != "JSONPATCH");
            // Removing all of it would remove the name.
            if body["metadata"].is_null() {
                body.unset(&["metadata"]);
            }
            if verb == "JSONPATCH" {
                let fields = body.map_at(&[]).iter().filter(|(name, _)| *name != "metadata");
                body = fields
                    .map(|(name, value)| json!({"op": "add", "path": format!("/{name}"), "value": value}))
                    .collect();
            }
            json!({format!("{verb} {path}{part}?fieldManager={}{force}", self.pick(&["one", "two", "three"])): body, "timeless": true})
        };
        (0..WRITES).map(write).collect()
    }
}
