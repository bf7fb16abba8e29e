//! The certificates that a server makes for itself.

use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer,
    KeyUsagePurpose,
};

const YEAR: Duration = Duration::from_secs(365 * 24 * 3600);
/// Allows for a client whose clock is behind.
const BACKDATED: Duration = Duration::from_secs(3600);

/// In PEM. `certificate` may be a chain, leaf first.
pub struct KeyPair {
    pub certificate: String,
    pub key: String,
}

pub struct Authority(pub KeyPair);

impl Authority {
    pub fn generate(name: &str) -> Result<Self> {
        let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?;
        let mut params = params(name, &[], 10 * YEAR)?;
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::DigitalSignature];
        Ok(Self(KeyPair { certificate: params.self_signed(&key)?.pem(), key: key.serialize_pem() }))
    }

    /// A serving certificate for host names and addresses, followed by the authority's own.
    pub fn issue(&self, name: &str, hosts: &[String]) -> Result<KeyPair> {
        let issuer = Issuer::from_ca_cert_pem(&self.0.certificate, rcgen::KeyPair::from_pem(&self.0.key)?)?;
        let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?;
        let mut params = params(name, hosts, 2 * YEAR)?;
        params.use_authority_key_identifier_extension = true;
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        let certificate = params.signed_by(&key, &issuer)?.pem() + &self.0.certificate;
        Ok(KeyPair { certificate, key: key.serialize_pem() })
    }
}

fn params(name: &str, hosts: &[String], lifetime: Duration) -> Result<CertificateParams> {
    let mut params = CertificateParams::new(hosts)?;
    params.distinguished_name = DistinguishedName::new();
    params.distinguished_name.push(DnType::CommonName, name);
    params.not_before = (SystemTime::now() - BACKDATED).into();
    params.not_after = (SystemTime::now() + lifetime).into();
    Ok(params)
}

/// The end of a PEM chain, which is what a client has to trust.
pub fn last_certificate(chain: &str) -> Result<String> {
    let blocks = pem::parse_many(chain)?;
    let last = blocks.iter().rfind(|block| block.tag() == "CERTIFICATE").context("it holds no certificate")?;
    Ok(pem::encode_config(last, pem::EncodeConfig::new().set_line_ending(pem::LineEnding::LF)))
}
