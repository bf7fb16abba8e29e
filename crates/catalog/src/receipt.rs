//! What a shard tells the others about an object: that it has consumers for a slice, that a Workspace's cluster is
//! gone, how far a migration is.
//!
//! A receipt is stored by its shard and mirrored by all others. No API serves it, so no tenant can forge one. Whatever
//! destroys data waits for a receipt, and never acts on a mirror's absence, which may only mean that the cache is behind.

use std::sync::{Arc, LazyLock};

use serde_json::{Value, json};
use warren_meta::{ClusterName, Key, Object, Resource, SmolStr};
use warren_store::{Record, Snapshot};

/// No CRD can have this name.
pub static RECEIPTS: Resource = Resource::from_static("_receipts");
static CLUSTER: LazyLock<ClusterName> = LazyLock::new(|| ClusterName::parse("system:shard").expect("a valid name"));
/// This stands in place of a subject, in the receipt by which a shard says that all it shares is in the cache.
const PRESENCE: &str = "presence";

pub struct Receipt {
    pub shard: SmolStr,
    /// The object that it answers, which tells it from a later one of the same name.
    pub uid: SmolStr,
    pub says: Value,
}

impl Receipt {
    pub fn key(subject: &Key, shard: &str) -> Key {
        Key::new(&CLUSTER, &RECEIPTS, "", &format!("{}/{shard}", subject.encode()))
    }

    pub fn presence_key(shard: &str) -> Key {
        Key::new(&CLUSTER, &RECEIPTS, "", &format!("{PRESENCE}/{shard}"))
    }

    /// Whether a server of this name has joined the cache.
    pub fn has_joined(state: &Snapshot, shard: &str) -> bool {
        state.system(&CLUSTER).get(&Self::presence_key(shard)).is_some()
    }

    /// The shard whose presence is stored under this key.
    pub fn presence_of(key: &Key) -> Option<&str> {
        let shard = key.name.strip_prefix(PRESENCE)?.strip_prefix('/')?;
        (key.resource == RECEIPTS && !shard.contains('/')).then_some(shard)
    }

    /// What the receipt under this key is about.
    pub fn subject(key: &Key) -> Option<Key> {
        if key.resource == RECEIPTS { Key::decode(key.name.rsplit_once('/')?.0) } else { None }
    }

    pub fn all(state: &Snapshot) -> impl Iterator<Item = &Arc<Record>> {
        state.system(&CLUSTER).list(&RECEIPTS, None)
    }

    /// Returns the shards that have joined the cache.
    pub fn shards(state: &Snapshot) -> Vec<SmolStr> {
        let before = Self::presence_key("");
        starting_with(state, &before).filter_map(|record| Self::presence_of(record.key()).map(SmolStr::from)).collect()
    }

    /// Returns every shard's receipt about the subject.
    pub fn about(state: &Snapshot, subject: &Key) -> Vec<Arc<Self>> {
        let before = Self::key(subject, "");
        starting_with(state, &before).map(|record| Self::of(record)).collect()
    }

    pub fn get(state: &Snapshot, subject: &Key, shard: &str) -> Option<Arc<Self>> {
        state.system(&CLUSTER).get(&Self::key(subject, shard)).map(|record| Self::of(record))
    }

    pub fn of(record: &Record) -> Arc<Self> {
        record.memo(|record| {
            let mut object = record.value();
            let shard = record.key().name.rsplit('/').next().unwrap_or_default().into();
            Self { shard, uid: object["uid"].text().into(), says: object["says"].take() }
        })
    }

    /// The stored form.
    pub fn object(key: &Key, uid: &str, says: Value) -> Value {
        json!({"apiVersion": "warren.io/v1", "kind": "Receipt", "metadata": {"name": key.name}, "uid": uid, "says": says})
    }
}

/// Returns the receipts whose names go on from that of the key.
fn starting_with<'a>(state: &'a Snapshot, before: &'a Key) -> impl Iterator<Item = &'a Arc<Record>> {
    let after = state.system(&CLUSTER).list_after(&RECEIPTS, Some(""), Some(before));
    after.take_while(|record| record.key().name.starts_with(&*before.name))
}
