//! Nobody may grant what it does not hold.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;
use warren_meta::well_known::resources::{CLUSTER_ROLE_BINDINGS, CLUSTER_ROLES, ROLE_BINDINGS, ROLES};
use warren_meta::{Key, Object, Resource, Result, Status, User};
use warren_store::Snapshot;

use crate::rbac::{self, Role};
use crate::{Action, Rule, permits, rules_of};

/// Strings compared in one check. Real roles need a few million at most.
const MAX_COMPARISONS: usize = 50_000_000;
const MAX_LISTED: usize = 100;

/// Checks a write of a role or binding. Objects of other resources pass.
pub fn check(state: &Snapshot, user: &User, key: &Key, new: &Value, old: Option<&Value>) -> Result<()> {
    let is_role = key.resource == ROLES || key.resource == CLUSTER_ROLES;
    if !(is_role || key.resource == ROLE_BINDINGS || key.resource == CLUSTER_ROLE_BINDINGS) {
        return Ok(());
    }
    // Labels count, since they decide what is aggregated.
    let same = |old: &Value| {
        ["rules", "aggregationRule", "roleRef", "subjects"].iter().all(|field| old[field] == new[field])
            && old["metadata"]["labels"] == new["metadata"]["labels"]
    };
    let may = |verb: &str, resource: &Resource, name: &str| {
        permits(state, &key.cluster, user, &Action { namespace: &key.namespace, ..Action::on(verb, resource, name) })
    };
    if old.is_some_and(same) {
        return Ok(());
    }
    if is_role {
        if may("escalate", &key.resource, &key.name) {
            return Ok(());
        }
        holds(state, user, key, &Role::deserialize(new).map_err(Status::bad_request)?.rules)?;
        let aggregates = |role: &Value| !role["aggregationRule"]["clusterRoleSelectors"].items().is_empty();
        if aggregates(new) || old.is_some_and(aggregates) {
            let any = || vec!["*".into()];
            let resources = Rule { verbs: any(), api_groups: any(), resources: any(), ..Rule::default() };
            let everything = [resources, Rule { verbs: any(), paths: any(), ..Rule::default() }];
            let why = "must have cluster-admin privileges to use the aggregationRule";
            holds(state, user, key, &everything).map_err(|_| Status::forbidden(&key.resource, &key.name, why))?;
        }
        return Ok(());
    }
    let (kind, name) = (new["roleRef"]["kind"].text(), new["roleRef"]["name"].text());
    let resource = if kind == "Role" { &ROLES } else { &CLUSTER_ROLES };
    if may("bind", resource, name) {
        return Ok(());
    }
    let role = rbac::role(state, &key.cluster, &key.namespace, kind, name);
    holds(state, user, key, &role.ok_or_else(|| Status::not_found(resource, name))?.rules)
}

fn holds(state: &Snapshot, user: &User, key: &Key, granted: &[Rule]) -> Result<()> {
    let held = rules_of(state, &key.cluster, &key.namespace, user);
    let most = MAX_COMPARISONS / held.iter().map(Rule::size).sum::<usize>().max(50);
    let mut missing: BTreeMap<String, Vec<&str>> = BTreeMap::new();
    for (count, action) in granted.iter().flat_map(Rule::actions).enumerate() {
        if count > most {
            let why =
                format!("the role is too large to check for escalation: the limit is {MAX_COMPARISONS} comparisons");
            return Err(Status::forbidden(&key.resource, &key.name, why));
        }
        if !held.iter().any(|rule| rule.allows(&action)) {
            let verbs = missing.entry(describe(&action)).or_default();
            if !verbs.contains(&action.verb) {
                verbs.push(action.verb);
            }
            if verbs.len().max(missing.len()) == MAX_LISTED {
                break;
            }
        }
    }
    if missing.is_empty() {
        return Ok(());
    }
    let lines: Vec<String> =
        missing.iter().map(|(what, verbs)| format!("{{{what}, Verbs:{}}}", quoted(verbs))).collect();
    let why = format!(
        "user {:?} (groups={}) is attempting to grant RBAC permissions not currently held:\n{}",
        user.name,
        quoted(&user.groups),
        lines.join("\n")
    );
    Err(Status::forbidden(&key.resource, &key.name, why))
}

fn describe(action: &Action<'_>) -> String {
    if let Some(path) = action.path {
        return format!("NonResourceURLs:[{path:?}]");
    }
    let resource = action.rule_resource();
    let name =
        if action.name == Rule::ANY_NAME { String::new() } else { format!(", ResourceNames:[{:?}]", action.name) };
    format!("APIGroups:[{:?}], Resources:[{resource:?}]{name}", action.group)
}

fn quoted(words: &[impl AsRef<str>]) -> String {
    format!("[{}]", words.iter().map(|word| format!("{:?}", word.as_ref())).collect::<Vec<_>>().join(" "))
}
