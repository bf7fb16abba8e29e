//! Who is asking. It knows no routes.

mod certificate;
mod service_account;
mod tokens;

use std::sync::Arc;

pub use certificate::CertifiedUser;
use http::HeaderMap;
use http::header::AUTHORIZATION;
pub use service_account::{Grant, ServiceAccounts, SigningKey, VerifyingKey};
pub use tokens::{StaticTokens, TokenHash, hash_token};
use warren_meta::{Result, Status, User};
use warren_store::Snapshot;

const INVALID_TOKEN: &str = "invalid bearer token";

pub struct Authenticator {
    pub tokens: StaticTokens,
    pub service_accounts: Arc<ServiceAccounts>,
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
    pub fn authenticate(&self, state: &Snapshot, peer: &Peer, headers: &HeaderMap) -> Result<Arc<User>> {
        if let Peer::Certified(certified) = peer
            && let Some(user) = certified.user()
        {
            return Ok(user);
        }
        let user = match (bearer_token(headers), peer) {
            (Some(token), _) => self.bearer(state, token, &[]).ok().map(|(user, _)| user),
            (None, Peer::NoCertificate) => self.anonymous.clone(),
            (None, _) => None,
        };
        user.ok_or_else(Status::unauthorized)
    }

    /// Whose token this is, and which of the `wanted` audiences it is for. With none, this server's are wanted.
    pub fn bearer<'a>(
        &'a self,
        state: &Snapshot,
        token: &[u8],
        wanted: &'a [String],
    ) -> Result<(Arc<User>, Vec<&'a String>), String> {
        let own = self.service_accounts.audiences.as_slice();
        let claims;
        let (user, audiences) = match self.tokens.user(token) {
            Some(user) => (user, own),
            None => {
                claims = self.service_accounts.verify(state, token)?;
                (Arc::clone(&claims.user), claims.audiences.as_deref().unwrap_or(own))
            }
        };
        let wanted = if wanted.is_empty() { own } else { wanted };
        let common: Vec<&String> = wanted.iter().filter(|audience| audiences.contains(audience)).collect();
        if common.is_empty() {
            return Err(format!("token audiences {audiences:?} is invalid for the target audiences {wanted:?}"));
        }
        Ok((user, common))
    }
}

fn bearer_token(headers: &HeaderMap) -> Option<&[u8]> {
    let (scheme, token) = headers.get(AUTHORIZATION)?.as_bytes().split_at_checked("bearer ".len())?;
    scheme.eq_ignore_ascii_case(b"bearer ").then(|| token.trim_ascii())
}
