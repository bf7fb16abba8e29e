//! How much memory a record takes, and which cluster pays for it.

use std::borrow::Cow;

use warren_meta::well_known::resources::{API_RESOURCE_SCHEMAS, CRDS};
use warren_meta::{ClusterName, Object, SmolStr};

use super::Record;
use crate::Size;

/// The annotation of a schema's copy that names its provider's cluster.
pub const SCHEMA_CLUSTER_ANNOTATION: &str = "apis.kcp.io/schema-cluster";
/// The annotation that names the cluster that pays for such a copy in place of that one.
pub const CHARGED_TO_ANNOTATION: &str = "warren.io/charged-to";

/// The record itself, its UID, and its place in the maps.
const RECORD_BYTES: usize = 448;
/// A term in the record, and its entry in the index.
const TERM_BYTES: usize = 80;
/// What it takes to refer to a common part: in the record, in its cluster, and in the ledger.
const SHARER_BYTES: usize = 128;
/// What one value of the JSON takes when it is parsed, besides its text.
const PARSED_VALUE_BYTES: usize = 48;

/// The memory that a record takes besides its JSON. A record has just one byte to spare, so this is rounded up to one
/// of eight steps between two powers of two.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Overhead(u8);

impl Overhead {
    /// What the record's indexers have filed and parsed so far is counted.
    pub fn of(record: &Record) -> Self {
        let bytes = own_overhead(record) + record.terms.len() * TERM_BYTES + memo_bytes(record);
        (0..u8::MAX).map(Self).find(|step| step.bytes() >= bytes as u64).unwrap_or(Self(u8::MAX))
    }

    fn bytes(self) -> u64 {
        u64::from(8 + self.0 % 8) << (5 + self.0 / 8)
    }
}

/// Leaves out the terms and the memo.
fn own_overhead(record: &Record) -> usize {
    let key = &record.key;
    let heap = |text: &SmolStr| if text.is_heap_allocated() { text.len() + 32 } else { 0 };
    let labels = record.labels.iter().flat_map(|(name, value)| [name, value]);
    let listed: usize = labels.chain(&record.owners).map(|text| size_of::<SmolStr>() + heap(text)).sum();
    let names = heap(&key.namespace) + heap(&key.name) + key.resource.as_str().len();
    // The allocator has four sizes between two powers of two, and leaves the rest of a large block untouched.
    let size = record.json.own().len();
    let rounding = size.next_multiple_of((size.next_power_of_two() / 8).clamp(16, 4096)) - size;
    RECORD_BYTES + listed + names + rounding
}

/// Assumes that a memo holds all but the metadata in parsed form. That of a CRD or a schema comes to hold its text.
fn memo_bytes(record: &Record) -> usize {
    let content = &record.json.own()[record.metadata.1 as usize..];
    if record.key.resource == CRDS || record.key.resource == API_RESOURCE_SCHEMAS {
        return content.len();
    }
    if record.memo.get().is_none() {
        return 0;
    }
    content.len() + PARSED_VALUE_BYTES * content.iter().filter(|byte| **byte == b',').count()
}

impl Record {
    /// Returns an estimate of the memory that the stored object takes, with its key and its index entries. It counts
    /// as if it shared nothing.
    pub fn memory(&self) -> u64 {
        self.size() as u64 + self.overhead.bytes()
    }

    /// Returns how much of that is in its common part.
    pub(crate) fn common_memory(&self) -> u64 {
        let own = |_| self.json.own().len() + own_overhead(self) + SHARER_BYTES;
        self.common().map(own).map_or(0, |own| self.memory().saturating_sub(own as u64))
    }

    /// Returns what the object takes as a tree, without parsing it.
    pub fn tree_bytes(&self) -> u64 {
        warren_budget::tree::bytes_of_json(&self.json.whole())
    }

    pub fn footprint(&self) -> Size {
        Size { bytes: self.size() as i64, memory: self.memory() as i64 }
    }

    /// Returns the cluster for which the object counts. That is its own, unless it is the shard's copy of a schema.
    pub fn payer(&self) -> Cow<'_, ClusterName> {
        if self.key.cluster != ClusterName::BOUND_CRDS {
            return Cow::Borrowed(&self.key.cluster);
        }
        let object = serde_json::json!({"metadata": self.metadata()});
        let named = object.annotation(CHARGED_TO_ANNOTATION).or_else(|| object.annotation(SCHEMA_CLUSTER_ANNOTATION));
        named.and_then(ClusterName::parse).map_or(Cow::Borrowed(&self.key.cluster), Cow::Owned)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Map, Value, json};
    use warren_meta::Key;
    use warren_meta::well_known::resources::CONFIG_MAPS;

    use super::*;

    #[test]
    fn a_record_and_its_counts_fill_one_block_of_the_allocator() {
        assert_eq!(size_of::<Record>() + 2 * size_of::<usize>(), 256);
    }

    #[test]
    fn labels_count_for_what_they_take_when_parsed() {
        let labels = Map::from_iter((0..10_000).map(|number| (number.to_string(), Value::from(""))));
        let object = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a", "labels": labels}});
        let record = Record::detached(&Key::new(&ClusterName::ROOT, &CONFIG_MAPS, "n", "a"), &object, 1).unwrap();
        assert!((480_000..550_000).contains(&(record.memory() - record.size() as u64)), "{}", record.memory());
    }
}
