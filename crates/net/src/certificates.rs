//! The certificates that a server makes for itself, and when any certificate expires.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result};
use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyIdMethod,
    KeyUsagePurpose,
};
use x509_parser::extensions::ParsedExtension;
use x509_parser::parse_x509_certificate;

const YEAR: Duration = Duration::from_secs(365 * 24 * 3600);
const AUTHORITY_LIFETIME: Duration = YEAR.saturating_mul(10);
/// Allows for a client whose clock is behind.
const BACKDATED: Duration = Duration::from_secs(3600);

/// In PEM. `certificate` may be a chain, leaf first.
#[derive(Clone, PartialEq)]
pub struct KeyPair {
    pub certificate: String,
    pub key: String,
}

pub struct Authority(pub KeyPair);

impl Authority {
    pub fn generate(name: &str) -> Result<Self> {
        let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?;
        let certificate = authority_params(name)?.self_signed(&key)?.pem();
        Ok(Self(KeyPair { certificate, key: key.serialize_pem() }))
    }

    /// The same name and key, valid from now on. Either certificate vouches for all that the other one does, so a
    /// client that has the old one goes on working until that expires.
    pub fn renewed(&self) -> Result<Self> {
        let block = pem::parse(&self.0.certificate)?;
        let (_, old) = parse_x509_certificate(block.contents())?;
        let mut params = authority_params("")?;
        params.distinguished_name = DistinguishedName::new();
        for part in old.subject().iter_attributes() {
            let kind = Vec::from_iter(part.attr_type().iter().context("its name cannot be read")?);
            params.distinguished_name.push(DnType::from_oid(&kind), part.as_str()?);
        }
        for extension in old.extensions() {
            if let ParsedExtension::SubjectKeyIdentifier(id) = extension.parsed_extension() {
                params.key_identifier_method = KeyIdMethod::PreSpecified(id.0.into());
            }
        }
        // By default it follows from the key, and browsers refuse two certificates with one issuer and number.
        params.serial_number = Some(SystemTime::now().duration_since(UNIX_EPOCH)?.as_secs().into());
        let certificate = params.self_signed(&rcgen::KeyPair::from_pem(&self.0.key)?)?.pem();
        Ok(Self(KeyPair { certificate, key: self.0.key.clone() }))
    }

    /// A serving certificate for host names and addresses, followed by the authority's own.
    pub fn issue(&self, name: &str, hosts: &[String]) -> Result<KeyPair> {
        let mut params = params(name, hosts, 2 * YEAR)?;
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        self.sign(params)
    }

    /// The same for a holder that cannot renew it, so it lasts as long as a new authority. With no hosts, it is a
    /// client's.
    pub fn issue_lasting(&self, name: &str, hosts: &[String]) -> Result<KeyPair> {
        let mut params = params(name, hosts, AUTHORITY_LIFETIME)?;
        let purpose =
            if hosts.is_empty() { ExtendedKeyUsagePurpose::ClientAuth } else { ExtendedKeyUsagePurpose::ServerAuth };
        params.extended_key_usages = vec![purpose];
        self.sign(params)
    }

    fn sign(&self, mut params: CertificateParams) -> Result<KeyPair> {
        let issuer = Issuer::from_ca_cert_pem(&self.0.certificate, rcgen::KeyPair::from_pem(&self.0.key)?)?;
        let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?;
        params.use_authority_key_identifier_extension = true;
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        let certificate = params.signed_by(&key, &issuer)?.pem() + &self.0.certificate;
        Ok(KeyPair { certificate, key: key.serialize_pem() })
    }
}

fn authority_params(name: &str) -> Result<CertificateParams> {
    let mut params = params(name, &[], AUTHORITY_LIFETIME)?;
    params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::DigitalSignature];
    Ok(params)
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

/// Whose a certificate is, and when it is valid, in seconds since 1970.
pub struct Validity {
    pub subject: String,
    pub issuer: String,
    pub not_before: i64,
    pub not_after: i64,
}

impl Validity {
    /// One for each certificate that can be read in a PEM file, in its order.
    pub fn of_each(pem: &str) -> Vec<Self> {
        let blocks = pem::parse_many(pem).unwrap_or_default();
        let certificates = blocks.iter().filter_map(|block| parse_x509_certificate(block.contents()).ok());
        Vec::from_iter(certificates.map(|(_, certificate)| Self {
            subject: certificate.subject().to_string(),
            issuer: certificate.issuer().to_string(),
            not_before: certificate.validity().not_before.timestamp(),
            not_after: certificate.validity().not_after.timestamp(),
        }))
    }

    /// A certificate is renewed when half of its time is over, which leaves clients the other half to get the new one.
    pub fn is_due_for_renewal(&self) -> bool {
        x509_parser::time::ASN1Time::now().timestamp() >= self.not_before.midpoint(self.not_after)
    }
}
