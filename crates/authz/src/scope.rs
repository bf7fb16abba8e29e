//! An identity can be confined to some clusters. A service account always is, to its own.

use std::borrow::Cow;
use std::collections::HashSet;

use warren_meta::well_known::extras::SCOPES;
use warren_meta::well_known::groups::{KCP_ADMIN, MASTERS};
use warren_meta::{ClusterName, User};

/// A check skips the groups and roles that it has met before, once it has met this many. Most stay below that, and
/// so allocate nothing for it.
pub(crate) const FEW: usize = 16;

pub(crate) fn groups_of(user: &User) -> impl Iterator<Item = &String> {
    let mut seen = HashSet::new();
    user.groups.iter().enumerate().filter(move |&(at, group)| at < FEW || seen.insert(group)).map(|(_, group)| group)
}

/// Outside its scope a user counts only as somebody who comes from there, and a service account by its global name.
pub fn as_seen_in<'a>(cluster: &ClusterName, user: &'a User) -> Cow<'a, User> {
    let scopes = user.extra.get(SCOPES).map_or(&[][..], Vec::as_slice);
    let covers = |name: &str| scopes.iter().all(|value| clusters(value).any(|own| own == name));
    if covers(cluster.as_str()) && user.home().is_none_or(|home| home == cluster.as_str()) {
        return Cow::Borrowed(user);
    }
    Cow::Owned(match user.home() {
        Some(home) if covers(home) => User::authenticated(&user.global_name(), &user.uid, [origin_group(home)]),
        _ => User::authenticated(User::ANONYMOUS, "", in_all(scopes).into_iter().map(origin_group)),
    })
}

fn clusters(value: &str) -> impl Iterator<Item = &str> {
    value.split(',').filter_map(|scope| scope.strip_prefix("cluster:"))
}

/// The clusters that every value lists, each once. An access review can name a user with megabytes of scopes.
fn in_all(scopes: &[String]) -> Vec<&str> {
    let Some((first, others)) = scopes.split_first() else { return Vec::new() };
    let mut seen = HashSet::new();
    let mut common: Vec<&str> = clusters(first).filter(|name| seen.insert(*name)).collect();
    for value in others {
        let listed: HashSet<&str> = clusters(value).collect();
        common.retain(|name| listed.contains(name));
    }
    common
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stranger_comes_from_the_clusters_that_all_its_scopes_list() {
        let many = (0..100_000).map(|n| format!("cluster:c{n}")).collect::<Vec<_>>().join(",");
        let mut user = User::authenticated("ann", "", ["dev"]);
        user.extra.insert(SCOPES.into(), vec![many + ",cluster:c7", "cluster:c9,cluster:x,cluster:c7".into()]);
        let expected = User::authenticated(User::ANONYMOUS, "", ["system:cluster:c7", "system:cluster:c9"]);
        assert_eq!(*as_seen_in(&ClusterName::ROOT, &user), expected);
    }
}
