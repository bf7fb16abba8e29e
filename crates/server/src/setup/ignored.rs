//! kcp's flags that have nothing to act on here. They are accepted, so that its command lines work, and each warns.

use clap::Args;

#[derive(Debug, Args)]
#[command(next_help_heading = "Accepted without effect")]
pub(super) struct IgnoredFlags {
    /// kcp ignores it too
    #[arg(long, value_name = "HOST")]
    external_hostname: Option<String>,
    /// For Go's profiler
    #[arg(long, value_name = "ADDRESS")]
    profiler_address: Option<String>,
    /// For kcp's embedded etcd
    #[arg(long, value_name = "PORT")]
    embedded_etcd_client_port: Option<u16>,
    /// For kcp's embedded etcd
    #[arg(long, value_name = "PORT")]
    embedded_etcd_peer_port: Option<u16>,
    /// For kcp's embedded etcd
    #[arg(long, value_name = "BYTES")]
    embedded_etcd_wal_size_bytes: Option<u64>,
    /// For kcp's embedded etcd
    #[arg(long, value_name = "BYTES")]
    embedded_etcd_quota_backend_bytes: Option<u64>,
}

impl IgnoredFlags {
    pub fn warn(&self) {
        let given = [
            ("external-hostname", self.external_hostname.is_some()),
            ("profiler-address", self.profiler_address.is_some()),
            ("embedded-etcd-client-port", self.embedded_etcd_client_port.is_some()),
            ("embedded-etcd-peer-port", self.embedded_etcd_peer_port.is_some()),
            ("embedded-etcd-wal-size-bytes", self.embedded_etcd_wal_size_bytes.is_some()),
            ("embedded-etcd-quota-backend-bytes", self.embedded_etcd_quota_backend_bytes.is_some()),
        ];
        given
            .iter()
            .filter(|(_, is_given)| *is_given)
            .for_each(|(flag, _)| tracing::warn!("--{flag} has no effect in Warren"));
    }
}
