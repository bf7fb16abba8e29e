//! One cluster's entry in the directory, and the form in which a checkpoint stores it.

use std::borrow::Cow;
use std::sync::Arc;

use serde::Deserialize;
use serde::de::IgnoredAny;
use warren_meta::well_known::resources::LOGICAL_CLUSTERS;
use warren_meta::well_known::{LOGICAL_CLUSTER_NAME, labels};
use warren_meta::{Key, Resource, SmolStr, WorkspacePath};

use super::content::Content;
use super::summary::{Heading, Summary};
use crate::wire::{Reader, Writer};
use crate::{Record, Size};

/// What an entry takes in memory, with its places in the maps and the headings of an ordinary workspace.
const ENTRY_BYTES: usize = 576;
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
        (ENTRY_BYTES + HEADING_BYTES * headings.saturating_sub(USUAL_HEADINGS)) as u64
    }

    /// Returns the stored form. Versions are stored without `base`, which can be raised later.
    pub(crate) fn encode(&self, checkpoint: Checkpoint, stamp: Stamp) -> Vec<u8> {
        let Totals { objects, mirrors, size, versions } = self.totals;
        let mut out = Writer(Vec::with_capacity(1024));
        out.number(stamp.index_version.into());
        out.number(checkpoint.version.saturating_sub(stamp.base)).number(checkpoint.due.map_or(0, |due| due.saturating_add(1)));
        out.number(checkpoint.rules).number(checkpoint.offers);
        out.number(objects.into()).number(mirrors.into()).number(size.bytes as u64).number(size.memory as u64);
        out.number(versions.wrapping_sub(stamp.base.wrapping_mul(objects.into())));
        out.text(self.listing.as_ref().map_or("", |listing| listing.path.as_str()));
        let flags = |listing: &Listing| {
            u64::from(listing.is_mirror) | u64::from(listing.is_moving) << 1 | u64::from(listing.is_orphaned) << 2
        };
        out.number(self.listing.as_ref().map_or(0, flags));
        self.summary().write(&mut out);
        let checksum = crc32fast::hash(&out.0);
        out.0.extend(checksum.to_be_bytes());
        out.0
    }

    /// Returns `None` for an entry that is damaged, or that other indexers made. Its cluster must be read anew.
    pub(crate) fn decode(stored: &[u8], stamp: Stamp) -> Option<Self> {
        let (stored, checksum) = stored.split_last_chunk()?;
        let from = &mut Reader(stored);
        if u32::from_be_bytes(*checksum) != crc32fast::hash(stored) || from.number()? != u64::from(stamp.index_version) {
            return None;
        }
        let checkpoint = Checkpoint {
            version: from.number()? + stamp.base,
            due: from.number()?.checked_sub(1),
            rules: from.number()?,
            offers: from.number()?,
        };
        let (objects, mirrors) = (from.number()? as u32, from.number()? as u32);
        let size = Size { bytes: from.number()? as i64, memory: from.number()? as i64 };
        let versions = from.number()?.wrapping_add(stamp.base.wrapping_mul(objects.into()));
        let (path, flags) = (WorkspacePath::parse(from.text()?), from.number()?);
        let listing =
            path.map(|path| Listing { path, is_mirror: flags & 1 != 0, is_moving: flags & 2 != 0, is_orphaned: flags & 4 != 0 });
        Some(Self {
            totals: Totals { objects, mirrors, size, versions },
            listing,
            changed_at: checkpoint.version,
            checkpoint: Some(checkpoint),
            body: Body::Asleep(Summary::read(from)?),
        })
    }

    pub(crate) fn checkpoint(&self) -> Option<Checkpoint> {
        self.checkpoint
    }
}

/// What a stored entry depends on besides its cluster.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Stamp {
    pub index_version: u32,
    /// What is added to every resourceVersion.
    pub base: u64,
}
