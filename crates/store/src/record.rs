//! One stored object: its JSON, beside the few fields that selectors and controllers need.
//!
//! The JSON is always `{"apiVersion":..,"kind":..,"metadata":{..},<the rest, sorted>}`, without a resourceVersion,
//! which only the commit decides. Equal objects are thus equal bytes, and every form that is served is a splice.

use std::any::Any;
use std::collections::BTreeMap;
use std::fmt;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;
use warren_meta::{Key, Object, SmolStr, Status};

use crate::{Cipher, Indexer, Term};

/// etcd's limit on a request, less room for guards and encryption.
pub const MAX_OBJECT_BYTES: usize = (1536 - 32) * 1024;
/// An object at the limit must still take the marks of its deletion.
const DELETION_ALLOWANCE: usize = 4096;
const MAX_NAME_BYTES: usize = 1024;
/// What the JSON parser can read back, even inside a review.
const MAX_DEPTH: usize = 125;
/// The field in `metadata` that names the shard from which a mirror comes. No client can write it: metadata is pruned.
pub const MIRROR_FIELD: &str = "warren.io/mirror";
const METADATA_FIELD: &[u8] = b"\"metadata\":";

pub struct Record {
    key: Key,
    version: u64,
    json: Box<[u8]>,
    /// The braces of `metadata`.
    metadata: (u32, u32),
    uid: SmolStr,
    labels: Box<[(SmolStr, SmolStr)]>,
    owners: Box<[SmolStr]>,
    deleting: bool,
    mirror: bool,
    /// A hash of the id of the key that it is encrypted with, if it is.
    sealed_with: u32,
    terms: Box<[Term]>,
    memo: OnceLock<Arc<dyn Any + Send + Sync>>,
    stamp: AtomicU64,
}

/// How [`Record::render`] writes an object.
#[derive(Debug, Clone, Copy, Default)]
pub struct Rendering<'a> {
    /// Replaces the opening `"apiVersion":..,"kind":..,`.
    pub type_fields: Option<&'a str>,
    pub metadata_only: bool,
}

impl Record {
    /// An answer that is not stored as it stands: another version of an object, a dry run, a review.
    pub fn detached(key: &Key, object: &Value, version: u64) -> Result<Arc<Self>, Status> {
        Ok(Draft::encode(key.clone(), object)?.committed(version))
    }

    /// Whether the two are equal from `metadata` on.
    pub fn has_content_of(&self, other: &Self) -> bool {
        self.json[self.metadata.0 as usize..] == other.json[other.metadata.0 as usize..]
    }

    pub fn key(&self) -> &Key {
        &self.key
    }

    pub fn version(&self) -> u64 {
        self.version
    }

    pub fn uid(&self) -> &str {
        &self.uid
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        let at = self.labels.binary_search_by(|(own, _)| own.as_str().cmp(key)).ok()?;
        Some(&self.labels[at].1)
    }

    /// In the order of their keys.
    pub fn labels(&self) -> &[(SmolStr, SmolStr)] {
        &self.labels
    }

    /// The UIDs in `ownerReferences`.
    pub fn owners(&self) -> &[SmolStr] {
        &self.owners
    }

    pub fn is_deleting(&self) -> bool {
        self.deleting
    }

    /// Whether this is the copy of another shard's object, which is looked up but never served or changed.
    pub fn is_mirror(&self) -> bool {
        self.mirror
    }

    /// The shard that holds a mirror's original.
    pub fn mirrored_from(&self) -> Option<SmolStr> {
        self.mirror.then(|| self.metadata()[MIRROR_FIELD].text().into())
    }

    pub fn size(&self) -> usize {
        self.json.len()
    }

    /// The stored `"apiVersion":..,"kind":..,`.
    pub fn type_fields(&self) -> &[u8] {
        &self.json[1..self.metadata.0 as usize - METADATA_FIELD.len()]
    }

    /// Appends the object with `version` as its resourceVersion, or with none for 0.
    pub fn render(&self, version: u64, how: Rendering<'_>, out: &mut Vec<u8>) {
        let (open, close) = (self.metadata.0 as usize, self.metadata.1 as usize);
        out.reserve(if how.metadata_only { close } else { self.json.len() } + 128);
        out.push(b'{');
        out.extend_from_slice(how.type_fields.map_or(self.type_fields(), str::as_bytes));
        out.extend_from_slice(METADATA_FIELD);
        out.push(b'{');
        if version > 0 && close > open + 1 {
            out.extend_from_slice(b"\"resourceVersion\":\"");
            write_json(out, version);
            out.extend_from_slice(b"\",");
        }
        if how.metadata_only {
            out.extend_from_slice(&self.json[open + 1..=close]);
            out.push(b'}');
        } else {
            out.extend_from_slice(&self.json[open + 1..]);
        }
    }

    /// The object as a tree, with its resourceVersion.
    pub fn value(&self) -> Value {
        let mut value: Value = serde_json::from_slice(&self.json).expect("checked when it was stored");
        if self.version > 0 {
            value.set(&["metadata", "resourceVersion"], self.version.to_string());
        }
        value
    }

    /// Only `metadata`, without the resourceVersion.
    pub fn metadata(&self) -> Value {
        let json = &self.json[self.metadata.0 as usize..=self.metadata.1 as usize];
        serde_json::from_slice(json).expect("checked when it was stored")
    }

    /// The fields that `T` names. An object of another shape reads as the default.
    pub fn parse<'a, T: Deserialize<'a> + Default>(&'a self) -> T {
        serde_json::from_slice(&self.json).unwrap_or_default()
    }

    /// A value derived from this record alone. The first type that is asked for is kept.
    pub fn memo<T: Any + Send + Sync>(&self, derive: impl Fn(&Self) -> T) -> Arc<T> {
        let kept = self.memo.get_or_init(|| Arc::new(derive(self)));
        Arc::clone(kept).downcast().unwrap_or_else(|_| Arc::new(derive(self)))
    }

    /// Whether a reader has noted that the object needs no pruning or defaults under the schema with this id.
    pub fn conforms_to(&self, schema: u64) -> bool {
        self.stamp.load(Ordering::Relaxed) == schema
    }

    pub fn note_conforms_to(&self, schema: u64) {
        self.stamp.store(schema, Ordering::Relaxed);
    }

    pub(crate) fn is_sealed_with(&self, key_id: &str) -> bool {
        self.sealed_with == key_tag(key_id)
    }

    pub(crate) fn terms(&self) -> &[Term] {
        &self.terms
    }
}

impl fmt::Debug for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}@{}", self.key, self.version)
    }
}

/// An encoded object that has no version yet, and once it is sealed, its key's id and its ciphertext.
#[derive(Debug)]
pub struct Draft(Box<Record>, Option<(SmolStr, Vec<u8>)>);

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
        if key.name.is_empty() || key.name.len() > MAX_NAME_BYTES {
            return Err(Status::bad_request(format_args!("a name must have 1 to {MAX_NAME_BYTES} bytes")));
        }
        let draft = Self::encode(key, object)?;
        let size = draft.0.size();
        if size > MAX_OBJECT_BYTES + if object.is_deleting() { DELETION_ALLOWANCE } else { 0 } {
            return Err(Status::too_large(format_args!(
                "the object has {size} bytes, and {MAX_OBJECT_BYTES} can be stored"
            )));
        }
        Ok(draft)
    }

    fn encode(key: Key, object: &Value) -> Result<Self, Status> {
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
        #[derive(Deserialize)]
        struct Outer<'a> {
            #[serde(borrow)]
            metadata: &'a RawValue,
        }
        let raw = serde_json::from_str::<Outer<'_>>(str::from_utf8(json).ok()?).ok()?.metadata.get();
        let open = raw.as_ptr().addr() - json.as_ptr().addr();
        let metadata = serde_json::from_str(raw).ok()?;
        let mut draft = Self::assemble(key, json, (open, open + raw.len() - 1), metadata);
        draft.0.sealed_with = key_tag(key_id);
        json[..open].ends_with(METADATA_FIELD).then_some(draft)
    }

    fn assemble(key: Key, json: &[u8], (open, close): (usize, usize), metadata: Metadata) -> Self {
        Self(
            Box::new(Record {
                key,
                version: 0,
                json: json.into(),
                metadata: (open as u32, close as u32),
                uid: metadata.uid,
                labels: metadata.labels.into_iter().collect(),
                owners: metadata.owner_references.into_iter().map(|owner| owner.uid).collect(),
                deleting: metadata.deletion_timestamp.is_some(),
                mirror: metadata.mirror.is_some(),
                sealed_with: 0,
                terms: Box::default(),
                memo: OnceLock::new(),
                stamp: AtomicU64::new(0),
            }),
            None,
        )
    }

    /// Whether storing this in place of `record` would change nothing.
    pub fn equals(&self, record: &Record) -> bool {
        self.0.json == record.json
    }

    /// The record to be, whose version is still 0.
    pub fn record(&self) -> &Record {
        &self.0
    }

    /// The encryption key's id, empty for none, and what is stored under it.
    pub(crate) fn stored(&self) -> (&str, &[u8]) {
        self.1.as_ref().map_or(("", &self.0.json), |(key_id, sealed)| (key_id, sealed))
    }

    /// Returns by how many bytes the stored value grows.
    pub(crate) fn seal(&mut self, cipher: &dyn Cipher) -> usize {
        self.1 = cipher.seal(&self.0.key, &self.0.json);
        let (key_id, body) = self.stored();
        let growth = (key_id.len() + body.len()).saturating_sub(self.0.json.len());
        self.0.sealed_with = key_tag(key_id);
        growth
    }

    pub(crate) fn index(&mut self, indexers: &[Indexer]) {
        let mut terms = Vec::new();
        indexers.iter().for_each(|indexer| indexer(&self.0, &mut terms));
        self.0.terms = terms.into();
    }

    pub(crate) fn committed(mut self, version: u64) -> Arc<Record> {
        self.0.version = version;
        Arc::new(*self.0)
    }
}

fn key_tag(key_id: &str) -> u32 {
    if key_id.is_empty() { 0 } else { BuildHasherDefault::<DefaultHasher>::new().hash_one(key_id) as u32 | 1 }
}

fn write_field(out: &mut Vec<u8>, name: &str, value: &Value) {
    write_json(out, name);
    out.push(b':');
    write_json(out, value);
    out.push(b',');
}

fn write_json(out: &mut Vec<u8>, value: impl Serialize) {
    serde_json::to_writer(out, &value).expect("a JSON tree always encodes");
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
