//! What `make cluster` runs: two shards on etcd, with the cache server, behind the front-proxy.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use tempfile::TempDir;

use crate::{Client, Process, Signal, free_port};

/// The script takes this many ports in a row: the proxy's, root's and the others.
const PORTS: u16 = 6;

pub struct LocalCluster {
    pub script: Process,
    /// The admin at root, through the proxy.
    pub admin: Client,
    /// The same, straight at the shard.
    pub unproxied: Client,
    directory: TempDir,
}

impl LocalCluster {
    pub async fn start(warren: &Path) -> Result<Self> {
        let (directory, port) = (TempDir::with_prefix("cluster-")?, free_ports()?);
        let mut command = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../../deploy/local-cluster.sh"));
        command.env("WARREN", warren).env("DIR", directory.path()).env("PORT", port.to_string());
        let [log, kubeconfig, unproxied] =
            ["script.log", "admin.kubeconfig", "unproxied.kubeconfig"].map(|name| directory.path().join(name));
        let mut script = Process::start(command, log.clone())?;
        script.drop_signal = Signal::TERM;
        let printed = async || {
            ensure!(fs::read_to_string(&log)?.contains(&format!("export KUBECONFIG={}", kubeconfig.display())));
            Ok(())
        };
        script.ready(printed).await?;
        fs::write(
            &unproxied,
            fs::read_to_string(&kubeconfig)?.replace(&format!(":{port}"), &format!(":{}", port + 1)),
        )?;
        Ok(Self {
            script,
            admin: Client::from_kubeconfig(&kubeconfig, None).await?,
            unproxied: Client::from_kubeconfig(&unproxied, None).await?,
            directory,
        })
    }

    /// The admin's, through the proxy.
    pub fn kubeconfig(&self) -> PathBuf {
        self.directory.path().join("admin.kubeconfig")
    }
}

fn free_ports() -> Result<u16> {
    let (mut first, mut count) = (free_port()?, 1);
    while count < PORTS {
        let port = free_port()?;
        (first, count) = if port == first + count { (first, count + 1) } else { (port, 1) };
    }
    Ok(first)
}
