//! The settings of a store, whatever its backend.

use std::sync::Arc;
use std::time::Duration;

use warren_budget::{Account, MemoryBudget};
use warren_meta::ClusterName;

use crate::history::Retention;
use crate::snapshot::is_resident;
use crate::{Cipher, Indexer};

const MAX_HISTORY_BYTES: u64 = 64 << 20;

#[derive(Debug, Clone)]
pub struct Options {
    pub indexers: Vec<Indexer>,
    /// The stored directory counts records by their shared terms, and is made anew if it has another number than this.
    pub index_version: u32,
    /// A cluster falls asleep once it has not been used for so long. With `None`, all stay awake and have no tenant.
    pub idle_time: Option<Duration>,
    pub cipher: Option<Arc<dyn Cipher>>,
    /// Writes that would take all objects' JSON past this size are refused.
    pub max_bytes: u64,
    /// The memory for objects and the directory. Clusters fall asleep to stay within it, and one may take half of it.
    pub max_memory: u64,
    /// The part of that which what cannot sleep may take.
    pub max_resident: u64,
    /// Writes are slowed while objects that were replaced or deleted take this much memory.
    pub max_replaced: u64,
    /// Stores that are opened with clones of one value share the ceilings on memory and on the backend.
    pub accounts: MemoryAccounts,
    pub history_bytes: usize,
    pub history_age: Duration,
}

/// The tops of the trees in which each tenant's memory is counted.
#[derive(Debug, Clone, Default)]
pub struct MemoryAccounts {
    /// What all objects would take if they were awake, which is also about their room in a backend.
    pub stored: Account,
    /// The directory, and the objects of the clusters that never sleep.
    pub resident: Account,
    /// The objects of the other clusters, while they are awake or an old snapshot holds them.
    pub awake: Account,
    pub replaced: Account,
}

impl Default for Options {
    fn default() -> Self {
        let budget = MemoryBudget::current();
        Self {
            indexers: Vec::new(),
            index_version: 0,
            idle_time: None,
            cipher: None,
            max_bytes: u64::MAX,
            max_memory: budget.stored,
            max_resident: budget.stored,
            max_replaced: budget.replaced,
            accounts: MemoryAccounts::default(),
            history_bytes: (budget.replaced / 3).min(MAX_HISTORY_BYTES) as usize,
            history_age: Duration::from_secs(300),
        }
    }
}

impl Options {
    pub(crate) fn may_sleep(&self, cluster: &ClusterName) -> bool {
        self.idle_time.is_some() && !is_resident(cluster)
    }

    pub(crate) fn retention(&self) -> Retention {
        Retention { bytes: self.history_bytes, age: self.history_age, min_age: Duration::from_secs(1) }
    }
}
