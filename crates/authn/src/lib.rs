//! Who is asking. It knows no routes.

mod certificate;
mod tokens;

use std::sync::Arc;

pub use certificate::CertifiedUser;
use http::HeaderMap;
use http::header::AUTHORIZATION;
pub use tokens::{StaticTokens, TokenHash, hash_token};
use warren_meta::{Result, Status, User};

pub struct Authenticator {
    pub tokens: StaticTokens,
    /// Stands for a request without credentials, if those are let in.
    pub anonymous: Option<Arc<User>>,
}

/// What the TLS handshake showed.
#[derive(Debug, Clone, Default)]
pub enum Peer {
    #[default]
    NoCertificate,
    Untrusted,
    Certified(CertifiedUser),
}

impl Authenticator {
    /// Credentials that are wrong get 401, and never fall back to anonymous.
    pub fn authenticate(&self, peer: &Peer, headers: &HeaderMap) -> Result<Arc<User>> {
        if let Peer::Certified(certified) = peer
            && let Some(user) = certified.user()
        {
            return Ok(user);
        }
        let user = match (bearer_token(headers), peer) {
            (Some(token), _) => self.tokens.user(token),
            (None, Peer::NoCertificate) => self.anonymous.clone(),
            (None, _) => None,
        };
        user.ok_or_else(Status::unauthorized)
    }
}

fn bearer_token(headers: &HeaderMap) -> Option<&[u8]> {
    let (scheme, token) = headers.get(AUTHORIZATION)?.as_bytes().split_at_checked("bearer ".len())?;
    scheme.eq_ignore_ascii_case(b"bearer ").then(|| token.trim_ascii())
}
