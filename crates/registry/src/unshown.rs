//! The rest of an answer whose objects are made only as its client reads.

use std::sync::Arc;

use warren_fairness::Held;
use warren_meta::Result;
use warren_store::Record;

use crate::Registry;
use crate::call::hold;
use crate::cursor::Unread;
use crate::selection::Selection;

/// This many records that need no work are handed out at once.
const STORED_AT_ONCE: usize = 256;

/// It holds stored records and no snapshot, so a slow client keeps no other tenant's objects alive.
pub struct Unshown {
    registry: Arc<Registry>,
    selection: Selection,
    records: std::vec::IntoIter<Arc<Record>>,
    for_records: Held,
    /// What follows the records, in a list across clusters that sleep.
    unread: Option<Box<Unread>>,
    for_last_piece: Held,
}

impl Unshown {
    /// `fetched_bytes` is the memory of those records that no awake cluster has.
    pub(crate) fn new(
        registry: &Arc<Registry>,
        selection: Selection,
        (records, fetched_bytes): (Vec<Arc<Record>>, usize),
        unread: Option<Box<Unread>>,
    ) -> Result<Self> {
        Ok(Self {
            registry: Arc::clone(registry),
            for_records: hold(selection.share.as_ref(), pointer_bytes(&records) + fetched_bytes)?,
            for_last_piece: Held::default(),
            selection,
            records: records.into_iter(),
            unread,
        })
    }

    /// In a list of one cluster, these are all that are left.
    pub(crate) fn stored(&self) -> &[Arc<Record>] {
        self.records.as_slice()
    }

    /// Returns the next objects, which may be none, or `None` at the end. The caller drops them before it asks again.
    pub async fn next(&mut self) -> Result<Option<Vec<Arc<Record>>>> {
        self.for_last_piece = Held::default();
        let rest = self.records.as_slice();
        let first = &rest[..rest.len().min(STORED_AT_ONCE)];
        if first.is_empty() {
            return Ok(Box::pin(self.read_on()).await?.then(Vec::new));
        }
        if self.selection.shows_as_stored(first) {
            return Ok(Some(self.records.by_ref().take(STORED_AT_ONCE).collect()));
        }
        let mut shown = self.selection.show_some(&self.registry, rest).await?;
        self.records.nth(shown.len() - 1);
        shown.retain(|record| self.selection.matches_inside(record));
        self.for_last_piece = hold(self.selection.share.as_ref(), shown.iter().map(made_bytes).sum())?;
        Ok(Some(shown))
    }

    /// Returns false at the end.
    async fn read_on(&mut self) -> Result<bool> {
        self.for_records = Held::default();
        let Some(unread) = &mut self.unread else { return Ok(false) };
        let next = unread.next(&self.registry.store, &self.selection).await?;
        let Some((records, fetched_bytes)) = next else { return Ok(false) };
        self.for_records = hold(self.selection.share.as_ref(), pointer_bytes(&records) + fetched_bytes)?;
        self.records = records.into_iter();
        Ok(true)
    }
}

/// Returns the memory of a record that was made for one answer, and 0 for a stored one.
pub(crate) fn made_bytes(record: &Arc<Record>) -> usize {
    if Arc::strong_count(record) == 1 { size_of::<Record>() + record.size() } else { 0 }
}

pub(crate) fn pointer_bytes(records: &Vec<Arc<Record>>) -> usize {
    records.capacity() * size_of::<Arc<Record>>()
}
