//! Issues the tokens of service accounts, and verifies them.

mod claims;
mod discovery;
mod keys;
mod replica;
mod secret;
mod terms;

use std::sync::Arc;
use std::time::Duration;

pub use claims::Grant;
pub use discovery::{KEY_SET_PATH, OPENID_CONFIGURATION_PATH};
use jsonwebtoken::Header;
pub use keys::{SigningKey, VerifyingKey};
pub use secret::{is_token_secret, token_witness};
use serde_json::Value;
pub use terms::TokenTerms;
use warren_budget::{SideCache, Weighed, side_cache};
use warren_meta::{ClusterName, Object, Result, Status, User};
use warren_net::Reloading;
use warren_store::Record;

use self::claims::{Claims, SECRET_ISSUER};
use crate::jwt::Jwt;
use crate::{TokenHash, hash_token};

const MAX_ACCOUNT_TOKEN_BYTES: usize = 16 * 1024;
const CACHED_CLAIM_BYTES: u64 = 16 << 20;

pub struct ServiceAccounts {
    keys: Reloading<AccountKeys>,
    /// The first is named in new tokens.
    issuers: Vec<String>,
    /// A TokenRequest that asks for longer gets this.
    pub max_lifetime: Option<Duration>,
    /// Where others find the public keys.
    pub key_set_url: String,
}

pub struct AccountKeys {
    signer: SigningKey,
    verifiers: Vec<VerifyingKey>,
    /// Saves the signature check alone, and goes with the keys. Time and revocation are checked on every request.
    verified: SideCache<TokenHash, Arc<Claims>>,
}

impl AccountKeys {
    pub fn new(signer: SigningKey, others: Vec<VerifyingKey>) -> Self {
        let verifiers = [signer.public.clone()].into_iter().chain(others).collect();
        Self { signer, verifiers, verified: side_cache(CACHED_CLAIM_BYTES) }
    }
}

impl ServiceAccounts {
    pub fn new(keys: Reloading<AccountKeys>, issuers: &[String]) -> Self {
        Self { keys, issuers: issuers.to_vec(), max_lifetime: None, key_set_url: String::new() }
    }

    fn issuer(&self) -> &str {
        self.issuers.first().map_or("", String::as_str)
    }

    pub fn issue(&self, grant: &Grant<'_>) -> Result<String> {
        self.sign(&grant.claims(self.issuer()))
    }

    /// A token that is valid for as long as the named Secret holds it.
    pub fn issue_for_secret(&self, account: &Record, secret: &str) -> Result<String> {
        self.sign(&claims::for_secret(account, secret))
    }

    fn sign(&self, claims: &Value) -> Result<String> {
        let signer = &self.keys.get().signer;
        let header = Header { kid: Some(signer.public.id().into()), ..Header::new(signer.public.algorithm) };
        jsonwebtoken::encode(&header, claims, &signer.key).map_err(Status::internal)
    }

    /// `None` unless one of the keys signed it. Whether it is in force is for [`Claims::check`] to say.
    pub(crate) fn verify(&self, token: &[u8]) -> Option<Arc<Claims>> {
        let (keys, hash) = (self.keys.get(), hash_token(token));
        keys.verified.get(&hash).map(|kept| kept.value).or_else(|| {
            let length = token.len() as u64;
            let token = AccountToken::parse(token, &self.issuers)?;
            let claims = token.is_signed_by(&keys.verifiers).then(|| Arc::new(token.claims))?;
            let bytes = length + 64 * claims.audiences.as_ref().map_or(0, Vec::len) as u64;
            keys.verified.insert(hash, Weighed { value: Arc::clone(&claims), bytes });
            Some(claims)
        })
    }

    /// Names the limit, for a token that claims to be an account's and is too long to be read as one.
    pub(crate) fn why_too_long(&self, token: &[u8]) -> Option<String> {
        let is_too_long =
            token.len() > MAX_ACCOUNT_TOKEN_BYTES && Jwt::parse(token).is_some_and(|jwt| is_from(&jwt, &self.issuers));
        is_too_long.then(|| format!("a service account token may have {MAX_ACCOUNT_TOKEN_BYTES} bytes at most"))
    }
}

fn is_from(jwt: &Jwt<'_>, issuers: &[String]) -> bool {
    issuers.iter().map(String::as_str).chain([SECRET_ISSUER]).any(|known| known == jwt.issuer())
}

/// What claims to be a service account's token.
pub struct AccountToken<'a> {
    jwt: Jwt<'a>,
    claims: Claims,
}

impl<'a> AccountToken<'a> {
    pub fn parse(token: &'a [u8], issuers: &[String]) -> Option<Self> {
        let jwt =
            Jwt::parse(token).filter(|_| token.len() <= MAX_ACCOUNT_TOKEN_BYTES).filter(|jwt| is_from(jwt, issuers))?;
        Some(Self { claims: Claims::read(&jwt.claims, hash_token(token))?, jwt })
    }

    /// Whose it claims to be.
    pub fn user(&self) -> &User {
        &self.claims.user
    }

    /// The cluster of the account.
    pub fn home(&self) -> &ClusterName {
        &self.claims.account.cluster
    }

    pub fn is_signed_by(&self, keys: &[VerifyingKey]) -> bool {
        is_signed_by(&self.jwt, keys)
    }
}

fn is_signed_by(Jwt { signed, signature, header, .. }: &Jwt<'_>, keys: &[VerifyingKey]) -> bool {
    keys.iter()
        .filter(|key| header["alg"].text().parse().ok() == Some(key.algorithm))
        .any(|key| jsonwebtoken::crypto::verify(signature, signed.as_bytes(), &key.key, key.algorithm).unwrap_or(false))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_token_that_is_too_long_is_told_the_limit() {
        let load = || Ok(AccountKeys::new(SigningKey::from_pem(SigningKey::generate()?.as_bytes())?, Vec::new()));
        let accounts = ServiceAccounts::new(Reloading::new(Vec::new(), load).unwrap(), &["own".into()]);
        let why = |issuer: &str, bytes: usize| {
            let token = accounts.sign(&json!({"iss": issuer, "jti": "x".repeat(bytes)})).unwrap();
            accounts.why_too_long(token.as_bytes())
        };
        assert_eq!(why("own", 20_000).as_deref(), Some("a service account token may have 16384 bytes at most"));
        assert_eq!(why("own", 1000), None);
        assert_eq!(why("other", 20_000), None);
    }
}
