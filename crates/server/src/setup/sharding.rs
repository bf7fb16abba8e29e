//! The flags that make a server one shard of several.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::{ArgAction, Args};
use warren_controllers::ROOT_SHARD;
use warren_meta::names;
use warren_meta::well_known::SHARD_BASE;
use warren_serving::certificates;
use warren_sharding::Peer;

use super::membership::Contacts;

#[derive(Debug, Args)]
#[command(next_help_heading = "Shards")]
pub(super) struct ShardingFlags {
    /// This shard's name. The one named root holds the root workspace
    #[arg(long, value_name = "NAME", default_value = ROOT_SHARD, value_parser = shard_name)]
    pub shard_name: String,
    /// A master's access to the cache server; needed on every shard but root [default: the one inside root]
    #[arg(long, value_name = "FILE")]
    cache_kubeconfig: Option<PathBuf>,
    /// The access to the root shard with which any other registers; its context shard-base, if it has one
    #[arg(long, value_name = "FILE")]
    root_shard_kubeconfig_file: Option<PathBuf>,
    /// The credentials and trust with which a migration reads from other shards
    /// [default: --external-logical-cluster-admin-kubeconfig, then --root-shard-kubeconfig-file]
    #[arg(long, value_name = "FILE")]
    logical_cluster_admin_kubeconfig: Option<PathBuf>,
    /// Stands in for --logical-cluster-admin-kubeconfig
    #[arg(long, value_name = "FILE")]
    external_logical_cluster_admin_kubeconfig: Option<PathBuf>,
    /// A client certificate that a migration presents in place of that kubeconfig's user
    #[arg(long, value_name = "FILE", requires = "shard_client_key_file")]
    shard_client_cert_file: Option<PathBuf>,
    /// The key of --shard-client-cert-file
    #[arg(long, value_name = "FILE", requires = "shard_client_cert_file")]
    shard_client_key_file: Option<PathBuf>,
    /// More authorities that a migration trusts for other shards
    #[arg(long, value_name = "FILE")]
    shard_virtual_workspace_ca_file: Option<PathBuf>,
    /// Only true is accepted
    #[arg(long, value_name = "BOOL", default_value = "true", action = ArgAction::Set, num_args = 0..=1)]
    #[arg(require_equals = true, default_missing_value = "true", value_parser = only_true)]
    run_virtual_workspaces: bool,
}

fn shard_name(text: &str) -> Result<String, String> {
    names::checked(text, &[names::label_value, names::dns_subdomain])
}

fn only_true(text: &str) -> Result<bool, &'static str> {
    (text == "true").then_some(true).ok_or("virtual workspaces always run in the shard")
}

impl ShardingFlags {
    /// Reads the files, and connects to nothing yet.
    pub fn contacts(&self) -> Result<Contacts> {
        let name = self.shard_name.clone();
        let cache = peer("--cache-kubeconfig", self.cache_kubeconfig.as_deref(), &["cache", SHARD_BASE])?;
        let root = peer("--root-shard-kubeconfig-file", self.root_shard_kubeconfig_file.as_deref(), &[SHARD_BASE])?;
        ensure!(
            name == ROOT_SHARD || (cache.is_some() && root.is_some()),
            "--shard-name {name} needs --cache-kubeconfig and --root-shard-kubeconfig-file"
        );
        let (direct, external) =
            (&self.logical_cluster_admin_kubeconfig, &self.external_logical_cluster_admin_kubeconfig);
        let direct = peer("--logical-cluster-admin-kubeconfig", direct.as_deref(), &[SHARD_BASE])?;
        let external = peer("--external-logical-cluster-admin-kubeconfig", external.as_deref(), &[SHARD_BASE])?;
        let mut shards = direct.or(external).or_else(|| root.clone());
        if let Some((certificate, key)) = self.shard_client_cert_file.as_ref().zip(self.shard_client_key_file.as_ref())
        {
            let peer = shards.map(|peer| peer.with_certificate(certificate, key)).transpose();
            shards = peer.with_context(|| format!("--shard-client-cert-file {}", certificate.display()))?;
        }
        if let Some(path) = &self.shard_virtual_workspace_ca_file {
            certificates("--shard-virtual-workspace-ca-file", path)?;
            shards = shards.map(|peer| peer.trusting(path)).transpose()?;
        }
        Ok(Contacts { root: root.filter(|_| name != ROOT_SHARD), name, cache, shards })
    }
}

fn peer(flag: &str, path: Option<&Path>, contexts: &'static [&'static str]) -> Result<Option<Peer>> {
    let Some(path) = path else { return Ok(None) };
    Peer::from_kubeconfig(path, contexts).map(Some).with_context(|| format!("{flag} {}", path.display()))
}
