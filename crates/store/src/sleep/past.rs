//! Reads sleeping clusters as they were at a snapshot's version, without waking them.
//!
//! The backend has only the present, so that is read, and then the changes since are undone.

use std::collections::HashSet;
use std::sync::Arc;

use warren_meta::{ClusterName, Key, Status};

use super::Loader;
use super::fetch::SMALL_BYTES;
use crate::source::Part;
use crate::{Expired, MAX_OBJECT_BYTES, Pin, Record, Scope, Snapshot};

/// One call of [`Loader::read_on`] returns about so much, or reads so many collections.
const PIECE_BYTES: usize = 1 << 20;
const PIECE_COLLECTIONS: usize = 120;
/// No namespace sorts after this one.
const END_OF_COLLECTION: &str = "\u{10ffff}";

impl Loader {
    pub async fn peek(&self, state: &Snapshot, clusters: &[ClusterName]) -> Result<Snapshot, Status> {
        let mut opened = state.clone();
        let mut parts = Vec::from_iter(clusters.iter().filter(|cluster| !state.is_awake(cluster)).map(Part::whole));
        parts.sort_unstable_by(|one, other| one.cluster.cmp(&other.cluster));
        parts.dedup_by(|one, other| one.cluster == other.cluster);
        let past = self.as_of(state.version(), &parts).await?;
        parts.iter().for_each(|part| opened.borrow_from(&past, &part.cluster));
        Ok(opened)
    }

    pub async fn read_on(
        &self,
        state: &Snapshot,
        scope: &Scope,
        mut after: Option<Key>,
    ) -> Result<Vec<Arc<Record>>, Status> {
        loop {
            let piece = next_piece(state, scope, after.as_ref());
            let Some(Part { cluster, resource: Some(resource) }) = piece.last() else { return Ok(Vec::new()) };
            let asleep = Vec::from_iter(piece.iter().filter(|part| !state.is_awake(&part.cluster)).cloned());
            let past = self.as_of(state.version(), &asleep).await?;
            let (mut records, mut bytes) = (Vec::new(), 0);
            // What has been read from the backend is handed over whole, so that it is not read again.
            let most = if asleep.is_empty() { PIECE_BYTES } else { SMALL_BYTES as usize };
            for part in &piece {
                let holder = if state.is_awake(&part.cluster) { state } else { &past };
                for record in holder.part(part, scope, after.as_ref())? {
                    if bytes > most {
                        return Ok(records);
                    }
                    bytes += record.size();
                    records.push(Arc::clone(record));
                }
            }
            if !records.is_empty() {
                return Ok(records);
            }
            after = Some(Key::new(cluster, resource, END_OF_COLLECTION, ""));
            tokio::task::yield_now().await;
        }
    }

    /// Returns a snapshot that has these parts as they were at a version. Nothing else in it has any meaning.
    async fn as_of(&self, version: u64, parts: &[Part]) -> Result<Snapshot, Status> {
        let mut pins = Vec::new();
        let mut small = Vec::new();
        for part in parts {
            let bytes = most_bytes(&self.hub.snapshot(), part);
            match self.hub.pin(&part.cluster).filter(Pin::has_cluster) {
                Some(pin) => pins.push(pin),
                // A large one is loaded as for a request, so that it is charged, and is not read again for each piece.
                None if bytes > SMALL_BYTES => pins.push(self.wake(&part.cluster).await?),
                None => small.push(part.clone()),
            }
        }
        let _turn = if small.is_empty() { None } else { Some(self.private_reads.acquire().await) };
        let mut fetched = self.fetch(&small, true).await?;

        let (present, history) = self.hub.observe(|| ());
        for part in parts {
            if present.is_awake(&part.cluster) {
                fetched.records.borrow_from(&present, &part.cluster);
                continue;
            }
            fetched.catch_up(part, &present, &history)?;
            let whole =
                fetched.unreadable.remove(&part.cluster).map_or_else(|| present.verify(part, &fetched.records), Err);
            whole.map_err(|why| self.hub.damage.note(&present, &part.cluster, &why))?;
        }

        let mut past = fetched.records;
        let mut by_history = HashSet::new();
        for part in parts.iter().filter(|part| present.has_changed(part, version)) {
            match self.hub.holds(|holds| holds.covering(version, &part.cluster)) {
                Some(held) => held.undo(&mut past, &part.cluster),
                None => drop(by_history.insert(&part.cluster)),
            }
        }
        if !by_history.is_empty() {
            if version < history.floor() {
                return Err(Expired { asked: version, oldest: history.floor() }.into());
            }
            for event in history.after(version).rev().filter(|event| by_history.contains(&event.key().cluster)) {
                past.replace(event.key(), None, event.previous.as_ref(), version);
            }
        }
        Ok(past)
    }
}

/// Returns the collections that the next piece of a long read has.
fn next_piece(state: &Snapshot, scope: &Scope, after: Option<&Key>) -> Vec<Part> {
    let mut piece = Vec::new();
    let mut bytes = 0;
    for (resource, cluster) in state.collections(scope, after) {
        let is_done = after.is_some_and(|key| {
            key.cluster == *cluster && key.resource == *resource && key.namespace == END_OF_COLLECTION
        });
        if is_done {
            continue;
        }
        let part = Part { cluster: cluster.clone(), resource: Some(resource.clone()) };
        bytes += most_bytes(state, &part);
        if !piece.is_empty() && (bytes > SMALL_BYTES || piece.len() == PIECE_COLLECTIONS) {
            break;
        }
        piece.push(part);
    }
    piece
}

/// The directory knows how many objects a resource has, but only the size of all resources together.
fn most_bytes(state: &Snapshot, part: &Part) -> u64 {
    let whole = state.own_size_of(&part.cluster).memory as u64;
    let objects = part.resource.as_ref().map(|resource| state.count(&part.cluster, resource));
    objects.map_or(whole, |objects| whole.min((objects * MAX_OBJECT_BYTES) as u64))
}
