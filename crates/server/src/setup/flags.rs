//! The flags of `warren start`. Where kcp has the flag, it has the same name and meaning.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;

use url::Url;
use warren_meta::parse_duration;
use warren_net::egress::Egress;
use warren_serving::{AuthenticationFlags, Directory, TlsFlags};

#[derive(Debug, Args)]
#[command(args_override_self = true)]
pub struct Flags {
    /// Where keys, admin.kubeconfig and the embedded store are kept; if empty, no file is written
    #[arg(long, value_name = "DIR", default_value = ".kcp", value_parser = Directory::parser())]
    pub(crate) root_directory: PathBuf,
    /// Where to write the admin's kubeconfig [default: admin.kubeconfig in the root directory]
    #[arg(long, value_name = "FILE")]
    pub(crate) kubeconfig_path: Option<PathBuf>,
    /// Log verbosity: 4 and above logs every request
    #[arg(short, long = "v", value_name = "LEVEL", default_value_t = 0)]
    pub(crate) verbosity: u8,
    /// The form of the log
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    pub(super) logging_format: super::logging::LogFormat,
    #[command(flatten)]
    pub(super) memory: warren_serving::MemoryFlags,

    /// The address to listen on; 0.0.0.0 and :: both mean all of IPv4 and IPv6
    #[arg(long, value_name = "IP", default_value = "0.0.0.0", help_heading = "Serving")]
    pub(crate) bind_address: IpAddr,
    /// The HTTPS port; 0 picks a free one
    #[arg(long, value_name = "PORT", default_value_t = 6443, help_heading = "Serving")]
    pub(crate) secure_port: u16,
    /// Paths that are passed on to other servers, in the format of the front-proxy's mapping file
    #[arg(long, value_name = "FILE", help_heading = "Serving")]
    pub(crate) additional_mappings_file: Option<PathBuf>,
    /// What kube-root-ca.crt holds in every namespace [default: the end of the serving chain]
    #[arg(long, value_name = "FILE", help_heading = "Serving")]
    pub(crate) root_ca_file: Option<PathBuf>,
    /// The URL of this server in admin.kubeconfig and its Shard [default: the bind address, or 127.0.0.1]
    #[arg(long, value_name = "URL", value_parser = https_url, help_heading = "Serving")]
    shard_base_url: Option<String>,
    /// What the URLs of workspaces start with [default: --shard-base-url]
    #[arg(long, value_name = "URL", value_parser = https_url, help_heading = "Serving")]
    shard_external_url: Option<String>,
    /// What the URLs of virtual workspaces start with [default: --shard-base-url]
    #[arg(long, value_name = "URL", value_parser = https_url, help_heading = "Serving")]
    shard_virtual_workspace_url: Option<String>,

    #[command(flatten)]
    pub(crate) tls: TlsFlags,
    #[command(flatten)]
    pub(crate) authentication: AuthenticationFlags,
    #[command(flatten)]
    pub(crate) service_accounts: super::service_accounts::ServiceAccountFlags,

    #[command(flatten)]
    pub(super) etcd: super::etcd::EtcdFlags,
    /// Refuse writes that would take all objects' JSON past this size [default: what the disk or etcd has room for]
    #[arg(long, value_name = "BYTES", help_heading = "Storage")]
    pub(crate) max_stored_bytes: Option<u64>,
    /// How long a workspace stays in memory after its last use
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = parse_duration)]
    #[arg(env = "WARREN_IDLE_TIME", help_heading = "Storage")]
    pub(super) workspace_idle_time: Duration,
    /// How long an Event is kept after its last write
    #[arg(long, value_name = "DURATION", default_value = "1h", value_parser = parse_duration, help_heading = "Storage")]
    pub(crate) event_ttl: Duration,

    #[command(flatten)]
    pub(super) authorization: super::authorization::AuthorizationFlags,
    #[command(flatten)]
    pub(super) audit: warren_audit::AuditFlags,
    #[command(flatten)]
    pub(super) mounts: super::mounts::MountFlags,
    #[command(flatten)]
    pub(super) gates: warren_serving::Gates,
    #[command(flatten)]
    pub(super) replicas: super::replicas::ReplicaFlags,
    #[command(flatten)]
    pub(super) egress: super::egress::EgressFlags,
    #[command(flatten)]
    pub(super) encryption: super::encryption::EncryptionFlags,
    #[command(flatten)]
    pub(super) sharding: super::sharding::ShardingFlags,
    #[command(flatten)]
    pub(super) tenancy: super::tenancy::TenancyFlags,
    #[command(flatten)]
    pub(super) fairness: super::fairness::FairnessFlags,
    #[command(flatten)]
    pub(super) ignored: super::ignored::IgnoredFlags,
}

impl Flags {
    /// The base, external and virtual workspace URLs.
    pub(crate) fn urls(&self, port: u16) -> [String; 3] {
        let host = if self.bind_address.is_unspecified() { Ipv4Addr::LOCALHOST.into() } else { self.bind_address };
        let base = self.shard_base_url.clone().unwrap_or_else(|| format!("https://{}", SocketAddr::new(host, port)));
        let or_base = |url: &Option<String>| url.clone().unwrap_or_else(|| base.clone());
        [base.clone(), or_base(&self.shard_external_url), or_base(&self.shard_virtual_workspace_url)]
    }

    pub(super) fn egress_client(&self) -> Egress {
        let is_local = self.bind_address.to_canonical().is_loopback() && !self.authentication.trusts_a_proxy();
        self.egress.client(is_local)
    }
}

fn https_url(text: &str) -> Result<String, String> {
    match Url::parse(text).map_err(|error| error.to_string())?.scheme() {
        "https" => Ok(text.trim_end_matches('/').into()),
        _ => Err("it must start with https://".into()),
    }
}
