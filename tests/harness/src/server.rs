//! A running API server, with whatever it was started with.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, thread};

use anyhow::{Context, Result};
use kube::config::Kubeconfig;
use serde_json::json;
use tempfile::TempDir;

use crate::{Client, Etcd, Process, single_context};

pub(crate) const KUBECONFIG: &str = "admin.kubeconfig";

// Fields drop in order: each process ends before what it depends on.
pub struct Server {
    pub(crate) controllers: Vec<Process>,
    /// For `kill`, `terminate`, `signal` and `logs`, and to change the command before a restart.
    pub process: Process,
    pub etcd: Option<Etcd>,
    pub(crate) admin: Client,
    pub(crate) tokens: BTreeMap<String, String>,
    pub(crate) port: u16,
    pub(crate) root: PathBuf,
    pub(crate) _directory: TempDir,
}

impl Server {
    /// The current context of the admin kubeconfig. Ask again after a restart, which may change the token.
    pub fn admin(&self) -> Client {
        self.admin.clone()
    }

    /// A client for a user of [`crate::Launch::user`], at the same URL as [`Server::admin`].
    pub fn user(&self, name: &str) -> Result<Client> {
        self.admin.with_token(self.token(name)?)
    }

    pub fn token(&self, user: &str) -> Result<&str> {
        Ok(self.tokens.get(user).with_context(|| format!("the server was started without the user {user:?}"))?)
    }

    pub fn kubeconfig(&self) -> PathBuf {
        self.root.join(KUBECONFIG)
    }

    /// The text of a kubeconfig for a URL of this server.
    pub fn kubeconfig_for(&self, url: &str, token: &str) -> Result<String> {
        let mut cluster = Kubeconfig::read_from(self.kubeconfig())?.clusters.swap_remove(0).cluster.unwrap_or_default();
        cluster.server = Some(url.into());
        Ok(single_context(json!(cluster), json!({"token": token})).to_string())
    }

    pub fn root_directory(&self) -> &Path {
        &self.root
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// The server's, and those of its etcd and controllers.
    pub fn pids(&self) -> Vec<u32> {
        let helpers = self.etcd.iter().map(|etcd| &etcd.process).chain(&self.controllers);
        [&self.process].into_iter().chain(helpers).map(Process::pid).collect()
    }

    /// Kills the server if it still runs, starts it on the same directory and port, and waits until it is ready.
    pub async fn restart(&mut self) -> Result<()> {
        self.process.restart()?;
        self.admin = Self::await_ready(&mut self.process, &self.root).await?;
        Ok(())
    }

    pub(crate) async fn await_ready(process: &mut Process, root: &Path) -> Result<Client> {
        let probe = async || {
            let admin = Client::from_kubeconfig(&root.join(KUBECONFIG), None).await?;
            admin.at("").get("/readyz").await?.expect(200)?;
            // Readiness needs no token, so it does not show that the file is from this start.
            let answer = admin.get("/api/v1/namespaces?limit=1").await?;
            // Any other shard says that root is elsewhere.
            anyhow::ensure!([200, 429].contains(&answer.status), answer.unexpected());
            Ok(admin)
        };
        process.ready(probe).await
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.note_loads();
    }
}

impl Server {
    /// If `WARREN_LOAD_COUNTS` names a file, adds a line to it with the test's name and how often the server has loaded
    /// a workspace. A server that has stopped, or does not answer, adds none.
    pub fn note_loads(&self) {
        let Some(file) = env::var_os("WARREN_LOAD_COUNTS") else { return };
        let (test, kubeconfig) = (thread::current().name().unwrap_or_default().to_owned(), self.kubeconfig());
        let note = async move {
            let metrics = Client::from_kubeconfig(&kubeconfig, None).await?.at("").get("/metrics").await?.text();
            let loads = metrics.lines().find_map(|line| line.strip_prefix("warren_cluster_loads_total "));
            let line = format!("{test} {}\n", loads.context("it has no such metric")?);
            anyhow::Ok(File::options().append(true).open(file)?.write_all(line.as_bytes())?)
        };
        // The test's own runtime waits for this call.
        let _ = thread::spawn(|| {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
            runtime.block_on(async { tokio::time::timeout(Duration::from_secs(2), note).await })?
        })
        .join();
    }
}
