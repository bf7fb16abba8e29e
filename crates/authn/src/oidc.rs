//! Verifies the ID tokens of OpenID Connect issuers.
//!
//! An issuer owns no task or timer. Its keys are fetched when a token needs them, so one that is down or slow holds up
//! its own users and nobody else.

mod issuer;
mod keys;
mod mapping;
pub(crate) mod spec;

use std::convert::Infallible;
use std::sync::Arc;

pub use issuer::{ALGORITHMS, Issuers};
use quick_cache::Weighter;
use quick_cache::sync::Cache;
use warren_catalog::off_io_threads;
use warren_meta::User;
use warren_net::egress::{AddressRules, Egress};

use self::issuer::Issuer;
use self::keys::{Digest, Fetcher, KeySet};
use crate::jwt::Jwt;
use crate::{TokenHash, hash_token};

const KEY_SETS: usize = 1024;
const CACHED_USERS: usize = 8192;
const CACHED_USER_BYTES: u64 = 16 << 20;

pub struct Verifier {
    fetcher: Arc<Fetcher>,
    /// By where they come from, so that equal issuers share them.
    key_sets: Cache<Digest, Arc<KeySet>>,
    /// By issuer and token. Saves the signature check and the mapping; time is checked on every request.
    verified: Cache<(Digest, TokenHash), Verified, BySize>,
}

#[derive(Clone)]
struct Verified {
    user: Arc<User>,
    /// It counts only while the issuer publishes these keys.
    keys: Digest,
}

#[derive(Clone)]
struct BySize;

impl<K> Weighter<K, Verified> for BySize {
    fn weight(&self, _: &K, verified: &Verified) -> u64 {
        1024 + mapping::size(&verified.user) as u64
    }
}

impl Verifier {
    /// For the operator's issuers, to which the tenants' egress rules do not apply.
    pub fn of_server() -> Self {
        Self::new(Fetcher { egress: Egress::new(AddressRules::for_operator()), warns: true })
    }

    pub fn of_workspaces(egress: Egress) -> Self {
        Self::new(Fetcher { egress, warns: false })
    }

    fn new(fetcher: Fetcher) -> Self {
        let verified = Cache::with_weighter(CACHED_USERS, CACHED_USER_BYTES, BySize);
        Self { fetcher: Arc::new(fetcher), key_sets: Cache::new(KEY_SETS), verified }
    }

    pub(crate) async fn verify(&self, issuer: &Issuer, jwt: &Jwt<'_>) -> Result<Arc<User>, String> {
        issuer.check(jwt)?;
        let Ok(set) = self.key_sets.get_or_insert_with(&issuer.source.id, || Ok::<_, Infallible>(Arc::default()));
        let (mut keys, entry) = (set.current(&self.fetcher, &issuer.source), (issuer.id, hash_token(jwt.whole)));
        if let Some(verified) = self.verified.get(&entry).filter(|verified| verified.keys == keys.id) {
            return Ok(verified.user);
        }
        if !off_io_threads(|| keys.have_signed(jwt)) {
            let tried = keys.id;
            keys = set.refetched(&self.fetcher, &issuer.source).await?;
            if keys.id == tried || !off_io_threads(|| keys.have_signed(jwt)) {
                return Err(keys.why_not(jwt));
            }
        }
        let user = Arc::new(off_io_threads(|| issuer.mapping.user(&jwt.claims))?);
        self.verified.insert(entry, Verified { user: Arc::clone(&user), keys: keys.id });
        Ok(user)
    }
}
