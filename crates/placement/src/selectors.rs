//! Which templates a policy's `resourceSelectors` select.

use warren_apis::typed::PartialObject;
use warren_meta::{LabelSelector, Result};

use crate::kinds::propagation::ResourceSelector;

/// How narrowly a selector names a template. A later variant beats an earlier one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Specificity {
    Kind,
    Labels,
    Name,
}

/// Selectors in the form that tests many templates.
#[derive(Debug, Clone)]
pub struct ResourceSelectors {
    policy_namespace: String,
    selectors: Vec<(ResourceSelector, Option<LabelSelector>)>,
}

impl ResourceSelectors {
    /// The namespace is empty for a cluster-wide policy.
    pub fn compile(selectors: &[ResourceSelector], policy_namespace: &str) -> Result<Self> {
        let mut compiled = Vec::new();
        for selector in selectors {
            let labels = match &selector.label_selector {
                Some(labels) if selector.name.is_empty() => Some(labels.compile()?),
                _ => None,
            };
            compiled.push((selector.clone(), labels));
        }
        Ok(Self { policy_namespace: policy_namespace.into(), selectors: compiled })
    }

    /// Returns the most specific match, or `None` if no selector matches.
    pub fn specificity(&self, template: &PartialObject) -> Option<Specificity> {
        if !self.policy_namespace.is_empty() && self.policy_namespace != template.metadata.namespace {
            return None;
        }
        self.selectors.iter().filter_map(|(selector, labels)| match_one(selector, labels.as_ref(), template)).max()
    }
}

fn match_one(
    selector: &ResourceSelector,
    labels: Option<&LabelSelector>,
    template: &PartialObject,
) -> Option<Specificity> {
    let metadata = &template.metadata;
    if selector.api_version != template.api_version || selector.kind != template.kind {
        return None;
    }
    if !selector.namespace.is_empty() && selector.namespace != metadata.namespace {
        return None;
    }
    if !selector.name.is_empty() {
        return (selector.name == metadata.name).then_some(Specificity::Name);
    }
    match labels {
        Some(labels) => labels.matches(|key| metadata.label(key)).then_some(Specificity::Labels),
        None => Some(Specificity::Kind),
    }
}
