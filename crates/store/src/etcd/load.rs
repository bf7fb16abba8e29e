//! Reads everything from etcd, in pages.
//!
//! A busy replica may compact etcd before the last page is read, so no page asks for a past revision. Pages give what
//! has not changed since the load began, and a watch gives the rest.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use etcd_client::{EventType, GetOptions, KeyValue, KvClient, WatchStream};
use futures_util::TryStreamExt;
use warren_meta::Key;

use super::ranges::Ranges;
use super::replica::Replica;
use crate::error::is_too_large;
use crate::{OpenError, Snapshot};

/// This many of the largest objects fit one answer. A page grows from here while its objects are small.
const FIRST_PAGE: i64 = 8;
const LARGEST_PAGE: i64 = 1000;
const SMALL_PAGE_BYTES: usize = 2 << 20;

struct Load<'a> {
    replica: &'a Replica,
    /// The records that are in memory already, and are not made a second time.
    known: &'a Snapshot,
    state: Snapshot,
    changes: WatchStream,
    /// The state has every change up to this revision.
    revision: i64,
}

/// Returns everything as it is at one revision, and that revision.
pub(super) async fn load(replica: &Replica, known: &Snapshot) -> Result<(Snapshot, u64), OpenError> {
    let mut kv = replica.members.kv();
    let (mut head, start) = read_head(replica, &mut kv).await?;
    let changes = replica.watch(replica.members.current().1, start as u64).await?;
    let mut load = Load { replica, known, state: Snapshot::default(), changes, revision: start };

    let mut ranges = Ranges::under(&replica.layout.objects);
    let mut limit = FIRST_PAGE;
    while let Some(keys) = ranges.current() {
        let page = match kv.get(keys.start, Some(GetOptions::new().with_range(keys.end).with_limit(limit))).await {
            Err(error) if is_too_large(&error) && limit > FIRST_PAGE => {
                limit = FIRST_PAGE;
                continue;
            }
            page => page?,
        };
        page.kvs().iter().filter(|stored| stored.mod_revision() <= start).try_for_each(|stored| load.put(stored))?;
        if page.header().is_none_or(|header| header.revision() > load.revision) {
            head = read_head(replica, &mut kv).await?.0;
            head = head.max(load.follow_to(head).await?);
        }
        let bytes: usize = page.kvs().iter().map(|stored| stored.value().len()).sum();
        if bytes < SMALL_PAGE_BYTES && page.more() {
            limit = (limit * 2).min(LARGEST_PAGE);
        }
        let ends = page.kvs().first().zip(page.kvs().last()).map(|(first, last)| (first.key(), last.key()));
        ranges.advance(page.count() as usize, ends.filter(|_| page.more()));
    }
    load.state.finish_load(replica.format.version_after(head as u64));
    replica.head.fetch_max(head as u64, Ordering::AcqRel);
    Ok((load.state, load.revision as u64))
}

/// Returns the revision of the last batch, and etcd's own.
async fn read_head(replica: &Replica, kv: &mut KvClient) -> Result<(i64, i64), OpenError> {
    let found = kv.get(&*replica.layout.head, None).await?;
    let head = found.kvs().first().ok_or_else(|| OpenError::Damaged(replica.layout.head.clone()))?.mod_revision();
    Ok((head, found.header().map_or(head, |header| header.revision())))
}

impl Load<'_> {
    /// Applies changes until the batch at `head` is among them. Returns the revision of the last, or 0 if there is none.
    async fn follow_to(&mut self, head: i64) -> Result<i64, OpenError> {
        let mut last = 0;
        while self.revision < head {
            let response = self.changes.try_next().await?.filter(|response| !response.canceled());
            let response = response.ok_or_else(|| etcd_client::Error::WatchError("etcd ended the watch".into()))?;
            let seen = self.revision;
            for (kind, stored) in response.events().iter().filter_map(|event| Some((event.event_type(), event.kv()?))) {
                if stored.mod_revision() <= seen {
                    continue;
                }
                (self.revision, last) = (stored.mod_revision(), stored.mod_revision());
                if stored.key() == self.replica.layout.format.as_bytes() {
                    return Err(OpenError::Raised);
                }
                match self.replica.object_key(stored).and_then(Key::decode) {
                    Some(_) if kind == EventType::Put => self.put(stored)?,
                    Some(key) => drop(self.state.remove(&key, 0)),
                    None => {}
                }
            }
        }
        Ok(last)
    }

    fn put(&mut self, stored: &KeyValue) -> Result<(), OpenError> {
        if !self.replica.layout.is_marker(stored.key()) {
            let (draft, version) = self.replica.decode(stored)?;
            let known = self.known.get(draft.record().key()).unwrap().filter(|known| known.version() == version);
            self.state.put(&known.map_or_else(|| draft.committed(version), Arc::clone), 0).unwrap();
        }
        Ok(())
    }
}
