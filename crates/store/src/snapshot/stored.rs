//! The rows in which checkpoints store the directory: one for each cluster, and one for each shape that many share.

use std::collections::HashMap;
use std::sync::Arc;

use sha2::{Digest, Sha256};
use warren_meta::{ClusterName, WorkspacePath};

use super::entry::{Body, Totals};
use super::summary::{Shape, Summary};
use super::{Checkpoint, Entry, Listing};
use crate::Size;
use crate::wire::{Reader, Writer};

/// The names of the shapes' rows start with this, which sorts before any cluster's name.
const SHAPE_PREFIX: &str = "#";
/// A shape gets a row once so many entries have spelled it out. Rows of shapes are never deleted, so they are bounded.
const USES_FOR_A_ROW: u32 = 16;
const MAX_SHAPE_ROWS: usize = 1024;
const MAX_SHAPE_BYTES: usize = 4096;
const MAX_COUNTED_SHAPES: usize = 4096;

const SPELLED_OUT: u64 = 0;
const BY_ID: u64 = 1;
const MIRROR: u64 = 1;
const MOVING: u64 = 2;
const ORPHANED: u64 = 4;

/// The start of the SHA-256 of a shape's stored form.
type ShapeId = u128;

pub(crate) struct Row {
    pub name: String,
    pub value: Vec<u8>,
}

/// Reads and writes the rows of one store.
pub(crate) struct StoredDirectory {
    index_version: u32,
    /// What is added to every resourceVersion. Rows leave it out, since it can be raised later.
    base: u64,
    shapes: HashMap<ShapeId, Arc<Shape>>,
    uses: HashMap<ShapeId, u32>,
}

impl StoredDirectory {
    pub fn new(index_version: u32, base: u64) -> Self {
        Self { index_version, base, shapes: HashMap::new(), uses: HashMap::new() }
    }

    /// Returns the value of a cluster's row. It may add a shape's row to `also`, which goes to [`Self::read`] once it
    /// is stored. Only later entries refer to that.
    pub fn write(&mut self, entry: &Entry, checkpoint: Checkpoint, also: &mut Vec<Row>) -> Vec<u8> {
        let Totals { objects, mirrors, size, versions } = entry.totals;
        let mut out = Writer::default();
        out.number(self.index_version.into()).number(checkpoint.version.saturating_sub(self.base));
        out.number(checkpoint.due.map_or(0, |due| due.saturating_add(1)))
            .number(checkpoint.rules)
            .number(checkpoint.offers);
        out.number(objects.into()).number(mirrors.into()).number(size.bytes as u64).number(size.memory as u64);
        out.number(versions.wrapping_sub(self.base.wrapping_mul(objects.into())));
        match &entry.listing {
            None => out.text("").number(0),
            Some(Listing { path, is_mirror, is_moving, is_orphaned }) => {
                let flags = [(is_mirror, MIRROR), (is_moving, MOVING), (is_orphaned, ORPHANED)];
                out.text(path.as_str()).number(flags.iter().filter(|(is_set, _)| **is_set).map(|(_, bit)| bit).sum())
            }
        };
        let summary = entry.summary();
        let shape = &summary.shape.stored;
        let id = id_of(shape);
        if self.shapes.contains_key(&id) {
            out.number(BY_ID).bytes(&id.to_be_bytes());
        } else {
            out.number(SPELLED_OUT).bytes(shape);
            if self.deserves_row(id, shape) {
                also.push(Row { name: format!("{SHAPE_PREFIX}{id:032x}"), value: shape.to_vec() });
            }
        }
        for count in &summary.counts {
            out.number((*count).into());
        }
        let checksum = crc32fast::hash(&out.0);
        out.0.extend(checksum.to_be_bytes());
        out.0
    }

    fn deserves_row(&mut self, id: ShapeId, shape: &[u8]) -> bool {
        if self.uses.len() >= MAX_COUNTED_SHAPES {
            self.uses.clear();
        }
        let uses = self.uses.entry(id).or_default();
        *uses += 1;
        *uses == USES_FOR_A_ROW && self.shapes.len() < MAX_SHAPE_ROWS && shape.len() <= MAX_SHAPE_BYTES
    }

    /// Returns the cluster of a row, unless it is a shape's. The entry is `None` if it is damaged, or if other indexers
    /// made it. The cluster must then be read anew.
    pub fn read(&mut self, name: &str, value: &[u8]) -> Option<(ClusterName, Option<Entry>)> {
        if name.starts_with(SHAPE_PREFIX) {
            self.shapes.extend(Shape::read(value).map(|shape| (id_of(value), shape)));
            return None;
        }
        Some((ClusterName::parse(name)?, self.entry(value)))
    }

    fn entry(&self, value: &[u8]) -> Option<Entry> {
        let (stored, checksum) = value.split_last_chunk()?;
        let from = &mut Reader(stored);
        if u32::from_be_bytes(*checksum) != crc32fast::hash(stored) || from.number()? != u64::from(self.index_version) {
            return None;
        }
        let checkpoint = Checkpoint {
            version: from.number()? + self.base,
            due: from.number()?.checked_sub(1),
            rules: from.number()?,
            offers: from.number()?,
        };
        let (objects, mirrors) = (from.number()? as u32, from.number()? as u32);
        let size = Size { bytes: from.number()? as i64, memory: from.number()? as i64 };
        let versions = from.number()?.wrapping_add(self.base.wrapping_mul(objects.into()));
        let (path, flags) = (WorkspacePath::parse(from.text()?), from.number()?);
        let has = |bit: u64| flags & bit != 0;
        let listing = path.map(|path| Listing {
            path,
            is_mirror: has(MIRROR),
            is_moving: has(MOVING),
            is_orphaned: has(ORPHANED),
        });
        let shape = match from.number()? {
            BY_ID => Arc::clone(self.shapes.get(&ShapeId::from_be_bytes(from.bytes()?.try_into().ok()?))?),
            _ => Shape::read(from.bytes()?)?,
        };
        let mut counts = Vec::with_capacity(shape.headings.len());
        for _ in &shape.headings {
            counts.push(from.number()? as u32);
        }
        Some(Entry {
            totals: Totals { objects, mirrors, size, versions },
            listing,
            changed_at: checkpoint.version,
            checkpoint: Some(checkpoint),
            body: Body::Asleep(Summary::stored(shape, counts.into())),
        })
    }
}

fn id_of(shape: &[u8]) -> ShapeId {
    ShapeId::from_be_bytes(*Sha256::digest(shape).first_chunk().expect("the digest has 32 bytes"))
}
