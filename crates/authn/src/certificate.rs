//! What client certificates prove.

use std::sync::Arc;

use anyhow::{Result, ensure};
use rustls::pki_types::CertificateDer;
use warren_meta::User;
use warren_net::ClientAuthority;
use x509_parser::parse_x509_certificate;
use x509_parser::time::ASN1Time;

/// What the TLS handshake showed.
#[derive(Debug, Clone)]
pub enum Certificate {
    None,
    Untrusted,
    User(CertifiedUser),
    /// It may speak for others, and is nobody itself: what it passes on without a user must not get its rights.
    Proxy(CertifiedUser),
}

/// Whose certificates count.
pub struct Authorities {
    users: Option<ClientAuthority>,
    proxies: Option<ClientAuthority>,
    /// If empty, any.
    proxy_names: Vec<String>,
}

impl Authorities {
    pub fn new(users: Option<ClientAuthority>, proxies: Option<ClientAuthority>, names: &[String]) -> Result<Self> {
        ensure!(
            !names.is_empty() || !users.as_ref().zip(proxies.as_ref()).is_some_and(|(one, other)| one.overlaps(other)),
            "--client-ca-file and --requestheader-client-ca-file share an authority, so every user could speak for \
             any other: set --requestheader-allowed-names"
        );
        Ok(Self { users, proxies, proxy_names: names.to_vec() })
    }

    pub fn is_empty(&self) -> bool {
        self.users.is_none() && self.proxies.is_none()
    }

    pub fn judge(&self, chain: &[CertificateDer<'_>]) -> Certificate {
        let Some(leaf) = chain.first() else { return Certificate::None };
        let Some(holder) = CertifiedUser::from_der(leaf) else { return Certificate::Untrusted };
        let [is_user, is_proxy] =
            [&self.users, &self.proxies].map(|authority| authority.as_ref().is_some_and(|it| it.vouches_for(chain)));
        // One authority may be below the other, which no comparison of the files shows.
        let is_named =
            if self.proxy_names.is_empty() { !is_user } else { self.proxy_names.contains(&holder.user.name) };
        if is_proxy && is_named {
            Certificate::Proxy(holder)
        } else if is_user && !holder.user.name.is_empty() {
            Certificate::User(holder)
        } else {
            Certificate::Untrusted
        }
    }
}

#[derive(Debug, Clone)]
pub struct CertifiedUser {
    user: Arc<User>,
    expires: ASN1Time,
}

impl CertifiedUser {
    /// The common name is the user and the organizations are its groups.
    fn from_der(leaf: &[u8]) -> Option<Self> {
        let (_, certificate) = parse_x509_certificate(leaf).ok()?;
        let subject = certificate.subject();
        let name = subject.iter_common_name().last().and_then(|name| name.as_str().ok()).unwrap_or_default();
        let groups = subject.iter_organization().filter_map(|group| group.as_str().ok());
        Some(Self { user: Arc::new(User::authenticated(name, "", groups)), expires: certificate.validity().not_after })
    }

    /// The first second, since 1970, in which it is no longer valid.
    pub(crate) fn expiry(&self) -> i64 {
        self.expires.timestamp().saturating_add(1)
    }

    /// A connection can outlive its certificate.
    pub fn user(&self) -> Option<Arc<User>> {
        (ASN1Time::now() <= self.expires).then(|| Arc::clone(&self.user))
    }
}
