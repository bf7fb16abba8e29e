//! Issues the tokens of service accounts, and verifies them.

mod claims;
mod keys;

use std::sync::Arc;

pub use claims::Grant;
use jsonwebtoken::{Header, Validation};
pub use keys::{SigningKey, VerifyingKey};
use quick_cache::sync::Cache;
use serde_json::Value;
use warren_meta::{Result, Status};
use warren_store::{Record, Snapshot};

use self::claims::{Claims, SECRET_ISSUER};
use crate::{TokenHash, hash_token};

const MAX_TOKEN_BYTES: usize = 16 * 1024;
const CACHED_TOKENS: usize = 8192;

pub struct ServiceAccounts {
    signer: SigningKey,
    verifiers: Vec<VerifyingKey>,
    issuer: String,
    accepted_issuers: Vec<String>,
    /// What this server answers to.
    pub audiences: Vec<String>,
    /// Saves the signature check alone. Time and revocation are checked on every request.
    verified: Cache<TokenHash, Arc<Claims>>,
}

impl ServiceAccounts {
    /// The first issuer is named in new tokens. Without `audiences`, the issuers are the audiences.
    pub fn new(signer: SigningKey, others: Vec<VerifyingKey>, issuers: &[String], audiences: &[String]) -> Self {
        Self {
            verifiers: [signer.public.clone()].into_iter().chain(others).collect(),
            signer,
            issuer: issuers.first().cloned().unwrap_or_default(),
            accepted_issuers: issuers.iter().cloned().chain([SECRET_ISSUER.into()]).collect(),
            audiences: if audiences.is_empty() { issuers } else { audiences }.to_vec(),
            verified: Cache::new(CACHED_TOKENS),
        }
    }

    pub fn issue(&self, grant: &Grant<'_>) -> Result<String> {
        self.sign(&grant.claims(&self.issuer))
    }

    /// A token that is valid for as long as the named Secret holds it.
    pub fn issue_for_secret(&self, account: &Record, secret: &str) -> Result<String> {
        self.sign(&claims::for_secret(account, secret))
    }

    fn sign(&self, claims: &Value) -> Result<String> {
        jsonwebtoken::encode(&Header::new(self.signer.public.algorithm), claims, &self.signer.key)
            .map_err(Status::internal)
    }

    pub(crate) fn verify(&self, state: &Snapshot, token: &[u8]) -> Result<Arc<Claims>, &'static str> {
        let hash = hash_token(token);
        let claims = match self.verified.get(&hash) {
            Some(claims) => claims,
            None => {
                let claims = self.decode(token).and_then(|claims| Claims::read(&claims, hash));
                let claims = Arc::new(claims.ok_or(crate::INVALID_TOKEN)?);
                self.verified.insert(hash, Arc::clone(&claims));
                claims
            }
        };
        claims.check(state, jsonwebtoken::get_current_timestamp().cast_signed())?;
        Ok(claims)
    }

    fn decode(&self, token: &[u8]) -> Option<Value> {
        self.verifiers.iter().filter(|_| token.len() <= MAX_TOKEN_BYTES).find_map(|verifier| {
            let mut validation = Validation::new(verifier.algorithm);
            (validation.validate_exp, validation.validate_aud) = (false, false);
            validation.set_required_spec_claims(&["iss"]);
            validation.set_issuer(&self.accepted_issuers);
            jsonwebtoken::decode(token, &verifier.key, &validation).ok().map(|token| token.claims)
        })
    }
}
