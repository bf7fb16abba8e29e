//! Acting as another user, which never reaches beyond the workspace that allows it.

use warren_meta::well_known::extras::SCOPES;
use warren_meta::well_known::groups::{AUTHENTICATED, UNAUTHENTICATED};
use warren_meta::{ClusterName, Result, User};
use warren_store::Snapshot;

use crate::{Action, decide};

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
    for action in &actions {
        decide(state, cluster, user, action).map_err(|denied| action.refusal(user, denied.reason()))?;
        if !user.is_master() && widens(user, action) {
            return Err(action.refusal(user, "it would gain rights outside this workspace"));
        }
    }

    if let Some((namespace, _)) = account.filter(|_| wanted.groups.is_empty()) {
        wanted.groups = vec!["system:serviceaccounts".into(), format!("system:serviceaccounts:{namespace}")];
    }
    if !wanted.is_in(AUTHENTICATED) && !wanted.is_in(UNAUTHENTICATED) {
        wanted.groups.push(if wanted.name == User::ANONYMOUS { UNAUTHENTICATED } else { AUTHENTICATED }.into());
    }
    wanted.place_account_in(cluster);
    if !user.is_master() && wanted.home().is_none() {
        wanted.extra.entry(SCOPES.into()).or_default().push(format!("cluster:{cluster}"));
    }
    Ok(wanted)
}

/// Groups and extras that the server itself acts on are for those who have them already.
fn widens(user: &User, action: &Action<'_>) -> bool {
    let is_special = |group: &str| {
        ["system:masters", "system:kcp:", "system:cluster:", "apis.kcp.io:binding:", AUTHENTICATED]
            .iter()
            .any(|prefix| group.starts_with(prefix))
    };
    match action.resource {
        "groups" => is_special(action.name) && !user.is_in(action.name),
        // More scopes only narrow.
        "userextras" => action.subresource.contains("kcp.io/") && action.subresource != SCOPES,
        _ => false,
    }
}
