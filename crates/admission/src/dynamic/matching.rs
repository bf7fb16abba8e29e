//! Which requests a webhook, policy or binding applies to, and in which version it wants them.

use std::sync::Arc;

use serde_json::Value;
use warren_apis::{Kind, builtins, system_kinds};
use warren_meta::well_known::resources::NAMESPACES;
use warren_meta::{LabelSelector, Object, Result, SmolStr, Status};

use super::configuration::{MatchPolicy, MatchResources, ResourceRule, RuleScope, WebhookSpec};
use super::request::AdmissionRequest;

pub(super) struct RequestMatcher {
    rules: Vec<ResourceRule>,
    excluded: Vec<ResourceRule>,
    is_exact: bool,
    namespaces: Result<LabelSelector>,
    objects: Result<LabelSelector>,
}

impl RequestMatcher {
    pub fn of_webhook(webhook: &WebhookSpec) -> Self {
        Self {
            rules: webhook.rules.clone(),
            excluded: Vec::new(),
            is_exact: webhook.match_policy == MatchPolicy::Exact,
            namespaces: webhook.namespace_selector.compile(),
            objects: webhook.object_selector.compile(),
        }
    }

    /// In a policy or its binding, having no rules narrows nothing.
    pub fn of_policy(spec: &MatchResources) -> Self {
        Self {
            rules: if spec.resource_rules.is_empty() {
                vec![rule_for_everything()]
            } else {
                spec.resource_rules.clone()
            },
            excluded: spec.exclude_resource_rules.clone(),
            is_exact: spec.match_policy == MatchPolicy::Exact,
            namespaces: spec.namespace_selector.compile(),
            objects: spec.object_selector.compile(),
        }
    }

    /// Returns the version of the resource that matched. A selector's fault counts only if nothing else rules the
    /// request out.
    pub fn matches<'a>(&self, request: &AdmissionRequest<'a>) -> Result<Option<&'a Arc<Kind>>> {
        let kind = self.version_in(&self.rules, request).filter(|_| self.version_in(&self.excluded, request).is_none());
        if kind.is_none() {
            return Ok(None);
        }
        match (self.selects_namespace(request), self.selects_object(request)) {
            (Ok(false), _) | (_, Ok(false)) => Ok(None),
            (namespace, object) => namespace.and(object).map(|_| kind),
        }
    }

    fn version_in<'a>(&self, rules: &[ResourceRule], request: &AdmissionRequest<'a>) -> Option<&'a Arc<Kind>> {
        let api = request.change.api;
        if rules.iter().any(|rule| rule_matches(rule, request, &api.kind)) {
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
        rules.iter().find_map(|rule| equivalents.clone().find(|kind| rule_matches(rule, request, kind)))
    }

    fn selects_namespace(&self, request: &AdmissionRequest<'_>) -> Result<bool> {
        let change = request.change;
        let selector = self.namespaces.as_ref().map_err(Status::internal)?;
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

    fn selects_object(&self, request: &AdmissionRequest<'_>) -> Result<bool> {
        let selector = self.objects.as_ref().map_err(Status::internal)?;
        let selects = |object: &Value| !object.is_null() && selector.matches(|label| object.label(label));
        Ok(selector.is_empty() || selects(&request.object) || selects(request.change.before()))
    }
}

fn rule_for_everything() -> ResourceRule {
    let [operations, api_groups, api_versions, resources] = ["*", "*", "*", "*/*"].map(|all| vec![all.into()]);
    ResourceRule { operations, api_groups, api_versions, resources, ..ResourceRule::default() }
}

fn rule_matches(rule: &ResourceRule, request: &AdmissionRequest<'_>, kind: &Kind) -> bool {
    let fits = |pattern: &str, actual: &str| pattern == "*" || pattern == actual;
    let lists = |patterns: &[SmolStr], actual: &str| patterns.iter().any(|pattern| fits(pattern, actual));
    let is_resource = |pattern: &SmolStr| {
        let (resource, subresource) = pattern.split_once('/').unwrap_or((pattern, ""));
        fits(resource, &kind.plural) && fits(subresource, request.subresource())
    };
    let is_in_scope = match rule.scope {
        RuleScope::Any => true,
        RuleScope::Cluster => !kind.namespaced,
        RuleScope::Namespaced => kind.namespaced,
    };
    is_in_scope
        && lists(&rule.operations, request.operation())
        && lists(&rule.api_groups, &kind.group)
        && lists(&rule.api_versions, &kind.version)
        && rule.resources.iter().any(is_resource)
        && (rule.resource_names.is_empty() || rule.resource_names.contains(&request.change.key.name))
}
