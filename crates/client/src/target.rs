//! A kubeconfig's cluster and user, with the fields that say how to connect.

use std::collections::BTreeMap;
use std::env;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use warren_meta::drop_null_fields;

const POD_ACCOUNT: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

/// A server, and who to be there. An empty field is one that is not set.
#[derive(Clone, Default)]
pub struct Target {
    pub cluster: Cluster,
    pub user: User,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Cluster {
    pub server: String,
    pub tls_server_name: String,
    pub insecure_skip_tls_verify: bool,
    pub certificate_authority: PathBuf,
    pub certificate_authority_data: String,
    pub proxy_url: String,
    pub(crate) extensions: Vec<Extension>,
    /// A file of authorities that a flag adds to those above.
    #[serde(skip)]
    pub more_authorities: Option<PathBuf>,
    /// Requests start here in place of `server`. A credential plugin is still told `server`, by which it keeps logins.
    #[serde(skip)]
    pub base_url: Option<String>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Extension {
    pub name: String,
    pub extension: Value,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct User {
    pub(crate) client_certificate: PathBuf,
    pub(crate) client_certificate_data: String,
    pub(crate) client_key: PathBuf,
    pub(crate) client_key_data: String,
    pub(crate) token: String,
    #[serde(rename = "tokenFile")]
    pub(crate) token_file: PathBuf,
    pub(crate) username: String,
    pub(crate) password: String,
    #[serde(rename = "as")]
    pub(crate) as_user: String,
    pub(crate) as_uid: String,
    pub(crate) as_groups: Vec<String>,
    pub(crate) as_user_extra: BTreeMap<String, Vec<String>>,
    pub(crate) auth_provider: Option<AuthProvider>,
    pub(crate) exec: Option<Exec>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(crate) struct AuthProvider {
    pub name: String,
    pub config: BTreeMap<String, String>,
}

/// A credential plugin.
#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Exec {
    pub api_version: String,
    pub command: String,
    pub args: Vec<String>,
    pub env: Vec<Variable>,
    pub install_hint: String,
    pub provide_cluster_info: bool,
    pub interactive_mode: String,
}

#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default)]
pub(crate) struct Variable {
    pub name: String,
    pub value: String,
}

impl Target {
    /// From the bodies of two kubeconfig entries, whose file names hold in any directory.
    pub fn from_entries(cluster: Value, user: Value) -> Result<Self> {
        Ok(Self { cluster: decode("cluster", cluster)?, user: decode("user", user)? })
    }

    /// The cluster that this process runs in, as its Pod's service account.
    pub(crate) fn of_pod() -> Result<Self> {
        let variable = |name: &str| env::var(name).with_context(|| name.to_owned());
        let host = variable("KUBERNETES_SERVICE_HOST")?;
        let host = if host.contains(':') { format!("[{host}]") } else { host };
        let server = format!("https://{host}:{}", variable("KUBERNETES_SERVICE_PORT")?);
        let certificate_authority = [POD_ACCOUNT, "ca.crt"].iter().collect();
        Ok(Self {
            cluster: Cluster { server, certificate_authority, ..Cluster::default() },
            user: User { token_file: [POD_ACCOUNT, "token"].iter().collect(), ..User::default() },
        })
    }
}

impl Cluster {
    pub(crate) fn request_url(&self) -> &str {
        self.base_url.as_ref().unwrap_or(&self.server)
    }
}

impl User {
    pub fn with_certificate(client_certificate: PathBuf, client_key: PathBuf) -> Self {
        Self { client_certificate, client_key, ..Self::default() }
    }
}

/// The error names the field and not its value, which may be a credential.
pub(crate) fn decode<T: DeserializeOwned + Default>(what: &str, mut body: Value) -> Result<T> {
    if body.is_null() {
        return Ok(T::default());
    }
    drop_null_fields(&mut body);
    serde_path_to_error::deserialize(body).map_err(|error| anyhow!("{what}: {} has the wrong type", error.path()))
}
