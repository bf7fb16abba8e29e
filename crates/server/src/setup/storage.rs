//! Where a shard's data is, how it is indexed, and `warren check-store`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::Args;
use warren_serving::Directory;
use warren_store::{Backend, Indexer, Options};

use super::encryption::EncryptionFlags;
use super::etcd::{self, EtcdFlags};

/// The stored directory counts records by their shared terms and holds the estimate of their memory. Raise this when a
/// release files any record under other shared terms, so that its first start makes the directory anew.
pub(super) const INDEX_VERSION: u32 = 1;

pub(super) fn indexers() -> Vec<Indexer> {
    let others: [Indexer; 6] = [
        warren_catalog::index,
        warren_authz::index,
        warren_admission::index,
        warren_archive::index,
        warren_sharding::index,
        crate::http::census_index,
    ];
    others.into_iter().chain(warren_controllers::INDEXERS).collect()
}

/// Returns the backend with its name for messages.
pub(super) fn backend(etcd: &EtcdFlags, root_directory: &Path) -> Result<(Backend, String)> {
    if let Some((options, name)) = etcd.options()? {
        return Ok((Backend::Etcd(options), name));
    }
    ensure!(!root_directory.as_os_str().is_empty(), "an empty --root-directory needs --etcd-servers");
    let path = root_directory.join("warren.db");
    Ok((Backend::Embedded(path.clone()), path.display().to_string()))
}

#[derive(Debug, Args)]
pub struct CheckFlags {
    /// The directory of the embedded store, whose server must be stopped
    #[arg(long, value_name = "DIR", default_value = ".kcp", conflicts_with = "etcd_servers")]
    root_directory: PathBuf,
    /// Remove the damaged values for good, so that their workspaces can be used again; stop all replicas first
    #[arg(long)]
    discard_damaged: bool,
    #[command(flatten)]
    etcd: EtcdFlags,
    #[command(flatten)]
    encryption: EncryptionFlags,
}

/// Reads a whole store without serving it, and fails if any of it is damaged.
pub async fn check_store(flags: CheckFlags) -> Result<()> {
    let (backend, storage) = backend(&flags.etcd, &flags.root_directory)?;
    let _directory = match &backend {
        Backend::Embedded(path) => {
            ensure!(path.exists(), "{storage} does not exist");
            Some(Directory::lock(&flags.root_directory)?)
        }
        Backend::Etcd(_) => None,
    };
    let options =
        Options { cipher: flags.encryption.load()?.cipher(), index_version: INDEX_VERSION, ..Options::default() };
    let report = warren_store::check(&backend, &options, flags.discard_damaged).await;
    let report = report.map_err(|error| etcd::cannot_open(&storage, &error))?;
    let mut out = io::stdout();
    for (cluster, faults) in &report.faults {
        faults.iter().try_for_each(|fault| writeln!(out, "{cluster}: {fault}"))?;
    }
    writeln!(out, "{storage} has {} readable objects in {} logical clusters.", report.objects, report.clusters)?;
    if flags.discard_damaged && !report.faults.is_empty() {
        return Ok(writeln!(out, "What was damaged is removed. Check again, to see whether anything lacks its key.")?);
    }
    ensure!(report.faults.is_empty(), "logical clusters that are not whole: {}", report.faults.len());
    Ok(())
}
