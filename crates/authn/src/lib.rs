//! Who is asking. It knows no routes.

mod certificate;
mod config;
mod credential;
mod group_filter;
mod jwt;
mod methods;
mod oidc;
mod request_header;
mod service_account;
mod tokens;
mod webhook;
mod workspace;

use std::net::SocketAddr;
use std::sync::Arc;

pub use certificate::{Authorities, Certificate, CertifiedUser};
pub use config::{Anonymous, Config};
pub use credential::{Credential, expiry_of};
pub use group_filter::GroupFilter;
use http::header::AUTHORIZATION;
use http::{HeaderMap, Uri};
pub use methods::{Bearer, Methods};
pub use oidc::{ALGORITHMS, Issuers, Verifier};
pub use request_header::{RequestHeaders, prefixed_extras};
pub use service_account::{
    AccountKeys, AccountToken, Grant, KEY_SET_PATH, OPENID_CONFIGURATION_PATH, ServiceAccounts, SigningKey, TokenTerms,
    VerifyingKey, is_token_secret, token_witness,
};
pub use tokens::{StaticTokens, TokenHash, hash_token};
use warren_meta::{ClusterName, Result, Status, User};
use warren_store::{Loaded, Snapshot};
pub use webhook::TokenWebhook;
pub use workspace::{AUTHENTICATION_CONFIGURATIONS, MAX_CONFIGURATIONS, WorkspaceIssuers};

const INVALID_TOKEN: &str = "invalid bearer token";
const MAX_TOKEN_BYTES: usize = 64 << 10;

/// A shard's: the methods that need no store, and those that do.
pub struct Authenticator {
    pub methods: Methods,
    pub service_accounts: Arc<ServiceAccounts>,
}

/// What the listener knows of a request, besides its headers.
#[derive(Debug, Clone)]
pub struct Peer {
    pub address: SocketAddr,
    pub certificate: Certificate,
    /// Anonymous requests may be confined to some paths.
    pub uri: Uri,
}

impl Authenticator {
    /// Credentials that are wrong get 401, and never fall back to anonymous. The issuers of `cluster` count too.
    pub async fn authenticate(
        &self,
        state: &Snapshot,
        peer: &Peer,
        headers: &HeaderMap,
        cluster: Option<&ClusterName>,
    ) -> Result<Arc<User>> {
        if let Some(user) = self.methods.certified(peer, headers)? {
            return Ok(user);
        }
        match bearer_token(headers) {
            Some(token) if token.len() > MAX_TOKEN_BYTES => {
                Err(Status::new(401, "Unauthorized", format_args!("a token may have {MAX_TOKEN_BYTES} bytes at most")))
            }
            Some(token) => {
                let user = self.bearer(state, cluster, token, &[]).await?.map_err(refused)?.user;
                GroupFilter::enforce(headers, &user).map(|()| user)
            }
            None if self.methods.admits_anonymous(peer, true) => Ok(Arc::new(User::anonymous())),
            None => Err(Status::unauthorized()),
        }
    }

    /// The workspace of the account whose token a request has, if its signature is good.
    pub fn home_of_account(&self, headers: &HeaderMap) -> Option<ClusterName> {
        Some(self.service_accounts.verify(bearer_token(headers)?)?.account.cluster.clone())
    }

    /// Whose token this is, and which of the `wanted` audiences it is for. With none, this server's are wanted.
    pub async fn bearer<'a>(
        &'a self,
        state: &Snapshot,
        cluster: Option<&ClusterName>,
        token: &[u8],
        wanted: &'a [String],
    ) -> Loaded<Result<Bearer<'a>, String>> {
        let own = self.methods.audiences.as_slice();
        let wanted = if wanted.is_empty() { own } else { wanted };
        if let Some(user) = self.methods.tokens.user(token) {
            return Ok(Bearer::new(user, own, wanted));
        }
        // The signature is checked first, so a forged token wakes no account's workspace.
        if let Some(claims) = self.service_accounts.verify(token) {
            if let Some(why) = claims.why_void(state)? {
                return Ok(Err(why.into()));
            }
            return Ok(Bearer::new(Arc::clone(&claims.user), claims.audiences.as_deref().unwrap_or(own), wanted));
        }
        let (workspace, missed) = match cluster.filter(|_| self.methods.workspace_verifier.is_some()) {
            Some(cluster) => match WorkspaceIssuers::of(state, cluster) {
                Ok(issuers) => (issuers, None),
                Err(missed) => (None, Some(missed)),
            },
            None => (None, None),
        };
        match (self.methods.foreign_bearer(token, wanted, workspace.as_ref()).await, missed) {
            (Ok(bearer), _) => Ok(Ok(bearer)),
            // A workspace's issuers come last and take only JSON Web Tokens, so no other token needs them loaded.
            (Err(_), Some(missed)) if jwt::Jwt::parse(token).is_some() => Err(missed),
            (Err(why), _) => Ok(Err(self.service_accounts.why_too_long(token).unwrap_or(why))),
        }
    }
}

/// The client is not told why. A TokenReview is.
pub fn refused(why: String) -> Status {
    tracing::debug!(?why, "a token was refused");
    Status::unauthorized()
}

pub fn bearer_token(headers: &HeaderMap) -> Option<&[u8]> {
    let (scheme, token) = headers.get(AUTHORIZATION)?.as_bytes().split_at_checked("bearer ".len())?;
    scheme.eq_ignore_ascii_case(b"bearer ").then(|| token.trim_ascii())
}

/// As a proxy or a webhook gave it, and in `system:authenticated` unless it says that it is anonymous.
fn vouched_for(user: User) -> User {
    if user.name == User::ANONYMOUS || user.is_in(warren_meta::well_known::groups::UNAUTHENTICATED) {
        return user;
    }
    User { extra: user.extra, ..User::authenticated(&user.name, &user.uid, user.groups) }
}
