//! The flags of `warren front-proxy`. They have the names and meanings of `kcp-front-proxy`'s.

use std::net::IpAddr;
use std::path::PathBuf;

use clap::Args;
use warren_serving::logging::LogFormat;
use warren_serving::{AuthenticationFlags, Directory, Gates, MemoryFlags, TlsFlags};

use crate::cors::Cors;

const DROPPED_GROUPS: &str =
    "system:masters,system:kcp:logical-cluster-admin,system:kcp:initializer:*,system:kcp:terminator:*";

#[derive(Debug, Args)]
#[command(args_override_self = true)]
pub struct Flags {
    /// Which paths go to which backend; /clusters/ goes to the shards
    #[arg(long, value_name = "FILE")]
    pub(crate) mapping_file: PathBuf,
    /// The credentials of a master on every shard; its server is replaced with each shard's base URL
    #[arg(long, value_name = "FILE")]
    pub(crate) shards_kubeconfig: PathBuf,
    /// Where the Shard objects are read [default: --shards-kubeconfig]
    #[arg(long, value_name = "FILE")]
    pub(crate) root_kubeconfig: Option<PathBuf>,
    /// Where a serving certificate is made if there is no --tls-cert-file
    #[arg(long, value_name = "DIR", default_value = ".kcp", value_parser = Directory::parser())]
    pub(crate) root_directory: PathBuf,
    /// Log verbosity: 4 and above logs every request
    #[arg(short, long = "v", value_name = "LEVEL", default_value_t = 0)]
    pub(crate) verbosity: u8,
    /// The form of the log
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    pub(crate) logging_format: LogFormat,
    #[command(flatten)]
    pub(crate) memory: MemoryFlags,

    /// The address to listen on; 0.0.0.0 and :: both mean all of IPv4 and IPv6
    #[arg(long, value_name = "IP", default_value = "0.0.0.0", help_heading = "Serving")]
    pub(crate) bind_address: IpAddr,
    /// The HTTPS port
    #[arg(long, value_name = "PORT", default_value_t = 443, help_heading = "Serving")]
    pub(crate) secure_port: u16,
    #[command(flatten)]
    pub(crate) tls: TlsFlags,
    #[command(flatten)]
    pub(crate) cors: Cors,

    #[command(flatten)]
    pub(crate) authentication: AuthenticationFlags,
    /// Groups that are not passed on; a * at the end stands for anything
    #[arg(long, value_name = "GROUP,...", value_delimiter = ',', default_value = DROPPED_GROUPS)]
    #[arg(help_heading = "Authentication")]
    pub(crate) authentication_drop_groups: Vec<String>,
    /// If set, only these groups are passed on, unless they are dropped
    #[arg(long, value_name = "GROUP,...", value_delimiter = ',', help_heading = "Authentication")]
    pub(crate) authentication_pass_on_groups: Vec<String>,
    #[command(flatten)]
    pub(crate) gates: Gates,

    /// For Go's profiler
    #[arg(long, value_name = "ADDRESS", help_heading = "Accepted without effect")]
    profiler_address: Option<String>,
}

impl Flags {
    pub(crate) fn warn(&self) {
        self.gates.warn();
        if self.profiler_address.is_some() {
            tracing::warn!("--profiler-address has no effect in Warren");
        }
    }
}
