//! ValidatingAdmissionPolicy.

use serde::Serialize;
use serde_json::Value;
use tokio::task::coop::consume_budget;
use warren_apis::typed::encode;
use warren_meta::well_known::resources::{VALIDATING_POLICIES, VALIDATING_POLICY_BINDINGS};
use warren_meta::{Cause, Object, Resource, Result, SmolStr, Status};
use warren_schema::cel::{Env, Returns, usable_message};
use warren_schema::limits::OBJECT_COST;

use super::compiled::PolicyRules;
use super::invocation::{Denial, Invocation, bound_policies, forbidden, invocation, namespace_object};
use crate::dynamic::configuration::{DenialReason, PolicySpec, ValidationAction};
use crate::dynamic::expression::{Expression, ExpressionInputs};
use crate::dynamic::request::{AdmissionRequest, warn};

struct Validations {
    checks: Vec<Validation>,
    audit_annotations: Vec<(SmolStr, Expression)>,
}

struct Validation {
    expression: Expression,
    message_expression: Option<Expression>,
    message: String,
    reason: DenialReason,
}

/// A validation that is false or failed.
struct Finding {
    index: usize,
    reason: Option<DenialReason>,
    message: String,
}

/// An item of the audit annotation for a finding.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct AuditedFailure<'a> {
    message: &'a str,
    policy: &'a str,
    binding: &'a str,
    expression_index: usize,
    validation_actions: &'a [ValidationAction],
}

impl PolicyRules for Validations {
    fn policy_resource() -> &'static Resource {
        &VALIDATING_POLICIES
    }

    fn binding_resource() -> &'static Resource {
        &VALIDATING_POLICY_BINDINGS
    }

    fn compile(env: &mut Env, spec: &PolicySpec) -> Self {
        let checks = spec.validations.iter().map(|check| Validation {
            expression: Expression::compile(env, &check.expression, Returns::Bool),
            message_expression: (check.message_expression.as_ref())
                .map(|source| Expression::compile(env, source, Returns::String)),
            message: match check.message.trim() {
                "" => format!("failed expression: {}", check.expression.trim()),
                message => message.into(),
            },
            reason: check.reason,
        });
        let checks = checks.collect();
        let audit_annotations = spec
            .audit_annotations
            .iter()
            .map(|one| (one.key.clone(), Expression::compile(env, &one.value_expression, Returns::StringOrNull)));
        Self { checks, audit_annotations: audit_annotations.collect() }
    }
}

/// Every policy runs, for its warnings. The first denial is the answer.
pub(in crate::dynamic) async fn validate(request: &AdmissionRequest<'_>, warnings: &mut Vec<String>) -> Result<()> {
    let mut first = None;
    let mut namespace = None;
    for bound in bound_policies::<Validations>(request).await? {
        let denial = match invocation(request, bound).await? {
            Ok(Some(found)) => {
                found.run(request, namespace.get_or_insert_with(|| namespace_object(request)), warnings).await?
            }
            other => other.err(),
        };
        first = first.or(denial);
    }
    first.map_or(Ok(()), |denial| Err(refusal(request, &denial)))
}

impl Invocation<'_, Validations> {
    async fn run(
        &self,
        request: &AdmissionRequest<'_>,
        namespace: &Value,
        warnings: &mut Vec<String>,
    ) -> Result<Option<Denial>> {
        let policy = &self.policy;
        let binding = Some(&*self.binding);
        let version = match request.local(self.kind).await {
            Ok(version) => version,
            // A caller that has used up its share must not make the policy fail open.
            Err(refusal) if refusal.code == 429 => return Err(refusal),
            Err(why) => {
                let message = format!("failed to configure binding: failed to convert object version: {why}");
                return Ok(Denial::for_failure(policy, binding, message));
            }
        };
        let mut first = None;
        for params in &self.params {
            consume_budget().await;
            let inputs = ExpressionInputs { request, version: &version, params, namespace };
            let findings = match policy.conditions.hold(request, &version, params) {
                Ok(false) => continue,
                Ok(true) => self.check(&inputs).map(|findings| (findings, self.annotate(&inputs))),
                Err(why) => Err(why),
            };
            let (findings, annotated) = findings.unwrap_or_else(|why| (Vec::from_iter(self.failed(0, why)), Ok(())));
            for finding in findings {
                first = first.or(self.enforce(finding, warnings));
            }
            first = first.or(annotated.err().and_then(|why| Denial::for_failure(policy, binding, why)));
        }
        Ok(first)
    }

    fn failed(&self, index: usize, message: String) -> Option<Finding> {
        (!self.policy.ignores_failure).then_some(Finding { index, reason: None, message })
    }

    fn check(&self, inputs: &ExpressionInputs<'_>) -> Result<Vec<Finding>, String> {
        let checks = &self.policy.rules.checks;
        let outcomes = inputs.evaluate(&Vec::from_iter(checks.iter().map(|check| &check.expression)), OBJECT_COST)?;
        let is_false = |outcome: &Result<Value, String>| outcome.as_ref().is_ok_and(|value| *value != true);
        let broken = checks.iter().zip(&outcomes).filter(|(_, outcome)| is_false(outcome));
        let wanted = Vec::from_iter(broken.filter_map(|(check, _)| check.message_expression.as_ref()));
        let mut messages = inputs.evaluate(&wanted, OBJECT_COST).unwrap_or_default().into_iter();
        let findings = checks.iter().zip(outcomes).enumerate().filter_map(|(index, (check, outcome))| match outcome {
            Ok(Value::Bool(true)) => None,
            Ok(_) => {
                let computed = check.message_expression.as_ref().and_then(|_| messages.next()?.ok());
                let computed = computed.as_ref().and_then(|message| usable_message(message.text()));
                Some(Finding { index, reason: Some(check.reason), message: computed.unwrap_or(&check.message).into() })
            }
            Err(why) => self.failed(index, why),
        });
        Ok(findings.collect())
    }

    fn annotate(&self, inputs: &ExpressionInputs<'_>) -> Result<(), String> {
        let annotations = &self.policy.rules.audit_annotations;
        let values = inputs.evaluate(&Vec::from_iter(annotations.iter().map(|(_, value)| value)), OBJECT_COST)?;
        for ((key, _), value) in annotations.iter().zip(values) {
            match value?.text().trim() {
                "" => {}
                value => crate::audit::annotate(&format!("{}/{key}", self.policy.name), value),
            }
        }
        Ok(())
    }

    fn enforce(&self, finding: Finding, warnings: &mut Vec<String>) -> Option<Denial> {
        let Finding { index, reason, message } = finding;
        let policy = &self.policy.name;
        let binding = &self.binding.name;
        let actions = &self.binding.actions;
        if actions.contains(&ValidationAction::Audit) {
            let failure = AuditedFailure {
                message: &message,
                policy,
                binding,
                expression_index: index,
                validation_actions: actions,
            };
            let failure = encode(&[failure]);
            crate::audit::annotate("validation.policy.admission.k8s.io/validation_failure", &failure.to_string());
        }
        if actions.contains(&ValidationAction::Warn) {
            let subject = format!("ValidatingAdmissionPolicy '{policy}' with binding '{binding}'");
            warn(warnings, [format!("Validation failed for {subject}: {message}")]);
        }
        actions.contains(&ValidationAction::Deny).then(|| Denial {
            policy: policy.clone(),
            binding: Some(binding.clone()),
            reason,
            message,
        })
    }
}

fn refusal(request: &AdmissionRequest<'_>, denial: &Denial) -> Status {
    let Denial { policy, binding, reason, message } = denial;
    let binding = binding.as_ref().map(|binding| format!(" with binding '{binding}'")).unwrap_or_default();
    let message = format!("ValidatingAdmissionPolicy '{policy}'{binding} denied request: {message}");
    let mut status = forbidden(request, &message).with_causes([Cause { message, ..Cause::default() }]);
    (status.code, status.reason) = match reason.unwrap_or_default() {
        DenialReason::Unauthorized => (401, "Unauthorized"),
        DenialReason::Forbidden => (403, "Forbidden"),
        DenialReason::RequestEntityTooLarge => (413, "RequestEntityTooLarge"),
        DenialReason::Invalid => (422, "Invalid"),
    };
    status
}
