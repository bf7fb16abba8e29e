//! Policies and their bindings in the form that runs.

use warren_apis::admission_env;
use warren_budget::Weighed;
use warren_meta::{Resource, SmolStr};
use warren_schema::cel::Env;
use warren_store::Record;

use super::params::ParamSelector;
use crate::dynamic::configuration::{FailurePolicy, ParamKind, PolicyBindingSpec, PolicySpec, ValidationAction};
use crate::dynamic::expression::MatchConditions;
use crate::dynamic::matching::RequestMatcher;
use crate::spec::WithSpec;

/// What one kind of policy does to a request that it matches.
pub(super) trait PolicyRules: Send + Sync + 'static {
    fn policy_resource() -> &'static Resource;
    fn binding_resource() -> &'static Resource;
    fn compile(env: &mut Env, spec: &PolicySpec) -> Self;
}

pub(super) struct Policy<R> {
    pub name: SmolStr,
    pub matcher: RequestMatcher,
    pub param_kind: Option<ParamKind>,
    pub conditions: MatchConditions,
    pub ignores_failure: bool,
    pub rules: R,
}

pub(super) struct PolicyBinding {
    pub name: SmolStr,
    pub policy: SmolStr,
    pub matcher: RequestMatcher,
    pub params: Option<ParamSelector>,
    pub actions: Vec<ValidationAction>,
}

impl<R: PolicyRules> Policy<R> {
    /// Returns `None` if the policy cannot be read.
    pub fn compile(record: &Record) -> Option<Weighed<Self>> {
        let spec = stored_policy_spec(record)?;
        let mut env = admission_env(spec.param_kind.is_some());
        let conditions = MatchConditions::compile(&mut env, &spec.match_conditions);
        let mut env = with_variables(env, &spec);
        let value = Self {
            name: record.key().name.clone(),
            matcher: RequestMatcher::of_policy(&spec.match_constraints),
            param_kind: spec.param_kind.clone(),
            conditions,
            ignores_failure: spec.failure_policy == FailurePolicy::Ignore,
            rules: R::compile(&mut env, &spec),
        };
        Some(Weighed { value, bytes: env.memory() })
    }
}

/// Returns `None` if the policy cannot be read.
pub(super) fn stored_policy_spec(policy: &Record) -> Option<PolicySpec> {
    Some(policy.parse::<WithSpec<PolicySpec>>().ok()?.spec.unwrap_or_default())
}

pub(super) fn with_variables(mut env: Env, spec: &PolicySpec) -> Env {
    for variable in &spec.variables {
        // A variable that does not compile stays undefined, and so fails the expressions that use it.
        let _ = env.define(&variable.name, &variable.expression);
    }
    env
}

impl PolicyBinding {
    /// Returns `None` if the binding cannot be read.
    pub fn compile(record: &Record) -> Option<Weighed<Self>> {
        let spec = record.parse::<WithSpec<PolicyBindingSpec>>().ok()?.spec.unwrap_or_default();
        let value = Self {
            name: record.key().name.clone(),
            policy: spec.policy_name,
            matcher: RequestMatcher::of_policy(&spec.match_resources),
            params: spec.param_ref.map(ParamSelector::new),
            actions: spec.validation_actions,
        };
        Some(Weighed { value, bytes: 0 })
    }
}
