//! What a token says. The names are kcp's, so each server accepts the other's tokens.

use std::sync::Arc;

use serde_json::{Value, json};
use warren_catalog::bound_built_in;
use warren_meta::well_known::resources::{PODS, SECRETS, SERVICE_ACCOUNTS};
use warren_meta::{ClusterName, Key, Object, User};
use warren_store::{Loaded, Record, Snapshot};

use super::secret::HeldToken;
use crate::TokenHash;
use crate::jwt::{CLOCK_SKEW_SECONDS, audiences_of, note_credential};

/// The issuer of the tokens that Secrets hold.
pub(super) const SECRET_ISSUER: &str = "kubernetes/serviceaccount";
const POD_NAME: &str = "authentication.kubernetes.io/pod-name";
const POD_UID: &str = "authentication.kubernetes.io/pod-uid";

/// What a TokenRequest is granted.
pub struct Grant<'a> {
    pub account: &'a Record,
    /// The token is valid only while this Secret or Pod exists.
    pub bound_to: Option<&'a Record>,
    pub audiences: &'a [String],
    /// In seconds since 1970, like `expires`.
    pub issued: i64,
    pub expires: i64,
}

impl Grant<'_> {
    pub(super) fn claims(&self, issuer: &str) -> Value {
        let (key, reference) = (self.account.key(), |of: &Record| json!({"name": of.key().name, "uid": of.uid()}));
        let mut private = json!({
            "clusterName": key.cluster.as_str(), "namespace": key.namespace, "serviceaccount": reference(self.account),
        });
        if let Some(object) = self.bound_to {
            private[if object.key().resource == SECRETS { "secret" } else { "pod" }] = reference(object);
        }
        json!({
            "iss": issuer, "sub": subject(key), "aud": self.audiences, "jti": uuid::Uuid::new_v4().to_string(),
            "iat": self.issued, "nbf": self.issued, "exp": self.expires, "kubernetes.io": private,
        })
    }
}

pub(super) fn for_secret(account: &Record, secret: &str) -> Value {
    let key = account.key();
    json!({
        "iss": SECRET_ISSUER,
        "sub": subject(key),
        "kubernetes.io/serviceaccount/clusterName": key.cluster.as_str(),
        "kubernetes.io/serviceaccount/namespace": key.namespace,
        "kubernetes.io/serviceaccount/secret.name": secret,
        "kubernetes.io/serviceaccount/service-account.name": key.name,
        "kubernetes.io/serviceaccount/service-account.uid": account.uid(),
    })
}

fn subject(account: &Key) -> String {
    User::service_account_name(&account.namespace, &account.name)
}

/// The claims of a token whose signature is good.
pub(crate) struct Claims {
    pub user: Arc<User>,
    /// `None` for a Secret's token, which is for this server alone.
    pub audiences: Option<Vec<String>>,
    valid: std::ops::Range<i64>,
    pub account: Key,
    secret: Option<(Key, Tie)>,
    pod: Option<BoundPod>,
}

struct BoundPod {
    name: String,
    uid: String,
}

/// How a token depends on a Secret.
enum Tie {
    Uid(String),
    Holds(TokenHash),
}

impl Claims {
    pub fn read(claims: &Value, token: TokenHash) -> Option<Self> {
        let is_in_secret = claims["iss"] == SECRET_ISSUER;
        let flat = |name: &str| &claims[format!("kubernetes.io/serviceaccount/{name}")];
        let private = &claims["kubernetes.io"];
        let [cluster, namespace, name, uid, secret] = if is_in_secret {
            ["clusterName", "namespace", "service-account.name", "service-account.uid", "secret.name"].map(flat)
        } else {
            let (account, secret) = (&private["serviceaccount"], &private["secret"]);
            [&private["clusterName"], &private["namespace"], &account["name"], &account["uid"], &secret["name"]]
        };
        let (cluster, namespace) = (ClusterName::parse(cluster.as_str()?)?, namespace.as_str()?);
        let mut user = User::service_account(&cluster, namespace, name.as_str()?, uid.as_str()?);
        note_credential(&mut user, claims);
        let bound = &private["pod"];
        let pod = bound["name"].as_str().map(|name| BoundPod { name: name.into(), uid: bound["uid"].text().into() });
        if let Some(pod) = &pod {
            user.extra.insert(POD_NAME.into(), vec![pod.name.as_str().into()]);
            user.extra.insert(POD_UID.into(), vec![pod.uid.as_str().into()]);
        }
        let secret = secret.as_str().map(|name| Key::new(&cluster, &SECRETS, namespace, name));
        let (audiences, valid, secret) = if is_in_secret {
            (None, i64::MIN..i64::MAX, Some((secret?, Tie::Holds(token))))
        } else {
            let audiences = audiences_of(claims).map(String::from).collect();
            let valid = claims["nbf"].as_i64()?.saturating_sub(CLOCK_SKEW_SECONDS)..claims["exp"].as_i64()?;
            (Some(audiences), valid, secret.map(|key| (key, Tie::Uid(private["secret"]["uid"].text().into()))))
        };
        let account = Key::new(&cluster, &SERVICE_ACCOUNTS, namespace, name.as_str()?);
        Some(Self { user: Arc::new(user), audiences, valid, account, secret, pod })
    }

    /// Returns the objects without which the token is void. The account is the first.
    pub fn objects(&self, state: &Snapshot) -> Loaded<Vec<Key>> {
        let secret = self.secret.as_ref().map(|(key, _)| key.clone());
        Ok([self.account.clone()].into_iter().chain(secret).chain(self.pod_key(state)?).collect())
    }

    /// No other shard learns of Pods, so a Pod's token counts only on that of its workspace.
    fn pod_key(&self, state: &Snapshot) -> Loaded<Option<Key>> {
        let (Some(pod), Key { cluster, namespace, .. }) = (&self.pod, &self.account) else { return Ok(None) };
        let pods = bound_built_in(state, state.open(cluster)?, &PODS);
        Ok(pods.map(|pods| Key::new(cluster, &pods, namespace, &pod.name)))
    }

    /// Returns `None` if the token is in force: in its time, and with the objects that it was issued for.
    pub fn why_void(&self, state: &Snapshot) -> Loaded<Option<&'static str>> {
        let now = crate::jwt::now();
        if now >= self.valid.end {
            return Ok(Some("service account token has expired"));
        } else if now < self.valid.start {
            return Ok(Some("service account token is not valid yet"));
        }
        let home = state.open(&self.account.cluster)?;
        let live = |key| home.get(key).filter(|record| !record.is_deleting());
        let has_secret = self.secret.as_ref().is_none_or(|(key, tie)| {
            live(key).is_some_and(|secret| match tie {
                Tie::Uid(uid) => secret.uid() == uid,
                Tie::Holds(token) => secret.memo(HeldToken::of).0 == Some(*token),
            })
        });
        let has_account = live(&self.account).is_some_and(|account| account.uid() == self.user.uid);
        // A Pod that is being deleted may still run, and have a lease to give up.
        let found = self.pod_key(state)?.and_then(|key| home.get(&key));
        let has_pod = self.pod.as_ref().is_none_or(|pod| found.is_some_and(|found| found.uid() == pod.uid));
        Ok((!has_account || !has_secret || !has_pod).then_some("service account token has been invalidated"))
    }
}
