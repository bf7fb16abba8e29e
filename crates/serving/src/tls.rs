//! Which certificate the server presents, and whose it accepts.

mod own;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use clap::{Args, ValueEnum};
use tokio_rustls::TlsAcceptor;
use warren_authn::Authorities;
use warren_net::{KeyPair, Reloading, last_certificate};

use self::own::{CERTIFICATE, KEY, OwnCertificate};
use crate::expiry::report_expiry;
use crate::{Directory, load_text};

#[derive(Debug, Args)]
#[command(next_help_heading = "Serving")]
pub struct TlsFlags {
    /// The serving certificate, followed by its chain [default: made and renewed by the server]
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

#[derive(Clone)]
pub struct Tls {
    pub(crate) serving: Reloading<Serving>,
    pub(crate) authorities: Reloading<Authorities>,
    /// It is renewed for as long as this is held.
    _own: Option<Arc<OwnCertificate>>,
}

pub(crate) struct Serving {
    pub acceptor: TlsAcceptor,
    client_trust: String,
}

impl Tls {
    /// The end of the serving chain as it is now, which is what a client has to trust.
    pub fn client_trust(&self) -> String {
        self.serving.get().client_trust.clone()
    }
}

impl TlsFlags {
    pub fn is_given(&self) -> bool {
        self.tls_cert_file.is_some()
    }

    /// A certificate that it makes itself is good for the hosts of `urls`, and for loopback.
    pub fn load(&self, authorities: Reloading<Authorities>, directory: &Directory, urls: &[&str]) -> Result<Tls> {
        let (certificate, key, own) = match self.tls_cert_file.clone().zip(self.tls_private_key_file.clone()) {
            Some((certificate, key)) => (certificate, key, None),
            None => {
                let own = OwnCertificate::start(directory, urls)?;
                (own.certificate.clone(), own.key.clone(), Some(own))
            }
        };
        let (asks, tls13_only) = (!authorities.get().is_empty(), self.tls_min_version == TlsVersion::Tls13);
        let serving = Reloading::new(vec![certificate.clone(), key.clone()], move || {
            let pair = KeyPair { certificate: load_text(CERTIFICATE, &certificate)?, key: load_text(KEY, &key)? };
            let acceptor = warren_net::acceptor(&pair, asks, tls13_only)
                .with_context(|| format!("{CERTIFICATE} {} with the key {}", certificate.display(), key.display()))?;
            let client_trust = last_certificate(&pair.certificate)?;
            report_expiry(&certificate, &pair.certificate);
            Ok(Serving { acceptor, client_trust })
        })?;
        Ok(Tls { serving, authorities, _own: own })
    }
}
