//! The tokens with which one replica asks another. They share the key that signs, and no other credential.

use serde_json::json;
use warren_meta::Result;

use super::{MAX_ACCOUNT_TOKEN_BYTES, ServiceAccounts, is_signed_by};
use crate::jwt::{CLOCK_SKEW_SECONDS, Jwt, now};

/// No token of an account has this claim, since a TokenRequest chooses only the audiences.
const PATH: &str = "warren.io/replica-path";

impl ServiceAccounts {
    /// Returns a token that is good for a moment, and only at this path.
    pub fn issue_for_replica(&self, path: &str) -> Result<String> {
        self.sign(&json!({PATH: path, "exp": now() + CLOCK_SKEW_SECONDS}))
    }

    pub fn is_from_replica(&self, token: &[u8], path: &str) -> bool {
        let Some(jwt) = Some(token).filter(|token| token.len() <= MAX_ACCOUNT_TOKEN_BYTES).and_then(Jwt::parse) else {
            return false;
        };
        jwt.claims[PATH] == path
            && jwt.claims["exp"].as_i64().is_some_and(|expires| now() < expires)
            && is_signed_by(&jwt, &self.keys.get().verifiers)
    }
}
