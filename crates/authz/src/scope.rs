//! An identity can be confined to some clusters.

use std::borrow::Cow;

use warren_meta::{ClusterName, User};

/// Each value lists `cluster:<name>` entries between commas. A cluster must be in every value.
pub(crate) const SCOPES: &str = "authentication.kcp.io/scopes";

/// Outside its scope a user counts only as somebody who comes from there.
pub(crate) fn as_seen_in<'a>(cluster: &ClusterName, user: &'a User) -> Cow<'a, User> {
    let Some(scopes) = user.extra.get(SCOPES) else { return Cow::Borrowed(user) };
    let clusters = |value: &'a String| value.split(',').filter_map(|scope| scope.strip_prefix("cluster:"));
    let covers = |name: &str| scopes.iter().all(|value| clusters(value).any(|own| own == name));
    if covers(cluster.as_str()) {
        return Cow::Borrowed(user);
    }
    let origins = scopes.first().into_iter().flat_map(clusters).filter(|name| covers(name));
    Cow::Owned(User::authenticated(User::ANONYMOUS, "", origins.map(|name| format!("system:cluster:{name}"))))
}
