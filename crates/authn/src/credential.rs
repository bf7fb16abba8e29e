//! What a request logged in with, kept so that a watch can be ended once that is no longer good.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use http::HeaderMap;
use warren_meta::well_known::resources::SERVICE_ACCOUNTS;
use warren_meta::{ClusterName, Key, User};
use warren_store::{Loaded, Snapshot};

use crate::jwt::Jwt;
use crate::{Authenticator, Certificate, Peer, bearer_token};

pub struct Credential {
    pub user: Arc<User>,
    /// `None` where a certificate or a proxy vouched for the user. It is a copy, since a header pins its whole buffer.
    token: Option<Box<[u8]>>,
    /// The workspace whose own issuers count too.
    cluster: Option<ClusterName>,
    /// The user's ServiceAccount, and then the Secret or the Pod that its token is bound to.
    pub objects: Vec<Key>,
    pub expires: Option<SystemTime>,
}

impl Authenticator {
    /// For a request that [`Authenticator::authenticate`] has found to be from `user`.
    pub fn credential(
        &self,
        state: &Snapshot,
        peer: &Peer,
        headers: &HeaderMap,
        cluster: Option<ClusterName>,
        user: Arc<User>,
    ) -> Loaded<Credential> {
        let is_certified = matches!(self.methods.certified(peer, headers), Ok(Some(_)));
        let token = bearer_token(headers).filter(|_| !is_certified);
        let objects = match token.and_then(|token| self.service_accounts.verify(token)) {
            Some(claims) => claims.objects(state)?,
            // A proxy may have checked the token. An account that this shard cannot see is left to that proxy.
            None => match account_of(&user) {
                Some(account) if is_live(state, &account, &user)? => vec![account],
                _ => Vec::new(),
            },
        };
        Ok(Credential { user, token: token.map(Box::from), cluster, objects, expires: expiry_of(peer, headers) })
    }

    /// Whether the credential would still be taken for the same user.
    pub async fn is_in_force(&self, state: &Snapshot, credential: &Credential) -> Loaded<bool> {
        let Credential { user, token, cluster, objects, expires } = credential;
        if expires.is_some_and(|expires| expires <= SystemTime::now()) {
            return Ok(false);
        }
        match (token, objects.first()) {
            (Some(token), _) => {
                Ok(self.bearer(state, cluster.as_ref(), token, &[]).await?.is_ok_and(|now| now.user == *user))
            }
            (None, Some(account)) => is_live(state, account, user),
            (None, None) => Ok(true),
        }
    }
}

/// When the certificate or the token of an authenticated request ends, if it says so.
pub fn expiry_of(peer: &Peer, headers: &HeaderMap) -> Option<SystemTime> {
    let seconds = match &peer.certificate {
        Certificate::User(holder) => holder.expiry() as f64,
        _ => Jwt::parse(bearer_token(headers)?)?.time("exp")?,
    };
    SystemTime::UNIX_EPOCH.checked_add(Duration::try_from_secs_f64(seconds).ok()?)
}

fn account_of(user: &User) -> Option<Key> {
    let (namespace, name) = user.account()?;
    Some(Key::new(&ClusterName::parse(user.home()?)?, &SERVICE_ACCOUNTS, namespace, name))
}

fn is_live(state: &Snapshot, account: &Key, user: &User) -> Loaded<bool> {
    // A proxy need not pass the UID on.
    Ok(state.get(account)?.is_some_and(|account| !account.is_deleting() && ["", account.uid()].contains(&&*user.uid)))
}
