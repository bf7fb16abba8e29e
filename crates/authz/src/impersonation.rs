//! Acting as another user, which never reaches beyond the workspace that allows it.

use warren_catalog::off_io_threads_if;
use warren_meta::well_known::extras::{CLUSTER_NAME, SCOPES, WARRANT};
use warren_meta::well_known::groups::{AUTHENTICATED, KCP_ADMIN, UNAUTHENTICATED};
use warren_meta::{ClusterName, Result, User};
use warren_store::Snapshot;

use crate::warrant::lenders;
use crate::{Action, decide};

/// The headers have room for thousands of groups and extras, each of which is a decision.
const FEW_ACTIONS: usize = 32;

/// The identity under which a request of `user` goes on, when it asks to be `wanted`.
pub fn impersonate(state: &Snapshot, cluster: &ClusterName, user: &User, mut wanted: User) -> Result<User> {
    let account = wanted.account();
    let action = |group, resource, name| Action { verb: "impersonate", group, resource, name, ..Action::default() };
    let mut actions = vec![match account {
        Some((namespace, name)) => Action { namespace, ..action("", "serviceaccounts", name) },
        None => action("", "users", &wanted.name),
    }];
    actions.extend(wanted.groups.iter().map(|group| action("", "groups", group)));
    actions.extend((!wanted.uid.is_empty()).then(|| action("authentication.k8s.io", "uids", &wanted.uid)));
    for (key, values) in &wanted.extra {
        let extra = |value| Action { subresource: key, ..action("authentication.k8s.io", "userextras", value) };
        actions.extend(values.iter().map(|value| extra(value)));
    }
    let check = |action: &Action<'_>| {
        decide(state, cluster, user, action)?.map_err(|denied| action.refusal(user, denied.reason()))?;
        if !user.is_master() && widens(user, cluster, action) {
            return Err(action.refusal(user, "it would gain rights outside this workspace"));
        }
        Ok(())
    };
    off_io_threads_if(actions.len() > FEW_ACTIONS, || actions.iter().try_for_each(check))?;

    if let Some((namespace, _)) = account.filter(|_| wanted.groups.is_empty()) {
        wanted.groups = User::service_account_groups(namespace);
    }
    if !wanted.is_in(AUTHENTICATED) && !wanted.is_in(UNAUTHENTICATED) {
        wanted.groups.push(if wanted.name == User::ANONYMOUS { UNAUTHENTICATED } else { AUTHENTICATED }.into());
    }
    let is_placed = wanted.home().is_none() && wanted.account().is_some();
    wanted.place_account_in(cluster);
    if !user.is_master() && !is_placed {
        wanted.extra.entry(SCOPES.into()).or_default().push(format!("cluster:{cluster}"));
    }
    Ok(wanted)
}

/// Groups and extras that the server itself acts on are for those who have them already.
fn widens(user: &User, cluster: &ClusterName, action: &Action<'_>) -> bool {
    let special = ["system:masters", "system:kcp:", "system:cluster:", "apis.kcp.io:binding:", AUTHENTICATED];
    let is_foreign = |group: &str| special.iter().any(|prefix| group.starts_with(prefix)) && !user.is_in(group);
    // It can become any workspace's user anyway.
    let is_admin_everywhere = user.is_in(KCP_ADMIN) && !user.extra.contains_key(SCOPES);
    match (action.resource, action.subresource) {
        ("groups", _) => is_foreign(action.name),
        // More scopes only narrow.
        ("userextras", SCOPES) => false,
        ("userextras", CLUSTER_NAME) => action.name != cluster.as_str() && !is_admin_everywhere,
        ("userextras", WARRANT) => {
            let here = format!("cluster:{cluster}");
            let is_confined = |lender: &User| lender.extra.get(SCOPES).is_some_and(|scopes| scopes.contains(&here));
            lenders(&[action.name.into()]).iter().any(|lender| {
                !(is_admin_everywhere || is_confined(lender)) || lender.groups.iter().any(|group| is_foreign(group))
            })
        }
        ("userextras", key) => key.contains("kcp.io/"),
        _ => false,
    }
}
