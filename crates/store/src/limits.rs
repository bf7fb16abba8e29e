//! How much one request to etcd may hold, which bounds a transaction and a batch on both backends.

/// etcd allows 128 operations in a request: one for each transaction, one for the head, one for the marks of
/// unsettled clusters, and those of the largest among these.
pub(crate) const MAX_OPERATIONS: usize = 128;
pub(crate) const MAX_KEYS: usize = MAX_OPERATIONS - 3;
pub(crate) const MAX_CHANGES: usize = 127;
pub(crate) const MAX_BYTES: usize = (1536 - 2) * 1024;
/// The embedded store overwrites what is replaced or deleted, in its log first. A transaction or a batch that erases
/// this much takes no more changes.
pub(crate) const MAX_ERASED_BYTES: usize = 2 << 20;
/// Clusters share this many keys in etcd that mark their counted creates.
pub(crate) const COUNT_MARKERS: u32 = 1024;
