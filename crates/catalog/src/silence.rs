//! Which other shards this one has not heard from. It is shown to users, and decides nothing.

use serde_json::{Value, json};
use warren_meta::{Key, Resource};
use warren_store::Snapshot;

use crate::Receipt;

/// No CRD can have this name.
static SILENCES: Resource = Resource::from_static("_silences");

/// A record that exists while a shard is silent. Each shard keeps its own, and publishes none.
pub struct Silence;

impl Silence {
    pub fn key(shard: &str) -> Key {
        Key::new(&Receipt::presence_key(shard).cluster, &SILENCES, "", shard)
    }

    /// Returns the shard whose silence is stored under this key.
    pub fn shard_of(key: &Key) -> Option<&str> {
        (key.resource == SILENCES).then_some(&key.name)
    }

    pub fn is_noted(state: &Snapshot, shard: &str) -> bool {
        let key = Self::key(shard);
        state.system(&key.cluster).get(&key).is_some()
    }

    /// Returns the stored form.
    pub fn object(shard: &str) -> Value {
        json!({"apiVersion": "warren.io/v1", "kind": "Silence", "metadata": {"name": shard}})
    }
}
