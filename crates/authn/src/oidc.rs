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
use warren_budget::{SideCache, Weighed, side_cache};
use warren_catalog::off_io_threads;
use warren_meta::User;
use warren_net::egress::{AddressRules, Egress};

use self::issuer::Issuer;
use self::keys::{Digest, Fetcher, KeySet, Keys};
use crate::jwt::Jwt;
use crate::{TokenHash, hash_token};

const CACHED_KEY_BYTES: u64 = 32 << 20;
/// What an entry takes without its keys or its user.
const ENTRY_BYTES: u64 = 1024;
const CACHED_USER_BYTES: u64 = 16 << 20;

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
        Self {
            fetcher: Arc::new(fetcher),
            key_sets: side_cache(CACHED_KEY_BYTES),
            verified: side_cache(CACHED_USER_BYTES),
        }
    }

    /// Keeps a set under the weight of the keys that it has now.
    fn weigh_again(&self, id: Digest, set: &Weighed<Arc<KeySet>>, keys: &Keys) {
        let bytes = ENTRY_BYTES + keys.bytes;
        if bytes != set.bytes {
            self.key_sets.insert(id, Weighed { value: Arc::clone(&set.value), bytes });
        }
    }

    pub(crate) async fn verify(&self, issuer: &Issuer, jwt: &Jwt<'_>) -> Result<Arc<User>, String> {
        issuer.check(jwt)?;
        let empty = || Ok::<_, Infallible>(Weighed { value: Arc::default(), bytes: ENTRY_BYTES });
        let Ok(set) = self.key_sets.get_or_insert_with(&issuer.source.id, empty);
        let (mut keys, entry) = (set.value.current(&self.fetcher, &issuer.source), (issuer.id, hash_token(jwt.whole)));
        self.weigh_again(issuer.source.id, &set, &keys);
        if let Some(verified) = self.verified.get(&entry).filter(|verified| verified.value.keys == keys.id) {
            return Ok(verified.value.user);
        }
        if !off_io_threads(|| keys.have_signed(jwt)) {
            let tried = keys.id;
            keys = set.value.refetched(&self.fetcher, &issuer.source).await?;
            self.weigh_again(issuer.source.id, &set, &keys);
            if keys.id == tried || !off_io_threads(|| keys.have_signed(jwt)) {
                return Err(keys.why_not(jwt));
            }
        }
        let user = Arc::new(off_io_threads(|| issuer.mapping.user(&jwt.claims))?);
        let value = Verified { user: Arc::clone(&user), keys: keys.id };
        self.verified.insert(entry, Weighed { value, bytes: ENTRY_BYTES + mapping::size(&user) as u64 });
        Ok(user)
    }
}
