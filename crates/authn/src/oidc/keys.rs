//! The keys that an issuer publishes.

use std::sync::Arc;
use std::time::{Duration, Instant};

use arc_swap::ArcSwap;
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use bytes::Bytes;
use openidconnect::core::{CoreJsonWebKey, CoreJsonWebKeySet, CoreJwsSigningAlgorithm};
use openidconnect::{IssuerUrl, JsonWebKey, JsonWebKeySetUrl, JwsSigningAlgorithm};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::sync::{Mutex, OwnedMutexGuard};
use tokio::task::JoinHandle;
use warren_budget::{MemoryBudget, tree};
use warren_net::egress::{Call, Egress};

use super::spec;
use crate::hash_token;
use crate::jwt::Jwt;

/// For each of the two documents.
const TIMEOUT: Duration = Duration::from_secs(5);
const MAX_DOCUMENT_BYTES: usize = 128 << 10;
/// Between fetches, which anybody can cause with a made-up token.
const PAUSE: Duration = Duration::from_secs(5);
/// After this a fetch is started beside a request, so that a withdrawn key stops counting.
const FRESH: Duration = Duration::from_secs(300);
/// On one token.
const MAX_KEYS_TRIED: usize = 8;

/// A SHA-256 hash.
pub(super) type Digest = [u8; 32];

pub(super) struct Source {
    pub id: Digest,
    pub url: String,
    discovery_url: String,
    authority: Bytes,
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
}

#[derive(Default)]
pub(super) struct Keys {
    pub id: Digest,
    /// About what they take.
    pub bytes: u64,
    keys: Vec<CoreJsonWebKey>,
}

impl Keys {
    pub fn have_signed(&self, jwt: &Jwt<'_>) -> bool {
        let algorithm = CoreJwsSigningAlgorithm::deserialize(&jwt.header["alg"]);
        let (Ok(algorithm), Ok(signature)) = (algorithm, BASE64_URL_SAFE_NO_PAD.decode(jwt.signature)) else {
            return false;
        };
        let mut tried = self.fitting(jwt).into_iter().take(MAX_KEYS_TRIED);
        tried.any(|key| key.verify_signature(&algorithm, jwt.signed.as_bytes(), &signature).is_ok())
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
    fn fitting(&self, jwt: &Jwt<'_>) -> Vec<&CoreJsonWebKey> {
        let algorithm = CoreJwsSigningAlgorithm::deserialize(&jwt.header["alg"]).ok();
        let key_type = algorithm.and_then(|algorithm| algorithm.key_type());
        let is_named = |key: &&CoreJsonWebKey| {
            jwt.header["kid"].as_str().is_none_or(|id| key.key_id().is_some_and(|own| own.as_str() == id))
        };
        self.keys.iter().filter(is_named).filter(|key| key_type.as_ref() == Some(key.key_type())).collect()
    }
}

#[derive(Default)]
pub(super) struct KeySet {
    /// The last that were fetched. They outlast an outage of the issuer.
    keys: ArcSwap<Keys>,
    /// Locked during a fetch.
    last: Arc<Mutex<Attempt>>,
}

#[derive(Default)]
struct Attempt {
    ended: Option<Instant>,
    error: Option<String>,
}

impl KeySet {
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
            let error = fetcher.keys(&source).await.map(|keys| set.keys.store(Arc::new(keys))).err();
            if let Some(error) = error.as_ref().filter(|_| fetcher.warns) {
                tracing::warn!(issuer = source.url, "{error}");
            }
            *last = Attempt { ended: Some(Instant::now()), error: error.clone() };
            error
        })
    }
}

pub(super) struct Fetcher {
    pub egress: Egress,
    /// A tenant's broken issuer is not the operator's concern.
    pub warns: bool,
}

/// Less than `ProviderMetadata`, which demands an `authorization_endpoint` that the issuers of CI jobs and of
/// Kubernetes clusters do not have.
#[derive(Deserialize)]
struct Discovery {
    issuer: IssuerUrl,
    jwks_uri: JsonWebKeySetUrl,
}

impl Fetcher {
    async fn keys(&self, source: &Source) -> Result<Keys, String> {
        let url = match source.discovery_url.as_str() {
            "" => format!("{}/.well-known/openid-configuration", source.url.trim_end_matches('/')),
            url => url.into(),
        };
        let (discovery, _) = self.get::<Discovery>("discovery document", &url, source).await?;
        if discovery.issuer.as_str() != source.url {
            return Err("the discovery document names another issuer".into());
        }
        let (set, body) = self.get::<CoreJsonWebKeySet>("keys", discovery.jwks_uri.as_str(), source).await?;
        Ok(Keys { id: hash_token(&body), bytes: tree::bytes_of_json(&body), keys: set.keys().clone() })
    }

    /// No error quotes the answer, since a tenant could otherwise read whatever its URL leads to.
    async fn get<T: DeserializeOwned>(&self, what: &str, url: &str, source: &Source) -> Result<(T, Bytes), String> {
        let call = Call {
            url,
            ca_bundle: &source.authority,
            body: None,
            timeout: TIMEOUT,
            max_answer_bytes: MAX_DOCUMENT_BYTES,
        };
        let body =
            self.egress.fetch(call).await.map_err(|error| format!("cannot fetch the issuer's {what}: {error}"))?;
        // Keys that their cache could not hold would be fetched for each token.
        let most = MemoryBudget::current().side_cache() / 2;
        if tree::bytes_of_json(&body) > most {
            return Err(format!("parsing the issuer's {what} takes more than {most} bytes, under this --memory-limit"));
        }
        Ok((serde_json::from_slice(&body).map_err(|_| format!("cannot read the issuer's {what}"))?, body))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_key_that_is_not_tried_is_told_of() {
        let jwt = Jwt { header: json!({"alg": "RS256"}), claims: json!({}), whole: "", signed: "", signature: "" };
        let key = CoreJsonWebKey::new_rsa(vec![1], vec![3], None);
        let why = |count: usize| Keys { keys: vec![key.clone(); count], ..Keys::default() }.why_not(&jwt);
        assert_eq!(why(8), "none of the issuer's keys signed the token");
        assert_eq!(why(9), format!("{}: 9 fit its kid and alg, and 8 are tried at most", why(8)));
    }
}
