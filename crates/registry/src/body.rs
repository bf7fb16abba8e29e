//! From a request's bytes to a JSON tree.

use std::fmt;

use bytes::Bytes;
use serde::Deserialize;
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};
use warren_apis::Kind;
use warren_budget::{MemoryBudget, tree};
use warren_catalog::{off_io_threads, off_io_threads_if};
use warren_meta::yaml::{self, MAX_DEPTH};
use warren_meta::{Object, Result, Status};

/// Past this size, handling an object takes long enough to hold up other requests.
pub(crate) const LARGE_BYTES: usize = 64 * 1024;
const MAX_REPORTED_DUPLICATES: usize = 100;
/// A longer key is cut in the paths of duplicates, each of which repeats the keys above it.
const MAX_REPORTED_KEY_BYTES: usize = 1024;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Json,
    Yaml,
    Protobuf,
}

pub struct Body {
    format: Format,
    bytes: Bytes,
    /// What [`Body::peek`] has parsed, which the verb then takes over.
    peeked: Option<Box<Result<Parsed, Unreadable>>>,
}

pub(crate) enum Unreadable {
    /// Its tree would take more than one object may.
    TooLarge,
    Malformed(String),
}

impl Unreadable {
    /// The parsers have only text to tell why they gave up.
    fn because(why: String) -> Self {
        if why.contains(&tree::excess("the body")) { Self::TooLarge } else { Self::Malformed(why) }
    }

    pub fn into_status(self, if_malformed: impl FnOnce(String) -> Status) -> Status {
        match self {
            Self::TooLarge => tree::too_large("the body"),
            Self::Malformed(why) => if_malformed(why),
        }
    }
}

/// A tree, and the paths of the keys that were given twice. The last one counts.
pub(crate) struct Parsed {
    pub value: Value,
    pub duplicates: Vec<String>,
}

impl Body {
    pub fn new(format: Format, bytes: Bytes) -> Self {
        Self { format, bytes, peeked: None }
    }

    pub(crate) fn size(&self) -> usize {
        self.bytes.len()
    }

    /// Returns about what its tree takes. The guess is high for YAML or protobuf that has not been peeked at.
    pub fn tree_bytes(&self) -> u64 {
        let bytes = match (self.peeked.as_deref(), self.format) {
            (Some(peeked), _) => peeked.as_ref().map_or(0, |parsed| tree::bytes_of(&parsed.value)),
            (None, Format::Json) => tree::bytes_of_json(&self.bytes),
            (None, Format::Yaml) if self.bytes.starts_with(b"{\"") => tree::bytes_of_json(&self.bytes),
            (None, _) => self.size() as u64 * tree::MOST_BYTES_PER_BYTE,
        };
        bytes.min(MemoryBudget::current().parsed_object())
    }

    /// The tree as it was sent, if it can be read. The verb does not parse it again.
    pub fn peek(&mut self, kind: &Kind) -> Option<&Value> {
        let parsed = off_io_threads_if(self.size() > LARGE_BYTES, || self.parse(kind));
        let parsed: &Result<Parsed, Unreadable> = self.peeked.insert(Box::new(parsed));
        parsed.as_ref().ok().map(|parsed| &parsed.value)
    }

    pub(crate) fn parse(&mut self, kind: &Kind) -> Result<Parsed, Unreadable> {
        if let Some(peeked) = self.peeked.take() {
            return *peeked;
        }
        let text = self.bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.bytes);
        let as_json =
            || serde_json::from_slice(text).map_err(|error| Unreadable::because(format!("json parse error: {error}")));
        match self.format {
            Format::Json => as_json(),
            // Server-side apply is declared as YAML and nearly always sent as JSON, which is far cheaper to read.
            Format::Yaml => match as_json() {
                Err(Unreadable::Malformed(_)) => off_io_threads(|| parse_yaml(text)),
                parsed => parsed,
            },
            Format::Protobuf => match kind.decode_protobuf(&self.bytes) {
                Ok(value) => Ok(Parsed { value, duplicates: Vec::new() }),
                Err(error) => Err(Unreadable::because(format!("protobuf parse error: {error}"))),
            },
        }
    }

    /// A whole object of `kind`, not yet normalized.
    pub(crate) fn object(&mut self, kind: &Kind) -> Result<Parsed> {
        let unrecognized = |why: &str| {
            Status::bad_request(format_args!(
                "the object provided is unrecognized (must be of type {}): {why}",
                kind.kind
            ))
        };
        let mut parsed = self.parse(kind).map_err(|error| error.into_status(|why| unrecognized(&why)))?;
        let object = &mut parsed.value;
        if !object.is_object() {
            return Err(unrecognized("it is not a JSON object"));
        }
        for (field, expected) in [("apiVersion", &kind.api_version), ("kind", &kind.kind)] {
            match &object[field] {
                Value::String(sent) if !sent.is_empty() => {}
                Value::Null | Value::String(_) if kind.is_builtin() => object.set(&[field], expected.as_str()),
                _ if field == "kind" => return Err(unrecognized("Object 'Kind' is missing")),
                _ => {}
            }
        }
        let api_version = object["apiVersion"].text();
        let sent_kind = object["kind"].text();
        if kind.is_builtin() && (sent_kind != kind.kind || api_version != kind.api_version) {
            return Err(cannot_handle(object, kind, &format!("this URL takes {kind:?}")));
        }
        if api_version != kind.api_version {
            return Err(Status::bad_request(format_args!(
                "the API version in the data ({api_version}) does not match the expected API version ({})",
                kind.api_version
            )));
        }
        Ok(parsed)
    }
}

fn parse_yaml(text: &[u8]) -> Result<Parsed, Unreadable> {
    let parsed = yaml::parse_with_duplicates(text, MemoryBudget::current().parsed_object() as usize);
    let explain = |error| Unreadable::because(format!("error converting YAML to JSON: {error}"));
    parsed.ok_or(Unreadable::TooLarge)?.map_err(explain)
}

pub(crate) fn cannot_handle(object: &Value, kind: &Kind, why: &str) -> Status {
    let version = object["apiVersion"].text().rsplit('/').next().unwrap_or_default();
    let sent = object["kind"].text();
    Status::bad_request(format_args!("{sent} in version {version:?} cannot be handled as a {}: {why}", kind.kind))
}

impl<'de> Deserialize<'de> for Parsed {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (mut duplicates, mut room) = (Vec::new(), MemoryBudget::current().parsed_object());
        let builder = TreeBuilder { path: &FieldPath::Root, depth: 0, duplicates: &mut duplicates, room: &mut room };
        let value = builder.deserialize(deserializer)?;
        Ok(Self { value, duplicates })
    }
}

/// Where in the tree a value is.
enum FieldPath<'a> {
    Root,
    Field(&'a FieldPath<'a>, &'a str),
    Item(&'a FieldPath<'a>, usize),
}

impl fmt::Display for FieldPath<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Root => Ok(()),
            Self::Field(parent, name) => {
                let dot = if matches!(parent, Self::Root) { "" } else { "." };
                write!(f, "{parent}{dot}{}", &name[..name.floor_char_boundary(MAX_REPORTED_KEY_BYTES)])
            }
            Self::Item(parent, index) => write!(f, "{parent}[{index}]"),
        }
    }
}

/// Builds one value of the tree, and notes the keys that it has twice.
struct TreeBuilder<'a> {
    path: &'a FieldPath<'a>,
    depth: usize,
    duplicates: &'a mut Vec<String>,
    /// The bytes that the tree may still take.
    room: &'a mut u64,
}

impl TreeBuilder<'_> {
    fn child<'a, E: de::Error>(&'a mut self, path: &'a FieldPath<'a>) -> Result<TreeBuilder<'a>, E> {
        if self.depth == MAX_DEPTH {
            return Err(E::custom(format_args!("a document may nest {MAX_DEPTH} levels at most")));
        }
        Ok(TreeBuilder { path, depth: self.depth + 1, duplicates: self.duplicates, room: self.room })
    }

    fn take_room<E: de::Error>(&mut self, bytes: u64) -> Result<(), E> {
        *self.room = self.room.checked_sub(bytes).ok_or_else(|| E::custom(tree::excess("the body")))?;
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for TreeBuilder<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for TreeBuilder<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_none<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(value.into())
    }

    /// Kubernetes writes `1.0` as `1`, so the two must store as the same bytes.
    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        let whole = (value.fract() == 0.0).then(|| value.to_string().parse::<i64>().ok()).flatten();
        Ok(whole.map_or_else(|| value.into(), Value::from))
    }

    fn visit_str<E: de::Error>(mut self, value: &str) -> Result<Value, E> {
        self.take_room(tree::text_bytes(value.len()))?;
        Ok(value.into())
    }

    fn visit_string<E: de::Error>(mut self, value: String) -> Result<Value, E> {
        self.take_room(tree::text_bytes(value.len()))?;
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut sequence: A) -> Result<Value, A::Error> {
        let parent = self.path;
        let mut items = Vec::new();
        while let Some(item) = sequence.next_element_seed(self.child(&FieldPath::Item(parent, items.len()))?)? {
            self.take_room(tree::list_bytes(items.len() + 1) - tree::list_bytes(items.len()))?;
            items.push(item);
        }
        Ok(items.into())
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut entries: A) -> Result<Value, A::Error> {
        let parent = self.path;
        let mut map = Map::new();
        while let Some(name) = entries.next_key::<String>()? {
            let value = entries.next_value_seed(self.child(&FieldPath::Field(parent, &name))?)?;
            self.take_room(tree::text_bytes(name.len()) + tree::map_bytes(map.len() + 1) - tree::map_bytes(map.len()))?;
            match map.entry(name) {
                serde_json::map::Entry::Vacant(slot) => drop(slot.insert(value)),
                serde_json::map::Entry::Occupied(mut slot) => {
                    if self.duplicates.len() < MAX_REPORTED_DUPLICATES {
                        self.duplicates.push(FieldPath::Field(parent, slot.key()).to_string());
                    }
                    slot.insert(value);
                }
            }
        }
        Ok(map.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_path_of_a_duplicate_has_long_keys_cut() {
        let key = "k".repeat(100_000);
        let parsed: Parsed = serde_json::from_str(&format!(r#"{{"{key}": [{{"a": 1, "a": 2}}]}}"#)).unwrap();
        assert_eq!(parsed.duplicates, [format!("{}[0].a", &key[..MAX_REPORTED_KEY_BYTES])]);
        assert_eq!(parsed.value[&key][0]["a"], 2);
    }
}
