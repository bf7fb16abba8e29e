//! MutatingAdmissionPolicy.

use std::borrow::Cow;

use serde_json::Value;
use tokio::task::coop::consume_budget;
use warren_catalog::off_io_threads;
use warren_meta::well_known::resources::{MUTATING_POLICIES, MUTATING_POLICY_BINDINGS};
use warren_meta::{Cause, Object, Resource, Result, Status};
use warren_schema::cel::{Env, Returns};
use warren_schema::limits::OBJECT_COST;

use super::compiled::PolicyRules;
use super::invocation::{Denial, Invocation, bound_policies, forbidden, invocation, namespace_object};
use crate::dynamic::configuration::{DenialReason, PatchType, PolicySpec, ReinvocationPolicy};
use crate::dynamic::expression::{Expression, ExpressionInputs};
use crate::dynamic::mutation::{self, PatchError, Reinvocation};
use crate::dynamic::request::{AdmissionRequest, conversion_failure};

const MAX_DENIALS: usize = 100;

struct Mutations {
    steps: Vec<Mutation>,
    is_reinvocable: bool,
}

enum Mutation {
    ApplyConfiguration(Expression),
    JsonPatch(Expression),
}

impl PolicyRules for Mutations {
    fn policy_resource() -> &'static Resource {
        &MUTATING_POLICIES
    }

    fn binding_resource() -> &'static Resource {
        &MUTATING_POLICY_BINDINGS
    }

    fn compile(env: &mut Env, spec: &PolicySpec) -> Self {
        *env = std::mem::take(env).with_patch_literals();
        let steps = spec.mutations.iter().map(|step| match step.patch_type {
            PatchType::JsonPatch => {
                Mutation::JsonPatch(Expression::compile(env, &step.json_patch.expression, Returns::JsonPatches))
            }
            PatchType::ApplyConfiguration => {
                let source = &step.apply_configuration.expression;
                Mutation::ApplyConfiguration(Expression::compile(env, source, Returns::Object))
            }
        });
        Self { steps: steps.collect(), is_reinvocable: spec.reinvocation_policy == ReinvocationPolicy::IfNeeded }
    }
}

pub(in crate::dynamic) async fn mutate(
    request: &mut AdmissionRequest<'_>,
    reinvocation: &mut Reinvocation,
) -> Result<()> {
    if request.object.is_null() {
        return Ok(());
    }
    // Selectors see the object as it was before any policy.
    let mut invocations = Vec::new();
    let mut denials = Vec::new();
    for bound in bound_policies::<Mutations>(request).await? {
        match invocation(request, bound).await? {
            Ok(found) => invocations.extend(found),
            Err(denial) => denials.push(denial),
        }
    }
    let namespace = if invocations.is_empty() { Value::Null } else { namespace_object(request) };
    let mut has_run = false;
    for invocation in &invocations {
        for params in &invocation.params {
            consume_budget().await;
            let id = format!("{}/{}/{}", invocation.binding.name, params.namespace(), params.name());
            if !reinvocation.is_turn_of(&id) {
                continue;
            }
            let Some(mutated) = invocation.run(request, params, &namespace, &mut denials).await? else { continue };
            has_run = true;
            if request.adopt(invocation.kind, mutated).await.map_err(conversion_failure)? {
                reinvocation.note_change();
            }
            if invocation.policy.rules.is_reinvocable {
                reinvocation.offer_again(id);
            }
        }
    }
    // Kubernetes gives a policy its second turn even if nothing came after its first.
    if has_run && reinvocation.is_first_round() {
        reinvocation.note_change();
    }
    if denials.is_empty() { Ok(()) } else { Err(refusal(request, &denials)) }
}

impl Invocation<'_, Mutations> {
    /// Returns the object after those mutations that work, or `None` if the conditions do not hold.
    async fn run(
        &self,
        request: &AdmissionRequest<'_>,
        params: &Value,
        namespace: &Value,
        denials: &mut Vec<Denial>,
    ) -> Result<Option<Value>> {
        let mut fail = |why: String| {
            let denial =
                Denial::for_failure(&self.policy, Some(&self.binding), why).filter(|_| denials.len() < MAX_DENIALS);
            denials.extend(denial.map(|denial| Denial { reason: Some(DenialReason::Invalid), ..denial }));
        };
        let mut version = request.local(self.kind).await.map_err(conversion_failure)?;
        if self.policy.conditions.hold(request, &version, params).map_err(&mut fail) != Ok(true) {
            return Ok(None);
        }
        for step in &self.policy.rules.steps {
            consume_budget().await;
            let inputs = ExpressionInputs { request, version: &version, params, namespace };
            let settled = |mut object| mutation::settle(request.body(self.kind), &mut object).map(|()| object);
            match off_io_threads(|| step.apply(&inputs).map(settled)) {
                Ok(mutated) => version.object = Cow::Owned(mutated.map_err(Status::internal)?),
                Err(why) => fail(why),
            }
        }
        Ok(Some(version.object.into_owned()))
    }
}

impl Mutation {
    fn apply(&self, inputs: &ExpressionInputs<'_>) -> Result<Value, String> {
        let (Self::ApplyConfiguration(expression) | Self::JsonPatch(expression)) = self;
        let patch = inputs.evaluate(&[expression], OBJECT_COST)?.remove(0)?;
        let object = &*inputs.version.object;
        if let Self::JsonPatch(_) = self {
            return match mutation::json_patch(object, &patch) {
                Ok(patched) => Ok(patched),
                Err(PatchError::TestFailed(_)) => Ok(object.clone()),
                Err(PatchError::Other(why)) => Err(format!("JSON Patch: {why}")),
            };
        }
        let mut merged = object.clone();
        let schema = inputs.request.body(&inputs.version.kind).schema();
        warren_patch::merge_configuration(&mut merged, &patch, &schema)
            .map_err(|why| format!("error applying patch: {why}"))?;
        Ok(merged)
    }
}

fn refusal(request: &AdmissionRequest<'_>, denials: &[Denial]) -> Status {
    let describe = |Denial { policy, binding, message, .. }: &Denial| match binding {
        Some(binding) => format!("policy '{policy}' with binding '{binding}' denied request: {message}"),
        None => format!("policy {policy:?} denied request: {message}"),
    };
    let causes = denials.iter().take(MAX_DENIALS).map(|denial| Cause { message: describe(denial), ..Cause::default() });
    let mut status = forbidden(request, "").with_causes(causes);
    status.message = describe(&denials[0]);
    if denials[0].reason.is_some() {
        status.reason = "Invalid";
    }
    status
}
