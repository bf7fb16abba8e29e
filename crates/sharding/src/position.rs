//! How current a shard's entries in the cache are, so that a cache with old data cannot turn a mirror back.
//!
//! A shard numbers its publications, and writes the number into the cache before and after each. The other shards
//! mirror both entries like any other. Where the last publication that the cache has whole is older than one that a
//! mirror has seen begin, the cache has gone back, and what it holds of that shard is ignored until the shard publishes
//! again.
//!
//! The numbers follow the clock and not the store's version, which goes back when a shard is restored from a copy.

use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::json;
use warren_cache::{Entry, Stamp};
use warren_catalog::Receipt;
use warren_meta::{Key, Resource};
use warren_store::Snapshot;

/// No CRD can have this name.
pub(crate) static POSITIONS: Resource = Resource::from_static("_positions");

#[derive(Clone, Copy)]
pub(crate) enum PublicationMark {
    Begun,
    Ended,
}

impl PublicationMark {
    fn key(self, shard: &str) -> Key {
        let name = match self {
            Self::Begun => format!("begun/{shard}"),
            Self::Ended => format!("ended/{shard}"),
        };
        Key::new(&Receipt::presence_key(shard).cluster, &POSITIONS, "", &name)
    }

    pub fn entry(self, shard: &str, number: u64) -> Entry {
        let key = self.key(shard);
        let object =
            json!({"apiVersion": "warren.io/v1", "kind": "Position", "metadata": {"name": key.name}, "number": number});
        Entry { shard: shard.into(), key, stamp: Stamp::default(), object }
    }

    /// Returns the number of the publication, if the entry is this mark.
    pub fn number_in(self, entry: &Entry) -> Option<u64> {
        let is_it = entry.key.resource == POSITIONS && entry.key == self.key(&entry.shard);
        is_it.then(|| entry.object["number"].as_u64()).flatten()
    }
}

/// Returns the key of the entry that the cache has once a publication of the shard has arrived whole.
pub fn publication_key(shard: &str) -> Key {
    PublicationMark::Ended.key(shard)
}

/// Returns the number of the publication that follows `last`.
pub(crate) fn next_number(last: u64) -> u64 {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    u64::try_from(now.as_micros()).unwrap_or_default().max(last.saturating_add(1))
}

/// Whether this shard's mirrors of `shard` are newer than the cache, which holds these entries.
pub(crate) fn is_cache_behind(state: &Snapshot, shard: &str, cached: &[Entry]) -> bool {
    let key = PublicationMark::Begun.key(shard);
    let seen = state.system(&key.cluster).get(&key).and_then(|mirror| mirror.value()["number"].as_u64());
    let whole =
        cached.iter().filter(|entry| entry.shard == shard).find_map(|entry| PublicationMark::Ended.number_in(entry));
    whole < seen
}
