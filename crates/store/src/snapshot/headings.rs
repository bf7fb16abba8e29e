//! Which clusters have records under a heading.
//!
//! A million clusters have the same few dozen headings, and a list of clusters for each would take more memory and more
//! of a start than all the rest. So this only knows the *buckets* that have any, and the reader looks through those.

use std::cmp::Ordering;
use std::ops::Bound;

use imbl::{OrdMap, OrdSet};
use warren_meta::ClusterName;

use super::summary::Heading;

/// The names that start alike. Random names fall into 7,776 buckets, which are in the order of the names.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Bucket([u8; 3]);

impl Bucket {
    const LAST: Self = Self([u8::MAX; 3]);

    pub fn of(cluster: &ClusterName) -> Self {
        let byte = |at: usize| cluster.as_str().as_bytes().get(at).copied().unwrap_or(0);
        Self([byte(0), byte(1), byte(2) & !7])
    }
}

#[derive(Clone, Default)]
pub(super) struct Headings {
    /// The number of records under each heading, in all clusters.
    records: OrdMap<Heading, usize>,
    /// The number of clusters in a bucket that have any. In this order, a new cluster changes only a few nodes.
    holders: OrdMap<(Bucket, Heading), usize>,
    /// The same keys, in the order in which they are looked for.
    buckets: OrdSet<(Heading, Bucket)>,
}

impl Headings {
    pub fn add(&mut self, heading: &Heading, bucket: Bucket, records: isize, holders: isize) {
        if holders != 0 {
            let before = self.holders.len();
            add(&mut self.holders, &(bucket, heading.clone()), holders);
            match self.holders.len().cmp(&before) {
                Ordering::Greater => drop(self.buckets.insert((heading.clone(), bucket))),
                Ordering::Less => drop(self.buckets.remove(&(heading.clone(), bucket))),
                Ordering::Equal => {}
            }
        }
        add(&mut self.records, heading, records);
    }

    pub fn records(&self, heading: &Heading) -> usize {
        self.records.get(heading).copied().unwrap_or(0)
    }

    /// Returns the headings from this one on, each with its number of records.
    pub fn from(&self, first: Heading) -> impl Iterator<Item = (&Heading, usize)> {
        self.records.range(first..).map(|(heading, count)| (heading, *count))
    }

    pub fn buckets(&self, heading: &Heading, first: Bucket) -> impl Iterator<Item = Bucket> + use<'_> {
        let range = (Bound::Included((heading.clone(), first)), Bound::Included((heading.clone(), Bucket::LAST)));
        self.buckets.range(range).map(|(_, bucket)| *bucket)
    }
}

fn add<K: Ord + Clone>(counts: &mut OrdMap<K, usize>, key: &K, step: isize) {
    match counts.get_mut(key) {
        Some(count) if count.saturating_add_signed(step) > 0 => *count = count.saturating_add_signed(step),
        Some(_) => drop(counts.remove(key)),
        None if step > 0 => drop(counts.insert(key.clone(), step as usize)),
        None => {}
    }
}
