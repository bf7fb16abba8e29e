//! The client's side of TLS.

use std::sync::{Arc, LazyLock};

use anyhow::{Context, Result};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::aws_lc_rs;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, Error, SignatureScheme};

use super::verify::{Purpose, Roots};
use super::{ALGORITHMS, identity, verify_tls12_handshake, verify_tls13_handshake};
use crate::KeyPair;

static SYSTEM_ROOTS: LazyLock<Roots> = LazyLock::new(|| Roots::new(rustls_native_certs::load_native_certs().certs));

/// Whom a client trusts, and who it says that it is.
#[derive(Clone, Default, PartialEq)]
pub struct ClientTls {
    /// In PEM. If it is empty, the system's authorities are trusted.
    pub authorities: Vec<u8>,
    pub identity: Option<KeyPair>,
    /// The name that the server's certificate must have, in place of the URL's host.
    pub server_name: Option<String>,
    pub skips_verification: bool,
}

/// Trusts the authorities in `ca_bundle`, or the system's if that is empty.
pub fn client_config(ca_bundle: &[u8], identity: Option<&KeyPair>) -> Result<ClientConfig> {
    ClientTls { authorities: ca_bundle.into(), identity: identity.cloned(), ..ClientTls::default() }.config()
}

impl ClientTls {
    pub(crate) fn config(&self) -> Result<ClientConfig> {
        let trust = if self.skips_verification {
            Trust::Anybody
        } else if self.authorities.is_empty() {
            Trust::System
        } else {
            Trust::Listed(Roots::from_pem(&self.authorities).context("unable to parse bytes as PEM block")?)
        };
        let builder = ClientConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()));
        let builder = builder.with_safe_default_protocol_versions()?;
        let builder = builder.dangerous().with_custom_certificate_verifier(Arc::new(trust));
        Ok(match &self.identity {
            Some(pair) => builder.with_client_cert_resolver(identity(pair)?),
            None => builder.with_no_client_auth(),
        })
    }
}

#[derive(Debug)]
enum Trust {
    System,
    Listed(Roots),
    Anybody,
}

impl ServerCertVerifier for Trust {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let roots = match self {
            Self::System => &SYSTEM_ROOTS,
            Self::Listed(roots) => roots,
            Self::Anybody => return Ok(ServerCertVerified::assertion()),
        };
        roots.verify(leaf, intermediates, Purpose::Server(name), now).map(|_| ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_handshake(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_handshake(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        ALGORITHMS.supported_schemes()
    }
}
