//! Verifies the ID tokens of OpenID Connect issuers.
//!
//! An issuer owns no task or timer. Its keys are fetched when a token needs them, so one that is down or slow holds up
//! its own users and nobody else.

mod distributed;
mod fetcher;
mod issuer;
mod jwk;
mod keys;
mod mapping;
pub(crate) mod spec;

use std::borrow::Cow;
use std::convert::Infallible;
use std::sync::Arc;

pub use issuer::Issuers;
pub use jwk::ALGORITHMS;
use serde_json::Value;
use warren_budget::{SideCache, Weighed, side_cache};
use warren_catalog::off_io_threads;
use warren_meta::User;
use warren_net::egress::{Egress, OperatorEgress};

use self::distributed::ClaimSource;
use self::fetcher::{Fetcher, TIMEOUT};
use self::issuer::Issuer;
use self::keys::{Digest, KeySet, Keys, Source};
use crate::jwt::{Jwt, now};
use crate::{TokenHash, hash_token};

const CACHED_KEY_BYTES: u64 = 32 << 20;
/// What an entry takes without its keys or its user.
const ENTRY_BYTES: u64 = 1024;
const CACHED_USER_BYTES: u64 = 16 << 20;
/// How long groups from a distributed claim count before they are fetched again, as in Kubernetes.
const DISTRIBUTED_SECONDS: i64 = 10;

pub struct Verifier {
    fetcher: Arc<Fetcher>,
    /// By where they come from, so that equal issuers share them.
    key_sets: SideCache<Digest, Arc<KeySet>>,
    /// By issuer and token. Saves the signature check and the mapping; time is checked on every request.
    verified: SideCache<(Digest, TokenHash), Verified>,
}

#[derive(Clone)]
struct Verified {
    user: Arc<User>,
    /// It counts only while the issuer publishes these keys.
    keys: Digest,
    /// The first second, since 1970, in which the groups that were fetched for it no longer count.
    stale_at: i64,
}

impl Verifier {
    /// For the operator's issuers, to which the tenants' egress rules do not apply.
    pub fn of_server() -> Self {
        Self::new(Fetcher::Operator(OperatorEgress::default()))
    }

    pub fn of_workspaces(egress: Egress) -> Self {
        Self::new(Fetcher::Tenant(egress))
    }

    fn new(fetcher: Fetcher) -> Self {
        Self {
            fetcher: Arc::new(fetcher),
            key_sets: side_cache(CACHED_KEY_BYTES),
            verified: side_cache(CACHED_USER_BYTES),
        }
    }

    pub(crate) async fn verify(&self, issuer: &Issuer, jwt: &Jwt<'_>) -> Result<Arc<User>, String> {
        issuer.check(jwt)?;
        let (set, keys) = self.known_keys(&issuer.source);
        let entry = (issuer.id, hash_token(jwt.whole));
        if let Some(Weighed { value: verified, .. }) = self.verified.get(&entry)
            && verified.keys == keys.id
            && now() < verified.stale_at
        {
            return Ok(verified.user);
        }
        let keys = self.check_signature(&issuer.source, jwt).await?;

        let mut claims = Cow::Borrowed(&jwt.claims);
        let mut stale_at = i64::MAX;
        if let Some(name) = issuer.mapping.groups_claim()
            && let Some(source) = ClaimSource::of(&jwt.claims, name)?
        {
            let fetched = self.distributed_claim(issuer, &set.value, &source, name).await;
            let (groups, expiry) = fetched.inspect_err(|error| self.fetcher.report(&issuer.source.url, error))?;
            claims.to_mut()[name] = groups;
            stale_at = expiry.min(now() + DISTRIBUTED_SECONDS);
        }
        let user = Arc::new(off_io_threads(|| issuer.mapping.user(&claims))?);
        let value = Verified { user: Arc::clone(&user), keys, stale_at };
        self.verified.insert(entry, Weighed { value, bytes: ENTRY_BYTES + mapping::size(&user) as u64 });
        Ok(user)
    }

    /// Returns the value of a claim, and when it expires. It comes in a token of its own, which may be another issuer's.
    async fn distributed_claim(
        &self,
        issuer: &Issuer,
        set: &KeySet,
        source: &ClaimSource<'_>,
        name: &str,
    ) -> Result<(Value, i64), String> {
        let turn = tokio::time::timeout(TIMEOUT, set.claim_fetches.acquire()).await;
        let _turn = turn.map_err(|_| "too many of the issuer's distributed claims are being fetched")?;
        let own = &issuer.source;
        let answer =
            self.fetcher.get("distributed claim", source.endpoint, &own.authority, source.access_token).await?;
        let mut jwt = Jwt::parse_fetched(answer.trim_ascii()).ok_or("the distributed claim is no JSON Web Token")?;
        let refused = |why: String| format!("the distributed claim does not count: {why}");
        issuer.check(&jwt).map_err(refused)?;
        let mut signer = Arc::clone(own);
        if jwt.issuer() != own.url {
            signer = Arc::new(own.of_other(jwt.issuer()));
            set.admit_claim_issuer(&signer).await.map_err(refused)?;
        }
        self.check_signature(&signer, &jwt).await.map_err(refused)?;
        let value = jwt.claims.get_mut(name).map(Value::take);
        let value = value.ok_or_else(|| refused(format!("the token has no claim {name}")))?;
        Ok((value, jwt.time("exp").unwrap_or_default() as i64))
    }

    /// Fetches the keys again if none fits. Returns the identity of the set of which one has signed the token.
    async fn check_signature(&self, source: &Arc<Source>, jwt: &Jwt<'_>) -> Result<Digest, String> {
        let (set, known) = self.known_keys(source);
        if off_io_threads(|| known.have_signed(jwt)) {
            return Ok(known.id);
        }
        let keys = set.value.refetched(&self.fetcher, source).await?;
        self.weigh_again(source.id, &set, &keys);
        if keys.id == known.id || !off_io_threads(|| keys.have_signed(jwt)) {
            return Err(keys.why_not(jwt));
        }
        Ok(keys.id)
    }

    fn known_keys(&self, source: &Arc<Source>) -> (Weighed<Arc<KeySet>>, Arc<Keys>) {
        let empty = || Ok::<_, Infallible>(Weighed { value: Arc::default(), bytes: ENTRY_BYTES });
        let Ok(set) = self.key_sets.get_or_insert_with(&source.id, empty);
        let keys = set.value.current(&self.fetcher, source);
        self.weigh_again(source.id, &set, &keys);
        (set, keys)
    }

    /// Keeps a set under the weight of the keys that it has now.
    fn weigh_again(&self, id: Digest, set: &Weighed<Arc<KeySet>>, keys: &Keys) {
        let bytes = ENTRY_BYTES + keys.bytes;
        if bytes != set.bytes {
            self.key_sets.insert(id, Weighed { value: Arc::clone(&set.value), bytes });
        }
    }
}
