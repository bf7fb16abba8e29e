//! Admission policies: what the validating and the mutating ones have in common.

mod access;
mod mutating;
mod params;
mod type_check;
mod validating;

use std::sync::Arc;

use serde_json::Value;
use tokio::task::coop::consume_budget;
use warren_apis::{Kind, admission_env};
use warren_catalog::off_io_threads;
use warren_meta::{Object, Resource, SmolStr, Status};
use warren_schema::cel::Env;
use warren_store::Record;

pub(crate) use self::access::check_access_to_params;
pub(super) use self::mutating::mutate;
use self::params::{ParamKind, ParamRef};
pub use self::type_check::type_warnings;
pub(super) use self::validating::validate;
use super::expression::Conditions;
use super::matching::Matcher;
use super::request::Request;

/// What one kind of policy does to a request that it matches.
trait Rules: Send + Sync + 'static {
    /// Those of the policies and of their bindings.
    fn resources() -> [&'static Resource; 2];
    fn compile(env: Env, spec: &Value) -> Self;
}

struct Policy<R> {
    name: SmolStr,
    matcher: Matcher,
    param_kind: Option<ParamKind>,
    conditions: Conditions,
    ignores_failure: bool,
    rules: R,
}

struct Binding {
    name: SmolStr,
    policy: SmolStr,
    matcher: Matcher,
    param_ref: Option<ParamRef>,
    actions: Vec<SmolStr>,
}

/// A policy that applies to the request through one binding.
struct Invocation<'a, R> {
    policy: Arc<Policy<R>>,
    binding: Arc<Binding>,
    kind: &'a Arc<Kind>,
    /// It runs once for each. Without params, that is one null.
    params: Vec<Value>,
}

struct Denial {
    policy: SmolStr,
    binding: Option<SmolStr>,
    reason: Option<SmolStr>,
    message: String,
}

impl<R: Rules> Policy<R> {
    fn compile(record: &Record) -> Self {
        let spec = &record.value()["spec"];
        let param_kind = ParamKind::of(spec);
        let mut env = admission_env(param_kind.is_some());
        let conditions = Conditions::compile(&mut env, &spec["matchConditions"]);
        Self {
            name: record.key().name.clone(),
            matcher: Matcher::of_policy(&spec["matchConstraints"]),
            param_kind,
            conditions,
            ignores_failure: spec["failurePolicy"] == "Ignore",
            rules: R::compile(with_variables(env, spec), spec),
        }
    }

    /// What a failure comes to under the failure policy.
    fn failure(&self, binding: Option<&Binding>, message: String) -> Option<Denial> {
        let binding = binding.map(|binding| binding.name.clone());
        (!self.ignores_failure).then(|| Denial { policy: self.name.clone(), binding, reason: None, message })
    }
}

fn with_variables(mut env: Env, spec: &Value) -> Env {
    for variable in spec["variables"].items() {
        // One that does not compile stays undefined, and so fails the expressions that use it.
        let _ = env.define(variable["name"].text(), variable["expression"].text());
    }
    env
}

impl Binding {
    fn read(record: &Record) -> Self {
        let spec = &record.value()["spec"];
        Self {
            name: record.key().name.clone(),
            policy: spec["policyName"].text().into(),
            matcher: Matcher::of_policy(&spec["matchResources"]),
            param_ref: ParamRef::of(spec),
            actions: spec["validationActions"].texts().map(SmolStr::from).collect(),
        }
    }
}

/// The bindings in the order of their policies' names, then of their own.
fn bindings<R: Rules>(request: &Request<'_>) -> Vec<Arc<Binding>> {
    let records = request.change.state.list(&request.source, R::resources()[1], None);
    let mut bindings: Vec<_> = records.map(|record| record.memo(Binding::read)).collect();
    bindings.sort_by(|a, b| a.policy.cmp(&b.policy));
    bindings
}

/// `None` if the binding does not apply, or has a fault that its policy ignores.
async fn invocation<'a, R: Rules>(
    request: &Request<'a>,
    binding: Arc<Binding>,
) -> Result<Option<Invocation<'a, R>>, Denial> {
    consume_budget().await;
    let Some(record) = request.change.state.find(&request.source, R::resources()[0], "", &binding.policy) else {
        return Ok(None);
    };
    let policy = record.memo(|record| off_io_threads(|| Policy::<R>::compile(record)));
    let fault = |binding: Option<&Binding>, why: &dyn std::fmt::Display| {
        let what = if binding.is_some() { "binding" } else { "policy" };
        let denial = policy.failure(binding, format!("failed to configure {what}: {why}"));
        denial.filter(|_| !request.may_fail).map_or(Ok(None), Err)
    };
    let kind = match policy.matcher.matches(request) {
        Ok(Some(kind)) => kind,
        Ok(None) => return Ok(None),
        Err(why) => return fault(None, &why),
    };
    let param_kind = policy.param_kind.as_ref().map(|kind| kind.resolve(request.change.state, &request.source));
    let param_api = match param_kind.transpose() {
        Ok(api) => api,
        Err(why) => return fault(None, &why),
    };
    match binding.matcher.matches(request) {
        Ok(Some(_)) => {}
        Ok(None) => return Ok(None),
        Err(why) => return fault(Some(&binding), &why),
    }
    let params = match param_api.as_ref().zip(binding.param_ref.as_ref()) {
        Some((api, reference)) => reference.collect(request, api).await,
        None => Ok(vec![Value::Null]),
    };
    match params {
        Ok(params) => Ok(Some(Invocation { policy, binding, kind, params })),
        Err(why) => fault(Some(&binding), &why),
    }
}

/// `namespaceObject`: null for what is in no namespace.
fn namespace_object(request: &Request<'_>) -> Value {
    request.namespace_record().map_or(Value::Null, |record| {
        let mut namespace = record.value();
        namespace.unset(&["metadata", "managedFields"]);
        namespace.remove_annotation(warren_meta::well_known::annotations::CLUSTER);
        namespace
    })
}

/// A 403 about the object, which may have no name yet.
fn forbidden(request: &Request<'_>, why: &str) -> Status {
    let names = [&request.change.key.name, request.object.name(), request.object["metadata"]["generateName"].text()];
    let name = names.into_iter().find(|name| !name.is_empty()).unwrap_or("Unknown");
    Status::forbidden(&request.change.api.kind.resource, name, why)
}
