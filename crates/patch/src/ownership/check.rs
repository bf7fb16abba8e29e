//! Whether a configuration can be merged: known fields, the right types, and list items that can be told apart.

use std::collections::HashSet;
use std::fmt::Display;

use serde_json::Value;
use warren_meta::wording::go_type;
use warren_schema::Type;

use super::path::extend;
use super::set::field_step;
use super::shape::{Form, Shape};
use crate::value::{clip, go_text};

const MAX_LISTED: usize = 100;

/// Over all list items. A key may come from a default, so keys can be far larger than the request.
fn max_key_bytes() -> usize {
    warren_budget::MemoryBudget::current().parsed_object().min(32 << 20) as usize
}

enum Step<'a> {
    Field(&'a str),
    Index(usize),
    Item(String),
}

#[derive(Default)]
struct Checker<'a> {
    path: Vec<Step<'a>>,
    faults: Vec<String>,
    key_bytes: usize,
}

pub fn check(config: &Value, shape: Shape) -> Result<(), String> {
    let mut checker = Checker::default();
    checker.value(config, shape);
    if checker.key_bytes > max_key_bytes() {
        return Err(format!("the keys of list items exceed the limit of {} bytes", max_key_bytes()));
    }
    match checker.faults.as_slice() {
        [] => Ok(()),
        [only] => Err(only.clone()),
        several => Err(format!("errors:\n  {}", several.join("\n  "))),
    }
}

/// Lists the atomic maps and lists that a configuration sets, among the properties of its schema.
pub fn find_atomics(config: &Value, shape: Shape, path: &str, found: &mut Vec<String>) {
    if (config.is_object() || config.is_array()) && shape.form(config) == Form::Whole && found.len() < MAX_LISTED {
        found.push(path.into());
    }
    match config {
        Value::Object(map) => {
            for (name, value) in map {
                let field = shape.field(name);
                if field.named {
                    find_atomics(value, field.shape, &extend(path, &field_step(name)), found);
                }
            }
        }
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                find_atomics(item, shape.item(), &extend(path, &format!("i:{index}")), found);
            }
        }
        _ => {}
    }
}

impl<'a> Checker<'a> {
    fn value(&mut self, value: &'a Value, shape: Shape) {
        let shown = || format!("&{{{}}}", go_text(value));
        match (shape.ty(), value) {
            _ if self.faults.len() >= MAX_LISTED || self.key_bytes > max_key_bytes() => {}
            (Type::Object | Type::Any, Value::Object(map)) => {
                for (name, field) in map {
                    self.path.push(Step::Field(name));
                    let allowed = shape.allows_field(name);
                    if allowed {
                        self.value(field, shape.field(name).shape);
                    } else {
                        self.fault("field not declared in schema");
                    }
                    self.path.pop();
                    if !allowed {
                        break;
                    }
                }
            }
            (Type::Array | Type::Any, Value::Array(items)) => self.items(items, shape),
            (Type::Any, _)
            | (_, Value::Null)
            | (Type::String, Value::String(_))
            | (Type::Integer | Type::Number, Value::Number(_))
            | (Type::Boolean, Value::Bool(_)) => {}
            (Type::Object, _) => self.fault(format_args!("expected map, got {}", shown())),
            (Type::Array, _) => self.fault(format_args!("expected list, got {}", shown())),
            (Type::Boolean, _) => self.fault(format_args!("expected boolean, got {}", shown())),
            (Type::Integer | Type::Number, _) => {
                self.fault(format_args!("expected numeric (int or float), got {}", go_type(value)));
            }
            // A string with a format may stand for something else. Validation judges it later.
            (Type::String, _) if shape.format().is_some_and(|format| format != "byte") => {
                if value.is_object() || value.is_array() {
                    self.fault(format_args!("expected any scalar, got {}", shown()));
                }
            }
            (Type::String, _) => {
                self.fault(format_args!("expected string, got &value.valueUnstructured{{Value:{}}}", literal(value)));
            }
        }
    }

    fn items(&mut self, items: &'a [Value], shape: Shape) {
        let mut seen = HashSet::new();
        for (index, item) in items.iter().enumerate() {
            let step = match shape.is_keyed().then(|| shape.item_step(item)) {
                None => Step::Index(index),
                Some(None) => return self.fault(format_args!("element {index}: {}", shape.why_no_step(item))),
                Some(Some(step)) => {
                    self.key_bytes += step.len() + shape.key_count();
                    if self.key_bytes > max_key_bytes() {
                        return;
                    }
                    if !seen.insert(step.clone()) {
                        self.fault(format_args!("duplicate entries for key {}", extend("", &step)));
                    }
                    Step::Item(step)
                }
            };
            self.path.push(step);
            self.value(item, shape.item());
            self.path.pop();
        }
    }

    fn fault(&mut self, what: impl Display) {
        if self.faults.len() < MAX_LISTED {
            let path = self.path.iter().fold(String::new(), |path, step| match step {
                Step::Field(name) => extend(&path, &field_step(name)),
                Step::Index(index) => extend(&path, &format!("i:{index}")),
                Step::Item(step) => extend(&path, step),
            });
            self.faults.push(if path.is_empty() { what.to_string() } else { format!("{path}: {what}") });
        }
    }
}

/// A value as Go's `%#v` prints it.
fn literal(value: &Value) -> String {
    let parts: Vec<String> = match value {
        Value::Null => return "interface {}(nil)".into(),
        Value::String(_) => return value.to_string(),
        Value::Array(items) => items.iter().map(literal).collect(),
        Value::Object(map) => map.iter().map(|(name, value)| format!("{name:?}:{}", literal(value))).collect(),
        _ => return go_text(value),
    };
    clip(format!("{}{{{}}}", go_type(value), parts.join(", ")))
}
