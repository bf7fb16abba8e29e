//! A role, and what each of its rules allows.

use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize};
use warren_budget::{Slot, Weighed};
use warren_meta::{ClusterName, SmolStr};
use warren_store::Record;

use crate::Action;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Role {
    #[serde(deserialize_with = "null_as_empty")]
    pub rules: Vec<Rule>,
}

/// A larger role is parsed off the I/O threads, and never stays with its record.
const SMALL_ROLE_BYTES: usize = 4096;

/// What stays with a role's record.
enum Memo {
    Parsed(Option<Arc<Role>>),
    InCache(Slot<Option<Arc<Role>>>),
}

impl Role {
    /// A role that cannot be read counts as missing: it grants nothing, and binding it needs the verb `bind`.
    pub fn of(record: &Record) -> Option<Arc<Self>> {
        match &*record.memo(Self::memo) {
            Memo::Parsed(role) => role.clone(),
            Memo::InCache(slot) => Option::clone(&slot.get_or_make(&record.key().cluster, || Self::parse(record))),
        }
    }

    /// The bootstrap roles stay, and so do small ones that take little more than their JSON.
    fn memo(record: &Record) -> Memo {
        let is_bootstrap = record.key().cluster == ClusterName::ADMIN;
        let parsed = (is_bootstrap || record.size() <= SMALL_ROLE_BYTES).then(|| Self::parse(record));
        match parsed.filter(|parsed| is_bootstrap || parsed.bytes <= 2 * record.size() as u64) {
            Some(parsed) => Memo::Parsed(parsed.value),
            None => Memo::InCache(Slot::default()),
        }
    }

    fn parse(record: &Record) -> Weighed<Option<Arc<Self>>> {
        let mut role = record.parse::<Self>().ok();
        let mut bytes = 0;
        for rule in role.iter_mut().flat_map(|role| &mut role.rules) {
            let Rule { verbs, api_groups, resources, resource_names, paths } = rule;
            for list in [verbs, api_groups, resources, resource_names, paths] {
                list.shrink_to_fit();
                let long_texts = list.iter().filter(|text| text.is_heap_allocated()).map(|text| text.len() + 16);
                bytes += size_of_val(&list[..]) + long_texts.sum::<usize>();
            }
        }
        bytes += role.as_ref().map_or(0, |role| role.rules.capacity() * size_of::<Rule>());
        Weighed { value: role.map(Arc::new), bytes: bytes as u64 }
    }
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
