//! Keeps this shard's entries in the cache equal to their originals.
//!
//! Taking note of a change reads nothing. The clusters are read when the notes are flushed, and sleep on meanwhile.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use anyhow::Result;
use warren_authn::{is_token_secret, token_witness};
use warren_cache::{Entry, Stamp};
use warren_catalog::Receipt;
use warren_meta::{ClusterName, Key, Object, SmolStr};
use warren_store::{Cipher, Event, Loaded, Peeker, Record, Snapshot, Store};

use crate::order::rank;
use crate::position::{POSITIONS, PublicationMark, next_number};
use crate::selection::Selection;
use crate::{Link, is_damage};

/// A batch has this much at most, or else one object.
const BATCH_BYTES: usize = 1 << 20;

pub(crate) struct Publisher {
    store: Store,
    shard: SmolStr,
    /// The selections of the clusters that have any.
    selections: HashMap<ClusterName, Selection>,
    /// What the cache holds. `None` is a copy that differs from its original.
    published: HashMap<Key, Option<Stamp>>,
    notes: BTreeMap<ClusterName, Notes>,
    /// The notes on clusters that could not be read. Their entries stay as they are.
    damaged: BTreeMap<ClusterName, Notes>,
    cipher: Option<Arc<dyn Cipher>>,
    /// The number of the last publication.
    position: u64,
    /// The first publication is made even if it is empty, since it tells the other shards that the cache is current.
    has_published: bool,
}

/// What is to be looked at in one cluster.
#[derive(Default)]
struct Notes {
    /// Whether any of its objects may be out of date.
    is_unknown: bool,
    /// Whether its selection may have changed.
    is_reshaped: bool,
    /// The keys whose entry may be out of date, each with what the cache has said that it holds, if it has.
    stale: HashMap<Key, Option<Entry>>,
}

/// An entry that is to be published, or withdrawn if nothing is wanted.
struct Due {
    key: Key,
    wanted: Option<(Arc<Record>, Stamp)>,
}

impl Publisher {
    pub fn new(store: &Store, shard: &str, cipher: Option<Arc<dyn Cipher>>) -> Self {
        Self {
            store: store.clone(),
            shard: shard.into(),
            selections: HashMap::new(),
            published: HashMap::new(),
            notes: BTreeMap::new(),
            damaged: BTreeMap::new(),
            cipher,
            position: 0,
            has_published: false,
        }
    }

    pub fn look_over(&mut self, cluster: &ClusterName) {
        self.notes_on(cluster).is_unknown = true;
    }

    /// Has the next flush try the clusters again that could not be read, and the presence that may wait for them.
    pub fn retry_damaged(&mut self) {
        self.notes.append(&mut self.damaged);
        self.mark(&Receipt::presence_key(&self.shard));
    }

    /// Takes note of changes in the shard's own store, which `state` has reached.
    pub fn note_changes<'a>(&mut self, state: &Snapshot, events: impl Iterator<Item = &'a Event>) {
        for event in events {
            let key = event.key();
            let is_mirrored = [&event.previous, &event.current].into_iter().flatten().all(|side| side.is_mirror());
            if !is_mirrored && self.with_selection(&key.cluster, |selection| selection.depends_on(&key.resource)) {
                self.notes_on(&key.cluster).is_reshaped = true;
            }
            if self.published.contains_key(key) || self.stamp(state, event.record()).is_some() {
                self.mark(key);
            }
        }
    }

    /// Takes note of what the cache says it holds for this shard. Anybody's change to it is undone.
    pub fn note_entry(&mut self, entry: Entry) {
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
            self.published.insert(key.clone(), None);
        }
        self.notes_on(&key.cluster).stale.insert(key, (!entry.is_gone()).then_some(entry));
    }

    pub async fn flush(&mut self, state: &Arc<Snapshot>, link: &Link) -> Result<()> {
        let mut due = self.find_due(state).await?;
        // The presence says that the cache has all that this shard shares, and the others drop whatever else they mirror.
        let presence = Receipt::presence_key(&self.shard);
        if !self.damaged.is_empty() && !self.published.contains_key(&presence) {
            due.retain(|due| due.key != presence);
        }
        due.sort_by_cached_key(|Due { key, wanted }| {
            (rank(key, wanted.is_none()), wanted.as_ref().map(|(_, stamp)| stamp.version))
        });
        if due.is_empty() && self.has_published {
            return Ok(());
        }
        self.position = next_number(self.position);
        self.has_published = true;
        let mut lines = Vec::new();
        PublicationMark::Begun.entry(&self.shard, self.position).write_line(&mut lines);
        for Due { key, wanted } in due {
            if lines.len() + wanted.as_ref().map_or(0, |(record, _)| record.size()) > BATCH_BYTES {
                link.publish(std::mem::take(&mut lines)).await?;
            }
            if let Some((record, stamp)) = wanted {
                self.entry(&record, stamp.clone()).write_line(&mut lines);
                self.published.insert(key, Some(stamp));
            } else {
                Entry::gone(&self.shard, &key).write_line(&mut lines);
                self.published.remove(&key);
            }
        }
        PublicationMark::Ended.entry(&self.shard, self.position).write_line(&mut lines);
        link.publish(lines).await
    }

    async fn find_due(&mut self, state: &Arc<Snapshot>) -> Result<Vec<Due>> {
        let notes = std::mem::take(&mut self.notes);
        let clusters = Vec::from_iter(notes.keys().cloned());
        let mut peeker = Peeker::new(&self.store, state);
        let mut due = Vec::new();
        for (at, (cluster, notes)) in notes.into_iter().enumerate() {
            tokio::task::coop::consume_budget().await;
            peeker.look_ahead(&clusters[at..]).await;
            match peeker.read(|state| Ok(self.review(state, &cluster, &notes)?)).await {
                Ok(found) => due.extend(found),
                Err(error) if is_damage(&error) => {
                    tracing::warn!(%cluster, error = error.message, "cannot publish what a workspace shares");
                    self.damaged.insert(cluster, notes);
                }
                Err(error) => return Err(error.into()),
            }
        }
        Ok(due)
    }

    /// Returns what is due in one cluster. It changes nothing before it has all that it reads.
    fn review(&mut self, state: &Snapshot, cluster: &ClusterName, notes: &Notes) -> Loaded<Vec<Due>> {
        let content = state.open(cluster)?;
        let has_changed = (notes.is_unknown || notes.is_reshaped) && self.select(state, cluster)?;
        let mut keys: HashSet<&Key> = notes.stale.keys().collect();
        if notes.is_unknown || has_changed {
            let matters = |record: &&Arc<Record>| {
                self.published.contains_key(record.key()) || self.stamp(state, record).is_some()
            };
            keys.extend(content.content().filter(matters).map(|record| record.key()));
        }
        let mut due = Vec::new();
        for key in keys {
            let wanted = content.get(key).and_then(|record| Some((Arc::clone(record), self.stamp(state, record)?)));
            if let Some(((record, stamp), Some(told))) = wanted.as_ref().zip(notes.stale.get(key))
                && self.entry(record, stamp.clone()) == *told
            {
                self.published.insert(key.clone(), Some(stamp.clone()));
            }
            let is_due = match &wanted {
                Some((_, stamp)) => self.published.get(key).and_then(Option::as_ref) != Some(stamp),
                None => self.published.contains_key(key),
            };
            if is_due {
                due.push(Due { key: key.clone(), wanted });
            }
        }
        Ok(due)
    }

    /// Returns whether the selection has changed.
    fn select(&mut self, state: &Snapshot, cluster: &ClusterName) -> Loaded<bool> {
        let new = Selection::of(state, cluster)?;
        let has_changed = self.selections.remove(cluster).unwrap_or_default() != new;
        if new != Selection::default() {
            self.selections.insert(cluster.clone(), new);
        }
        Ok(has_changed)
    }

    fn mark(&mut self, key: &Key) {
        self.notes_on(&key.cluster).stale.entry(key.clone()).or_default();
    }

    /// News of a damaged cluster is a reason to try it again.
    fn notes_on(&mut self, cluster: &ClusterName) -> &mut Notes {
        self.notes.entry(cluster.clone()).or_insert_with(|| self.damaged.remove(cluster).unwrap_or_default())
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

    fn entry(&self, record: &Record, stamp: Stamp) -> Entry {
        let mut object = if is_token_secret(record) { token_witness(record) } else { record.value() };
        object.unset(&["metadata", "resourceVersion"]);
        Entry { shard: self.shard.clone(), key: record.key().clone(), stamp, object }
    }
}
