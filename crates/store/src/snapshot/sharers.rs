//! A cluster's records that have a [`Common`] part.
//!
//! Filing them in the cluster's index would take memory for each of their terms again. So a few are kept apart, and a
//! lookup searches the common list of terms of each.

use std::sync::Arc;

use crate::record::Common;
use crate::{Record, SharedTerm, Term};

/// Any further ones are filed and charged like other records, so that the cost of a lookup does not grow with them.
const MAX_SHARERS: usize = 8;

#[derive(Clone)]
pub(crate) struct Sharer {
    pub record: Arc<Record>,
    /// This is the record's, which a lookup thus need not touch.
    pub common: Arc<Common>,
}

#[derive(Clone, Default)]
pub(crate) struct Sharers {
    /// The least recently changed comes first.
    all: Arc<[Sharer]>,
    /// The number of different shared terms that they have.
    headings: usize,
}

impl Sharers {
    fn of(mut all: Vec<Sharer>) -> Self {
        all.sort_by_key(|sharer| sharer.record.version());
        let sharers = Self { all: all.into(), headings: 0 };
        let mut terms = Vec::from_iter(sharers.shared_terms());
        terms.sort_unstable();
        terms.dedup();
        Self { headings: terms.len(), ..sharers }
    }

    /// Returns whether it takes the record.
    pub(super) fn add(&mut self, record: &Arc<Record>) -> bool {
        let Some(common) = record.common().filter(|_| self.all.len() < MAX_SHARERS) else { return false };
        let added = Sharer { record: Arc::clone(record), common: Arc::clone(common) };
        *self = Self::of(self.iter().cloned().chain([added]).collect());
        true
    }

    /// Returns whether it had the record.
    pub(super) fn remove(&mut self, record: &Arc<Record>) -> bool {
        if !self.contains(record) {
            return false;
        }
        *self = Self::of(self.iter().filter(|sharer| !Arc::ptr_eq(&sharer.record, record)).cloned().collect());
        true
    }

    pub(super) fn contains(&self, record: &Arc<Record>) -> bool {
        self.iter().any(|sharer| Arc::ptr_eq(&sharer.record, record))
    }

    pub(super) fn under(&self, term: Term) -> impl Iterator<Item = &Arc<Record>> {
        self.iter()
            .filter(move |sharer| sharer.common.terms().binary_search(&term).is_ok())
            .map(|sharer| &sharer.record)
    }

    /// Returns each once for every record that has it.
    pub(super) fn shared_terms(&self) -> impl Iterator<Item = SharedTerm> {
        self.iter().flat_map(|sharer| sharer.common.terms()).filter_map(|term| term.shared())
    }

    pub(super) fn headings(&self) -> usize {
        self.headings
    }

    pub fn iter(&self) -> impl Iterator<Item = &Sharer> {
        self.all.iter()
    }

    /// Whether it is a clone of the other, with no change since.
    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.all, &other.all)
    }
}
