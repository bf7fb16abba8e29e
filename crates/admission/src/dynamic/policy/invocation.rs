//! Finds the policies that apply to a request, and through which bindings.

use std::sync::Arc;

use serde_json::Value;
use tokio::task::coop::consume_budget;
use warren_apis::Kind;
use warren_meta::well_known::annotations;
use warren_meta::{Object, Result, SmolStr, Status};
use warren_store::Loaded;

use super::compiled::{Policy, PolicyBinding, PolicyRules};
use super::params::param_api;
use crate::dynamic::configuration::DenialReason;
use crate::dynamic::request::AdmissionRequest;

/// A binding, with the policy that it names.
pub(super) struct BoundPolicy<R> {
    policy: Arc<Policy<R>>,
    binding: Arc<PolicyBinding>,
}

/// A policy that applies to the request through one binding.
pub(super) struct Invocation<'a, R> {
    pub policy: Arc<Policy<R>>,
    pub binding: Arc<PolicyBinding>,
    pub kind: &'a Arc<Kind>,
    /// The policy runs once for each of these. Without params, that is one null.
    pub params: Vec<Value>,
}

pub(super) struct Denial {
    pub policy: SmolStr,
    pub binding: Option<SmolStr>,
    pub reason: Option<DenialReason>,
    pub message: String,
}

impl Denial {
    /// Returns what a failure comes to under the policy's `failurePolicy`.
    pub fn for_failure<R>(policy: &Policy<R>, binding: Option<&PolicyBinding>, message: String) -> Option<Self> {
        let binding = binding.map(|binding| binding.name.clone());
        (!policy.ignores_failure).then(|| Self { policy: policy.name.clone(), binding, reason: None, message })
    }
}

/// Returns the bindings in the order of their policies' names, then of their own. A binding or a bound policy that
/// cannot be read might have matched, and so refuses.
pub(super) async fn bound_policies<R: PolicyRules>(request: &AdmissionRequest<'_>) -> Result<Vec<BoundPolicy<R>>> {
    let mut all = Vec::new();
    for record in request.in_source.list(R::binding_resource(), None) {
        consume_budget().await;
        let Some(binding) = request.compiled(record, PolicyBinding::compile)? else { continue };
        let Some(record) = request.in_source.find(R::policy_resource(), "", &binding.policy) else { continue };
        all.extend(request.compiled(record, Policy::compile)?.map(|policy| BoundPolicy { policy, binding }));
    }
    all.sort_by(|a, b| a.policy.name.cmp(&b.policy.name));
    Ok(all)
}

/// Returns `None` if the binding does not apply, or has a fault that its policy ignores.
pub(super) async fn invocation<'a, R: PolicyRules>(
    request: &AdmissionRequest<'a>,
    bound: BoundPolicy<R>,
) -> Loaded<Result<Option<Invocation<'a, R>>, Denial>> {
    consume_budget().await;
    let BoundPolicy { policy, binding } = bound;
    let fault = |binding: Option<&PolicyBinding>, why: &dyn std::fmt::Display| {
        let what = if binding.is_some() { "binding" } else { "policy" };
        let denial = Denial::for_failure(&policy, binding, format!("failed to configure {what}: {why}"));
        Ok(denial.filter(|_| !request.may_fail).map_or(Ok(None), Err))
    };
    let kind = match policy.matcher.matches(request) {
        Ok(Some(kind)) => kind,
        Ok(None) => return Ok(Ok(None)),
        Err(why) => return fault(None, &why),
    };
    let api = match &policy.param_kind {
        Some(kind) => match param_api(kind, request.change.state, &request.source)? {
            Ok(api) => Some(api),
            Err(why) => return fault(None, &why),
        },
        None => None,
    };
    match binding.matcher.matches(request) {
        Ok(Some(_)) => {}
        Ok(None) => return Ok(Ok(None)),
        Err(why) => return fault(Some(&binding), &why),
    }
    let params = match api.as_ref().zip(binding.params.as_ref()) {
        Some((api, selector)) => selector.collect(request, api).await,
        None => Ok(vec![Value::Null]),
    };
    match params {
        Ok(params) => Ok(Ok(Some(Invocation { policy, binding, kind, params }))),
        Err(why) => fault(Some(&binding), &why),
    }
}

/// Returns `namespaceObject`, which is null for what is in no namespace.
pub(super) fn namespace_object(request: &AdmissionRequest<'_>) -> Value {
    request.namespace_record().map_or(Value::Null, |record| {
        let mut namespace = record.value();
        namespace.remove_managed_fields();
        namespace.remove_annotation(annotations::CLUSTER);
        namespace
    })
}

/// Returns a 403 about the object, which may have no name yet.
pub(super) fn forbidden(request: &AdmissionRequest<'_>, why: &str) -> Status {
    let names = [&request.change.key.name, request.object.name(), request.object.generate_name()];
    let name = names.into_iter().find(|name| !name.is_empty()).unwrap_or("Unknown");
    Status::forbidden(&request.change.api.kind.resource, name, why)
}
