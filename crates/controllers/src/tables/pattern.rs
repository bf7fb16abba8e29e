//! Compares an object with the part of it that a case names.

use serde_json::Value;
use warren_meta::Object;

pub fn matches(pattern: &Value, actual: &Value) -> bool {
    match pattern {
        Value::Object(fields) => fields.iter().all(|(name, field)| matches(field, field_of(actual, name))),
        Value::Array(wanted) if wanted.is_empty() => actual.items().is_empty(),
        Value::Array(wanted) => {
            let has = |one: &Value| actual.items().iter().any(|item| matches(one, item));
            wanted.iter().all(|one| one.get("not").map_or_else(|| has(one), |unwanted| !has(unwanted)))
        }
        Value::String(wanted) => actual.as_str().is_some_and(|text| matches_text(wanted, text)),
        _ => pattern == actual,
    }
}

fn field_of<'a>(object: &'a Value, name: &str) -> &'a Value {
    let mut fields = object.as_object().into_iter().flatten();
    fields.find(|(own, _)| matches_text(name, own)).map_or(&Value::Null, |(_, field)| field)
}

pub fn matches_text(pattern: &str, text: &str) -> bool {
    match pattern.split_once('*') {
        Some((start, end)) => text.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
        None => pattern == text,
    }
}
