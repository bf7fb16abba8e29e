//! Nobody may grant what it does not hold.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;
use warren_budget::tree;
use warren_catalog::off_io_threads;
use warren_meta::well_known::resources::{CLUSTER_ROLE_BINDINGS, CLUSTER_ROLES, ROLE_BINDINGS, ROLES};
use warren_meta::wording::clip;
use warren_meta::{Key, Resource, Result, Status, User};
use warren_store::Snapshot;

use crate::{Action, HeldRules, Rule, permits, rbac, rules_of};

/// Strings compared in one check. Real roles need a few million at most.
const MAX_COMPARISONS: usize = 50_000_000;
/// A longer string counts as several.
const BYTES_PER_COMPARISON: usize = 64;
/// What an action costs even against few rules.
const MIN_COMPARISONS: usize = 50;
/// A refusal has at most this many lines, and as many verbs on each.
const MAX_LISTED: usize = 100;
/// A longer word in a refusal is cut.
const MAX_SHOWN_BYTES: usize = 256;

/// The fields of a role or a binding that decide who may do what.
#[derive(Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Grant {
    metadata: GrantMetadata,
    rules: Option<Vec<Rule>>,
    aggregation_rule: Option<AggregationRule>,
    role_ref: RoleRef,
    subjects: Option<Vec<Value>>,
}

#[derive(Default, PartialEq, Deserialize)]
struct GrantMetadata {
    /// A role's labels decide into which others it is aggregated.
    labels: Option<BTreeMap<String, String>>,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
struct AggregationRule {
    cluster_role_selectors: Option<Vec<Value>>,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RoleRef {
    api_group: String,
    kind: String,
    name: String,
}

impl Grant {
    fn aggregates(&self) -> bool {
        let selectors = self.aggregation_rule.as_ref().and_then(|rule| rule.cluster_role_selectors.as_ref());
        selectors.is_some_and(|selectors| !selectors.is_empty())
    }
}

/// Checks a write of a role or binding. Objects of other resources pass.
pub fn check(state: &Snapshot, user: &User, key: &Key, new: &Value, old: Option<&Value>) -> Result<()> {
    let is_role = key.resource == ROLES || key.resource == CLUSTER_ROLES;
    if !(is_role || key.resource == ROLE_BINDINGS || key.resource == CLUSTER_ROLE_BINDINGS) {
        return Ok(());
    }
    let grant = Grant::deserialize(new).map_err(Status::bad_request)?;
    let old = old.map(Grant::deserialize);
    let may = |verb: &str, resource: &Resource, name: &str| {
        permits(state, &key.cluster, user, &Action { namespace: &key.namespace, ..Action::on(verb, resource, name) })
    };
    let held = || off_io_threads(|| rules_of(state, &key.cluster, &key.namespace, user));
    if matches!(&old, Some(Ok(old)) if *old == grant) {
        return Ok(());
    }
    if is_role {
        if may("escalate", &key.resource, &key.name)? {
            return Ok(());
        }
        let held = held()?;
        holds(&held, user, key, grant.rules.as_deref().unwrap_or_default())?;
        // An old role that cannot be read may have aggregated others.
        if grant.aggregates() || old.is_some_and(|old| old.ok().is_none_or(|old| old.aggregates())) {
            let any = || vec!["*".into()];
            let resources = Rule { verbs: any(), api_groups: any(), resources: any(), ..Rule::default() };
            let everything = [resources, Rule { verbs: any(), paths: any(), ..Rule::default() }];
            let why = "must have cluster-admin privileges to use the aggregationRule";
            holds(&held, user, key, &everything).map_err(|_| Status::forbidden(&key.resource, &key.name, why))?;
        }
        return Ok(());
    }
    let RoleRef { kind, name, .. } = &grant.role_ref;
    let resource = if kind == "Role" { &ROLES } else { &CLUSTER_ROLES };
    if may("bind", resource, name)? {
        return Ok(());
    }
    let role = rbac::role(state, &key.cluster, &key.namespace, kind, name)?;
    holds(&held()?, user, key, &role.ok_or_else(|| Status::not_found(resource, name))?.rules)
}

fn holds(held: &HeldRules, user: &User, key: &Key, granted: &[Rule]) -> Result<()> {
    let Some(missing) = off_io_threads(|| uncovered(&held.rules, granted)) else {
        let why = format!("the role is too large to check for escalation: the limit is {MAX_COMPARISONS} comparisons");
        return Err(Status::forbidden(&key.resource, &key.name, why));
    };
    if missing.is_empty() {
        return Ok(());
    }
    if held.is_incomplete {
        let why = format!("it cannot be checked for escalation: {}", tree::excess("the sum of the user's roles"));
        return Err(Status::forbidden(&key.resource, &key.name, why));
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

/// The verbs that are granted and not held, by what they act on. `None` if that takes too many comparisons.
fn uncovered(held: &[Rule], granted: &[Rule]) -> Option<BTreeMap<String, Vec<String>>> {
    let strings = held.iter().flat_map(Rule::strings);
    let per_action = strings.map(|text| 1 + text.len() / BYTES_PER_COMPARISON).sum::<usize>().max(MIN_COMPARISONS);
    let mut missing: BTreeMap<String, Vec<String>> = BTreeMap::new();
    let mut spent = 0;
    let mut misses = 0;
    for action in granted.iter().flat_map(Rule::actions) {
        if spent > MAX_COMPARISONS {
            return None;
        }
        let Action { verb, group, resource, subresource, name, path, .. } = action;
        let words = [verb, group, resource, subresource, name, path.unwrap_or_default()];
        spent += per_action + words.iter().map(|word| word.len() / BYTES_PER_COMPARISON).sum::<usize>();
        if held.iter().any(|rule| rule.allows(&action)) {
            continue;
        }
        let verbs = missing.entry(describe(&action)).or_default();
        let verb = shown(verb);
        if !verbs.contains(&verb) {
            verbs.push(verb);
        }
        // A role that repeats itself never fills the list.
        misses += 1;
        if verbs.len().max(missing.len()) == MAX_LISTED || misses == MAX_LISTED * MAX_LISTED {
            break;
        }
    }
    Some(missing)
}

fn describe(action: &Action<'_>) -> String {
    if let Some(path) = action.path {
        return format!("NonResourceURLs:[{:?}]", shown(path));
    }
    let name = match action.name {
        Rule::ANY_NAME => String::new(),
        name => format!(", ResourceNames:[{:?}]", shown(name)),
    };
    format!("APIGroups:[{:?}], Resources:[{:?}]{name}", shown(action.group), shown(&action.rule_resource()))
}

fn shown(word: &str) -> String {
    clip(word.into(), MAX_SHOWN_BYTES)
}

fn quoted(words: &[impl AsRef<str>]) -> String {
    format!("[{}]", words.iter().map(|word| format!("{:?}", word.as_ref())).collect::<Vec<_>>().join(" "))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A rule that lists the verb `get` so many times.
    fn rule(verbs: usize, resource: &str) -> [Rule; 1] {
        let verbs = vec!["get".into(); verbs];
        [Rule { verbs, api_groups: vec!["".into()], resources: vec![resource.into()], ..Rule::default() }]
    }

    #[test]
    fn a_long_string_counts_as_many_comparisons() {
        let long = "r/".repeat(1 << 19);
        assert_eq!(uncovered(&rule(1, &long), &rule(10, &long)), Some(BTreeMap::new()));
        assert_eq!(uncovered(&rule(1, "*"), &rule(10_000, "r")), Some(BTreeMap::new()));
        assert_eq!(uncovered(&rule(1, &long), &rule(10_000, "r")), None);
        assert_eq!(uncovered(&rule(1, "*"), &rule(10_000, &long)), None);
    }

    #[test]
    fn a_refusal_does_not_grow_with_the_role() {
        let what = format!(r#"APIGroups:[""], Resources:["{}..."]"#, "r".repeat(MAX_SHOWN_BYTES));
        let expected = BTreeMap::from([(what, vec![String::from("get")])]);
        assert_eq!(uncovered(&[], &rule(1_000_000, &"r".repeat(1000))), Some(expected));
    }
}
