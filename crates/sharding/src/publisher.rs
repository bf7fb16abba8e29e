//! Keeps this shard's entries in the cache equal to their originals.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use anyhow::Result;
use warren_authn::{is_token_secret, token_witness};
use warren_cache::{Entry, Stamp};
use warren_meta::{ClusterName, Key, Object, SmolStr};
use warren_store::{Cipher, Event, Record, Snapshot};

use crate::Link;
use crate::order::rank;
use crate::position::{POSITIONS, PublicationMark, next_number};
use crate::selection::Selection;

/// With one more object, a batch stays below the limit on a request's body.
const BATCH_BYTES: usize = 1 << 20;

pub(crate) struct Publisher {
    shard: SmolStr,
    /// The selections of the clusters that have any.
    selections: HashMap<ClusterName, Selection>,
    /// What the cache holds. `None` is a copy that differs from its original.
    published: HashMap<Key, Option<Stamp>>,
    /// The keys whose entry may be out of date.
    stale: HashSet<Key>,
    cipher: Option<Arc<dyn Cipher>>,
    /// The number of the last publication.
    position: u64,
    /// The first publication is made even if it is empty, since it tells the other shards that the cache is current.
    has_published: bool,
}

impl Publisher {
    pub fn new(shard: &str, cipher: Option<Arc<dyn Cipher>>) -> Self {
        Self {
            shard: shard.into(),
            selections: HashMap::new(),
            published: HashMap::new(),
            stale: HashSet::new(),
            cipher,
            position: 0,
            has_published: false,
        }
    }

    pub fn look_over(&mut self, state: &Snapshot, cluster: &ClusterName) {
        self.select(state, cluster);
        self.mark_content(state, cluster);
    }

    /// Takes note of changes in the shard's own store, which `state` has reached.
    pub fn note_changes<'a>(&mut self, state: &Snapshot, events: impl Iterator<Item = &'a Event>) {
        let mut reshaped = HashSet::new();
        for event in events {
            let key = event.key();
            if self.with_selection(&key.cluster, |selection| selection.depends_on(&key.resource)) {
                reshaped.insert(&key.cluster);
            }
            if self.published.contains_key(key) || self.stamp(state, event.record()).is_some() {
                self.stale.insert(key.clone());
            }
        }
        for cluster in reshaped {
            if self.select(state, cluster) {
                self.mark_content(state, cluster);
            }
        }
    }

    /// Takes note of what the cache says it holds for this shard. Anybody's change to it is undone.
    pub fn note_entry(&mut self, state: &Snapshot, entry: Entry) {
        let key = entry.key.clone();
        if key.resource == POSITIONS {
            self.position = self.position.max(PublicationMark::Begun.number_in(&entry).unwrap_or_default());
            self.has_published &= !entry.is_gone();
            return;
        }
        // The cache has just withheld this object's content, and would do so again.
        if self.has_published && entry.is_withheld() {
            return;
        }
        if entry.is_gone() {
            self.published.remove(&key);
        } else {
            let is_true = self.wanted(state, &key).is_some_and(|(record, stamp)| self.entry(record, stamp) == entry);
            self.published.insert(key.clone(), is_true.then_some(entry.stamp));
        }
        self.stale.insert(key);
    }

    pub async fn flush(&mut self, state: &Snapshot, link: &Link) -> Result<()> {
        let stale = std::mem::take(&mut self.stale).into_iter().map(|key| (self.wanted(state, &key), key));
        let mut due: Vec<_> = stale
            .filter(|(wanted, key)| match wanted {
                Some((_, stamp)) => self.published.get(key).and_then(Option::as_ref) != Some(stamp),
                None => self.published.contains_key(key),
            })
            .collect();
        due.sort_by_cached_key(|(wanted, key)| {
            (rank(key, wanted.is_none()), wanted.as_ref().map(|(_, stamp)| stamp.version))
        });
        if due.is_empty() && self.has_published {
            return Ok(());
        }
        self.position = next_number(self.position);
        self.has_published = true;
        let mut lines = Vec::new();
        PublicationMark::Begun.entry(&self.shard, self.position).write_line(&mut lines);
        for (wanted, key) in due {
            if let Some((record, stamp)) = wanted {
                self.entry(record, stamp.clone()).write_line(&mut lines);
                self.published.insert(key, Some(stamp));
            } else {
                Entry::gone(&self.shard, &key).write_line(&mut lines);
                self.published.remove(&key);
            }
            if lines.len() >= BATCH_BYTES {
                link.publish(std::mem::take(&mut lines)).await?;
            }
        }
        PublicationMark::Ended.entry(&self.shard, self.position).write_line(&mut lines);
        link.publish(lines).await
    }

    /// Returns whether the selection has changed.
    fn select(&mut self, state: &Snapshot, cluster: &ClusterName) -> bool {
        let old = self.selections.remove(cluster).unwrap_or_default();
        let new = Selection::of(state, cluster);
        let has_changed = old != new;
        if new != Selection::default() {
            self.selections.insert(cluster.clone(), new);
        }
        has_changed
    }

    fn mark_content(&mut self, state: &Snapshot, cluster: &ClusterName) {
        for record in state.content(cluster) {
            if self.published.contains_key(record.key()) || self.stamp(state, record).is_some() {
                self.stale.insert(record.key().clone());
            }
        }
    }

    fn with_selection<T>(&self, cluster: &ClusterName, read: impl FnOnce(&Selection) -> T) -> T {
        read(self.selections.get(cluster).unwrap_or(&Selection::default()))
    }

    fn stamp(&self, state: &Snapshot, record: &Record) -> Option<Stamp> {
        if record.is_mirror() {
            return None;
        }
        let cipher = self.cipher.as_deref();
        self.with_selection(&record.key().cluster, |selection| selection.stamp(state, &self.shard, cipher, record))
    }

    fn wanted<'a>(&self, state: &'a Snapshot, key: &Key) -> Option<(&'a Record, Stamp)> {
        let record = state.get(key)?;
        Some((record, self.stamp(state, record)?))
    }

    fn entry(&self, record: &Record, stamp: Stamp) -> Entry {
        let mut object = if is_token_secret(record) { token_witness(record) } else { record.value() };
        object.unset(&["metadata", "resourceVersion"]);
        Entry { shard: self.shard.clone(), key: record.key().clone(), stamp, object }
    }
}
