//! What shards speak: entries as lines of JSON, in batches to the cache and in one ordered stream from it.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, future};
use serde_json::{Value, json};
use warren_meta::Result;
use warren_store::{CommitError, Event, Loaded, Snapshot, Txn};

use crate::entry::{all, check_shard_name, copies, original, stored_key};
use crate::{Cache, Entry};

/// The line that follows the entries that existed when the feed was opened.
pub const SYNCED: &[u8] = b"synced";
/// A quiet feed sends an empty line this often, so that a dead connection is noticed.
pub const HEARTBEAT: Duration = Duration::from_secs(5);

impl Cache {
    /// Every entry, [`SYNCED`], and then every change. It ends if its reader falls too far behind.
    pub async fn feed(&self) -> Result<BoxStream<'static, Bytes>> {
        let state = self.store.barrier().await?;
        let changes = self.store.changes(state.version());
        let existing = stream::iter(all(&state)?).map(|record| lines([Entry::of(&record)]));
        let later = stream::unfold((self.store.clone(), changes), async |(store, mut changes)| {
            let chunk = match tokio::time::timeout(HEARTBEAT, changes.next()).await {
                Ok(events) => lines(entries_of(&store.snapshot(), &events.ok()?).ok()?),
                Err(_) => Bytes::from_static(b"\n"),
            };
            Some((chunk, (store, changes)))
        });
        Ok(existing.chain(stream::once(future::ready([SYNCED, b"\n"].concat().into()))).chain(later).boxed())
    }

    /// Applies entries in their order. One that cannot be stored is removed instead, or loses its content if that may
    /// not be stored in plain text. Either is named in the result.
    pub async fn apply(&self, lines: &[u8]) -> Result<Vec<Value>> {
        let lines = lines.split(|byte| *byte == b'\n').filter(|line| !line.trim_ascii().is_empty());
        let mut entries = lines.map(Entry::from_line).collect::<Result<Vec<_>>>()?;
        let mut refused = Vec::new();
        for entry in &mut entries {
            if let Some(why) = entry.objection(self.cipher.as_deref(), "the cache server") {
                refused.push(json!({"field": entry.key.encode(), "message": why}));
                *entry = entry.withheld(&why);
            }
        }
        refused.extend(self.store_all(&entries).await?);
        Ok(refused)
    }

    /// Removes all entries of a shard.
    pub(crate) async fn forget(&self, shard: &str) -> Result<()> {
        check_shard_name(shard)?;
        let state = self.store.barrier().await?;
        let all = all(&state)?;
        let keys = all.iter().map(|record| original(record.key()));
        let own: Vec<_> =
            keys.filter(|(holder, _)| *holder == shard).map(|(_, key)| Entry::gone(shard, &key)).collect();
        self.store_all(&own).await.map(drop)
    }

    async fn store_all(&self, mut entries: &[Entry]) -> Result<Vec<Value>> {
        let mut refused = Vec::new();
        while !entries.is_empty() {
            let state = self.store.barrier().await?;
            let (txn, taken) = plan(&state, entries, &mut refused)?;
            match self.store.commit(txn).await {
                Ok(_) => entries = &entries[taken..],
                Err(CommitError::Guard(_)) => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok(refused)
    }
}

/// Returns a transaction for as many of the first entries as fit one, and their number.
fn plan(state: &Snapshot, entries: &[Entry], refused: &mut Vec<Value>) -> Loaded<(Txn, usize)> {
    let mut txn = Txn::default();
    for (taken, entry) in entries.iter().enumerate() {
        let key = stored_key(&entry.shard, &entry.key);
        let draft = (!entry.is_gone()).then(|| entry.draft()).transpose().unwrap_or_else(|why| {
            refused.push(json!({"field": entry.key.encode(), "message": why.message}));
            None
        });
        if txn.touches(&key) || !txn.has_room_for(draft.as_ref().map_or(0, |draft| draft.record().size())) {
            return Ok((txn, taken));
        }
        match (state.get(&key)?, draft) {
            (None, Some(draft)) => txn.create(draft),
            (Some(old), Some(draft)) if !draft.equals(old) => txn.replace(old, draft),
            (Some(old), None) => txn.delete(old),
            _ => {}
        }
    }
    Ok((txn, entries.len()))
}

/// When one of two shards withdraws an object, the other's copy is told again first, so that no follower loses it.
fn entries_of(state: &Snapshot, events: &[Arc<Event>]) -> Loaded<Vec<Entry>> {
    let mut entries = Vec::new();
    for event in events {
        if let Some(current) = &event.current {
            entries.push(Entry::of(current));
            continue;
        }
        let (shard, key) = original(event.key());
        let others = copies(state, &key)?.filter(|other| other.key() != event.key() && other.version() < event.version);
        entries.extend(others.map(|other| Entry::of(other)).chain([Entry::gone(shard, &key)]));
    }
    Ok(entries)
}

fn lines(entries: impl IntoIterator<Item = Entry>) -> Bytes {
    let mut out = Vec::new();
    entries.into_iter().for_each(|entry| entry.write_line(&mut out));
    out.into()
}
