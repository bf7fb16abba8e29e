//! The keys that an issuer publishes.

use std::sync::Arc;
use std::time::{Duration, Instant};

use arc_swap::ArcSwap;
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use bytes::Bytes;
use openidconnect::{IssuerUrl, JsonWebKeySetUrl};
use serde::Deserialize;
use tokio::sync::{Mutex, OwnedMutexGuard, Semaphore};
use tokio::task::JoinHandle;
use warren_budget::tree;
use warren_meta::Object;

use super::fetcher::Fetcher;
use super::jwk::Jwk;
use super::spec;
use crate::hash_token;
use crate::jwt::Jwt;

/// Between fetches, which anybody can cause with a made-up token.
const PAUSE: Duration = Duration::from_secs(5);
/// After this a fetch is started beside a request, so that a withdrawn key stops counting.
const FRESH: Duration = Duration::from_secs(300);
/// On one token.
const MAX_KEYS_TRIED: usize = 8;
/// For the tokens of one issuer.
const CONCURRENT_CLAIM_FETCHES: usize = 16;
/// The other issuers that may sign its distributed claims. Each has keys to fetch and to keep.
const MAX_CLAIM_ISSUERS: usize = 8;

/// A SHA-256 hash.
pub(super) type Digest = [u8; 32];

/// Less than `ProviderMetadata`, which demands an `authorization_endpoint` that the issuers of CI jobs and of
/// Kubernetes clusters do not have.
#[derive(Deserialize)]
struct Discovery {
    issuer: IssuerUrl,
    jwks_uri: JsonWebKeySetUrl,
}

pub(super) struct Source {
    pub id: Digest,
    pub url: String,
    discovery_url: String,
    pub authority: Bytes,
}

impl Source {
    pub fn new(issuer: &spec::Issuer) -> Self {
        let spec::Issuer { url, discovery_url, certificate_authority, .. } = issuer;
        Self {
            id: hash_token(format!("{:?}", [url, discovery_url, certificate_authority])),
            url: url.clone(),
            discovery_url: discovery_url.clone(),
            authority: certificate_authority.clone().into(),
        }
    }

    /// Another issuer, whose certificate is judged by the same authorities.
    pub fn of_other(&self, url: &str) -> Self {
        let id = hash_token([&self.id[..], url.as_bytes()].concat());
        Self { id, url: url.into(), discovery_url: String::new(), authority: self.authority.clone() }
    }

    async fn keys(&self, fetcher: &Fetcher) -> Result<Keys, String> {
        let url = match self.discovery_url.as_str() {
            "" => format!("{}/.well-known/openid-configuration", self.url.trim_end_matches('/')),
            url => url.into(),
        };
        let (discovery, _) = fetcher.json("discovery document", &url, &self.authority).await?;
        let discovery = Discovery::deserialize(discovery).map_err(|_| "cannot read the issuer's discovery document")?;
        if discovery.issuer.as_str() != self.url {
            return Err("the discovery document names another issuer".into());
        }
        let (set, body) = fetcher.json("keys", discovery.jwks_uri.as_str(), &self.authority).await?;
        let keys = set["keys"].as_array().ok_or("cannot read the issuer's keys")?;
        let keys = keys.iter().filter_map(Jwk::read).collect();
        Ok(Keys { id: hash_token(&body), bytes: tree::bytes_of_json(&body), keys })
    }
}

#[derive(Default)]
pub(super) struct Keys {
    pub id: Digest,
    /// About what they take.
    pub bytes: u64,
    keys: Vec<Jwk>,
}

impl Keys {
    pub fn have_signed(&self, jwt: &Jwt<'_>) -> bool {
        let Ok(signature) = BASE64_URL_SAFE_NO_PAD.decode(jwt.signature) else { return false };
        let mut tried = self.fitting(jwt).into_iter().take(MAX_KEYS_TRIED);
        tried.any(|key| key.has_signed(jwt.header["alg"].text(), jwt.signed.as_bytes(), &signature))
    }

    /// For a token that [`Keys::have_signed`] refuses.
    pub fn why_not(&self, jwt: &Jwt<'_>) -> String {
        let why = "none of the issuer's keys signed the token";
        match self.fitting(jwt).len() {
            count if count > MAX_KEYS_TRIED => {
                format!("{why}: {count} fit its kid and alg, and {MAX_KEYS_TRIED} are tried at most")
            }
            _ => why.into(),
        }
    }

    /// Those of the type that the token's algorithm takes, and with its key id if it has one.
    fn fitting(&self, jwt: &Jwt<'_>) -> Vec<&Jwk> {
        let id = jwt.header["kid"].text();
        let named = self.keys.iter().filter(|key| id.is_empty() || key.id == id);
        named.filter(|key| key.fits(jwt.header["alg"].text())).collect()
    }
}

pub(super) struct KeySet {
    /// The last that were fetched. They outlast an outage of the issuer.
    keys: ArcSwap<Keys>,
    /// Locked during a fetch.
    last: Arc<Mutex<Attempt>>,
    /// Turns to fetch a distributed claim.
    pub claim_fetches: Semaphore,
    claim_issuers: Mutex<Vec<Digest>>,
}

impl Default for KeySet {
    fn default() -> Self {
        let claim_fetches = Semaphore::new(CONCURRENT_CLAIM_FETCHES);
        Self { keys: ArcSwap::default(), last: Arc::default(), claim_fetches, claim_issuers: Mutex::default() }
    }
}

#[derive(Default)]
struct Attempt {
    ended: Option<Instant>,
    error: Option<String>,
}

impl KeySet {
    /// Counts another issuer among those that sign this one's distributed claims.
    pub async fn admit_claim_issuer(&self, other: &Source) -> Result<(), String> {
        let mut known = self.claim_issuers.lock().await;
        if known.contains(&other.id) {
            return Ok(());
        }
        if known.len() == MAX_CLAIM_ISSUERS {
            return Err(format!("an issuer's claims may come from {MAX_CLAIM_ISSUERS} other issuers at most"));
        }
        known.push(other.id);
        Ok(())
    }

    /// Never waits.
    pub fn current(self: &Arc<Self>, fetcher: &Arc<Fetcher>, source: &Arc<Source>) -> Arc<Keys> {
        if let Ok(last) = Arc::clone(&self.last).try_lock_owned()
            && last.ended.is_some_and(|ended| ended.elapsed() > FRESH)
        {
            drop(self.fetch(last, fetcher, source));
        }
        self.keys.load_full()
    }

    /// Those who ask during a fetch, or soon after one, share its outcome.
    pub async fn refetched(
        self: &Arc<Self>,
        fetcher: &Arc<Fetcher>,
        source: &Arc<Source>,
    ) -> Result<Arc<Keys>, String> {
        let last = Arc::clone(&self.last).lock_owned().await;
        let error = match last.ended {
            Some(ended) if ended.elapsed() < PAUSE => last.error.clone(),
            _ => self.fetch(last, fetcher, source).await.unwrap_or_else(|error| Some(error.to_string())),
        };
        error.map_or_else(|| Ok(self.keys.load_full()), Err)
    }

    /// In a task, so that a client who hangs up neither ends the fetch for others nor escapes the pause.
    fn fetch(
        self: &Arc<Self>,
        mut last: OwnedMutexGuard<Attempt>,
        fetcher: &Arc<Fetcher>,
        source: &Arc<Source>,
    ) -> JoinHandle<Option<String>> {
        let (set, fetcher, source) = (Arc::clone(self), Arc::clone(fetcher), Arc::clone(source));
        tokio::spawn(async move {
            let error = source.keys(&fetcher).await.map(|keys| set.keys.store(Arc::new(keys))).err();
            if let Some(error) = &error {
                fetcher.report(&source.url, error);
            }
            *last = Attempt { ended: Some(Instant::now()), error: error.clone() };
            error
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_key_that_is_not_tried_is_told_of() {
        let jwt = Jwt { header: json!({"alg": "RS256"}), claims: json!({}), whole: "", signed: "", signature: "" };
        let key = Jwk::read(&json!({"kty": "RSA", "n": "AQ", "e": "Aw"})).unwrap();
        let why = |count: usize| Keys { keys: vec![key.clone(); count], ..Keys::default() }.why_not(&jwt);
        assert_eq!(why(8), "none of the issuer's keys signed the token");
        assert_eq!(why(9), format!("{}: 9 fit its kid and alg, and 8 are tried at most", why(8)));
    }
}
