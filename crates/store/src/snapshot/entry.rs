//! One cluster's entry in the directory.

use std::borrow::Cow;
use std::sync::Arc;

use serde::Deserialize;
use serde::de::IgnoredAny;
use warren_meta::well_known::resources::LOGICAL_CLUSTERS;
use warren_meta::well_known::{LOGICAL_CLUSTER_NAME, labels};
use warren_meta::{Key, Resource, SmolStr, WorkspacePath};

use super::content::Content;
use super::sharers::Sharers;
use super::summary::{Heading, Summary};
use crate::pin::Presence;
use crate::{Record, Size};

/// What an entry takes in memory, with its places in the maps and the headings of an ordinary workspace.
pub(crate) const ENTRY_BYTES: u64 = 576;
const USUAL_HEADINGS: usize = 48;
/// A heading that no other cluster has takes this much: in the shape, in its stored form, and in two maps.
const HEADING_BYTES: usize = 320;

/// What the directory knows of a cluster's LogicalCluster, or of its mirror.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Listing {
    /// The canonical path, or the cluster's name where there is no other.
    pub path: WorkspacePath,
    pub is_mirror: bool,
    /// Whether a migration or a restore has closed the cluster.
    pub is_moving: bool,
    pub is_orphaned: bool,
}

impl Listing {
    pub(crate) fn is_told_by(key: &Key) -> bool {
        key.resource == LOGICAL_CLUSTERS && key.name == LOGICAL_CLUSTER_NAME && key.namespace.is_empty()
    }

    fn of(logical: &Record) -> Self {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Metadata {
            annotations: Annotations,
            #[serde(rename = "warren.io/moving")]
            moving: Option<IgnoredAny>,
        }
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Annotations {
            #[serde(rename = "kcp.io/path")]
            path: SmolStr,
        }
        let metadata: Metadata = logical.parse_metadata().unwrap_or_default();
        Self {
            path: WorkspacePath::parse(&metadata.annotations.path).unwrap_or_else(|| (&logical.key().cluster).into()),
            is_mirror: logical.is_mirror(),
            is_moving: metadata.moving.is_some(),
            is_orphaned: logical.label(labels::ORPHANED).is_some(),
        }
    }
}

/// The controllers' word that they have dealt with a cluster. The store keeps all but the version without reading it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Checkpoint {
    /// It speaks of the cluster as it was at this version.
    pub version: u64,
    /// When the cluster needs another look, in seconds since 1970.
    pub due: Option<u64>,
    /// A fingerprint of the rules and settings under which the cluster was settled.
    pub rules: u64,
    /// A digest of what other clusters depend on in this one.
    pub offers: u64,
}

#[derive(Clone)]
pub(crate) enum Body {
    Awake(Arc<Content>),
    Asleep(Summary),
}

/// Sums over a cluster's records.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Totals {
    pub objects: u32,
    pub mirrors: u32,
    /// This leaves out the records for which another cluster pays.
    pub size: Size,
    /// The sum of their versions, which tells a load whether it has found just these records.
    pub versions: u64,
}

#[derive(Clone)]
pub(crate) struct Entry {
    pub(super) totals: Totals,
    pub(super) listing: Option<Listing>,
    pub(super) changed_at: u64,
    pub(super) checkpoint: Option<Checkpoint>,
    pub(super) body: Body,
}

impl Entry {
    pub(super) fn new(content: Content) -> Self {
        let body = Body::Awake(Arc::new(content));
        Self { totals: Totals::default(), listing: None, changed_at: 0, checkpoint: None, body }
    }

    /// Takes note that a record came (1) or went (-1). A replaced one goes before the new one comes.
    pub(super) fn count(&mut self, record: &Record, step: i32, is_own_expense: bool) {
        let totals = &mut self.totals;
        totals.objects = totals.objects.saturating_add_signed(step);
        totals.mirrors = totals.mirrors.saturating_add_signed(if record.is_mirror() { step } else { 0 });
        totals.versions = totals.versions.wrapping_add(record.version().wrapping_mul(step as u64));
        if is_own_expense {
            totals.size += if step > 0 { record.footprint() } else { -record.footprint() };
        }
        if Listing::is_told_by(record.key()) {
            self.listing = (step > 0).then(|| Listing::of(record));
        }
    }

    /// Returns the path by which the cluster is found.
    pub(super) fn path(&self) -> Option<&WorkspacePath> {
        self.listing.as_ref().filter(|listing| !listing.is_orphaned).map(|listing| &listing.path)
    }

    pub(super) fn count_under(&self, heading: &Heading) -> usize {
        match &self.body {
            Body::Awake(content) => content.count(heading),
            Body::Asleep(summary) => summary.count(heading),
        }
    }

    pub(super) fn resources(&self) -> impl Iterator<Item = &Resource> {
        let (awake, asleep) = match &self.body {
            Body::Awake(content) => (Some(content.open().resources()), None),
            Body::Asleep(summary) => (None, Some(summary.resources())),
        };
        awake.into_iter().flatten().chain(asleep.into_iter().flatten())
    }

    pub(super) fn summary(&self) -> Cow<'_, Summary> {
        match &self.body {
            Body::Awake(content) => Cow::Owned(content.summary()),
            Body::Asleep(summary) => Cow::Borrowed(summary),
        }
    }

    /// Returns an estimate of the memory that it takes while the cluster sleeps.
    pub(crate) fn memory(&self) -> u64 {
        let headings = match &self.body {
            Body::Awake(content) => content.headings(),
            Body::Asleep(summary) => summary.counts.len(),
        };
        ENTRY_BYTES + (HEADING_BYTES * headings.saturating_sub(USUAL_HEADINGS)) as u64
    }

    pub(crate) fn checkpoint(&self) -> Option<Checkpoint> {
        self.checkpoint
    }

    pub(crate) fn presence(&self) -> Option<&Arc<Presence>> {
        if let Body::Awake(content) = &self.body { Some(&content.presence) } else { None }
    }

    pub(crate) fn sharers(&self) -> Option<&Sharers> {
        if let Body::Awake(content) = &self.body { Some(&content.sharers) } else { None }
    }

    /// Returns a record if it is in memory. That it is not says nothing.
    pub(crate) fn record(&self, key: &Key) -> Option<&Arc<Record>> {
        if let Body::Awake(content) = &self.body { content.open().get(key) } else { None }
    }

    pub(crate) fn listing(&self) -> Option<&Listing> {
        self.listing.as_ref()
    }

    pub(crate) fn size(&self) -> Size {
        self.totals.size
    }

    /// Returns the number of records, and the sum of their versions.
    pub(crate) fn fingerprint(&self) -> (u32, u64) {
        (self.totals.objects, self.totals.versions)
    }
}
