//! How to reach etcd.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use rustls::ClientConfig;

/// The time for one call to etcd, and for this replica to catch up with its answer.
pub(super) const TIMEOUT: Duration = Duration::from_secs(10);
/// A larger page or catch-up is refused before it takes any memory.
pub(super) const MAX_ANSWER_BYTES: usize = 16 << 20;

#[derive(Debug, Clone)]
pub struct EtcdOptions {
    /// Each is a URL with the scheme `http`, `https` or `unix`.
    pub servers: Vec<String>,
    pub prefix: String,
    /// The `https` servers need it.
    pub tls: Option<EtcdTls>,
    /// Zero leaves compaction to the operator.
    pub compaction_interval: Duration,
    pub quota: EtcdQuota,
}

/// The size that etcd's file may have. Its API does not tell, so whoever opens the store keeps this up to date.
#[derive(Debug, Clone)]
pub struct EtcdQuota(Arc<AtomicU64>);

impl Default for EtcdQuota {
    /// This is etcd's own default.
    fn default() -> Self {
        Self(Arc::new(AtomicU64::new(2 << 30)))
    }
}

impl EtcdQuota {
    pub fn set(&self, bytes: u64) {
        self.0.store(bytes, Ordering::Relaxed);
    }

    pub(super) fn get(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }
}

/// Gives the authorities and the client certificate for each new connection, so that a renewal needs no restart.
#[derive(Clone)]
pub struct EtcdTls(pub Arc<dyn Fn() -> ClientConfig + Send + Sync>);

impl EtcdTls {
    pub fn current(&self) -> ClientConfig {
        (self.0)()
    }
}

impl std::fmt::Debug for EtcdTls {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("EtcdTls").finish_non_exhaustive()
    }
}
