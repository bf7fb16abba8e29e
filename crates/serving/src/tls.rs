//! Which certificate the server presents, and whose it accepts.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Args, ValueEnum};
use tokio_rustls::TlsAcceptor;
use url::{Host, Url};
use warren_authn::Authorities;
use warren_net::{Authority, KeyPair, Reloading, last_certificate};

use crate::{Directory, load, load_text, write_private};

const CERTIFICATE: &str = "--tls-cert-file";
const KEY: &str = "--tls-private-key-file";

#[derive(Debug, Args)]
#[command(next_help_heading = "Serving")]
pub struct TlsFlags {
    /// The serving certificate, followed by its chain [default: made at start]
    #[arg(long, value_name = "FILE", requires = "tls_private_key_file")]
    tls_cert_file: Option<PathBuf>,
    /// The key of --tls-cert-file
    #[arg(long, value_name = "FILE", requires = "tls_cert_file")]
    tls_private_key_file: Option<PathBuf>,
    /// The oldest TLS version that clients may use
    #[arg(long, value_name = "VERSION", default_value = "VersionTLS12")]
    tls_min_version: TlsVersion,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
enum TlsVersion {
    #[value(name = "VersionTLS12")]
    Tls12,
    #[value(name = "VersionTLS13")]
    Tls13,
}

pub struct Tls {
    pub(crate) acceptor: Reloading<TlsAcceptor>,
    pub(crate) authorities: Reloading<Authorities>,
    /// The end of the serving chain at start, which is what a client has to trust.
    pub client_trust: String,
}

impl TlsFlags {
    pub fn is_given(&self) -> bool {
        self.tls_cert_file.is_some()
    }

    /// A certificate that it makes itself is good for the hosts of `urls`, and for loopback.
    pub fn load(&self, authorities: Reloading<Authorities>, directory: &Directory, urls: &[&str]) -> Result<Tls> {
        let [certificate, key] = match self.tls_cert_file.clone().zip(self.tls_private_key_file.clone()) {
            Some(given) => given.into(),
            None => own_certificate(directory, urls)?,
        };
        let client_trust = load(CERTIFICATE, &certificate, last_certificate)?;
        let (asks, tls13_only) = (!authorities.get().is_empty(), self.tls_min_version == TlsVersion::Tls13);
        let acceptor = Reloading::new(vec![certificate.clone(), key.clone()], move || {
            let pair = KeyPair { certificate: load_text(CERTIFICATE, &certificate)?, key: load_text(KEY, &key)? };
            warren_net::acceptor(&pair, asks, tls13_only)
                .with_context(|| format!("{CERTIFICATE} {} with the key {}", certificate.display(), key.display()))
        })?;
        Ok(Tls { acceptor, authorities, client_trust })
    }
}

/// The files of a certificate and its key. It is issued at every start by an authority that lasts, so it never expires
/// unnoticed or lacks a new address.
fn own_certificate(directory: &Directory, urls: &[&str]) -> Result<[PathBuf; 2]> {
    let path = |name| directory.path(name, &format!("{CERTIFICATE} and {KEY}"));
    let (certificate, key, authority_file) = (path("apiserver.crt")?, path("apiserver.key")?, path("serving-ca.pem")?);
    if certificate.exists() && !authority_file.exists() {
        // The operator put it there.
        return Ok([certificate, key]);
    }
    if !authority_file.exists() {
        let Authority(pair) = Authority::generate("Warren serving CA")?;
        write_private(&authority_file, &(pair.key + &pair.certificate))?;
    }
    let stored = load_text("cannot read", &authority_file)?;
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
    Ok([certificate, key])
}
