//! The flags that choose a server and a user, and what they select.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use serde_json::{Value, json};
use warren_client::{Entry, Kubeconfig, Section, server_root};
use warren_meta::Object;

use crate::api::Api;
use crate::location::{self, Location};

#[derive(Debug, Clone, Default, Args)]
#[command(next_help_heading = "Connection")]
pub struct Connection {
    /// The kubeconfig file [default: the files in KUBECONFIG, or ~/.kube/config]
    #[arg(long, global = true, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The context to start from, in place of the current one
    #[arg(long, global = true, value_name = "NAME")]
    context: Option<String>,
    /// The kubeconfig's user to act as
    #[arg(long, global = true, value_name = "NAME")]
    user: Option<String>,
    /// A bearer token, in place of the user's credentials
    #[arg(long, global = true)]
    token: Option<String>,
    /// The server's URL
    #[arg(long, global = true, value_name = "URL")]
    server: Option<String>,
    /// The certificates that the server's must chain to
    #[arg(long, global = true, value_name = "FILE")]
    certificate_authority: Option<String>,
    /// The name that the server's certificate must have
    #[arg(long, global = true, value_name = "NAME")]
    tls_server_name: Option<String>,
    /// Do not verify the server's certificate
    #[arg(long, global = true, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
    insecure_skip_tls_verify: Option<bool>,
}

#[derive(Debug, Args)]
pub struct WorkspaceFlag {
    /// The workspace to act in, such as `team`, `..` or `:root:org` [default: the current one]
    #[arg(short, long, value_name = "PATH")]
    pub workspace: Option<String>,
}

pub struct Session {
    flags: Connection,
    pub config: Kubeconfig,
    pub context: Entry,
    pub cluster: Entry,
}

impl Connection {
    /// The current context of a kubeconfig, or of the usual ones.
    pub fn to(kubeconfig: Option<PathBuf>) -> Self {
        Self { kubeconfig, ..Self::default() }
    }

    pub fn open(self) -> Result<Session> {
        let config = Kubeconfig::find(self.kubeconfig.as_deref())?;
        let name = self.context.as_deref().unwrap_or(config.current_context());
        ensure!(!name.is_empty(), "the kubeconfig has no current context; pass --context");
        let context = config.get(Section::Contexts, name)?;
        let cluster = config.get(Section::Clusters, context.body["cluster"].text())?;
        Ok(Session { flags: self, config, context, cluster })
    }
}

impl Session {
    /// Reads the files again. Do so before changing them, since others may have while the server was asked.
    pub fn reload(self) -> Result<Self> {
        self.flags.open()
    }

    pub fn server(&self) -> &str {
        self.flags.server.as_deref().unwrap_or(self.cluster.body["server"].text())
    }

    pub fn locate(&self, target: &WorkspaceFlag) -> Result<Location> {
        location::resolve(self.server(), target.workspace.as_deref().unwrap_or("."))
    }

    pub async fn connect(&self) -> Result<Api> {
        self.connect_as(&self.context, self.cluster.clone(), self.server()).await
    }

    pub async fn connect_as(&self, context: &Entry, cluster: Entry, server: &str) -> Result<Api> {
        let (cluster, user) = self.access(context, cluster, server)?;
        Api::connect(cluster, user).await
    }

    /// What the paths of requests to the selected cluster start with. Empty on a plain Kubernetes cluster.
    pub fn prefix(&self) -> &str {
        self.server()[server_root(self.server()).len()..].trim_end_matches('/')
    }

    /// The bodies of a cluster and a user entry, with the flags applied.
    pub fn access(&self, context: &Entry, cluster: Entry, server: &str) -> Result<(Value, Value)> {
        let flags = &self.flags;
        let mut cluster = cluster.with("server", server).portable();
        if flags.certificate_authority.is_some() || flags.insecure_skip_tls_verify == Some(true) {
            for field in ["certificate-authority-data", "certificate-authority", "insecure-skip-tls-verify"] {
                cluster.unset(&[field]);
            }
        }
        if let Some(file) = &flags.certificate_authority {
            cluster["certificate-authority"] = json!(std::path::absolute(file)?.to_string_lossy());
        }
        if let Some(skip) = flags.insecure_skip_tls_verify {
            cluster["insecure-skip-tls-verify"] = skip.into();
        }
        if let Some(name) = &flags.tls_server_name {
            cluster["tls-server-name"] = name.as_str().into();
        }
        let user = match (&flags.token, flags.user.as_deref().unwrap_or(context.body["user"].text())) {
            (Some(token), _) => json!({"token": token}),
            (None, "") => json!({}),
            (None, name) => self.config.get(Section::Users, name)?.portable(),
        };
        Ok((cluster, user))
    }
}
