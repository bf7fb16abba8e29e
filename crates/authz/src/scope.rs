//! An identity can be confined to some clusters. A service account always is, to its own.

use std::borrow::Cow;

use warren_meta::well_known::extras::SCOPES;
use warren_meta::well_known::groups::{KCP_ADMIN, MASTERS};
use warren_meta::{ClusterName, User};

/// Outside its scope a user counts only as somebody who comes from there, and a service account by its global name.
pub fn as_seen_in<'a>(cluster: &ClusterName, user: &'a User) -> Cow<'a, User> {
    let scopes = user.extra.get(SCOPES).map_or(&[][..], Vec::as_slice);
    let clusters = |value: &'a String| value.split(',').filter_map(|scope| scope.strip_prefix("cluster:"));
    let covers = |name: &str| scopes.iter().all(|value| clusters(value).any(|own| own == name));
    if covers(cluster.as_str()) && user.home().is_none_or(|home| home == cluster.as_str()) {
        return Cow::Borrowed(user);
    }
    Cow::Owned(match user.home() {
        Some(home) if covers(home) => User::authenticated(&user.global_name(), &user.uid, [origin_group(home)]),
        _ => {
            let origins = scopes.first().into_iter().flat_map(clusters).filter(|name| covers(name));
            User::authenticated(User::ANONYMOUS, "", origins.map(origin_group))
        }
    })
}

/// Whether the user runs the server. One who is confined to some clusters does not, whatever its groups.
pub fn is_operator(user: &User) -> bool {
    is_everywhere_in(user, &[MASTERS, KCP_ADMIN])
}

pub fn is_everywhere_in(user: &User, groups: &[&str]) -> bool {
    let is_member = |user: &User| groups.iter().any(|group| user.is_in(group));
    is_member(user) && is_member(&as_seen_in(&ClusterName::ADMIN, user))
}

pub(crate) fn origin_group(cluster: &str) -> String {
    format!("system:cluster:{cluster}")
}
