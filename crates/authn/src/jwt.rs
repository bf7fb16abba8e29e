//! A JSON Web Token, taken apart. Nothing in it is to be believed before its signature is checked.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde_json::Value;
use warren_budget::tree::bytes_of_json;
use warren_meta::{Object, User};

/// Allows for an issuer whose clock is ahead.
pub(crate) const CLOCK_SKEW_SECONDS: i64 = 60;

/// The extra that tells one credential of a user from another.
pub(crate) const CREDENTIAL_ID: &str = "authentication.kubernetes.io/credential-id";

/// A token is parsed before anybody has vouched for it.
const MAX_TREE_BYTES: u64 = 1 << 20;

pub(crate) struct Jwt<'a> {
    pub header: Value,
    pub claims: Value,
    pub whole: &'a str,
    pub signed: &'a str,
    /// Still encoded.
    pub signature: &'a str,
}

impl<'a> Jwt<'a> {
    pub fn parse(token: &'a [u8]) -> Option<Self> {
        Self::parse_fetched(Some(token).filter(|token| token.len() <= crate::MAX_TOKEN_BYTES)?)
    }

    /// For one that came from an issuer, under the limit on its answers.
    pub fn parse_fetched(token: &'a [u8]) -> Option<Self> {
        let whole = str::from_utf8(token).ok()?;
        let (signed, signature) = whole.rsplit_once('.')?;
        let (header, claims) = signed.split_once('.')?;
        let decode = |part: &str| {
            let json = BASE64_URL_SAFE_NO_PAD.decode(part).ok().filter(|json| bytes_of_json(json) <= MAX_TREE_BYTES)?;
            serde_json::from_slice::<Value>(&json).ok()
        };
        // `crit` lists extensions that a reader must know, and none is known here.
        let header = decode(header).filter(|header| header["crit"].is_null())?;
        Some(Self { header, claims: decode(claims)?, whole, signed, signature })
    }

    pub fn issuer(&self) -> &str {
        self.claims["iss"].text()
    }

    /// A claim in seconds since 1970. Some issuers write the number as a string.
    pub fn time(&self, name: &str) -> Option<f64> {
        match &self.claims[name] {
            Value::String(text) if text.trim() == text => serde_json::from_str(text).ok(),
            other => other.as_f64(),
        }
    }
}

pub(crate) fn audiences_of(claims: &Value) -> impl Iterator<Item = &str> {
    claims["aud"].texts().chain(claims["aud"].as_str())
}

/// Lets an audit log tell one token of a user from another.
pub(crate) fn note_credential(user: &mut User, claims: &Value) {
    if let Some(id) = claims["jti"].as_str() {
        user.extra.insert(CREDENTIAL_ID.into(), vec![format!("JTI={id}")]);
    }
}

pub(crate) fn now() -> i64 {
    jsonwebtoken::get_current_timestamp().cast_signed()
}
