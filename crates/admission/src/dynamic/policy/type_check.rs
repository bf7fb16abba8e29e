//! Checks a ValidatingAdmissionPolicy's expressions against the schemas of the kinds that it names.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Value, json};
use warren_apis::{Kind, admission_env};
use warren_catalog::View;
use warren_meta::wording::group_version_kind;
use warren_meta::{ClusterName, Object, Resource};
use warren_schema::cel::{Env, Returns};
use warren_store::Snapshot;

use super::params::ParamKind;
use super::with_variables;

const MAX_KINDS: usize = 10;
/// Combinations of group, version and resource that are looked up.
const MAX_LOOKUPS: usize = 1000;
const MAX_WARNINGS: usize = 32;
const MAX_WARNING_BYTES: usize = 4 << 10;

/// For `status.typeChecking.expressionWarnings`.
pub fn type_warnings(state: &Snapshot, cluster: &ClusterName, spec: &Value) -> Vec<Value> {
    let param_kind = ParamKind::of(spec);
    let mut base = admission_env(param_kind.is_some());
    if let Some(params) = param_kind.and_then(|kind| kind.resolve(state, cluster).ok()) {
        base = base.without("params").with_typed("params", params.kind.schema());
    }
    let typed = |(name, kind): (String, Arc<Kind>)| {
        let env = ["object", "oldObject"]
            .iter()
            .fold(base.clone(), |env, name| env.without(name).with_typed(name, kind.schema()));
        (name, with_variables(env, spec))
    };
    let mut envs: Vec<(String, Env)> = named_kinds(state, cluster, spec).into_iter().map(typed).collect();
    let validations = spec["validations"].items().iter().enumerate();
    let fields =
        validations.flat_map(|(index, one)| ["expression", "messageExpression"].map(|field| (index, one, field)));
    let warnings = fields.filter_map(|(index, validation, field)| {
        let source = validation[field].as_str()?;
        let problems = envs.iter_mut().filter_map(|(kind, env)| {
            let problem = env.compile(source, Returns::Any).err()?;
            Some(format!("{kind}: {}\n", problem.trim_start_matches("compilation failed: ")))
        });
        let warning = problems.collect::<Vec<_>>().join("\n");
        let warning = &warning[..warning.floor_char_boundary(MAX_WARNING_BYTES)];
        (!warning.is_empty())
            .then(|| json!({"fieldRef": format!("spec.validations[{index}].{field}"), "warning": warning}))
    });
    warnings.take(MAX_WARNINGS).collect()
}

/// Wildcards and subresources name none.
fn named_kinds(state: &Snapshot, cluster: &ClusterName, spec: &Value) -> BTreeMap<String, Arc<Kind>> {
    let view = View::Cluster(cluster.clone());
    let named = spec["matchConstraints"]["resourceRules"].items().iter().flat_map(|rule| {
        let versions = rule["apiGroups"].texts().flat_map(|group| rule["apiVersions"].texts().map(move |v| (group, v)));
        versions.flat_map(|(group, version)| {
            rule["resources"].texts().map(move |plural| (Resource::new(group, plural), version))
        })
    });
    let apis = named.take(MAX_LOOKUPS).filter_map(|(resource, version)| view.api(state, &resource, version));
    apis.take(MAX_KINDS).map(|api| (group_version_kind(&api.kind.api_version, &api.kind.kind), api.kind)).collect()
}
