//! The server's side of TLS.

use std::sync::Arc;

use anyhow::{Context, Result};
use rustls::client::danger::HandshakeSignatureValid;
use rustls::crypto::{CryptoProvider, aws_lc_rs};
use rustls::pki_types::{CertificateDer, UnixTime};
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::{DigitallySignedStruct, DistinguishedName, Error, ServerConfig, SignatureScheme};
use tokio_rustls::TlsAcceptor;

use crate::KeyPair;
use crate::tls::verify::{Purpose, Roots};
use crate::tls::{ALGORITHMS, identity, verify_tls12_handshake, verify_tls13_handshake};

fn provider() -> Arc<CryptoProvider> {
    let mut provider = aws_lc_rs::default_provider();
    // As Go's servers prefer. Encryption is a fifth of the cost of a large list.
    provider.cipher_suites.sort_by_key(|suite| suite.suite() != rustls::CipherSuite::TLS13_AES_128_GCM_SHA256);
    Arc::new(provider)
}

/// Speaks HTTP/2 and HTTP/1.1. A client certificate is only proved to be the client's own: [`ClientAuthority`] says
/// whether it counts, so that a wrong one gets an answer instead of a broken handshake.
pub fn acceptor(pair: &KeyPair, ask_for_certificate: bool, tls13_only: bool) -> Result<TlsAcceptor> {
    let versions = if tls13_only { &[&rustls::version::TLS13][..] } else { rustls::ALL_VERSIONS };
    let builder = ServerConfig::builder_with_provider(provider()).with_protocol_versions(versions)?;
    let builder = match ask_for_certificate {
        true => builder.with_client_cert_verifier(Arc::new(Possession)),
        false => builder.with_no_client_auth(),
    };
    let mut config = builder.with_cert_resolver(identity(pair)?);
    config.ignore_client_order = true;
    config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    Ok(Arc::new(config).into())
}

/// The authorities whose client certificates count.
pub struct ClientAuthority(Roots);

impl ClientAuthority {
    pub fn from_pem(pem: &str) -> Result<Self> {
        Roots::from_pem(pem.as_bytes()).map(Self).context("it holds no certificate")
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.0.overlaps(&other.0)
    }

    /// If it vouches for the chain now, returns the last second, since 1970, in which it does.
    pub fn vouches_until(&self, chain: &[CertificateDer<'_>]) -> Option<i64> {
        let (leaf, intermediates) = chain.split_first()?;
        let verdict = self.0.verify(leaf, intermediates, Purpose::Client, UnixTime::now());
        verdict.inspect_err(|why| tracing::debug!(%why, "a client certificate does not count")).ok()
    }
}

#[derive(Debug)]
struct Possession;

impl ClientCertVerifier for Possession {
    fn client_auth_mandatory(&self) -> bool {
        false
    }

    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &[]
    }

    fn verify_client_cert(
        &self,
        _: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: UnixTime,
    ) -> Result<ClientCertVerified, Error> {
        Ok(ClientCertVerified::assertion())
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
