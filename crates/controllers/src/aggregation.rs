//! Fills a ClusterRole that has an `aggregationRule` with the rules of the roles that it selects.

use std::collections::HashSet;

use serde_json::Value;
use warren_meta::well_known::resources::CLUSTER_ROLES;
use warren_meta::{ClusterName, Key, LabelSelector, Object, Result};
use warren_registry::Plan;
use warren_store::{Record, Snapshot, Term};

use crate::controller::{Changed, Controller, Next};

fn term(cluster: &ClusterName) -> Term {
    Term::new(&["aggregates", cluster.as_str()])
}

pub(crate) fn index(record: &Record, terms: &mut Vec<Term>) {
    if record.key().resource == CLUSTER_ROLES && record.value()["aggregationRule"].is_object() {
        terms.push(term(&record.key().cluster));
    }
}

pub(crate) struct Aggregation;

impl Controller for Aggregation {
    fn name(&self) -> &'static str {
        "clusterrole-aggregation"
    }

    fn wake(&self, state: &Snapshot, change: Changed<'_>, wake: &mut dyn FnMut(&Key)) {
        if change.key().resource == CLUSTER_ROLES {
            state.lookup(term(&change.key().cluster)).for_each(|role| wake(role.key()));
        }
    }

    fn reconcile(&self, plan: &mut Plan<'_>, key: &Key) -> Result<Next> {
        let Some(record) = plan.state.get(key) else { return Ok(Next::Done) };
        let mut role = record.value();
        if !role["aggregationRule"].is_object() {
            return Ok(Next::Done);
        }
        let (mut rules, mut seen) = (Vec::new(), HashSet::new());
        let mut others: Vec<_> =
            plan.state.list(&key.cluster, &CLUSTER_ROLES, None).filter(|other| other.key() != key).collect();
        for selector in role["aggregationRule"]["clusterRoleSelectors"].items() {
            let selector = LabelSelector::from_json(selector)?;
            // A role is parsed once, however many selectors choose it.
            for other in others.extract_if(.., |other| selector.matches(|label| other.label(label))) {
                rules.extend(
                    other.value()["rules"].items().iter().filter(|rule| seen.insert(rule.to_string())).cloned(),
                );
            }
        }
        // Roles that select each other would otherwise reorder each other's rules for ever.
        if role["rules"].items().iter().map(Value::to_string).collect::<HashSet<_>>() == seen {
            return Ok(Next::Done);
        }
        role["rules"] = if rules.is_empty() { Value::Null } else { rules.into() };
        plan.update(record, role).map(|()| Next::Done)
    }
}
