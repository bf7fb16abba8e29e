//! What stays in memory of a sleeping cluster's records: how many there are under each heading.
//!
//! Most clusters have the same headings, so the list of those is kept once, as a *shape*.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Weak};

use parking_lot::Mutex;
use warren_meta::{Resource, SmolStr};

use crate::wire::{Reader, Writer};
use crate::{Record, SharedTerm, Term};

const RESOURCE: u64 = 0;
const SEALED: u64 = 1;
const TERM: u64 = 2;

/// Something by which the directory counts records. Resources come first in their order.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Heading {
    Resource(Resource),
    /// The records of a resource that are encrypted with the key of this id.
    Sealed(Arc<(Resource, SmolStr)>),
    Term(SharedTerm),
}

impl Heading {
    /// `terms` are those of the record's that shall count.
    pub fn beside_resource(record: &Record, terms: &[Term]) -> impl Iterator<Item = Self> {
        let sealed = record.key_id().map(|id| Self::Sealed(Arc::new((record.key().resource.clone(), id))));
        sealed.into_iter().chain(terms.iter().filter_map(|term| term.shared()).map(Self::Term))
    }

    pub fn all_of(record: &Record) -> impl Iterator<Item = Self> {
        [Self::Resource(record.key().resource.clone())].into_iter().chain(Self::beside_resource(record, record.terms()))
    }

    /// Whether the record counts under this heading.
    pub fn covers(&self, record: &Record) -> bool {
        match self {
            Self::Resource(resource) => *resource == record.key().resource,
            Self::Sealed(sealed) => sealed.0 == record.key().resource && record.is_sealed_with(&sealed.1),
            Self::Term(term) => record.terms().binary_search(&(*term).into()).is_ok(),
        }
    }

    pub fn resource(&self) -> Option<&Resource> {
        if let Self::Resource(resource) = self { Some(resource) } else { None }
    }

    fn write(&self, out: &mut Writer) {
        match self {
            Self::Resource(resource) => out.number(RESOURCE).text(resource.as_str()),
            Self::Sealed(sealed) => out.number(SEALED).text(sealed.0.as_str()).text(&sealed.1),
            Self::Term(term) => out.number(TERM).bytes(&term.to_bytes()),
        };
    }

    fn read(from: &mut Reader<'_>) -> Option<Self> {
        Some(match from.number()? {
            RESOURCE => Self::Resource(Resource::from_text(from.text()?)),
            SEALED => Self::Sealed(Arc::new((Resource::from_text(from.text()?), from.text()?.into()))),
            TERM => Self::Term(SharedTerm::from_bytes(from.bytes()?.try_into().ok()?)),
            _ => return None,
        })
    }
}

pub(super) struct Shape {
    pub stored: Arc<[u8]>,
    /// These are in order.
    pub headings: Box<[Heading]>,
}

/// Every shape that is in use, by its stored form.
type Shapes = HashMap<Arc<[u8]>, Weak<Shape>>;
static SHAPES: LazyLock<Mutex<Shapes>> = LazyLock::new(Mutex::default);

impl Shape {
    pub fn read(stored: &[u8]) -> Option<Arc<Self>> {
        Self::shared(stored, || {
            let (mut from, mut headings) = (Reader(stored), Vec::new());
            while !from.0.is_empty() {
                headings.push(Heading::read(&mut from)?);
            }
            Some(headings.into())
        })
    }

    fn shared(stored: &[u8], headings: impl FnOnce() -> Option<Box<[Heading]>>) -> Option<Arc<Self>> {
        let mut shapes = SHAPES.lock();
        if let Some(known) = shapes.get(stored).and_then(Weak::upgrade) {
            return Some(known);
        }
        let shape = Arc::new(Self { stored: stored.into(), headings: headings()? });
        shapes.insert(Arc::clone(&shape.stored), Arc::downgrade(&shape));
        Some(shape)
    }
}

impl Drop for Shape {
    fn drop(&mut self) {
        let mut shapes = SHAPES.lock();
        // An equal shape may have been made meanwhile.
        if shapes.get(&self.stored).is_some_and(|listed| listed.strong_count() == 0) {
            shapes.remove(&self.stored);
        }
    }
}

pub(super) struct Line {
    pub heading: Heading,
    pub count: usize,
    /// Only a resource has one.
    pub last_change: u64,
}

#[derive(Clone)]
pub(crate) struct Summary {
    pub(super) shape: Arc<Shape>,
    /// There is one for each heading.
    pub(super) counts: Box<[u32]>,
    /// The last change of each resource, and then of any that is empty now. Nothing is known of the time before a
    /// start, so this is empty in a summary that was read from the backend.
    changes: Box<[u64]>,
}

impl Summary {
    /// `lines` must be in order.
    pub(super) fn of(lines: Vec<Line>, last_emptied: u64) -> Self {
        let mut stored = Writer::default();
        lines.iter().for_each(|line| line.heading.write(&mut stored));
        let changes = lines.iter().filter(|line| line.heading.resource().is_some()).map(|line| line.last_change);
        let changes = changes.chain([last_emptied]).collect();
        let counts = lines.iter().map(|line| line.count as u32).collect();
        let shape = Shape::shared(&stored.0, || Some(lines.into_iter().map(|line| line.heading).collect()));
        Self { shape: shape.expect("the headings are given"), counts, changes }
    }

    pub(super) fn stored(shape: Arc<Shape>, counts: Box<[u32]>) -> Self {
        Self { shape, counts, changes: Box::default() }
    }

    pub(super) fn count(&self, heading: &Heading) -> usize {
        self.shape.headings.binary_search(heading).map_or(0, |at| self.counts[at] as usize)
    }

    pub(super) fn resources(&self) -> impl Iterator<Item = &Resource> {
        self.shape.headings.iter().map_while(Heading::resource)
    }

    pub(super) fn last_change(&self, resource: &Resource) -> u64 {
        let at = self.shape.headings.binary_search(&Heading::Resource(resource.clone())).ok();
        at.and_then(|at| self.changes.get(at)).copied().unwrap_or(self.last_emptied())
    }

    pub(super) fn last_emptied(&self) -> u64 {
        self.changes.last().copied().unwrap_or(0)
    }

    /// Returns the summary after a change to one key.
    pub(super) fn after(&self, previous: Option<&Record>, current: Option<&Record>, changed: u64) -> Self {
        let line = |(at, heading): (usize, &Heading)| Line {
            heading: heading.clone(),
            count: self.counts[at] as usize,
            last_change: self.changes.get(at).copied().unwrap_or(0),
        };
        let mut lines = Vec::from_iter(self.shape.headings.iter().enumerate().map(line));
        let added = current.into_iter().flat_map(Heading::all_of).map(|heading| (heading, 1));
        for (heading, step) in added.chain(previous.into_iter().flat_map(Heading::all_of).map(|heading| (heading, -1)))
        {
            let at = lines.binary_search_by(|line| line.heading.cmp(&heading)).unwrap_or_else(|at| {
                lines.insert(at, Line { heading, count: 0, last_change: 0 });
                at
            });
            lines[at].count = lines[at].count.saturating_add_signed(step);
            lines[at].last_change = changed;
        }
        let is_emptied = lines.iter().any(|line| line.count == 0 && line.heading.resource().is_some());
        lines.retain(|line| line.count > 0);
        Self::of(lines, if is_emptied { changed } else { self.last_emptied() })
    }

    pub(super) fn has_counts_of(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.shape, &other.shape) && self.counts == other.counts
    }
}
