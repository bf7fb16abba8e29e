//! A small cache with rules of its own, for what another tenant's compiling must not drive out.

use std::hash::Hash;

use quick_cache::sync::Cache;
use quick_cache::{OptionsBuilder, Weighter};

use crate::{MemoryBudget, Weighed};

/// It holds [`MemoryBudget::side_cache`] bytes at most.
pub type SideCache<K, V> = Cache<K, Weighed<V>, ByBytes>;

#[derive(Clone)]
pub struct ByBytes;

impl<K, V> Weighter<K, Weighed<V>> for ByBytes {
    fn weight(&self, _: &K, entry: &Weighed<V>) -> u64 {
        entry.bytes
    }
}

pub fn side_cache<K: Eq + Hash, V: Clone>(most_bytes: u64) -> SideCache<K, V> {
    let capacity = MemoryBudget::current().side_cache().min(most_bytes);
    // With more shards, the heaviest value would fit in none.
    let options = OptionsBuilder::new().shards(1).weight_capacity(capacity).estimated_items_capacity(256).build();
    Cache::with_options(options.expect("both capacities are given"), ByBytes, Default::default(), Default::default())
}
