//! What one certificate says of when and for what it may be used, and what Go makes of that.

use std::time::Duration;

use rustls::pki_types::{ServerName, UnixTime};
use webpki::{Error, KeyUsage, RequiredEkuNotFoundContext};
use x509_parser::extensions::ParsedExtension;
use x509_parser::parse_x509_certificate;
use x509_parser::prelude::{X509Certificate, X509Version};

#[derive(Clone, Copy)]
pub(crate) enum Purpose<'a> {
    Server(&'a ServerName<'a>),
    Client,
}

pub(super) struct Terms<'a>(X509Certificate<'a>);

impl<'a> Terms<'a> {
    pub fn read(der: &'a [u8]) -> Result<Self, Error> {
        let Ok(([], certificate)) = parse_x509_certificate(der) else { return Err(Error::BadDer) };
        if certificate.raw_serial().first().is_none_or(|byte| *byte >= 0x80) {
            return Err(Error::InvalidSerialNumber);
        }
        if certificate.extensions_map().is_err() {
            return Err(Error::ExtensionValueInvalid);
        }
        Ok(Self(certificate))
    }

    /// Whether webpki takes it for a leaf as it is.
    pub fn is_usual_leaf(&self) -> bool {
        self.0.version == X509Version::V3 && !self.0.is_ca()
    }

    /// Checks what holds for every certificate of a chain. Returns the last second in which this one is valid.
    pub fn check(&self, purpose: Purpose<'_>, now: UnixTime) -> Result<i64, Error> {
        let time = |seconds: i64| UnixTime::since_unix_epoch(Duration::from_secs(seconds.try_into().unwrap_or(0)));
        let not_before = time(self.0.validity.not_before.timestamp());
        let not_after = time(self.0.validity.not_after.timestamp());
        if now < not_before {
            return Err(Error::CertNotValidYet { time: now, not_before });
        }
        if now > not_after {
            return Err(Error::CertExpired { time: now, not_after });
        }
        if self.0.extensions().iter().any(|extension| extension.critical && !is_known(extension.parsed_extension())) {
            return Err(Error::UnsupportedCriticalExtension);
        }
        if let Some(usages) = self.0.extended_key_usage().map_err(|_| Error::BadDer)? {
            let (is_named, required) = match purpose {
                Purpose::Server(_) => (usages.value.server_auth, KeyUsage::server_auth()),
                Purpose::Client => (usages.value.client_auth, KeyUsage::client_auth()),
            };
            if !is_named && !usages.value.any {
                let context = RequiredEkuNotFoundContext { required, present: Vec::new() };
                return Err(Error::RequiredEkuNotFoundContext(context));
            }
        }
        Ok(self.0.validity.not_after.timestamp())
    }

    /// Checks that it may sign certificates, with this many intermediates below it.
    pub fn check_issuer(&self, intermediates: usize) -> Result<(), Error> {
        // A root of version 1 has no means to say that it is an authority.
        if self.0.version == X509Version::V3 && !self.0.is_ca() {
            return Err(Error::EndEntityUsedAsCa);
        }
        let usage = self.0.key_usage().map_err(|_| Error::BadDer)?;
        if usage.is_some_and(|usage| usage.value.flags != 0 && !usage.value.key_cert_sign()) {
            return Err(Error::EndEntityUsedAsCa);
        }
        let constraints = self.0.basic_constraints().map_err(|_| Error::BadDer)?;
        let most = constraints.and_then(|constraints| constraints.value.path_len_constraint);
        if most.is_some_and(|most| intermediates > most as usize) {
            return Err(Error::PathLenConstraintViolated);
        }
        Ok(())
    }

    /// webpki evaluates no policies, so an intermediate that demands one vouches for nothing.
    pub fn check_policies(&self) -> Result<(), Error> {
        match self.0.policy_constraints().map_err(|_| Error::BadDer)? {
            Some(constraints) if constraints.value.require_explicit_policy.is_some() => {
                Err(Error::UnsupportedCriticalExtension)
            }
            _ => Ok(()),
        }
    }
}

/// Whether Go lets the extension be critical.
fn is_known(extension: &ParsedExtension<'_>) -> bool {
    matches!(
        extension,
        ParsedExtension::BasicConstraints(_)
            | ParsedExtension::KeyUsage(_)
            | ParsedExtension::ExtendedKeyUsage(_)
            | ParsedExtension::SubjectAlternativeName(_)
            | ParsedExtension::NameConstraints(_)
            | ParsedExtension::CRLDistributionPoints(_)
            | ParsedExtension::CertificatePolicies(_)
            | ParsedExtension::PolicyMappings(_)
            | ParsedExtension::PolicyConstraints(_)
            | ParsedExtension::InhibitAnyPolicy(_)
    )
}
