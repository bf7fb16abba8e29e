//! A role, and what each of its rules allows.

use serde::{Deserialize, Deserializer, Serialize};
use warren_meta::SmolStr;

use crate::Action;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Role {
    #[serde(deserialize_with = "null_as_empty")]
    pub rules: Vec<Rule>,
}

/// As in Kubernetes, a role without rules is stored with `rules: null`.
fn null_as_empty<'de, D: Deserializer<'de>>(rules: D) -> Result<Vec<Rule>, D::Error> {
    Option::deserialize(rules).map(Option::unwrap_or_default)
}

/// Kubernetes' `PolicyRule`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Rule {
    pub verbs: Vec<SmolStr>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub api_groups: Vec<SmolStr>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub resources: Vec<SmolStr>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub resource_names: Vec<SmolStr>,
    #[serde(rename = "nonResourceURLs", skip_serializing_if = "Vec::is_empty")]
    pub paths: Vec<SmolStr>,
}

impl Rule {
    pub fn allows(&self, action: &Action<'_>) -> bool {
        let lists = |allowed: &[SmolStr], wanted: &str| allowed.iter().any(|item| item == "*" || item == wanted);
        if !lists(&self.verbs, action.verb) {
            return false;
        }
        if let Some(path) = action.path {
            let covers =
                |own: &SmolStr| own == path || (own.ends_with('*') && path.starts_with(own.trim_end_matches('*')));
            return self.paths.iter().any(covers);
        }
        let covers = |own: &SmolStr| match own.split_once('/') {
            None => own == "*" || (own == action.resource && action.subresource.is_empty()),
            Some((resource, subresource)) => {
                !subresource.is_empty()
                    && subresource == action.subresource
                    && (resource == "*" || resource == action.resource)
            }
        };
        lists(&self.api_groups, action.group)
            && self.resources.iter().any(covers)
            && (self.resource_names.is_empty()
                || (action.name != Self::ANY_NAME && self.resource_names.iter().any(|name| name == action.name)))
    }

    /// Every single thing that the rule allows. A wildcard stays one, so only a wildcard covers it.
    pub(crate) fn actions(&self) -> impl Iterator<Item = Action<'_>> {
        self.verbs.iter().flat_map(move |verb| {
            let on_resources = self.api_groups.iter().flat_map(move |group| {
                self.resources.iter().flat_map(move |resource| {
                    let (resource, subresource) = resource.split_once('/').unwrap_or((resource, ""));
                    let any = self.resource_names.is_empty().then_some(Self::ANY_NAME);
                    let names = self.resource_names.iter().map(SmolStr::as_str).chain(any);
                    names.map(move |name| Action { verb, group, resource, subresource, name, ..Action::default() })
                })
            });
            on_resources.chain(self.paths.iter().map(move |path| Action::on_path(verb, path)))
        })
    }

    /// Stands for every name. A rule with names never covers it.
    pub(crate) const ANY_NAME: &str = "/";

    /// Every string that [`Rule::allows`] may compare.
    pub(crate) fn strings(&self) -> impl Iterator<Item = &SmolStr> {
        [&self.verbs, &self.api_groups, &self.resources, &self.resource_names, &self.paths].into_iter().flatten()
    }
}
