//! The certificate and the authority that a server keeps in its root directory if it is given none.
//!
//! The certificate is issued at every start, so it never lacks a new address. Both are renewed while the server runs,
//! by writing their files, from which the listener takes them up like any others.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use url::{Host, Url};
use warren_net::{Authority, KeyPair, Validity, last_certificate};

use crate::{Directory, load_text, write_private};

pub(super) const CERTIFICATE: &str = "--tls-cert-file";
pub(super) const KEY: &str = "--tls-private-key-file";

const AUTHORITY_NAME: &str = "Warren serving CA";
/// One long sleep would miss a clock that is set forward, or a machine that was suspended.
const CHECK_INTERVAL: Duration = Duration::from_secs(5);
const RETRY_PAUSE: Duration = Duration::from_secs(60);

pub(super) struct OwnCertificate {
    pub certificate: PathBuf,
    pub key: PathBuf,
    /// The authority's key, and then its certificate.
    authority: PathBuf,
    hosts: Vec<String>,
}

impl OwnCertificate {
    pub fn start(directory: &Directory, urls: &[&str]) -> Result<Arc<Self>> {
        let path = |name| directory.path(name, &format!("{CERTIFICATE} and {KEY}"));
        let own = Arc::new(Self {
            certificate: path("apiserver.crt")?,
            key: path("apiserver.key")?,
            authority: path("serving-ca.pem")?,
            hosts: hosts_of(urls)?,
        });
        if own.authority.exists() || !own.certificate.exists() || own.needs_renewal() {
            own.issue()?;
        }
        let held = Arc::downgrade(&own);
        thread::Builder::new().name("renew".into()).spawn(move || {
            loop {
                thread::sleep(CHECK_INTERVAL);
                let Some(own) = held.upgrade() else { return };
                if own.needs_renewal()
                    && let Err(error) = own.issue()
                {
                    tracing::error!("cannot renew the serving certificate: {error:#}");
                    thread::sleep(RETRY_PAUSE);
                }
            }
        })?;
        Ok(own)
    }

    /// Without the authority's file, a certificate from another issuer is one that the operator put there. One of our
    /// own is served while it is good, since no kubeconfig would trust a new authority.
    fn needs_renewal(&self) -> bool {
        let chain = validities(&self.certificate);
        let is_ours = self.authority.exists()
            || chain.first().is_some_and(|leaf| leaf.issuer.strip_prefix("CN=") == Some(AUTHORITY_NAME));
        is_ours && (!self.key.exists() || chain.is_empty() || chain.iter().any(Validity::is_due_for_renewal))
    }

    fn issue(&self) -> Result<()> {
        let pair = self.current_authority().and_then(|authority| authority.issue("warren", &self.hosts));
        let pair = pair.with_context(|| self.authority.display().to_string())?;
        write_private(&self.key, &pair.key)?;
        write_private(&self.certificate, &pair.certificate)
    }

    /// Makes or renews the authority first, if that is needed.
    fn current_authority(&self) -> Result<Authority> {
        let new = if self.authority.exists() {
            let file = load_text("cannot read", &self.authority)?;
            let stored = Authority(KeyPair { certificate: last_certificate(&file)?, key: private_key(&file)? });
            if !Validity::of_each(&file).iter().any(Validity::is_due_for_renewal) {
                return Ok(stored);
            }
            stored.renewed()?
        } else {
            Authority::generate(AUTHORITY_NAME)?
        };
        write_private(&self.authority, &format!("{}{}", new.0.key, new.0.certificate))?;
        Ok(new)
    }
}

/// What the authority's file has before its certificate.
fn private_key(file: &str) -> Result<String> {
    Ok(file.split_once("-----BEGIN CERTIFICATE-----").context("it holds no certificate")?.0.into())
}

fn validities(file: &Path) -> Vec<Validity> {
    Validity::of_each(&fs::read_to_string(file).unwrap_or_default())
}

fn hosts_of(urls: &[&str]) -> Result<Vec<String>> {
    let mut hosts = vec!["localhost".to_owned(), "127.0.0.1".into(), "::1".into()];
    for url in urls {
        match Url::parse(url)?.host() {
            Some(Host::Ipv6(address)) => hosts.push(address.to_string()),
            host => hosts.extend(host.map(|host| host.to_string())),
        }
    }
    hosts.sort();
    hosts.dedup();
    Ok(hosts)
}
