//! JSON values as a Kubernetes API server compares and prints them.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::ser::{CompactFormatter, Formatter, Serializer};
use serde_json::{Map, Value};
use warren_meta::wording;

/// Longer text from a request is cut in a message.
const MAX_SHOWN_BYTES: usize = 1024;

/// Equality under which `1` and `1.0` are one number.
pub fn same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) if a.is_f64() != b.is_f64() => a.as_f64() == b.as_f64(),
        (Value::Array(a), Value::Array(b)) => same_items(a, b),
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.0 == b.0 && same(a.1, b.1))
        }
        _ => a == b,
    }
}

pub fn same_items(a: &[Value], b: &[Value]) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b))
}

/// Whether two objects are the same apart from `metadata.managedFields`.
pub fn same_content(a: &Value, b: &Value) -> bool {
    fn same_but(a: &Value, b: &Value, skipped: &str) -> bool {
        let (Some(a), Some(b)) = (a.as_object(), b.as_object()) else { return same(a, b) };
        let count = |map: &Map<String, Value>| map.len() - usize::from(map.contains_key(skipped));
        let [rest_a, rest_b] = [a, b].map(|map| map.iter().filter(|(name, _)| *name != skipped));
        count(a) == count(b) && rest_a.zip(rest_b).all(|(a, b)| a.0 == b.0 && same(a.1, b.1))
    }
    same_but(a, b, "metadata") && same_but(&a["metadata"], &b["metadata"], "managedFields")
}

/// Compact JSON after `prefix`, spelled as Go spells it: clients compare the keys of `fieldsV1` as text.
pub fn go_json(prefix: &str, value: &impl Serialize) -> String {
    let mut bytes = Vec::with_capacity(prefix.len() + 48);
    bytes.extend_from_slice(prefix.as_bytes());
    value.serialize(&mut Serializer::with_formatter(&mut bytes, GoFormatter)).expect("JSON values serialize");
    String::from_utf8(bytes).expect("JSON is UTF-8")
}

struct GoFormatter;

impl Formatter for GoFormatter {
    fn write_f64<W: Write + ?Sized>(&mut self, out: &mut W, value: f64) -> io::Result<()> {
        if value == 0.0 || (1e-6..1e21).contains(&value.abs()) {
            write!(out, "{value}")
        } else {
            CompactFormatter.write_f64(out, value)
        }
    }

    fn write_string_fragment<W: Write + ?Sized>(&mut self, out: &mut W, text: &str) -> io::Result<()> {
        let mut written = 0;
        for (at, special) in text.char_indices().filter(|(_, c)| matches!(c, '<' | '>' | '&' | '\u{2028}' | '\u{2029}'))
        {
            write!(out, "{}\\u{:04x}", &text[written..at], u32::from(special))?;
            written = at + special.len_utf8();
        }
        out.write_all(&text.as_bytes()[written..])
    }
}

/// A value as Go's `%v` prints it.
pub fn go_text(value: &Value) -> String {
    clip(match value {
        Value::Null => "<nil>".into(),
        Value::String(text) => text.clone(),
        Value::Array(items) => format!("[{}]", items.iter().map(go_text).collect::<Vec<_>>().join(" ")),
        Value::Object(map) => {
            let fields: Vec<String> = map.iter().map(|(name, value)| format!("{name}:{}", go_text(value))).collect();
            format!("map[{}]", fields.join(" "))
        }
        _ => go_json("", value),
    })
}

pub fn clip(text: String) -> String {
    wording::clip(text, MAX_SHOWN_BYTES)
}

#[derive(Default)]
pub struct Extent {
    /// Maps and lists around the deepest value.
    pub depth: usize,
    pub values: usize,
    /// About the length as JSON.
    pub bytes: usize,
}

impl Extent {
    pub fn of(value: &Value) -> Self {
        let nest = |outer: Self, (name_bytes, inner): (usize, &Value)| {
            let inner = Self::of(inner);
            Self {
                depth: outer.depth.max(inner.depth + 1),
                values: outer.values + inner.values,
                bytes: outer.bytes + name_bytes + inner.bytes + 1,
            }
        };
        let empty = Self { depth: 1, values: 1, bytes: 2 };
        match value {
            Value::Object(map) => map.iter().map(|(name, field)| (name.len() + 3, field)).fold(empty, nest),
            Value::Array(items) => items.iter().map(|item| (0, item)).fold(empty, nest),
            Value::String(text) => Self { depth: 0, values: 1, bytes: text.len() + 2 },
            _ => Self { depth: 0, values: 1, bytes: 1 },
        }
    }
}
