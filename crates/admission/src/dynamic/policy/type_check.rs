//! Checks a ValidatingAdmissionPolicy's expressions against the schemas of the kinds that it names.

use std::collections::BTreeMap;
use std::sync::Arc;

use warren_apis::k8s::admission::ExpressionWarning;
use warren_apis::{Kind, admission_env};
use warren_catalog::View;
use warren_meta::wording::group_version_kind;
use warren_meta::{ClusterName, Resource, Result};
use warren_schema::cel::Returns;
use warren_store::{Loaded, Record, Snapshot};

use super::compiled::with_variables;
use super::params::param_api;
use crate::dynamic::configuration::PolicySpec;
use crate::spec::WithSpec;

const MAX_KINDS: usize = 10;
/// The most combinations of group, version and resource that are looked up.
const MAX_LOOKUPS: usize = 1000;
const MAX_WARNINGS: usize = 32;
const MAX_WARNING_BYTES: usize = 4 << 10;

/// Returns `status.typeChecking.expressionWarnings` for a policy.
pub fn type_warnings(state: &Snapshot, policy: &Record) -> Result<Vec<ExpressionWarning>> {
    let cluster = &policy.key().cluster;
    let spec = &policy.parse::<WithSpec<PolicySpec>>()?.spec.unwrap_or_default();
    // One environment serves all the kinds, so that each expression is parsed once.
    let mut env = admission_env(spec.param_kind.is_some()).for_types_alone();
    if let Some(kind) = &spec.param_kind
        && let Ok(params) = param_api(kind, state, cluster)?
    {
        env = env.without("params").with_typed("params", &params.kind.schema());
    }
    let sources = spec.validations.iter().enumerate().flat_map(|(index, validation)| {
        let message = validation.message_expression.as_ref().map(|source| ((index, "messageExpression"), source));
        [((index, "expression"), &validation.expression)].into_iter().chain(message)
    });
    let mut problems: BTreeMap<(usize, &str), Vec<String>> = BTreeMap::new();
    for (name, kind) in named_kinds(state, cluster, spec)? {
        for object in ["object", "oldObject"] {
            env = env.without(object).with_typed(object, &kind.schema());
        }
        env = with_variables(env.without_variables(), spec);
        let found =
            sources.clone().filter_map(|(field, source)| Some((field, env.compile(source, Returns::Any).err()?)));
        for (field, problem) in found.take(MAX_WARNINGS) {
            let problem = problem.trim_start_matches("compilation failed: ");
            problems.entry(field).or_default().push(format!("{name}: {}\n", clipped(problem)));
        }
    }
    let warnings = problems.into_iter().take(MAX_WARNINGS).map(|((index, field), problems)| ExpressionWarning {
        field_ref: format!("spec.validations[{index}].{field}"),
        warning: clipped(&problems.join("\n")).into(),
    });
    Ok(warnings.collect())
}

fn clipped(warning: &str) -> &str {
    &warning[..warning.floor_char_boundary(MAX_WARNING_BYTES)]
}

/// Returns the kinds that the policy's rules name. Wildcards and subresources name none.
fn named_kinds(state: &Snapshot, cluster: &ClusterName, spec: &PolicySpec) -> Loaded<BTreeMap<String, Arc<Kind>>> {
    let view = View::Cluster(cluster.clone());
    let named = spec.match_constraints.resource_rules.iter().flat_map(|rule| {
        let versions = rule.api_groups.iter().flat_map(|group| rule.api_versions.iter().map(move |v| (group, v)));
        versions.flat_map(|(group, version)| {
            rule.resources.iter().map(move |plural| (Resource::new(group, plural), version))
        })
    });
    let mut kinds = BTreeMap::new();
    for (resource, version) in named.take(MAX_LOOKUPS) {
        let Some(api) = view.api(state, &resource, version)? else { continue };
        kinds.insert(group_version_kind(&api.kind.api_version, &api.kind.kind), api.kind);
        if kinds.len() == MAX_KINDS {
            break;
        }
    }
    Ok(kinds)
}
