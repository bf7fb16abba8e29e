//! How messages show values and types. Clients know the words from Kubernetes, and so from Go.

use serde_json::Value;

/// Cuts a longer text, and marks the cut.
pub fn clip(mut text: String, max_bytes: usize) -> String {
    if text.len() > max_bytes {
        text.truncate(text.floor_char_boundary(max_bytes));
        text.push_str("...");
    }
    text
}

/// One message as it is, and several in brackets.
pub fn aggregate(messages: &[String]) -> String {
    match messages {
        [only] => only.clone(),
        several => format!("[{}]", several.join(", ")),
    }
}

pub fn json_type(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "bool",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

/// The Go type that a value decodes to.
pub fn go_type(value: &Value) -> &'static str {
    match value {
        Value::Null => "<nil>",
        Value::Bool(_) => "bool",
        Value::Number(number) if number.is_i64() => "int64",
        Value::Number(_) => "float64",
        Value::String(_) => "string",
        Value::Array(_) => "[]interface {}",
        Value::Object(_) => "map[string]interface {}",
    }
}

/// `wanted` is a Go type.
pub fn cannot_unmarshal(found: &Value, wanted: &str) -> String {
    format!("json: cannot unmarshal {} into Go value of type {wanted}", json_type(found))
}

/// Such as `apps/v1, Kind=Deployment` or `/v1, Kind=Secret`.
pub fn group_version_kind(api_version: &str, kind: &str) -> String {
    format!("{}{api_version}, Kind={kind}", if api_version.contains('/') { "" } else { "/" })
}
