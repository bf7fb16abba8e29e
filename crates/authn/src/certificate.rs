//! The user that a client certificate names.

use std::sync::Arc;

use warren_meta::User;
use x509_parser::parse_x509_certificate;
use x509_parser::time::ASN1Time;

#[derive(Debug, Clone)]
pub struct CertifiedUser {
    user: Arc<User>,
    expires: ASN1Time,
}

impl CertifiedUser {
    /// The common name is the user and the organizations are its groups. The caller has verified the chain.
    pub fn from_der(leaf: &[u8]) -> Option<Self> {
        let (_, certificate) = parse_x509_certificate(leaf).ok()?;
        let subject = certificate.subject();
        let name = subject.iter_common_name().last()?.as_str().ok().filter(|name| !name.is_empty())?;
        let groups = subject.iter_organization().filter_map(|group| group.as_str().ok());
        Some(Self { user: Arc::new(User::authenticated(name, "", groups)), expires: certificate.validity().not_after })
    }

    /// A connection can outlive its certificate.
    pub(crate) fn user(&self) -> Option<Arc<User>> {
        (ASN1Time::now() <= self.expires).then(|| Arc::clone(&self.user))
    }
}
