//! Checks a ValidatingAdmissionPolicy's expressions against the schemas of the kinds that it names.

use std::collections::BTreeMap;
use std::sync::Arc;

use warren_apis::k8s::admission::ExpressionWarning;
use warren_apis::{Kind, admission_env};
use warren_catalog::View;
use warren_meta::wording::group_version_kind;
use warren_meta::{ClusterName, Resource, Result};
use warren_schema::cel::{Env, Returns};
use warren_store::{Record, Snapshot};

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
    let mut base = admission_env(spec.param_kind.is_some());
    if let Some(params) = spec.param_kind.as_ref().and_then(|kind| param_api(kind, state, cluster).ok()) {
        base = base.without("params").with_typed("params", params.kind.schema());
    }
    let typed = |(name, kind): (String, Arc<Kind>)| {
        let env = ["object", "oldObject"]
            .iter()
            .fold(base.clone(), |env, name| env.without(name).with_typed(name, kind.schema()));
        (name, with_variables(env, spec))
    };
    let mut envs: Vec<(String, Env)> = named_kinds(state, cluster, spec).into_iter().map(typed).collect();
    let sources = spec.validations.iter().enumerate().flat_map(|(index, validation)| {
        let message = validation.message_expression.as_ref().map(|source| (index, "messageExpression", source));
        [(index, "expression", &validation.expression)].into_iter().chain(message)
    });
    let warnings = sources.filter_map(|(index, field, source)| {
        let problems = envs.iter_mut().filter_map(|(kind, env)| {
            let problem = env.compile(source, Returns::Any).err()?;
            Some(format!("{kind}: {}\n", problem.trim_start_matches("compilation failed: ")))
        });
        let warning = problems.collect::<Vec<_>>().join("\n");
        let warning = &warning[..warning.floor_char_boundary(MAX_WARNING_BYTES)];
        (!warning.is_empty()).then(|| ExpressionWarning {
            field_ref: format!("spec.validations[{index}].{field}"),
            warning: warning.into(),
        })
    });
    Ok(warnings.take(MAX_WARNINGS).collect())
}

/// Returns the kinds that the policy's rules name. Wildcards and subresources name none.
fn named_kinds(state: &Snapshot, cluster: &ClusterName, spec: &PolicySpec) -> BTreeMap<String, Arc<Kind>> {
    let view = View::Cluster(cluster.clone());
    let named = spec.match_constraints.resource_rules.iter().flat_map(|rule| {
        let versions = rule.api_groups.iter().flat_map(|group| rule.api_versions.iter().map(move |v| (group, v)));
        versions.flat_map(|(group, version)| {
            rule.resources.iter().map(move |plural| (Resource::new(group, plural), version))
        })
    });
    let apis = named.take(MAX_LOOKUPS).filter_map(|(resource, version)| view.api(state, &resource, version));
    apis.take(MAX_KINDS).map(|api| (group_version_kind(&api.kind.api_version, &api.kind.kind), api.kind)).collect()
}
