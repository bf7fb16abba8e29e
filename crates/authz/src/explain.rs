//! A decision step by step, for `warren why` and the audit log. It names no role or binding of another workspace.

use serde::Serialize;
use warren_meta::{ClusterName, User};
use warren_store::{Loaded, Snapshot};

use crate::chain::Question;
use crate::order::ask_in_order;
use crate::rbac::{Granted, first_allowing, grants_to_all};
use crate::{Action, Authorizer, Check, Denied};

/// One step names at most this many bindings.
const MAX_NAMED: usize = 10;

#[derive(Debug, Serialize)]
pub struct Step {
    /// Which of RBAC's checks it is, or `None` for another authorizer.
    #[serde(skip)]
    pub check: Option<Check>,
    pub step: &'static str,
    pub passed: bool,
    pub detail: String,
}

impl Step {
    /// A step that is not among RBAC's checks.
    pub fn other(step: &'static str, passed: bool, detail: &str) -> Self {
        Self { check: None, step, passed, detail: detail.into() }
    }
}

/// The verdict is the last step's.
pub fn explain(state: &Snapshot, cluster: &ClusterName, user: &User, action: &Action<'_>) -> Loaded<Vec<Step>> {
    let question = Question::new(state, cluster, user, action)?;
    let mut steps = Vec::new();
    if question.users.own.name != user.name {
        let detail = format!("outside its own workspace the user counts as {:?}", question.users.own.name);
        steps.push(Step::other("scope", true, &detail));
    }
    let rbac = || {
        for check in Check::ALL {
            let verdict = check.run(&question)?;
            let (step, detail) = describe(check, &question, verdict.is_ok())?;
            steps.push(Step { check: Some(check), step, passed: verdict.is_ok(), detail });
            if verdict.is_err() {
                return Ok(verdict);
            }
        }
        Ok(Ok(()))
    };
    let last = match ask_in_order(cluster, user, action, rbac)? {
        Ok(Authorizer::AlwaysAllowGroups) => Step::other("privileged group", true, "system:masters may do anything"),
        Ok(Authorizer::AlwaysAllowPaths) => Step::other("open path", true, "the path is open to everybody"),
        Ok(Authorizer::Webhook) => Step::other("webhook", true, "the authorization webhook allows it"),
        Err(Denied::ByWebhook) => Step::other("webhook", false, "the authorization webhook denies it"),
        Err(_) if steps.last().is_none_or(|last| last.passed) => Step::other("authorizers", false, "none allows it"),
        Ok(Authorizer::Rbac) | Err(_) => return Ok(steps),
    };
    steps.push(last);
    Ok(steps)
}

fn describe(check: Check, question: &Question<'_>, passed: bool) -> Loaded<(&'static str, String)> {
    let either = |yes: &str, no: &str| if passed { yes } else { no }.to_owned();
    Ok(match check {
        Check::RequiredGroups => {
            let detail = match question.logical.as_ref().map(|logical| logical.required_groups.as_str()) {
                None => "this is no workspace".into(),
                Some("") => "the workspace requires none".into(),
                Some(groups) => format!("the user {} {groups:?}", either("has or is exempt from", "lacks")),
            };
            ("required groups", detail)
        }
        Check::Access => {
            let detail = match () {
                () if question.action.path == Some("/metrics") => "metrics need none".into(),
                () if !question.is_open() => "the workspace is not scheduled yet".into(),
                () if question.is_insider()? => "the user belongs to the workspace".into(),
                () => deciding_rule(question, &Action::on_path("access", "/"))?,
            };
            ("workspace access", detail)
        }
        Check::SystemStatus => {
            ("system status", either("the request changes no status of the system's", Denied::SystemStatus.reason()))
        }
        Check::Ceiling => {
            let verdict = either("allows it", "does not allow it");
            let of_export = question.ceiling()?.map(|export| format!("that of APIExport {:?} {verdict}", export.name));
            ("maximal permission policy", of_export.unwrap_or_else(|| "none applies".into()))
        }
        Check::Rules => ("roles", deciding_rule(question, question.action)?),
    })
}

fn deciding_rule(question: &Question<'_>, action: &Action<'_>) -> Loaded<String> {
    let Question { state, cluster, users, .. } = question;
    let grants = grants_to_all(state, cluster, action.namespace, users)?;
    if let Some((grant, index)) = first_allowing(grants.iter().cloned(), action) {
        let rule = grant.role().map(|role| role.rules[index].clone());
        return Ok(match own_binding(&grant, cluster) {
            Some(binding) => format!("{binding} has the rule {}", serde_json::json!(rule)),
            None if grant.binding.is_some() => "a binding that holds in every workspace allows it".into(),
            None => "the workspace's type allows it to its initializer or terminator".into(),
        });
    }
    let named = grants.iter().filter_map(|grant| {
        own_binding(grant, cluster)
            .map(|binding| if grant.role().is_some() { binding } else { binding + ", which does not exist" })
    });
    let named: Vec<String> = named.take(MAX_NAMED).collect();
    let held = if named.is_empty() { "no binding here".into() } else { named.join("; ") };
    Ok(format!("no rule lets the user {action}. It has {held}"))
}

fn own_binding(grant: &Granted<'_>, cluster: &ClusterName) -> Option<String> {
    let binding = grant.binding.filter(|binding| binding.key().cluster == *cluster)?.value();
    let [kind, name, role_kind, role] =
        [&binding["kind"], &binding["metadata"]["name"], &binding["roleRef"]["kind"], &binding["roleRef"]["name"]];
    Some(format!("{} {name} to {} {role}", kind.as_str()?, role_kind.as_str()?))
}
