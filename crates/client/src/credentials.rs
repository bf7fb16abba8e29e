//! Which kubeconfig a long-running program uses, and what its flags put in place of that file's settings.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use warren_meta::well_known::SHARD_BASE;

use crate::connection::server_url;
use crate::{Connection, Kubeconfig, Target};

#[derive(Clone, Default)]
pub struct Credentials {
    /// The program's name to servers, and so in `managedFields`.
    pub user_agent: &'static str,
    /// Is blamed for errors.
    pub flag: &'static str,
    /// With none, the pod's service account.
    pub kubeconfig: Option<PathBuf>,
    /// In place of the configured ones.
    pub server: Option<String>,
    pub authority: Option<PathBuf>,
    /// For a whole shard: at its root, and as its master if the file has that context.
    pub is_for_shard: bool,
}

/// A URL without the workspace that it leads to.
pub fn server_root(url: &str) -> &str {
    url.split("/clusters/").next().unwrap_or(url).trim_end_matches('/')
}

impl Credentials {
    pub fn file(user_agent: &'static str, flag: &'static str, path: &Path) -> Self {
        Self { user_agent, flag, kubeconfig: Some(path.into()), ..Self::default() }
    }

    pub fn at(&self, server: &str) -> Self {
        Self { server: Some(server.into()), ..self.clone() }
    }

    pub fn url(&self) -> Result<String> {
        self.blamed(self.target().and_then(|target| server_url(target.cluster.request_url()))).map(String::from)
    }

    pub(crate) fn connection(&self, patience: Duration) -> Result<Connection> {
        let credentials = self.clone();
        self.blamed(Connection::new(self.user_agent, patience, Box::new(move || credentials.target())))
    }

    fn target(&self) -> Result<Target> {
        let mut target = match &self.kubeconfig {
            Some(path) => Kubeconfig::read(path)?.target(if self.is_for_shard { &[SHARD_BASE] } else { &[] })?,
            None => Target::of_pod()?,
        };
        let cluster = &mut target.cluster;
        match &self.server {
            Some(url) if url.contains("://") => cluster.server.clone_from(url),
            Some(address) => cluster.server = format!("https://{address}"),
            None if self.is_for_shard => cluster.base_url = Some(server_root(&cluster.server).into()),
            None => {}
        }
        if let Some(file) = &self.authority {
            cluster.certificate_authority.clone_from(file);
            cluster.certificate_authority_data.clear();
            cluster.insecure_skip_tls_verify = false;
        }
        Ok(target)
    }

    fn blamed<T>(&self, outcome: Result<T>) -> Result<T> {
        outcome.with_context(|| match &self.kubeconfig {
            Some(path) => format!("{} {}", self.flag, path.display()),
            None => format!("{} is needed outside a pod", self.flag),
        })
    }
}
