//! Applies override policies to the manifest for one cluster.

mod budget;
mod containers;
mod image;
mod patch;
mod rule;

use std::fmt::{self, Display};

use serde_json::{Value, json};
use thiserror::Error;
use warren_meta::Object;
use warren_meta::wording::clip;

use self::budget::Budget;
use crate::api::override_policy::{ClusterOverridePolicy, OverridePolicy, OverrideSpec, Overriders};
use crate::error::MAX_MESSAGE_BYTES;

/// How the caller's selectors and affinities match.
pub struct Selection<'a, Selector, Affinity> {
    /// Returns the most specific match of the manifest by a policy's selectors, or `None` if none matches. A match by
    /// kind alone is 0, and those by labels and by name are higher.
    pub specificity: &'a Specificity<'a, Selector>,
    /// Returns whether an affinity matches the cluster that the manifest is for.
    pub matches_cluster: &'a dyn Fn(&Affinity) -> bool,
}

type Specificity<'a, Selector> = dyn Fn(&[Selector], &Value) -> Option<u8> + 'a;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PolicyKind {
    ClusterOverridePolicy,
    OverridePolicy,
}

impl Display for PolicyKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

/// A rule that was applied.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct AppliedOverride<'a> {
    pub kind: PolicyKind,
    pub policy: &'a str,
    /// Its index in `overrideRules`, or `None` for the overriders at the top of the spec.
    pub rule: Option<usize>,
    pub overriders: &'a Overriders,
}

#[derive(Debug, Clone, PartialEq, Eq, Error)]
#[error("the {kind} {policy} failed in {field}, at {path:?}: {cause}")]
pub struct OverrideError {
    pub kind: PolicyKind,
    pub policy: String,
    /// The policy's field, such as `spec.overrideRules[1].overriders.plaintext[0]`.
    pub field: String,
    /// A JSON pointer into the manifest.
    pub path: String,
    pub cause: String,
}

/// Returns the manifest after all rules that match it and its cluster, and those rules in the order of applying them.
/// Policies of other namespaces than the manifest's are ignored.
pub fn apply_overrides<'a, Selector: Default + 'a, Affinity: Default + 'a>(
    mut manifest: Value,
    cluster_policies: impl IntoIterator<Item = &'a ClusterOverridePolicy<Selector, Affinity>>,
    policies: impl IntoIterator<Item = &'a OverridePolicy<Selector, Affinity>>,
    selection: &Selection<'_, Selector, Affinity>,
) -> Result<(Value, Vec<AppliedOverride<'a>>), OverrideError> {
    // The namespace is the template's, so that a policy cannot hand a manifest to those of another.
    let namespaced = policies.into_iter().filter(|policy| policy.metadata.namespace == manifest.namespace());
    let namespaced = Vec::from_iter(namespaced.map(|policy| (policy.metadata.name.as_str(), &policy.spec)));
    let cluster_wide = cluster_policies.into_iter().map(|policy| (policy.metadata.name.as_str(), &policy.spec));

    let mut budget = Budget::default();
    let mut applied = Vec::new();
    for (kind, policies) in
        [(PolicyKind::ClusterOverridePolicy, cluster_wide.collect()), (PolicyKind::OverridePolicy, namespaced)]
    {
        for rule in matching_rules(kind, policies, &manifest, selection) {
            rule::apply(rule.overriders, &mut manifest, &mut budget).map_err(|failure| rule.failed(failure))?;
            applied.push(rule);
        }
    }
    // The budget has bounded the growth so far. Measuring after each rule would cost more than most rules do.
    if let Some(last) = applied.last() {
        rule::check_result(&manifest).map_err(|failure| last.failed(failure))?;
    }
    Ok((manifest, applied))
}

fn matching_rules<'a, Selector: Default, Affinity: Default>(
    kind: PolicyKind,
    policies: Vec<(&'a str, &'a OverrideSpec<Selector, Affinity>)>,
    manifest: &Value,
    selection: &Selection<'_, Selector, Affinity>,
) -> Vec<AppliedOverride<'a>> {
    let mut matching = Vec::new();
    for (name, spec) in policies {
        let selectors = &spec.resource_selectors;
        let specificity = if selectors.is_empty() { Some(0) } else { (selection.specificity)(selectors, manifest) };
        if let Some(specificity) = specificity {
            matching.push((specificity, name, spec));
        }
    }
    matching.sort_by_key(|(specificity, name, _)| (*specificity, *name));

    let is_target = |target: &Option<Affinity>| target.as_ref().is_none_or(selection.matches_cluster);
    let mut rules = Vec::new();
    for (_, policy, spec) in matching {
        if spec.override_rules.is_empty() && is_target(&spec.target_cluster) {
            rules.push(AppliedOverride { kind, policy, rule: None, overriders: &spec.overriders });
        }
        for (index, rule) in spec.override_rules.iter().enumerate() {
            if is_target(&rule.target_cluster) {
                rules.push(AppliedOverride { kind, policy, rule: Some(index), overriders: &rule.overriders });
            }
        }
    }
    rules
}

impl AppliedOverride<'_> {
    fn failed(&self, failure: rule::Failure) -> OverrideError {
        let rule = self.rule.map(|index| format!(".overrideRules[{index}]")).unwrap_or_default();
        OverrideError {
            kind: self.kind,
            policy: self.policy.into(),
            field: format!("spec{rule}.overriders{}", failure.overrider),
            path: failure.path,
            cause: clip(failure.cause, MAX_MESSAGE_BYTES),
        }
    }
}

/// Returns the key and value of the annotation in which a Work lists what one kind of policy did, if it did anything.
/// The value repeats the overriders, so it can be larger than an annotation may be.
pub fn applied_annotation(applied: &[AppliedOverride<'_>], kind: PolicyKind) -> Option<(&'static str, String)> {
    let mut rules = Vec::from_iter(applied.iter().filter(|rule| rule.kind == kind));
    if rules.is_empty() {
        return None;
    }
    rules.sort_by_key(|rule| rule.policy);
    let items = rules.iter().map(|rule| json!({"policyName": rule.policy, "overriders": rule.overriders}));
    let key = match kind {
        PolicyKind::ClusterOverridePolicy => "policy.karmada.io/applied-cluster-overrides",
        PolicyKind::OverridePolicy => "policy.karmada.io/applied-overrides",
    };
    Some((key, Value::from_iter(items).to_string()))
}
