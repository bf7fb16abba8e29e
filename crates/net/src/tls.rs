//! What both sides of TLS share: reading keys and certificates, and checking that a peer holds its certificate's key.

pub(crate) mod client;
pub(crate) mod verify;

use std::sync::{Arc, LazyLock};

use anyhow::{Context, Result, ensure};
use rustls::client::danger::HandshakeSignatureValid;
use rustls::crypto::{WebPkiSupportedAlgorithms, aws_lc_rs, verify_tls13_signature_with_raw_key};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, SubjectPublicKeyInfoDer};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{CertificateError, DigitallySignedStruct, Error};
use webpki::RawPublicKeyEntity;
use x509_parser::parse_x509_certificate;

use crate::KeyPair;

pub(crate) static ALGORITHMS: LazyLock<WebPkiSupportedAlgorithms> =
    LazyLock::new(|| aws_lc_rs::default_provider().signature_verification_algorithms);

fn without_byte_order_mark(pem: &[u8]) -> &[u8] {
    pem.strip_prefix("\u{feff}".as_bytes()).unwrap_or(pem)
}

/// Like Go, it skips a block that cannot be read.
fn certificates(pem: &[u8]) -> Vec<CertificateDer<'static>> {
    CertificateDer::pem_slice_iter(without_byte_order_mark(pem)).filter_map(Result::ok).collect()
}

/// Readies a certificate to be presented. rustls would do this itself, but only for version 3 of X.509.
pub(crate) fn identity(pair: &KeyPair) -> Result<Arc<SingleCertAndKey>> {
    let key = PrivateKeyDer::from_pem_slice(without_byte_order_mark(pair.key.as_bytes()));
    let key = aws_lc_rs::sign::any_supported_type(&key.context("cannot read the private key")?)?;
    let chain = certificates(pair.certificate.as_bytes());
    let certified = public_key(chain.first().context("it holds no certificate")?)?;
    ensure!(key.public_key().is_none_or(|own| own == certified), "the private key does not match the certificate");
    Ok(Arc::new(CertifiedKey::new(chain, key).into()))
}

fn public_key<'a>(certificate: &'a CertificateDer<'_>) -> Result<SubjectPublicKeyInfoDer<'a>, Error> {
    let (_, parsed) = parse_x509_certificate(certificate).map_err(|_| CertificateError::BadEncoding)?;
    Ok(parsed.tbs_certificate.subject_pki.raw.into())
}

/// Checks the signature of a handshake. Only the certificate's key counts here, so the certificate may have any version.
pub(crate) fn verify_tls12_handshake(
    message: &[u8],
    certificate: &CertificateDer<'_>,
    signed: &DigitallySignedStruct,
) -> Result<HandshakeSignatureValid, Error> {
    let key = public_key(certificate)?;
    let key = RawPublicKeyEntity::try_from(&key).map_err(|_| CertificateError::BadEncoding)?;
    // In TLS 1.2 a scheme leaves the curve open, so it stands for several algorithms.
    let of_scheme = ALGORITHMS.mapping.iter().filter(|(scheme, _)| *scheme == signed.scheme);
    let mut algorithms = of_scheme.flat_map(|(_, algorithms)| *algorithms);
    if algorithms.any(|algorithm| key.verify_signature(*algorithm, message, signed.signature()).is_ok()) {
        return Ok(HandshakeSignatureValid::assertion());
    }
    Err(CertificateError::BadSignature.into())
}

pub(crate) fn verify_tls13_handshake(
    message: &[u8],
    certificate: &CertificateDer<'_>,
    signed: &DigitallySignedStruct,
) -> Result<HandshakeSignatureValid, Error> {
    verify_tls13_signature_with_raw_key(message, &public_key(certificate)?, signed, &ALGORITHMS)
}
