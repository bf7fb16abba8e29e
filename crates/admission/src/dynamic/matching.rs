//! Which requests a webhook, policy or binding applies to, and in which version it wants them.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;
use warren_apis::{Kind, builtins, system_kinds};
use warren_meta::well_known::resources::NAMESPACES;
use warren_meta::{LabelSelector, Object, Result, SmolStr, Status};

use super::request::Request;

pub(super) struct Matcher {
    rules: Vec<Rule>,
    excluded: Vec<Rule>,
    is_exact: bool,
    namespaces: Result<LabelSelector>,
    objects: Result<LabelSelector>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Rule {
    operations: Vec<SmolStr>,
    api_groups: Vec<SmolStr>,
    api_versions: Vec<SmolStr>,
    resources: Vec<SmolStr>,
    resource_names: Vec<SmolStr>,
    scope: SmolStr,
}

impl Matcher {
    pub fn of_webhook(webhook: &Value) -> Self {
        Self::new(webhook, rules(&webhook["rules"]))
    }

    /// From `matchConstraints` or `matchResources`, where having no rules narrows nothing.
    pub fn of_policy(spec: &Value) -> Self {
        let mut rules = rules(&spec["resourceRules"]);
        if rules.is_empty() {
            rules.push(Rule::everything());
        }
        Self::new(spec, rules)
    }

    fn new(spec: &Value, included: Vec<Rule>) -> Self {
        Self {
            rules: included,
            excluded: rules(&spec["excludeResourceRules"]),
            is_exact: spec["matchPolicy"] == "Exact",
            namespaces: LabelSelector::from_json(&spec["namespaceSelector"]),
            objects: LabelSelector::from_json(&spec["objectSelector"]),
        }
    }

    /// The version of the resource that matched. A selector's fault only counts if nothing else rules the request out.
    pub fn matches<'a>(&self, request: &Request<'a>) -> Result<Option<&'a Arc<Kind>>> {
        let kind = self.version_in(&self.rules, request).filter(|_| self.version_in(&self.excluded, request).is_none());
        if kind.is_none() {
            return Ok(None);
        }
        match (self.selects_namespace(request), self.selects_object(request)) {
            (Ok(false), _) | (_, Ok(false)) => Ok(None),
            (namespace, object) => namespace.and(object).map(|_| kind),
        }
    }

    fn version_in<'a>(&self, rules: &[Rule], request: &Request<'a>) -> Option<&'a Arc<Kind>> {
        let api = request.change.api;
        if rules.iter().any(|rule| rule.matches(request, &api.kind)) {
            return Some(&api.kind);
        }
        let versions: [&[Arc<Kind>]; 2] = match &api.definition {
            _ if self.is_exact => return None,
            Some(definition) => [&definition.kinds, &[]],
            None => [builtins(), system_kinds()],
        };
        let equivalents = versions.into_iter().flatten().filter(|kind| {
            kind.stored_as == api.kind.stored_as && request.change.subresource.is_none_or(|part| kind.has(part))
        });
        rules.iter().find_map(|rule| equivalents.clone().find(|kind| rule.matches(request, kind)))
    }

    fn selects_namespace(&self, request: &Request<'_>) -> Result<bool> {
        let (change, selector) = (request.change, self.namespaces.as_ref().map_err(Status::internal)?);
        if change.is(&NAMESPACES) {
            let is_whole = change.subresource.is_none() && !request.object.is_null();
            let namespace = if is_whole { &request.object } else { change.before() };
            return Ok(selector.matches(|label| namespace.label(label)));
        }
        if selector.is_empty() || !change.api.kind.namespaced {
            return Ok(true);
        }
        let namespace =
            request.namespace_record().ok_or_else(|| Status::not_found(&NAMESPACES, request.namespace()))?;
        Ok(selector.matches(|label| namespace.label(label)))
    }

    fn selects_object(&self, request: &Request<'_>) -> Result<bool> {
        let selector = self.objects.as_ref().map_err(Status::internal)?;
        let selects = |object: &Value| !object.is_null() && selector.matches(|label| object.label(label));
        Ok(selector.is_empty() || selects(&request.object) || selects(request.change.before()))
    }
}

fn rules(list: &Value) -> Vec<Rule> {
    list.items().iter().filter_map(|rule| Rule::deserialize(rule).ok()).collect()
}

impl Rule {
    fn everything() -> Self {
        let [operations, api_groups, api_versions, resources] = ["*", "*", "*", "*/*"].map(|all| vec![all.into()]);
        Self { operations, api_groups, api_versions, resources, ..Self::default() }
    }

    fn matches(&self, request: &Request<'_>, kind: &Kind) -> bool {
        let fits = |pattern: &str, actual: &str| pattern == "*" || pattern == actual;
        let lists = |patterns: &[SmolStr], actual: &str| patterns.iter().any(|pattern| fits(pattern, actual));
        let is_resource = |pattern: &SmolStr| {
            let (resource, subresource) = pattern.split_once('/').unwrap_or((pattern, ""));
            fits(resource, &kind.plural) && fits(subresource, request.subresource())
        };
        self.scope != if kind.namespaced { "Cluster" } else { "Namespaced" }
            && lists(&self.operations, request.operation())
            && lists(&self.api_groups, &kind.group)
            && lists(&self.api_versions, &kind.version)
            && self.resources.iter().any(is_resource)
            && (self.resource_names.is_empty() || self.resource_names.contains(&request.change.key.name))
    }
}
