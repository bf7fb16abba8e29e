//! Which certificate the server presents, and whose it accepts.

use std::path::Path;

use anyhow::{Context, Result};
use tokio_rustls::TlsAcceptor;
use url::{Host, Url};
use warren_net::{Authority, ClientAuthority, KeyPair, last_certificate};

use super::directory::{Directory, write_private};
use super::flags::{Flags, TlsVersion};

pub(crate) struct Tls {
    pub acceptor: TlsAcceptor,
    pub client_authority: Option<ClientAuthority>,
    /// What the admin's kubeconfig trusts.
    pub client_trust: String,
    pub root_ca: String,
}

impl Tls {
    pub fn new(flags: &Flags, directory: &Directory, urls: [&str; 3]) -> Result<Self> {
        let (pair, origin) = match flags.tls_cert_file.as_ref().zip(flags.tls_private_key_file.as_ref()) {
            Some((certificate, key)) => {
                let pair = KeyPair {
                    certificate: text("--tls-cert-file", certificate)?,
                    key: text("--tls-private-key-file", key)?,
                };
                (pair, format!("--tls-cert-file {} with the key {}", certificate.display(), key.display()))
            }
            None => (own_certificate(directory, urls)?, directory.path("apiserver.crt").display().to_string()),
        };
        let client_authority = flags.client_ca_file.as_deref().map(|path| {
            ClientAuthority::from_pem(&text("--client-ca-file", path)?)
                .with_context(|| format!("--client-ca-file {}", path.display()))
        });
        let client_authority = client_authority.transpose()?;
        let tls13_only = flags.tls_min_version == TlsVersion::Tls13;
        let acceptor = warren_net::acceptor(&pair, client_authority.is_some(), tls13_only).context(origin)?;
        let client_trust = last_certificate(&pair.certificate)?;
        let root_ca = match &flags.root_ca_file {
            None => client_trust.clone(),
            Some(path) => {
                let bundle = text("--root-ca-file", path)?;
                last_certificate(&bundle).with_context(|| format!("--root-ca-file {}", path.display()))?;
                bundle
            }
        };
        Ok(Self { acceptor, client_authority, client_trust, root_ca })
    }
}

fn text(what: &str, path: &Path) -> Result<String> {
    let text = std::fs::read_to_string(path).with_context(|| format!("{what} {}", path.display()))?;
    Ok(text.trim_start_matches('\u{feff}').into())
}

/// Issued at every start by an authority that lasts, so it never expires unnoticed or lacks a new address.
fn own_certificate(directory: &Directory, urls: [&str; 3]) -> Result<KeyPair> {
    let [certificate, key, authority_file] =
        ["apiserver.crt", "apiserver.key", "serving-ca.pem"].map(|name| directory.path(name));
    if certificate.exists() && !authority_file.exists() {
        // The operator put it there.
        return Ok(KeyPair { certificate: text("cannot read", &certificate)?, key: text("cannot read", &key)? });
    }
    if !authority_file.exists() {
        let Authority(pair) = Authority::generate("Warren serving CA")?;
        write_private(&authority_file, &(pair.key + &pair.certificate))?;
    }
    let stored = text("cannot read", &authority_file)?;
    let mut hosts = vec!["localhost".to_owned(), "127.0.0.1".into(), "::1".into()];
    for url in urls {
        match Url::parse(url)?.host() {
            Some(Host::Ipv6(address)) => hosts.push(address.to_string()),
            host => hosts.extend(host.map(|host| host.to_string())),
        }
    }
    hosts.sort();
    hosts.dedup();
    let issue =
        || Authority(KeyPair { certificate: last_certificate(&stored)?, key: stored.clone() }).issue("warren", &hosts);
    let pair = issue().with_context(|| authority_file.display().to_string())?;
    write_private(&key, &pair.key)?;
    write_private(&certificate, &pair.certificate)?;
    Ok(pair)
}
