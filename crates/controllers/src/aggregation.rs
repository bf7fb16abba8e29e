//! Fills a ClusterRole that has an `aggregationRule` with the rules of the roles that it selects.

use std::collections::HashSet;

use serde::Deserialize;
use serde::de::IgnoredAny;
use warren_apis::k8s::rbac::ClusterRole;
use warren_meta::well_known::resources::CLUSTER_ROLES;
use warren_meta::{Key, Result};
use warren_store::{Record, Term};

use crate::cluster::{Cluster, local_term};
use crate::context::{Context, edit};
use crate::controller::{Changed, Controller, Next};

/// The term of the roles that aggregate others.
const AGGREGATES: [&str; 1] = ["aggregates"];

pub(crate) fn index(record: &Record, terms: &mut Vec<Term>) {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct RuleOnly {
        aggregation_rule: Option<IgnoredAny>,
    }
    if record.key().resource == CLUSTER_ROLES
        && record.parse::<RuleOnly>().is_ok_and(|role| role.aggregation_rule.is_some())
    {
        terms.push(local_term(&record.key().cluster, &AGGREGATES));
    }
}

pub(crate) struct Aggregation;

impl Controller for Aggregation {
    fn name(&self) -> &'static str {
        "clusterrole-aggregation"
    }

    fn wake(&self, cluster: Cluster<'_>, change: Changed<'_>, wake: &mut dyn FnMut(&Key)) {
        if change.key().resource == CLUSTER_ROLES {
            cluster.lookup(&AGGREGATES).for_each(|role| wake(role.key()));
        }
    }

    fn reconcile(&self, context: &mut Context<'_>, key: &Key) -> Result<Next> {
        let Some(record) = context.cluster.get(key) else { return Ok(Next::Done) };
        let mut role = edit::<ClusterRole>(record)?;
        let Some(aggregation) = &role.aggregation_rule else { return Ok(Next::Done) };
        let mut others = Vec::from_iter(context.cluster.list(&CLUSTER_ROLES).filter(|other| other.key() != key));
        let mut rules = Vec::new();
        let mut seen = HashSet::new();
        for selector in &aggregation.cluster_role_selectors {
            let selector = selector.compile()?;
            // A role is parsed once, however many selectors choose it.
            for other in others.extract_if(.., |other| selector.matches(|label| other.label(label))) {
                let offered = other.parse::<ClusterRole>()?.rules.unwrap_or_default();
                rules.extend(offered.into_iter().filter(|rule| seen.insert(rule.to_string())));
            }
        }
        // Roles that select each other would otherwise reorder each other's rules for ever.
        if role.rules.iter().flatten().map(ToString::to_string).collect::<HashSet<_>>() == seen {
            return Ok(Next::Done);
        }
        role.rules = Some(rules).filter(|rules| !rules.is_empty());
        context.update(record, &role)?;
        Ok(Next::Done)
    }
}
