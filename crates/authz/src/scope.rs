//! An identity can be confined to some clusters. A service account always is, to its own.

use std::borrow::Cow;

use warren_meta::well_known::extras::SCOPES;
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

pub(crate) fn origin_group(cluster: &str) -> String {
    format!("system:cluster:{cluster}")
}
