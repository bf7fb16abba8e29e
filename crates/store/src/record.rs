//! One stored object: its JSON, beside the few fields that selectors and controllers need.
//!
//! The JSON is always `{"apiVersion":..,"kind":..,"metadata":{..},<the rest, sorted>}`, without a resourceVersion,
//! which only the commit decides. Equal objects are thus equal bytes, and every form that is served is a splice.

mod common;
mod draft;
mod footprint;

use std::any::Any;
use std::borrow::Cow;
use std::fmt;
use std::hash::Hash;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::RwLock;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use warren_meta::{Cause, Key, Object, SmolStr, Status};

pub(crate) use self::common::Common;
use self::common::Json;
pub(crate) use self::draft::MAX_ESCAPED_BYTES;
pub use self::draft::{Draft, MAX_OBJECT_BYTES, unescaped_bytes};
use self::footprint::Overhead;
pub use self::footprint::{CHARGED_TO_ANNOTATION, SCHEMA_CLUSTER_ANNOTATION};
use crate::{Interner, Term};

/// The field in `metadata` that names the shard from which a mirror comes. No client can write it: metadata is pruned.
pub const MIRROR_FIELD: &str = "warren.io/mirror";
const METADATA_FIELD: &[u8] = b"\"metadata\":";
const UNREADABLE: &str = "UnreadableObject";

/// The ids of the encryption keys that this process has sealed or opened a value with.
static KEY_IDS: RwLock<Vec<SmolStr>> = RwLock::new(Vec::new());

pub struct Record {
    key: Key,
    version: u64,
    json: Json,
    /// The braces of `metadata`.
    metadata: (u32, u32),
    uid: SmolStr,
    labels: Box<[(SmolStr, SmolStr)]>,
    owners: Box<[SmolStr]>,
    deleting: bool,
    mirror: bool,
    overhead: Overhead,
    /// Whether the log has said that it cannot be parsed.
    is_reported: AtomicBool,
    /// The number in [`KEY_IDS`] of the key that it is encrypted with, from 1, or 0 for plain text.
    sealed_with: u32,
    /// These are in order, and each is there once. A record with a common part has them there instead.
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
        self.json.whole()[self.metadata.0 as usize..] == other.json.whole()[other.metadata.0 as usize..]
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
        &self.json.own()[1..self.metadata.0 as usize - METADATA_FIELD.len()]
    }

    /// The version in which the object is stored, such as `v1`, without its group.
    pub fn stored_version(&self) -> &str {
        let api_version = self.type_fields().split(|byte| *byte == b'"').nth(3).unwrap_or_default();
        str::from_utf8(api_version).unwrap_or_default().rsplit('/').next().unwrap_or_default()
    }

    /// Appends the object with `version` as its resourceVersion, or with none for 0.
    pub fn render(&self, version: u64, how: Rendering<'_>, out: &mut Vec<u8>) {
        let (json, open, close) = (self.json.whole(), self.metadata.0 as usize, self.metadata.1 as usize);
        out.reserve(if how.metadata_only { close } else { json.len() } + 128);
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
            out.extend_from_slice(&json[open + 1..=close]);
            out.push(b'}');
        } else {
            out.extend_from_slice(&json[open + 1..]);
        }
    }

    /// The object as a tree, with its resourceVersion.
    pub fn value(&self) -> Value {
        let mut value: Value = serde_json::from_slice(&self.json.whole()).expect("checked when it was stored");
        if self.version > 0 {
            value.set(&["metadata", "resourceVersion"], self.version.to_string());
        }
        value
    }

    /// Only `metadata`, without the resourceVersion.
    pub fn metadata(&self) -> Value {
        serde_json::from_slice(&self.metadata_json()).expect("checked when it was stored")
    }

    /// Returns the JSON of `metadata`, for a search that is cheaper than parsing it.
    pub fn metadata_json(&self) -> Cow<'_, [u8]> {
        self.json.part(self.metadata.0 as usize..self.metadata.1 as usize + 1)
    }

    /// Reads the fields that `T` names. An object of another shape is an error. The first such error of a record is
    /// also logged, since the caller may have nobody to tell.
    ///
    /// A stored APIBinding is not in one piece, so only an indexer can read it into a `T` that has a `&str`.
    pub fn parse<'a, T: Deserialize<'a>>(&'a self) -> Result<T, Status> {
        parse_json(self.json.whole()).map_err(|error| self.misshapen(error.column()))
    }

    /// Does the same for `metadata` alone, at a cost that does not grow with the rest of the object.
    pub fn parse_metadata<'a, T: Deserialize<'a>>(&'a self) -> Result<T, Status> {
        let start = self.metadata.0 as usize;
        parse_json(self.metadata_json()).map_err(|error| self.misshapen(start + error.column()))
    }

    /// The error leaves out the parser's own words, which may quote the object.
    fn misshapen(&self, at: usize) -> Status {
        self.parse_error(format_args!("has an unexpected shape at byte {at}"))
    }

    /// Returns the error for a record that cannot be read because of this `fault`, and logs the first such error.
    pub fn parse_error(&self, fault: fmt::Arguments<'_>) -> Status {
        let why = format!("the stored object {} {fault}", self.key());
        if !self.is_reported.swap(true, Ordering::Relaxed) {
            tracing::warn!("{why}");
        }
        let cause = Cause { reason: UNREADABLE.into(), message: why.clone(), ..Cause::default() };
        Status::new(500, "InternalError", format_args!("Internal error occurred: {why}")).with_causes([cause])
    }

    /// Whether the error says that a record cannot be parsed. It has been logged, and trying again will not help.
    pub fn is_parse_error(error: &Status) -> bool {
        error.causes().iter().any(|cause| cause.reason == UNREADABLE)
    }

    /// A value derived from this record alone. The first type that is asked for is kept.
    pub fn memo<T: Any + Send + Sync>(&self, derive: impl Fn(&Self) -> T) -> Arc<T> {
        self.keep(|| Arc::new(derive(self)))
    }

    /// Does the same, but records whose values are equal keep one between them.
    pub fn shared_memo<T: Any + Send + Sync + Hash + PartialEq>(
        &self,
        in_use: &Interner<T>,
        derive: impl Fn(&Self) -> T,
    ) -> Arc<T> {
        self.keep(|| in_use.intern(derive(self)))
    }

    fn keep<T: Any + Send + Sync>(&self, make: impl Fn() -> Arc<T>) -> Arc<T> {
        let kept = self.memo.get_or_init(|| make());
        Arc::clone(kept).downcast().unwrap_or_else(|_| make())
    }

    /// Whether a reader has noted that the object needs no pruning or defaults under the schema with this id.
    pub fn conforms_to(&self, schema: u64) -> bool {
        self.stamp.load(Ordering::Relaxed) == schema
    }

    pub fn note_conforms_to(&self, schema: u64) {
        self.stamp.store(schema, Ordering::Relaxed);
    }

    /// Whether it is encrypted at rest.
    pub fn is_sealed(&self) -> bool {
        self.sealed_with != 0
    }

    pub fn is_sealed_with(&self, key_id: &str) -> bool {
        self.key_id().unwrap_or_default() == key_id
    }

    pub(crate) fn key_id(&self) -> Option<SmolStr> {
        let at = self.sealed_with.checked_sub(1)?;
        Some(KEY_IDS.read()[at as usize].clone())
    }

    pub(crate) fn terms(&self) -> &[Term] {
        self.common().map_or(&self.terms, |common| common.terms())
    }
}

impl fmt::Debug for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}@{}", self.key, self.version)
    }
}

fn key_tag(key_id: &str) -> u32 {
    if key_id.is_empty() {
        return 0;
    }
    let place = |known: &[SmolStr]| known.iter().position(|own| own == key_id);
    let at = place(&KEY_IDS.read());
    let at = at.unwrap_or_else(|| {
        let mut known = KEY_IDS.write();
        place(&known).unwrap_or_else(|| {
            known.push(key_id.into());
            known.len() - 1
        })
    });
    at as u32 + 1
}

fn parse_json<'a, T: Deserialize<'a>>(json: Cow<'a, [u8]>) -> serde_json::Result<T> {
    match json {
        Cow::Borrowed(json) => serde_json::from_slice(json),
        Cow::Owned(json) => T::deserialize(&mut serde_json::Deserializer::from_reader(json.as_slice())),
    }
}

fn write_json(out: &mut Vec<u8>, value: impl Serialize) {
    serde_json::to_writer(out, &value).expect("a JSON tree always encodes");
}
