//! The flags that reach etcd, and `warren raise-versions`.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use clap::Args;
use warren_meta::parse_duration;
use warren_net::{KeyPair, Reloading, client_config};
use warren_serving::{certificates, load_text, logging};
use warren_store::{EtcdOptions, EtcdQuota, EtcdTls, OpenError};

#[derive(Debug, Clone, Args)]
pub struct EtcdFlags {
    /// The members of the etcd cluster to store in [default: the embedded store]
    #[arg(long, value_name = "URL,...", value_delimiter = ',', help_heading = "Storage")]
    etcd_servers: Vec<String>,
    /// The key prefix in etcd, which Warren must have to itself
    #[arg(long, value_name = "PREFIX", default_value = "/warren", requires = "etcd_servers", help_heading = "Storage")]
    etcd_prefix: String,
    /// The authority of etcd's certificates [default: the system's]
    #[arg(long, value_name = "FILE", requires = "etcd_servers", help_heading = "Storage")]
    etcd_cafile: Option<PathBuf>,
    /// The client certificate for etcd
    #[arg(long, value_name = "FILE", requires_all = ["etcd_servers", "etcd_keyfile"], help_heading = "Storage")]
    etcd_certfile: Option<PathBuf>,
    /// The key of --etcd-certfile
    #[arg(long, value_name = "FILE", requires = "etcd_certfile", help_heading = "Storage")]
    etcd_keyfile: Option<PathBuf>,
    /// How often to compact etcd; 0 never does
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = parse_duration)]
    #[arg(requires = "etcd_servers", help_heading = "Storage")]
    etcd_compaction_interval: Duration,
}

impl EtcdFlags {
    /// With its name for messages. `None` without `--etcd-servers`.
    pub(super) fn options(&self) -> Result<Option<(EtcdOptions, String)>> {
        if self.etcd_servers.is_empty() {
            return Ok(None);
        }
        let has_tls_flags = self.etcd_cafile.is_some() || self.etcd_certfile.is_some();
        let servers: Vec<String> = self.etcd_servers.iter().map(|server| url_of(server, has_tls_flags)).collect();
        let needs_tls = has_tls_flags || servers.iter().any(|server| server.starts_with("https://"));
        let tls = needs_tls.then(|| self.tls()).transpose()?;
        let prefix = self.etcd_prefix.clone();
        let name = format!("prefix {prefix} of etcd at {}", self.etcd_servers.join(","));
        let compaction_interval = self.etcd_compaction_interval;
        Ok(Some((EtcdOptions { servers, prefix, tls, compaction_interval, quota: EtcdQuota::default() }, name)))
    }

    fn tls(&self) -> Result<EtcdTls> {
        let files = [&self.etcd_cafile, &self.etcd_certfile, &self.etcd_keyfile].into_iter().flatten();
        let flags = self.clone();
        let config = Reloading::new(files.cloned().collect(), move || {
            let chain = |flag, path: &Option<PathBuf>| path.as_deref().map(|path| certificates(flag, path)).transpose();
            let authorities = chain("--etcd-cafile", &flags.etcd_cafile)?.unwrap_or_default();
            client_config(authorities.as_bytes(), None).context("--etcd-cafile")?;
            let key = flags.etcd_keyfile.as_deref().map(|path| load_text("--etcd-keyfile", path)).transpose()?;
            let pair = chain("--etcd-certfile", &flags.etcd_certfile)?.zip(key);
            let pair = pair.map(|(certificate, key)| KeyPair { certificate, key });
            client_config(authorities.as_bytes(), pair.as_ref()).context("--etcd-certfile and --etcd-keyfile")
        })?;
        Ok(EtcdTls(Arc::new(move || config.get().as_ref().clone())))
    }
}

/// As in etcd's own client, the TLS flags decide for a server that is given as `host:port`.
fn url_of(server: &str, has_tls_flags: bool) -> String {
    if server.contains("://") {
        return server.into();
    }
    format!("{}://{server}", if has_tls_flags { "https" } else { "http" })
}

/// Names the flag to look at, where TLS has failed.
pub(super) fn cannot_open(storage: &str, error: &OpenError) -> anyhow::Error {
    let text = error.to_string();
    // Under TLS 1.3 the handshake seems to succeed, and then etcd hangs up.
    let signs =
        ["fatal alert", "connection closed", "roken pipe", "onnection reset", "was not ready", "channel closed"];
    let hung_up = signs.iter().any(|sign| text.contains(sign));
    let advice = match error {
        OpenError::Unreachable(_) if text.contains("invalid peer certificate") => " (check --etcd-cafile)",
        OpenError::Unreachable(_) if hung_up => " (check --etcd-certfile, and whether the URL needs https)",
        _ => "",
    };
    anyhow!("cannot open {storage}: {text}{advice}")
}

/// For an etcd that has been restored from a snapshot.
pub async fn raise_versions(flags: EtcdFlags) -> Result<()> {
    let (options, storage) = flags.options()?.context("--etcd-servers is required")?;
    let (old, new) = warren_store::raise_versions(&options).await.map_err(|error| cannot_open(&storage, &error))?;
    logging::print(&format!("The newest resourceVersion in {storage} was {old}, and is now {new}.\n"));
    Ok(())
}
