//! Which requests a webhook, policy or binding applies to.

use std::collections::HashSet;

use serde_json::{Value, json};
use warren_meta::{Object, names};
use warren_schema::cel::{Env, Returns};

use super::expressions::compile;
use crate::check::At;
use crate::selector::label_selector;
use crate::strategy::{default, items_mut};

const MAX_CONDITIONS: usize = 64;
const SELECTORS: [&str; 2] = ["namespaceSelector", "objectSelector"];
/// A webhook has the first list; a policy or binding has the others.
const RULE_LISTS: [&str; 3] = ["rules", "resourceRules", "excludeResourceRules"];

pub(super) fn set_defaults(matcher: &mut Value) {
    default(matcher, "matchPolicy", "Equivalent");
    SELECTORS.iter().for_each(|selector| default(matcher, selector, json!({})));
    for list in RULE_LISTS {
        items_mut(matcher, list).iter_mut().for_each(|rule| default(rule, "scope", "*"));
    }
}

pub(super) fn selectors(matcher: &At<'_>) {
    SELECTORS.iter().for_each(|selector| label_selector(&matcher.at(selector)));
}

pub(super) fn policy(matcher: &At<'_>) {
    matcher.at("matchPolicy").one_of(&["Equivalent", "Exact"]);
}

pub(super) fn rules(matcher: &At<'_>) {
    RULE_LISTS.iter().for_each(|list| matcher.at(list).each().for_each(|one| rule(&one)));
}

fn rule(rule: &At<'_>) {
    let mut seen = HashSet::new();
    for name in rule.at("resourceNames").each() {
        name.satisfies(names::path_segment);
        if !seen.insert(name.value.to_string()) {
            name.duplicate();
        }
    }
    let (operations, groups, versions) = (rule.at("operations"), rule.at("apiGroups"), rule.at("apiVersions"));
    wildcard_alone(&operations, "operations");
    for operation in operations.each() {
        operation.one_of(&["*", "CONNECT", "CREATE", "DELETE", "UPDATE"]);
    }
    wildcard_alone(&groups, "API groups");
    wildcard_alone(&versions, "API versions");
    for version in versions.each() {
        version.require();
    }
    resources(&rule.at("resources"));
    rule.at("scope").one_of(&["*", "Cluster", "Namespaced"]);
}

fn wildcard_alone(list: &At<'_>, what: &str) {
    if list.require() && list.items().len() > 1 && list.texts().any(|item| item == "*") {
        list.invalid(format_args!("if '*' is present, must not specify other {what}"));
    }
}

fn resources(list: &At<'_>) {
    list.require();
    let mut earlier = HashSet::new();
    for item in list.each().filter(At::require) {
        let Some((resource, subresource)) = item.str().split_once('/') else { continue };
        for (resource, subresource) in [(resource, "*"), ("*", subresource)] {
            if earlier.contains(&(resource, subresource)) {
                item.invalid(format_args!("if '{resource}/{subresource}' is present, must not specify {}", item.str()));
            }
        }
        earlier.insert((resource, subresource));
    }
    if list.items().len() > 1 && earlier.contains(&("*", "*")) {
        list.invalid("if '*/*' is present, must not specify other resources");
    }
    // As in Kubernetes, a list that ends its plain resources with the wildcard passes.
    let last_plain = list.texts().filter(|item| !item.is_empty() && !item.contains('/')).last();
    if list.texts().any(|item| item == "*") && last_plain != Some("*") {
        list.invalid("if '*' is present, must not specify other resources without subresources");
    }
}

pub(super) fn conditions(conditions: &At<'_>, env: &mut Env) {
    if !conditions.at_most(MAX_CONDITIONS) {
        return;
    }
    let mut seen = HashSet::new();
    for condition in conditions.each() {
        compile(&condition.at("expression"), env, Returns::Bool, "");
        let name = condition.at("name");
        if name.require() {
            name.satisfies(names::qualified_name);
            if !seen.insert(condition.value["name"].text()) {
                name.duplicate();
            }
        }
    }
}
