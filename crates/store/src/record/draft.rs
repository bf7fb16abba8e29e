//! From a tree, or from stored bytes, to the record that it will be.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, LazyLock, OnceLock};

use memchr::memmem::Finder;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;
use warren_meta::{Key, Object, SmolStr, Status};

use super::{Json, METADATA_FIELD, Overhead, Record, key_tag, write_json};
use crate::compression::compress;
use crate::{Cipher, Indexer};

/// etcd's limit on a request, less room for guards and encryption. An escape in the JSON counts as the one byte that it
/// stands for, as long as the compressed object is within the limit too.
pub const MAX_OBJECT_BYTES: usize = (1536 - 32) * 1024;
/// An object at the limit must still take the marks of its deletion.
const DELETION_ALLOWANCE: usize = 4096;
/// Its copy on another server must also take the marks that say whose it is.
const COPY_ALLOWANCE: usize = 1024;
/// An escape takes six bytes at most.
pub(crate) const MAX_ESCAPED_BYTES: usize = 6 * (MAX_OBJECT_BYTES + DELETION_ALLOWANCE + COPY_ALLOWANCE);
const MAX_NAME_BYTES: usize = 1024;
/// From this size on, any value is compressed.
const COMPRESSED_FROM: usize = 4096;
/// What the JSON parser can read back, even inside a review.
const MAX_DEPTH: usize = 125;

/// An encoded object that has no version yet.
#[derive(Debug)]
pub struct Draft {
    record: Box<Record>,
    /// How much of [`MAX_OBJECT_BYTES`] it takes.
    weight: usize,
    /// What is stored in place of the JSON, once that is compressed or encrypted.
    body: Option<Vec<u8>>,
    /// The id of the encryption key. It is empty for none.
    key_id: SmolStr,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Metadata {
    uid: SmolStr,
    labels: BTreeMap<SmolStr, SmolStr>,
    owner_references: Vec<Owner>,
    deletion_timestamp: Option<IgnoredAny>,
    #[serde(rename = "warren.io/mirror")]
    mirror: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Owner {
    uid: SmolStr,
}

impl Draft {
    pub fn new(key: Key, object: &Value) -> Result<Self, Status> {
        Self::within(key, object, MAX_OBJECT_BYTES)
    }

    /// Encodes a copy of an object that another server stores.
    pub fn copy(key: Key, object: &Value) -> Result<Self, Status> {
        Self::within(key, object, MAX_OBJECT_BYTES + COPY_ALLOWANCE)
    }

    fn within(key: Key, object: &Value, max_bytes: usize) -> Result<Self, Status> {
        if key.name.is_empty() || key.name.len() > MAX_NAME_BYTES {
            return Err(Status::bad_request(format_args!("a name must have 1 to {MAX_NAME_BYTES} bytes")));
        }
        let mut draft = Self::encode(key, object)?;
        let allowed = max_bytes + if object.is_deleting() { DELETION_ALLOWANCE } else { 0 };
        if draft.weight > allowed {
            draft.weight = unescaped_bytes(draft.record.json.own());
            if draft.weight <= allowed {
                let compressed = draft.body.insert(compress(draft.record.json.own()));
                draft.weight = draft.weight.max(compressed.len());
            }
        }
        if draft.weight > allowed {
            let size = draft.weight;
            return Err(Status::too_large(format_args!("the object has {size} bytes, and {max_bytes} can be stored")));
        }
        Ok(draft)
    }

    pub(super) fn encode(key: Key, object: &Value) -> Result<Self, Status> {
        if deeper_than(object, MAX_DEPTH) {
            let message = format!("an object may nest {MAX_DEPTH} levels at most, its managedFields included");
            return Err(Status::bad_request(message));
        }
        let metadata = Option::<Metadata>::deserialize(&object["metadata"]).map_err(Status::bad_request)?;
        let mut json = Vec::with_capacity(2048);
        json.push(b'{');
        write_field(&mut json, "apiVersion", &object["apiVersion"]);
        write_field(&mut json, "kind", &object["kind"]);
        json.extend_from_slice(METADATA_FIELD);
        let open = json.len();
        json.push(b'{');
        write_rest(&mut json, &object["metadata"], &["resourceVersion"]);
        let close = json.len() - 1;
        json.push(b',');
        write_rest(&mut json, object, &["apiVersion", "kind", "metadata"]);
        Ok(Self::assemble(key, &json, (open, close), metadata.unwrap_or_default()))
    }

    pub(crate) fn from_stored(key: Key, json: &[u8], key_id: &str) -> Option<Self> {
        serde_json::from_str::<IgnoredAny>(str::from_utf8(json).ok()?).ok()?;
        let (IgnoredAny, rest) = first_value(json.strip_prefix(br#"{"apiVersion":"#)?)?;
        let (IgnoredAny, rest) = first_value(rest.strip_prefix(br#","kind":"#)?)?;
        let start = rest.strip_prefix(b",")?.strip_prefix(METADATA_FIELD)?;
        let (metadata, rest) = first_value(start)?;
        let mut draft = Self::assemble(key, json, (json.len() - start.len(), json.len() - rest.len() - 1), metadata);
        draft.record.sealed_with = key_tag(key_id);
        Some(draft)
    }

    fn assemble(key: Key, json: &[u8], (open, close): (usize, usize), metadata: Metadata) -> Self {
        let mut record = Box::new(Record {
            key,
            version: 0,
            json: Json::Whole(json.into()),
            metadata: (open as u32, close as u32),
            uid: metadata.uid,
            labels: metadata.labels.into_iter().collect(),
            owners: metadata.owner_references.into_iter().map(|owner| owner.uid).collect(),
            deleting: metadata.deletion_timestamp.is_some(),
            mirror: metadata.mirror.is_some(),
            overhead: Overhead::default(),
            is_reported: AtomicBool::new(false),
            sealed_with: 0,
            terms: Box::default(),
            memo: OnceLock::new(),
            stamp: AtomicU64::new(0),
        });
        record.overhead = Overhead::of(&record);
        Self { weight: record.size(), record, body: None, key_id: SmolStr::default() }
    }

    /// Whether storing this in place of `record` would change nothing.
    pub fn equals(&self, record: &Record) -> bool {
        self.record.json.whole() == record.json.whole()
    }

    /// Whether the object can take so many more bytes, and still be stored.
    pub fn has_room_for(&self, bytes: usize) -> bool {
        self.weight + bytes <= MAX_OBJECT_BYTES
    }

    /// The record to be, whose version is still 0.
    pub fn record(&self) -> &Record {
        &self.record
    }

    pub(crate) fn weight(&self) -> usize {
        self.weight
    }

    /// The encryption key's id, empty for none, and what is stored under it.
    pub(crate) fn stored(&self) -> (&str, &[u8]) {
        (&self.key_id, self.body.as_deref().unwrap_or(self.record.json.own()))
    }

    /// Compresses and encrypts. Returns by how many bytes the stored value exceeds the weight.
    pub(crate) fn pack(&mut self, cipher: Option<&dyn Cipher>) -> usize {
        if self.body.is_none() && self.is_worth_compressing() {
            self.body =
                Some(compress(self.record.json.own())).filter(|compressed| compressed.len() < self.record.size());
        }
        if let Some((key_id, sealed)) = cipher.and_then(|cipher| cipher.seal(&self.record.key, self.stored().1)) {
            self.record.sealed_with = key_tag(&key_id);
            (self.key_id, self.body) = (key_id, Some(sealed));
        }
        (self.key_id.len() + self.stored().1.len()).saturating_sub(self.weight)
    }

    /// A small value costs more to compress than to write. Those that every workspace has are most of a large shard's
    /// disk, though, and the dictionary makes them a fifth: kcp's kinds, and what no client has written.
    fn is_worth_compressing(&self) -> bool {
        static OF_CLIENTS: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(r#""managedFields":"#));
        self.record.size() >= COMPRESSED_FROM
            || self.record.key.resource.group().ends_with(".kcp.io")
            || OF_CLIENTS.find(&self.record.metadata_json()).is_none()
    }

    pub(crate) fn index(&mut self, indexers: &[Indexer]) {
        let mut terms = Vec::new();
        indexers.iter().for_each(|indexer| indexer(&self.record, &mut terms));
        terms.sort_unstable();
        terms.dedup();
        self.record.terms = terms.into();
        if !self.record.terms.is_empty() || self.record.memo.get().is_some() {
            self.record.overhead = Overhead::of(&self.record);
        }
    }

    pub(crate) fn committed(mut self, version: u64) -> Arc<Record> {
        self.record.version = version;
        self.record.share_common();
        Arc::new(*self.record)
    }
}

/// Returns the length of the JSON if each escape took one byte.
pub fn unescaped_bytes(mut json: &[u8]) -> usize {
    let mut bytes = 0;
    while let Some(first) = json.first() {
        let length = match (first, json.get(1)) {
            (b'\\', Some(b'u')) => 6,
            (b'\\', _) => 2,
            _ => 1,
        };
        json = json.get(length..).unwrap_or_default();
        bytes += 1;
    }
    bytes
}

/// With what follows it.
fn first_value<T: DeserializeOwned>(json: &[u8]) -> Option<(T, &[u8])> {
    let mut values = serde_json::Deserializer::from_slice(json).into_iter();
    let first = values.next()?.ok()?;
    Some((first, &json[values.byte_offset()..]))
}

fn write_field(out: &mut Vec<u8>, name: &str, value: &Value) {
    write_text(out, name);
    out.push(b':');
    match value {
        Value::String(text) => write_text(out, text),
        Value::Object(_) => {
            out.push(b'{');
            write_rest(out, value, &[]);
        }
        _ => write_json(out, value),
    }
    out.push(b',');
}

/// Most of an object's bytes are text that needs no escapes. The encoder looks at one byte at a time, while a test
/// without an early exit compiles to vector instructions.
fn write_text(out: &mut Vec<u8>, text: &str) {
    let needs_escapes =
        text.bytes().fold(false, |found, byte| found | (byte < b' ') | (byte == b'"') | (byte == b'\\'));
    if needs_escapes {
        return write_json(out, text);
    }
    out.reserve(text.len() + 2);
    out.push(b'"');
    out.extend_from_slice(text.as_bytes());
    out.push(b'"');
}

/// Writes the fields of `map` but for `skipped`, and turns the last comma into the closing brace.
fn write_rest(out: &mut Vec<u8>, map: &Value, skipped: &[&str]) {
    for (name, value) in map.as_object().into_iter().flatten() {
        if !skipped.contains(&name.as_str()) {
            write_field(out, name, value);
        }
    }
    out.pop_if(|last| *last == b',');
    out.push(b'}');
}

fn deeper_than(value: &Value, depth: usize) -> bool {
    match value {
        Value::Array(items) => depth == 0 || items.iter().any(|item| deeper_than(item, depth - 1)),
        Value::Object(map) => depth == 0 || map.values().any(|item| deeper_than(item, depth - 1)),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_field_has_the_bytes_that_the_encoder_gives() {
        for character in ('\0'..='\u{ff}').chain(['\u{2028}', '\u{1f407}']) {
            let text = format!("{}{character}", "x".repeat(40));
            let value = json!({&text: {"empty": {}, "list": [&text, {}], "null": null, "text": &text}});
            let mut written = Vec::new();
            write_field(&mut written, &text, &value);
            assert_eq!(String::from_utf8(written).unwrap(), format!("{}:{value},", json!(text)));
        }
    }
}
