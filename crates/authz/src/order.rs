//! The authorizers, in the operator's order. The first that has an opinion decides.

use std::sync::OnceLock;

use warren_meta::{ClusterName, User};
use warren_store::Loaded;

use crate::{AccessWebhook, Action, Denied, as_seen_in};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Authorizer {
    /// `system:masters` may do anything.
    AlwaysAllowGroups,
    AlwaysAllowPaths,
    Rbac,
    Webhook,
}

/// The process has one set of authorizers, so that no check, wherever it is made, can use another.
pub struct Authorizers {
    pub order: Vec<Authorizer>,
    /// These paths are open to everybody. A trailing `*` makes one a prefix.
    pub open_paths: Vec<String>,
    pub webhook: Option<AccessWebhook>,
}

static INSTALLED: OnceLock<Authorizers> = OnceLock::new();

impl Authorizers {
    /// Must be called before the first check.
    pub fn install(self) {
        assert!(INSTALLED.set(self).is_ok(), "the authorizers are in use already");
    }

    fn installed() -> &'static Self {
        let order = || vec![Authorizer::AlwaysAllowGroups, Authorizer::Rbac];
        INSTALLED.get_or_init(|| Self { order: order(), open_paths: Vec::new(), webhook: None })
    }

    fn opens(&self, path: &str) -> bool {
        self.open_paths.iter().any(|open| open.strip_suffix('*').map_or(open == path, |start| path.starts_with(start)))
    }
}

/// Whether a path is open before anything that depends on the user is asked.
pub fn is_open_path(path: &str) -> bool {
    let all = Authorizers::installed();
    let mut first = all.order.iter().take_while(|each| **each != Authorizer::Webhook || all.webhook.is_none());
    first.any(|each| *each == Authorizer::AlwaysAllowPaths) && all.opens(path)
}

/// Which authorizer allows the action. `rbac` is that authorizer's verdict.
pub(crate) fn ask_in_order(
    cluster: &ClusterName,
    user: &User,
    action: &Action<'_>,
    mut rbac: impl FnMut() -> Loaded<Result<(), Denied>>,
) -> Loaded<Result<Authorizer, Denied>> {
    let all = Authorizers::installed();
    let mut denied = Denied::NoRule;
    let is_master = || user.is_master() && as_seen_in(cluster, user).is_master();
    for authorizer in &all.order {
        let allows = match (authorizer, &all.webhook) {
            (Authorizer::AlwaysAllowGroups, _) => is_master(),
            (Authorizer::AlwaysAllowPaths, _) => action.path.is_some_and(|path| all.opens(path)),
            (Authorizer::Rbac, _) => match rbac()? {
                Err(why) if why.is_final() => return Ok(Err(why)),
                verdict => verdict.map_err(|why| denied = why).is_ok(),
            },
            (Authorizer::Webhook, None) => false,
            (Authorizer::Webhook, Some(_)) if is_master() => true,
            // What holds the server together is not the webhook's to give away.
            (Authorizer::Webhook, Some(_)) if action.writes_system_status() => false,
            (Authorizer::Webhook, Some(_)) if cluster.is_system() && action.path.is_none() => false,
            (Authorizer::Webhook, Some(webhook)) => match webhook.ask(cluster, &as_seen_in(cluster, user), action) {
                Some(false) => return Ok(Err(Denied::ByWebhook)),
                verdict => verdict.is_some(),
            },
        };
        if allows {
            return Ok(Ok(*authorizer));
        }
    }
    Ok(Err(denied))
}
