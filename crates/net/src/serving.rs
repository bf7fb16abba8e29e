//! The server's side of TLS.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use rustls::client::danger::HandshakeSignatureValid;
use rustls::crypto::{CryptoProvider, WebPkiSupportedAlgorithms, aws_lc_rs};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, UnixTime};
use rustls::server::WebPkiClientVerifier;
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::{DigitallySignedStruct, DistinguishedName, Error, RootCertStore, ServerConfig, SignatureScheme};
use tokio_rustls::TlsAcceptor;

use crate::KeyPair;

fn provider() -> Arc<CryptoProvider> {
    let mut provider = aws_lc_rs::default_provider();
    // As Go's servers prefer. Encryption is a fifth of the cost of a large list.
    provider.cipher_suites.sort_by_key(|suite| suite.suite() != rustls::CipherSuite::TLS13_AES_128_GCM_SHA256);
    Arc::new(provider)
}

fn certificates(pem: &str) -> Result<Vec<CertificateDer<'static>>> {
    let certificates = CertificateDer::pem_slice_iter(pem.as_bytes()).collect::<Result<Vec<_>, _>>()?;
    ensure!(!certificates.is_empty(), "it holds no certificate");
    Ok(certificates)
}

/// Speaks HTTP/2 and HTTP/1.1. A client certificate is only proved to be the client's own: [`ClientAuthority`] says
/// whether it counts, so that a wrong one gets an answer instead of a broken handshake.
pub fn acceptor(pair: &KeyPair, ask_for_certificate: bool, tls13_only: bool) -> Result<TlsAcceptor> {
    let versions = if tls13_only { &[&rustls::version::TLS13][..] } else { rustls::ALL_VERSIONS };
    let builder = ServerConfig::builder_with_provider(provider()).with_protocol_versions(versions)?;
    let builder = match ask_for_certificate {
        true => builder.with_client_cert_verifier(Arc::new(Possession(provider().signature_verification_algorithms))),
        false => builder.with_no_client_auth(),
    };
    let key = PrivateKeyDer::from_pem_slice(pair.key.as_bytes()).context("cannot read the private key")?;
    let mut config = builder.with_single_cert(certificates(&pair.certificate)?, key)?;
    config.ignore_client_order = true;
    config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    Ok(Arc::new(config).into())
}

/// The authorities whose client certificates count.
pub struct ClientAuthority {
    verifier: Arc<dyn ClientCertVerifier>,
    listed: Vec<CertificateDer<'static>>,
}

impl ClientAuthority {
    pub fn from_pem(pem: &str) -> Result<Self> {
        let (mut roots, listed) = (RootCertStore::empty(), certificates(pem)?);
        listed.iter().try_for_each(|certificate| roots.add(certificate.clone()))?;
        Ok(Self { verifier: WebPkiClientVerifier::builder_with_provider(Arc::new(roots), provider()).build()?, listed })
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.listed.iter().any(|certificate| other.listed.contains(certificate))
    }

    pub fn vouches_for(&self, chain: &[CertificateDer<'_>]) -> bool {
        chain
            .split_first()
            .is_some_and(|(leaf, rest)| self.verifier.verify_client_cert(leaf, rest, UnixTime::now()).is_ok())
    }
}

#[derive(Debug)]
struct Possession(WebPkiSupportedAlgorithms);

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
        rustls::crypto::verify_tls12_signature(message, certificate, signature, &self.0)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        rustls::crypto::verify_tls13_signature(message, certificate, signature, &self.0)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_schemes()
    }
}
