//! How to reach etcd.

use std::time::Duration;

/// The time for one call to etcd, and for this replica to catch up with its answer.
pub(super) const TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Debug, Clone)]
pub struct EtcdOptions {
    pub servers: Vec<String>,
    pub prefix: String,
    pub tls: EtcdTls,
    /// Zero leaves compaction to the operator.
    pub compaction_interval: Duration,
}

/// The certificates and the key are in PEM.
#[derive(Clone, Default)]
pub struct EtcdTls {
    pub ca: Option<Vec<u8>>,
    pub certificate_and_key: Option<(Vec<u8>, Vec<u8>)>,
}

impl std::fmt::Debug for EtcdTls {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("EtcdTls").finish_non_exhaustive()
    }
}
