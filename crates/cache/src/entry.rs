//! One shard's copy of one object: how it travels, and how it is stored.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use warren_meta::well_known::labels;
use warren_meta::{Key, Object, Result, SmolStr, Status, names};
use warren_store::{Cipher, Draft, Loaded, Record, SharedTerm, Snapshot, Term};

/// The field in a stored copy's `metadata` that holds its [`Stamp`].
const STAMP: &str = "warren.io/stamp";

/// What the publishing shard says about a copy.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Stamp {
    /// The original's resourceVersion; 0 for an entry that was made by hand.
    pub version: u64,
    pub audience: Audience,
    /// The identity of the CachedResource that selects the object.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub identity: Option<SmolStr>,
    /// Whether the shard encrypts the original at rest, and no copy may be stored in plain text.
    #[serde(rename = "encrypted", skip_serializing_if = "std::ops::Not::not")]
    pub is_encrypted: bool,
}

/// Whether a store with this cipher encrypts what it holds under the key.
pub fn encrypts(cipher: Option<&dyn Cipher>, key: &Key) -> bool {
    cipher.is_some_and(|cipher| cipher.current_key(key).is_some())
}

/// Which shards need a copy.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Audience {
    #[default]
    All,
    Shard(SmolStr),
    /// The shard that holds this cluster.
    HolderOf(SmolStr),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Entry {
    pub shard: SmolStr,
    /// The key is the original's.
    pub key: Key,
    pub stamp: Stamp,
    /// The object has no resourceVersion, and is null if the entry is gone.
    pub object: Value,
}

#[derive(Deserialize)]
struct Line {
    shard: SmolStr,
    key: String,
    stamp: Stamp,
    object: Value,
}

impl Entry {
    pub fn gone(shard: &str, key: &Key) -> Self {
        Self { shard: shard.into(), key: key.clone(), stamp: Stamp::default(), object: Value::Null }
    }

    pub fn is_gone(&self) -> bool {
        self.object.is_null()
    }

    /// Returns why the server that `holder` names, which has this cipher, may not store the object.
    pub fn objection(&self, cipher: Option<&dyn Cipher>, holder: &str) -> Option<String> {
        (self.stamp.is_encrypted && !encrypts(cipher, &self.key)).then(|| {
            format!(
                "the shard {} encrypts {}, and {holder} would store them in plain text; see its --encryption-provider-config",
                self.shard,
                self.key.resource.qualified(),
            )
        })
    }

    /// Returns a copy that only says that the object exists, and why its content does not. A policy then fails with
    /// that reason, where it might have passed over params that are missing.
    pub fn withheld(&self, why: &str) -> Self {
        let Self { shard, key, stamp, object } = self;
        let mut stub = json!({"apiVersion": object["apiVersion"], "kind": object["kind"]});
        for field in ["name", "namespace", "uid", "labels"] {
            if let Some(value) = object["metadata"].get(field) {
                stub.set(&["metadata", field], value.clone());
            }
        }
        stub.set_label(labels::WITHHELD, "true");
        stub.set_annotation(labels::WITHHELD, why);
        Self {
            shard: shard.clone(),
            key: key.clone(),
            stamp: Stamp { is_encrypted: false, ..stamp.clone() },
            object: stub,
        }
    }

    pub fn is_withheld(&self) -> bool {
        self.object.label(labels::WITHHELD).is_some()
    }

    pub fn write_line(self, out: &mut Vec<u8>) {
        let mut line = json!({"shard": self.shard, "key": self.key.encode(), "stamp": self.stamp});
        line["object"] = self.object;
        serde_json::to_writer(&mut *out, &line).expect("a JSON tree always encodes");
        out.push(b'\n');
    }

    pub fn from_line(line: &[u8]) -> Result<Self> {
        let Line { shard, key, stamp, object } = serde_json::from_slice(line).map_err(Status::bad_request)?;
        check_shard_name(&shard)?;
        let key = Key::decode(&key).filter(|_| object.is_null() || object["metadata"].is_object());
        let key = key.ok_or_else(|| Status::bad_request("an entry needs a key, and its object needs metadata"))?;
        Ok(Self { shard, key, stamp, object })
    }

    pub(crate) fn of(record: &Record) -> Self {
        let (shard, key) = original(record.key());
        let mut object = record.value();
        object.unset(&["metadata", "resourceVersion"]);
        let stamp = object.unset(&["metadata", STAMP]).and_then(|stamp| serde_json::from_value(stamp).ok());
        Self { shard: shard.into(), key, stamp: stamp.unwrap_or_default(), object }
    }

    pub(crate) fn draft(&self) -> Result<Draft> {
        let mut object = self.object.clone();
        object.set(&["metadata", STAMP], json!(self.stamp));
        Draft::copy(stored_key(&self.shard, &self.key), &object)
    }
}

/// The shard goes before the namespace. The resource stays, so the rules for encryption apply as they do on the shard.
pub(crate) fn stored_key(shard: &str, key: &Key) -> Key {
    Key { namespace: format!("{shard}:{}", key.namespace).into(), ..key.clone() }
}

/// The inverse of [`stored_key`].
pub(crate) fn original(stored: &Key) -> (&str, Key) {
    let (shard, namespace) = stored.namespace.split_once(':').unwrap_or_default();
    (shard, Key { namespace: namespace.into(), ..stored.clone() })
}

fn object_term(key: &Key) -> Term {
    Term::new(&[key.resource.qualified(), &key.namespace, &key.name])
}

fn resource_term(qualified: &str) -> SharedTerm {
    SharedTerm::new(&["resource", qualified])
}

pub(crate) fn index(record: &Record, terms: &mut Vec<Term>) {
    let key = record.key();
    terms.extend([resource_term(key.resource.qualified()).into(), object_term(&original(key).1)]);
}

/// Returns every entry.
pub(crate) fn all(state: &Snapshot) -> Loaded<Vec<Arc<Record>>> {
    let mut all = Vec::new();
    for cluster in state.clusters() {
        all.extend(state.open(cluster)?.content().cloned());
    }
    Ok(all)
}

/// The entries of a resource, under any identity.
pub(crate) fn of_resource<'a>(state: &'a Snapshot, qualified: &str) -> Loaded<Vec<&'a Arc<Record>>> {
    state.lookup(resource_term(qualified)).collect()
}

/// Every shard's entry for an object. There are two while its cluster moves.
pub(crate) fn copies<'a>(state: &'a Snapshot, key: &Key) -> Loaded<impl Iterator<Item = &'a Arc<Record>> + use<'a>> {
    Ok(state.open(&key.cluster)?.lookup(object_term(key)))
}

pub(crate) fn check_shard_name(shard: &str) -> Result<()> {
    match names::dns_subdomain(shard).first() {
        Some(problem) => Err(Status::bad_request(format_args!("invalid shard name {shard:?}: {problem}"))),
        None => Ok(()),
    }
}
