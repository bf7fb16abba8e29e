//! Fills a ClusterRole that has an `aggregationRule` with the rules of the roles that it selects.

use std::collections::HashSet;

use serde::Deserialize;
use warren_apis::k8s::rbac::{AggregationRule, ClusterRole};
use warren_apis::kcp::common;
use warren_meta::well_known::resources::CLUSTER_ROLES;
use warren_meta::{Key, LabelSelector, Result, SmolStr};
use warren_store::{Record, Term};

use crate::audience::Cursor;
use crate::cluster::Cluster;
use crate::context::{Context, edit};
use crate::controller::{Changed, Controller, Next};
use crate::wakes::Wakes;
use crate::warning::Warning;

/// The JSON of the roles that one role takes rules from. Those beyond it are left out.
const MAX_SELECTED_BYTES: usize = 3 << 20;
/// The term of the roles with a selector that names no label in `matchLabels`, and so may select any role.
const SELECTS_ANY: [&str; 1] = ["aggregates any"];

/// Returns the term of the roles with a selector whose first label is this one.
fn selects_term<'a>(label: &'a str, value: &'a str) -> [&'a str; 3] {
    ["aggregates", label, value]
}

/// Returns the term of the roles that have this label.
fn label_term<'a>(label: &'a str, value: &'a str) -> [&'a str; 3] {
    ["role label", label, value]
}

/// Returns a label that every selected role must have.
fn first_label(selector: &common::LabelSelector) -> Option<(&String, &String)> {
    selector.match_labels.as_ref()?.first_key_value()
}

/// Returns a role's aggregation rule, without building its rules.
fn rule_of(role: &Record) -> Result<Option<AggregationRule>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct RuleOnly {
        aggregation_rule: Option<AggregationRule>,
    }
    Ok(role.parse::<RuleOnly>()?.aggregation_rule)
}

pub(crate) fn index(record: &Record, terms: &mut Vec<Term>) {
    if record.key().resource != CLUSTER_ROLES {
        return;
    }
    terms.extend(record.labels().iter().map(|(label, value)| Term::new(&label_term(label, value))));
    for selector in rule_of(record).ok().flatten().iter().flat_map(|rule| &rule.cluster_role_selectors) {
        terms.push(match first_label(selector) {
            Some((label, value)) => Term::new(&selects_term(label, value)),
            None => Term::new(&SELECTS_ANY),
        });
    }
}

pub(crate) struct Aggregation;

impl Controller for Aggregation {
    fn name(&self) -> &'static str {
        "clusterrole-aggregation"
    }

    fn wake(&self, cluster: Cluster<'_>, change: Changed<'_>, wakes: &mut Wakes<'_>) {
        if change.key().resource != CLUSTER_ROLES {
            return;
        }
        wakes.key(change.key());
        wakes.all(cluster.filed_under(&SELECTS_ANY));
        for (label, value) in change.previous.into_iter().chain([change.record]).flat_map(Record::labels) {
            wakes.all(cluster.filed_under(&selects_term(label, value)));
        }
    }

    fn reconcile(&self, context: &mut Context<'_>, key: &Key) -> Result<Next> {
        let cluster = context.cluster;
        let Some(record) = cluster.get(key) else { return Ok(Next::Done) };
        let Some(AggregationRule { cluster_role_selectors: given }) = rule_of(record)? else { return Ok(Next::Done) };
        let selectors = given.iter().map(common::LabelSelector::compile).collect::<Result<Vec<_>>>()?;
        let Some(selected) = select(context, record, &given, &selectors) else { return Ok(Next::Again) };

        let mut rules = Vec::new();
        let mut seen = HashSet::new();
        let mut bytes = 0;
        for (selector, name) in selected {
            // The role may have changed since the turn that found it.
            let other = cluster.find(&CLUSTER_ROLES, "", &name);
            let Some(other) = other.filter(|other| selectors[selector].matches(|label| other.label(label))) else {
                continue;
            };
            bytes += other.size();
            if bytes > MAX_SELECTED_BYTES {
                let message = format!(
                    "The selected roles have more than {MAX_SELECTED_BYTES} bytes, which is the limit. {name} and \
                     those after it are left out"
                );
                let warning = Warning { component: self.name(), reason: "TooManyRoles", message, topic: "selected" };
                warning.record(context, record)?;
                break;
            }
            let offered = other.parse::<ClusterRole>()?.rules.unwrap_or_default();
            rules.extend(offered.into_iter().filter(|rule| seen.insert(rule.to_string())));
        }
        let mut role = edit::<ClusterRole>(record)?;
        // Roles that select each other would otherwise reorder each other's rules for ever.
        if role.rules.iter().flatten().map(ToString::to_string).collect::<HashSet<_>>() == seen {
            return Ok(Next::Done);
        }
        // A role that cannot take all its new rules still loses those that were withdrawn.
        if context.is_retry {
            role.rules.iter_mut().for_each(|held| held.retain(|rule| seen.contains(&rule.to_string())));
            if role.is_changed() {
                return context.update(record, &role).map(|()| Next::Again);
            }
        }
        role.rules = Some(rules).filter(|rules| !rules.is_empty());
        context.update(record, &role).map(|()| Next::Done)
    }
}

/// How far the search for the selected roles has come.
#[derive(Clone, Default)]
struct Search {
    /// The version of the role whose selectors it follows.
    version: u64,
    selector: usize,
    after: Option<Cursor>,
    /// Each role, with the first selector that chose it. A copy shares what it does not change.
    found: imbl::OrdMap<SmolStr, usize>,
}

/// Returns the names of the selected roles, each with its selector, in order. `None` means that the turn ended first.
fn select(
    context: &mut Context<'_>,
    role: &Record,
    given: &[common::LabelSelector],
    selectors: &[LabelSelector],
) -> Option<Vec<(usize, SmolStr)>> {
    let cluster = context.cluster;
    let version = role.version();
    let resumed = context.resumed::<Search>().filter(|search| search.version == version);
    let Search { selector: first, mut after, mut found, .. } = resumed.unwrap_or_default();
    for (selector, (given, compiled)) in given.iter().zip(selectors).enumerate().skip(first) {
        let candidates = match first_label(given) {
            Some((label, value)) => cluster.filed_under(&label_term(label, value)),
            None => cluster.all_of(&CLUSTER_ROLES),
        };
        let start = after.take();
        let mut last = None;
        for other in candidates.records(cluster.records(), start.as_ref()) {
            if !context.has_time_for(0) {
                context.pause(Search { version, selector, after: last.map(Cursor::at).or(start.clone()), found });
                return None;
            }
            if other.key() != role.key() && compiled.matches(|label| other.label(label)) {
                found.entry(other.key().name.clone()).or_insert(selector);
            }
            last = Some(&**other);
        }
    }
    let mut selected = Vec::from_iter(found.into_iter().map(|(name, selector)| (selector, name)));
    selected.sort_unstable();
    Some(selected)
}
