//! A warrant lends a user another's rights, but not its name.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};
use warren_meta::well_known::extras::{CLUSTER_NAME, SCOPES, WARRANT};
use warren_meta::well_known::groups::KCP_ADMIN;
use warren_meta::{ClusterName, User};
use warren_store::Loaded;

use crate::as_seen_in;

/// Warrants inside others count too. Those beyond the limit lend nothing.
const MAX_WARRANTS: usize = 16;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Warrant {
    user: String,
    uid: String,
    groups: Vec<String>,
    extra: BTreeMap<String, Vec<String>>,
}

/// The users that these warrants name, and those that they name in turn.
pub(crate) fn lenders(warrants: &[String]) -> Vec<User> {
    let mut unread = Vec::from_iter(warrants.iter().take(MAX_WARRANTS).cloned());
    let mut found = Vec::new();
    while let Some(text) = unread.pop().filter(|_| found.len() < MAX_WARRANTS) {
        let Ok(Warrant { user, uid, groups, extra }) = serde_json::from_str(&text) else { continue };
        let lender = User { name: user, uid, groups, extra };
        // Such a name would mean another account in every workspace.
        if lender.account().is_none() || lender.home().is_some() {
            unread.extend(lender.extra.get(WARRANT).into_iter().flatten().take(MAX_WARRANTS).cloned());
            found.push(lender);
        }
    }
    found
}

/// A user and its lenders, each as one cluster sees it.
pub(crate) struct Identities<'a> {
    pub own: Cow<'a, User>,
    lent: Vec<User>,
}

impl<'a> Identities<'a> {
    pub fn of(cluster: &ClusterName, user: &'a User) -> Self {
        let lent = user.extra.get(WARRANT).map(|warrants| lenders(warrants)).unwrap_or_default();
        let lent = lent.iter().map(|lender| as_seen_in(cluster, lender).into_owned()).collect();
        Self { own: as_seen_in(cluster, user), lent }
    }

    pub fn iter(&self) -> impl Iterator<Item = &User> {
        [&*self.own].into_iter().chain(&self.lent)
    }

    /// Whether the test holds for one of them.
    pub fn any(&self, mut test: impl FnMut(&User) -> Loaded<bool>) -> Loaded<bool> {
        for user in self.iter() {
            if test(user)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub fn is_in(&self, group: &str) -> bool {
        self.iter().any(|user| user.is_in(group))
    }
}

/// The user with an admin's rights in one cluster, as a provider acts in a consumer's workspace.
pub(crate) fn with_admin_warrant(user: &User, cluster: &ClusterName) -> User {
    let name = User::service_account_name("default", "rest");
    with_warrant(user, &json!({"user": name, "groups": [KCP_ADMIN], "extra": {CLUSTER_NAME: [cluster.as_str()]}}))
}

/// The user with one more group in one cluster, even if it is confined to others.
pub(crate) fn with_group_warrant(user: &User, cluster: &ClusterName, group: &str) -> User {
    let name = &as_seen_in(cluster, user).global_name();
    with_warrant(user, &json!({"user": name, "groups": [group], "extra": {SCOPES: [format!("cluster:{cluster}")]}}))
}

fn with_warrant(user: &User, warrant: &Value) -> User {
    let mut user = user.clone();
    user.extra.entry(WARRANT.into()).or_default().push(warrant.to_string());
    user
}
