//! What client certificates prove.

use std::sync::Arc;

use anyhow::{Result, ensure};
use rustls::pki_types::CertificateDer;
use sha2::{Digest, Sha256};
use warren_meta::User;
use warren_net::ClientAuthority;
use x509_parser::asn1_rs::Tag;
use x509_parser::parse_x509_certificate;
use x509_parser::x509::AttributeTypeAndValue;

use crate::jwt::{CREDENTIAL_ID, now};

/// The part of a subject in which Kubernetes looks for the user's UID.
const UID_ATTRIBUTE: &str = "1.3.6.1.4.1.57683.2";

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
        let Some(user) = holder_of(leaf) else { return Certificate::Untrusted };
        let [as_user, as_proxy] =
            [&self.users, &self.proxies].map(|authority| authority.as_ref().and_then(|it| it.vouches_until(chain)));
        // One authority may be below the other, which no comparison of the files shows.
        let is_named =
            if self.proxy_names.is_empty() { as_user.is_none() } else { self.proxy_names.contains(&user.name) };
        let user = Arc::new(user);
        match (as_proxy, as_user) {
            (Some(valid_until), _) if is_named => Certificate::Proxy(CertifiedUser { user, valid_until }),
            (_, Some(valid_until)) if !user.name.is_empty() => Certificate::User(CertifiedUser { user, valid_until }),
            _ => Certificate::Untrusted,
        }
    }
}

/// The common name is the user and the organizations are its groups.
fn holder_of(leaf: &[u8]) -> Option<User> {
    let (_, certificate) = parse_x509_certificate(leaf).ok()?;
    let subject = certificate.subject();
    let name = subject.iter_common_name().last().and_then(text_of).unwrap_or_default();
    let groups = subject.iter_organization().map(text_of).collect::<Option<Vec<_>>>()?;
    let uids = subject.iter_attributes().filter(|part| part.attr_type().to_id_string() == UID_ATTRIBUTE);
    let uid = match &uids.map(text_of).collect::<Vec<_>>()[..] {
        [] => String::new(),
        [Some(uid)] if !uid.is_empty() => uid.clone(),
        _ => return None,
    };
    let mut user = User::authenticated(&name, &uid, groups);
    user.extra.insert(CREDENTIAL_ID.into(), vec![format!("X509SHA256={:x}", Sha256::digest(leaf))]);
    Some(user)
}

/// Older tools write a name that is not ASCII in Latin-1 or in UTF-16.
fn text_of(part: &AttributeTypeAndValue<'_>) -> Option<String> {
    let bytes = part.as_slice();
    match part.attr_value().tag() {
        Tag::T61String => Some(bytes.iter().copied().map(char::from).collect()),
        Tag::BmpString => {
            let (units, []) = bytes.as_chunks() else { return None };
            String::from_utf16(&Vec::from_iter(units.iter().copied().map(u16::from_be_bytes))).ok()
        }
        _ => part.as_str().ok().map(String::from),
    }
}

#[derive(Debug, Clone)]
pub struct CertifiedUser {
    user: Arc<User>,
    /// The last second, since 1970, in which its whole chain is valid.
    valid_until: i64,
}

impl CertifiedUser {
    /// The first second, since 1970, in which it is no longer valid.
    pub(crate) fn expiry(&self) -> i64 {
        self.valid_until.saturating_add(1)
    }

    /// A connection can outlive its certificate.
    pub fn user(&self) -> Option<Arc<User>> {
        (now() <= self.valid_until).then(|| Arc::clone(&self.user))
    }
}
