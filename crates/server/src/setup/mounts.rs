//! The flags that say where a mount may lead.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use url::Url;
use warren_net::{KeyPair, Proxy, Reloading};
use warren_serving::{certificates, load_text};

use crate::http::Mounts;

#[derive(Debug, Clone, Args)]
#[command(next_help_heading = "Mounts")]
pub(super) struct MountFlags {
    /// A mount may lead to this server, and to these URLs and what is below them
    #[arg(long, value_name = "URL,...", value_delimiter = ',')]
    mount_allowed_urls: Vec<Url>,
    /// The authorities of those servers [default: the system's]
    #[arg(long, value_name = "FILE")]
    mount_proxy_ca_file: Option<PathBuf>,
    /// The client certificate with which the caller's identity is passed on
    #[arg(long, value_name = "FILE", requires = "mount_proxy_client_key_file")]
    mount_proxy_client_cert_file: Option<PathBuf>,
    /// Its key
    #[arg(long, value_name = "FILE", requires = "mount_proxy_client_cert_file")]
    mount_proxy_client_key_file: Option<PathBuf>,
}

impl MountFlags {
    pub fn load(&self, own_urls: [&str; 2]) -> Result<Mounts> {
        let files = [&self.mount_proxy_ca_file, &self.mount_proxy_client_cert_file, &self.mount_proxy_client_key_file];
        let files = files.into_iter().flatten().cloned().collect();
        let flags = self.clone();
        let proxy = (!self.mount_allowed_urls.is_empty()).then(|| Reloading::new(files, move || flags.proxy()));
        Ok(Mounts {
            own_urls: own_urls.into_iter().map(Url::parse).collect::<Result<_, _>>()?,
            allowed_urls: self.mount_allowed_urls.clone(),
            proxy: proxy.transpose()?,
        })
    }

    fn proxy(&self) -> Result<Proxy> {
        let chain = |flag, path: &Option<PathBuf>| path.as_deref().map(|path| certificates(flag, path)).transpose();
        let certificate = chain("--mount-proxy-client-cert-file", &self.mount_proxy_client_cert_file)?;
        let key =
            self.mount_proxy_client_key_file.as_deref().map(|path| load_text("--mount-proxy-client-key-file", path));
        let identity = certificate.zip(key.transpose()?);
        let identity = identity.map(|(certificate, key)| KeyPair { certificate, key });
        let authorities = chain("--mount-proxy-ca-file", &self.mount_proxy_ca_file)?.unwrap_or_default();
        Proxy::new(authorities.as_bytes(), identity.as_ref())
            .context("--mount-proxy-ca-file or --mount-proxy-client-cert-file")
    }
}
