//! Paths as messages show and order them, such as `.spec.ports[name="web"].port`.

use std::cmp::Ordering;

use serde_json::Value;
use warren_meta::Object;

use super::set::Node;
use crate::value::{clip, go_text};

/// `parent`, and one more step of a field set.
pub fn extend(parent: &str, step: &str) -> String {
    let (kind, value) = decode(step);
    clip(match (kind, &value) {
        ("f", _) => format!("{parent}.{}", value.text()),
        ("k", Value::Object(keys)) => {
            let keys: Vec<String> = keys.iter().map(|(name, value)| format!("{name}={}", show(value))).collect();
            format!("{parent}[{}]", keys.join(","))
        }
        ("v", _) => format!("{parent}[={}]", show(&value)),
        _ => format!("{parent}[{value}]"),
    })
}

/// Calls `visit` with each member: at each level first the members there, then what is below.
pub fn each_member(node: Node, parent: &str, visit: &mut dyn FnMut(&dyn Fn() -> String)) {
    let mut children: Vec<_> = node.children().map(|(step, node)| (decode(step), step, node)).collect();
    children.sort_by(|((a_kind, a), ..), ((b_kind, b), ..)| a_kind.cmp(b_kind).then_with(|| order(a, b)));
    for (_, step, _) in children.iter().filter(|(.., node)| node.is_member()) {
        visit(&|| extend(parent, step));
    }
    for (_, step, node) in children.into_iter().filter(|(.., node)| node.children().next().is_some()) {
        each_member(node, &extend(parent, step), visit);
    }
}

fn decode(step: &str) -> (&str, Value) {
    match step.split_once(':').unwrap_or_default() {
        ("f", name) => ("f", name.into()),
        (kind, json) => (kind, serde_json::from_str(json).unwrap_or_default()),
    }
}

fn show(value: &Value) -> String {
    match value {
        Value::Null | Value::String(_) => value.to_string(),
        Value::Array(items) => format!("[{}]", items.iter().map(show).collect::<Vec<_>>().join(",")),
        Value::Object(map) => map.iter().map(|(name, value)| format!("{name}={}", show(value))).collect(),
        _ => go_text(value),
    }
}

fn order(a: &Value, b: &Value) -> Ordering {
    let rank =
        |value: &Value| [Value::is_number, Value::is_string, Value::is_boolean, Value::is_object].map(|is| !is(value));
    match (a, b) {
        (Value::Number(a), Value::Number(b)) => a.as_f64().partial_cmp(&b.as_f64()).unwrap_or(Ordering::Equal),
        (Value::String(a), Value::String(b)) => a.cmp(b),
        (Value::Bool(a), Value::Bool(b)) => a.cmp(b),
        (Value::Object(a), Value::Object(b)) => {
            let mut pairs = a.iter().zip(b).map(|(a, b)| a.0.cmp(b.0).then_with(|| order(a.1, b.1)));
            pairs.find(|order| order.is_ne()).unwrap_or(a.len().cmp(&b.len()))
        }
        _ => rank(a).cmp(&rank(b)),
    }
}
