//! Accepts the certificate chains that Go accepts, for servers and clients alike.
//!
//! webpki builds the path, and checks its signatures, times, lengths and name constraints, and the server's name. It
//! follows the rules of browsers, which differ from Go's in two ways. It refuses a leaf that is of version 1 or marked
//! as an authority, so [`leaf`] restates such a leaf. And it asks less of issuers, so [`terms`] adds what Go asks.

mod leaf;
mod terms;

use std::cell::Cell;
use std::sync::Arc;

use rustls::client::verify_server_name;
use rustls::pki_types::{CertificateDer, ServerName, TrustAnchor, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, OtherError};
use webpki::{Error, ExtendedKeyUsageValidator, KeyPurposeIdIter, VerifiedPath, anchor_from_trusted_cert};

use self::leaf::Leaf;
pub(crate) use self::terms::Purpose;
use self::terms::Terms;

/// The certificates that are trusted.
#[derive(Debug, Default)]
pub(crate) struct Roots {
    listed: Vec<CertificateDer<'static>>,
    /// One for each that is listed.
    anchors: Vec<TrustAnchor<'static>>,
}

impl Roots {
    /// Leaves out those that cannot be read.
    pub fn new(certificates: Vec<CertificateDer<'static>>) -> Self {
        let mut roots = Self::default();
        for certificate in certificates {
            if let Ok(anchor) = anchor_from_trusted_cert(&certificate) {
                roots.anchors.push(anchor.to_owned());
                roots.listed.push(certificate);
            }
        }
        roots
    }

    /// Returns `None` if the text has no certificate that can be read.
    pub fn from_pem(pem: &[u8]) -> Option<Self> {
        Some(Self::new(super::certificates(pem))).filter(|roots| !roots.listed.is_empty())
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.listed.iter().any(|certificate| other.listed.contains(certificate))
    }

    /// Returns the last second, since 1970, in which the whole chain is valid.
    pub fn verify(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        purpose: Purpose<'_>,
        now: UnixTime,
    ) -> Result<i64, rustls::Error> {
        let terms = Terms::read(leaf).map_err(refusal)?;
        let mut end = terms.check(purpose, now).map_err(refusal)?;
        let restated = Leaf::new(leaf, terms.is_usual_leaf()).ok_or(CertificateError::BadEncoding)?;
        // A certificate that is itself listed needs no issuer.
        if !self.listed.contains(leaf) {
            end = end.min(self.verify_issuers(&restated, intermediates, purpose, now).map_err(refusal)?);
        }
        if let Purpose::Server(name) = purpose {
            check_name(&restated, name)?;
        }
        Ok(end)
    }

    fn verify_issuers(
        &self,
        leaf: &Leaf<'_>,
        intermediates: &[CertificateDer<'_>],
        purpose: Purpose<'_>,
        now: UnixTime,
    ) -> Result<i64, Error> {
        let end = Cell::new(0);
        // If this refuses a path, webpki goes on to the next.
        let check_path = |path: &VerifiedPath<'_>| self.check_issuers(path, purpose, now).map(|last| end.set(last));
        let algorithms = leaf.algorithms();
        let algorithms = Vec::from_iter(algorithms.iter().map(|algorithm| algorithm as _));
        let certificate = webpki::EndEntityCert::try_from(leaf.der())?;
        certificate.verify_for_usage(
            &algorithms,
            &self.anchors,
            intermediates,
            now,
            ByTerms,
            None,
            Some(&check_path),
        )?;
        Ok(end.get())
    }

    fn check_issuers(&self, path: &VerifiedPath<'_>, purpose: Purpose<'_>, now: UnixTime) -> Result<i64, Error> {
        // Two listed certificates can have one name and key, as after a renewal, so their anchors are equal.
        let at = self.anchors.iter().position(|anchor| std::ptr::eq(anchor, path.anchor()));
        let root = Terms::read(&self.listed[at.ok_or(Error::UnknownIssuer)?])?;
        root.check_issuer(path.intermediate_certificates().count())?;
        let mut end = root.check(purpose, now)?;
        for (below, intermediate) in path.intermediate_certificates().enumerate() {
            let der = intermediate.der();
            let terms = Terms::read(&der)?;
            terms.check_issuer(below)?;
            terms.check_policies()?;
            end = end.min(terms.check(purpose, now)?);
        }
        Ok(end)
    }
}

fn check_name(leaf: &Leaf<'_>, name: &ServerName<'_>) -> Result<(), rustls::Error> {
    verify_server_name(&ParsedCertificate::try_from(leaf.der())?, name)
}

/// Leaves the extended key usage to [`Terms::check`], which sees every certificate of the chain, and its root too.
struct ByTerms;

impl ExtendedKeyUsageValidator for ByTerms {
    fn validate(&self, mut usages: KeyPurposeIdIter<'_, '_>) -> Result<(), Error> {
        usages.try_for_each(|usage| usage.map(drop))
    }
}

fn refusal(error: Error) -> rustls::Error {
    let error = match error {
        Error::BadDer => CertificateError::BadEncoding,
        Error::CertExpired { time, not_after } => CertificateError::ExpiredContext { time, not_after },
        Error::CertNotValidYet { time, not_before } => CertificateError::NotValidYetContext { time, not_before },
        Error::UnknownIssuer => CertificateError::UnknownIssuer,
        Error::InvalidSignatureForPublicKey => CertificateError::BadSignature,
        Error::RequiredEkuNotFoundContext(_) => CertificateError::InvalidPurpose,
        other => CertificateError::Other(OtherError(Arc::new(other))),
    };
    error.into()
}
