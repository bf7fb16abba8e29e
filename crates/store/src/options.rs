//! The settings of a store, whatever its backend.

use std::sync::Arc;
use std::time::Duration;

use warren_budget::{Account, MemoryBudget, Tenant};
use warren_meta::ClusterName;

use crate::history::Retention;
use crate::{Cipher, Indexer, Snapshot};

const MAX_HISTORY_BYTES: u64 = 64 << 20;

#[derive(Debug, Clone)]
pub struct Options {
    pub indexers: Vec<Indexer>,
    pub cipher: Option<Arc<dyn Cipher>>,
    /// Writes that would take all objects' JSON past this size are refused.
    pub max_bytes: u64,
    /// So are those that would make all objects take more memory than this.
    pub max_memory: u64,
    /// Writes are slowed while objects that were replaced or deleted take this much memory.
    pub max_replaced: u64,
    /// Stores that are opened with clones of one value share these two ceilings on memory.
    pub accounts: MemoryAccounts,
    /// Returns whose share a cluster takes, if its LogicalCluster tells that.
    pub tenant_of: fn(&Snapshot, &ClusterName) -> Option<Tenant>,
    pub history_bytes: usize,
    pub history_age: Duration,
}

/// The tops of the trees in which each tenant's memory is counted.
#[derive(Debug, Clone, Default)]
pub struct MemoryAccounts {
    pub stored: Account,
    pub replaced: Account,
}

impl Default for Options {
    fn default() -> Self {
        let budget = MemoryBudget::current();
        Self {
            indexers: Vec::new(),
            cipher: None,
            max_bytes: u64::MAX,
            max_memory: budget.stored,
            max_replaced: budget.replaced,
            accounts: MemoryAccounts::default(),
            tenant_of: |_, _| Some(Tenant::Operator),
            history_bytes: (budget.replaced / 3).min(MAX_HISTORY_BYTES) as usize,
            history_age: Duration::from_secs(300),
        }
    }
}

impl Options {
    pub(crate) fn retention(&self) -> Retention {
        Retention { bytes: self.history_bytes, age: self.history_age, min_age: Duration::from_secs(1) }
    }
}
