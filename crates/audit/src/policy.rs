//! Kubernetes' audit policy: the first rule that matches a request says how much of it is recorded.

use anyhow::{Result, ensure};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use warren_meta::yaml;

/// Their bodies hold credentials, so no rule records more than their metadata.
const CONFIDENTIAL: [(&str, &str, &str); 3] =
    [("", "secrets", ""), ("", "serviceaccounts", "token"), ("authentication.k8s.io", "tokenreviews", "")];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Level {
    None,
    Metadata,
    Request,
    RequestResponse,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stage {
    RequestReceived,
    ResponseStarted,
    ResponseComplete,
    Panic,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Policy {
    api_version: String,
    kind: String,
    #[serde(default, rename = "metadata")]
    _metadata: IgnoredAny,
    rules: Vec<Rule>,
    #[serde(default)]
    omit_stages: Vec<Stage>,
    #[serde(default)]
    omit_managed_fields: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Rule {
    level: Level,
    #[serde(default)]
    users: Vec<String>,
    #[serde(default)]
    user_groups: Vec<String>,
    #[serde(default)]
    verbs: Vec<String>,
    #[serde(default)]
    resources: Vec<Resources>,
    #[serde(default)]
    namespaces: Vec<String>,
    #[serde(default, rename = "nonResourceURLs")]
    paths: Vec<String>,
    #[serde(default)]
    omit_stages: Vec<Stage>,
    omit_managed_fields: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
struct Resources {
    group: String,
    resources: Vec<String>,
    resource_names: Vec<String>,
}

/// What a policy can tell requests apart by. Either `resource` or `path` is set.
#[derive(Default)]
pub struct Asked<'a> {
    pub user: &'a str,
    pub groups: &'a [String],
    pub verb: &'a str,
    pub group: &'a str,
    pub resource: &'a str,
    pub subresource: &'a str,
    pub namespace: &'a str,
    pub name: &'a str,
    pub path: Option<&'a str>,
}

pub struct Treatment {
    pub level: Level,
    pub omitted_stages: Vec<Stage>,
    pub omits_managed_fields: bool,
}

impl Policy {
    pub fn parse(file: &[u8]) -> Result<Self> {
        let policy: Self = yaml::parse_as(file)?;
        ensure!(policy.api_version == "audit.k8s.io/v1", "apiVersion must be audit.k8s.io/v1");
        ensure!(policy.kind == "Policy", "kind must be Policy");
        ensure!(!policy.rules.is_empty(), "rules may not be empty");
        for (at, rule) in policy.rules.iter().enumerate() {
            ensure!(
                rule.paths.is_empty() || (rule.resources.is_empty() && rule.namespaces.is_empty()),
                "rules[{at}].nonResourceURLs cannot be combined with resources or namespaces"
            );
            ensure!(
                rule.resources.iter().all(|listed| listed.resource_names.is_empty() || !listed.resources.is_empty()),
                "rules[{at}].resources: resourceNames needs resources"
            );
        }
        Ok(policy)
    }

    pub fn records_answers(&self) -> bool {
        self.rules.iter().any(|rule| rule.level == Level::RequestResponse)
    }

    /// `None` if the request is not recorded.
    pub fn treatment(&self, asked: &Asked<'_>) -> Option<Treatment> {
        let rule = self.rules.iter().find(|rule| rule.matches(asked)).filter(|rule| rule.level != Level::None)?;
        let is_confidential = CONFIDENTIAL.contains(&(asked.group, asked.resource, asked.subresource));
        Some(Treatment {
            level: if is_confidential { Level::Metadata } else { rule.level },
            omitted_stages: [&*self.omit_stages, &rule.omit_stages].concat(),
            omits_managed_fields: rule.omit_managed_fields.unwrap_or(self.omit_managed_fields),
        })
    }
}

fn admits(listed: &[String], test: impl Fn(&str) -> bool) -> bool {
    listed.is_empty() || listed.iter().any(|item| test(item))
}

impl Rule {
    fn matches(&self, asked: &Asked<'_>) -> bool {
        let is_on_target = match asked.path {
            Some(path) => {
                let covers = |own: &str| own.strip_suffix('*').map_or(own == path, |start| path.starts_with(start));
                self.resources.is_empty() && self.namespaces.is_empty() && admits(&self.paths, covers)
            }
            None => {
                self.paths.is_empty()
                    && admits(&self.namespaces, |namespace| namespace == asked.namespace)
                    && (self.resources.is_empty() || self.resources.iter().any(|listed| listed.matches(asked)))
            }
        };
        is_on_target
            && admits(&self.users, |user| user == asked.user)
            && admits(&self.user_groups, |group| asked.groups.iter().any(|own| own == group))
            && admits(&self.verbs, |verb| verb == asked.verb)
    }
}

impl Resources {
    fn matches(&self, asked: &Asked<'_>) -> bool {
        let covers = |own: &str| match own.split_once('/') {
            None => own == "*" || (own == asked.resource && asked.subresource.is_empty()),
            Some((resource, "*")) => resource == asked.resource,
            Some((resource, subresource)) => {
                subresource == asked.subresource && ["*", asked.resource].contains(&resource)
            }
        };
        ["*", asked.group].contains(&self.group.as_str())
            && admits(&self.resources, covers)
            && admits(&self.resource_names, |name| name == asked.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn policy(rules: &str) -> Result<Policy> {
        Policy::parse(format!("\u{feff}apiVersion: audit.k8s.io/v1\r\nkind: Policy\r\nrules: [{rules}]\r\n").as_bytes())
    }

    #[test]
    fn the_first_rule_that_matches_decides() {
        let policy = policy(
            "{level: None, users: [robot]}, {level: Request, resources: [{resources: ['*/status']}]}, \
             {level: RequestResponse, namespaces: [a], verbs: [get]}, {level: Metadata, nonResourceURLs: ['/open*']}",
        );
        let policy = policy.unwrap();
        let level = |asked| policy.treatment(&asked).map(|treatment| treatment.level);
        let get = || Asked { verb: "get", resource: "configmaps", namespace: "a", ..Asked::default() };
        assert_eq!(level(get()), Some(Level::RequestResponse));
        assert_eq!(level(Asked { user: "robot", ..get() }), None);
        assert_eq!(level(Asked { namespace: "b", ..get() }), None);
        assert_eq!(level(Asked { subresource: "status", ..get() }), Some(Level::Request));
        assert_eq!(level(Asked { resource: "secrets", ..get() }), Some(Level::Metadata));
        assert_eq!(level(Asked { path: Some("/openapi"), ..Asked::default() }), Some(Level::Metadata));
        assert_eq!(level(Asked { path: Some("/api"), ..Asked::default() }), None);
    }

    #[test]
    fn a_mistake_is_named() {
        for (rules, named) in [("", "rules"), ("{level: All}", "All"), ("{level: None, verb: [get]}", "verb")] {
            assert!(policy(rules).err().unwrap().to_string().contains(named), "{rules}");
        }
    }
}
