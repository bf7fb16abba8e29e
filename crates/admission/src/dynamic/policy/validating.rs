//! ValidatingAdmissionPolicy.

use serde_json::{Value, json};
use tokio::task::coop::consume_budget;
use warren_meta::well_known::resources::{VALIDATING_POLICIES, VALIDATING_POLICY_BINDINGS};
use warren_meta::{Cause, Object, Resource, Result, SmolStr, Status};
use warren_schema::cel::{Env, Returns, usable_message};
use warren_schema::limits::OBJECT_COST;

use super::{Denial, Invocation, Rules, bindings, forbidden, invocation, namespace_object};
use crate::dynamic::expression::{Expression, Inputs};
use crate::dynamic::request::{Request, warn};

struct Validations {
    checks: Vec<Validation>,
    audit_annotations: Vec<(SmolStr, Expression)>,
}

struct Validation {
    expression: Expression,
    message_expression: Option<Expression>,
    message: String,
    reason: Option<SmolStr>,
}

/// A validation that is false or failed.
struct Finding {
    index: usize,
    reason: Option<SmolStr>,
    message: String,
}

impl Rules for Validations {
    fn resources() -> [&'static Resource; 2] {
        [&VALIDATING_POLICIES, &VALIDATING_POLICY_BINDINGS]
    }

    fn compile(mut env: Env, spec: &Value) -> Self {
        let checks = spec["validations"].items().iter().map(|check| Validation {
            expression: Expression::compile(&mut env, &check["expression"], Returns::Bool),
            message_expression: (check.get("messageExpression"))
                .map(|source| Expression::compile(&mut env, source, Returns::String)),
            message: match check["message"].text().trim() {
                "" => format!("failed expression: {}", check["expression"].text().trim()),
                message => message.into(),
            },
            reason: check["reason"].as_str().map(SmolStr::from),
        });
        let checks = checks.collect();
        let audit_annotations = spec["auditAnnotations"].items().iter().map(|one| {
            (one["key"].text().into(), Expression::compile(&mut env, &one["valueExpression"], Returns::StringOrNull))
        });
        Self { checks, audit_annotations: audit_annotations.collect() }
    }
}

/// Every policy runs, for its warnings. The first denial is the answer.
pub(in crate::dynamic) async fn validate(request: &Request<'_>, warnings: &mut Vec<String>) -> Result<()> {
    let (mut first, mut namespace) = (None, None);
    for binding in bindings::<Validations>(request) {
        let denial = match invocation::<Validations>(request, binding).await {
            Ok(Some(found)) => {
                found.run(request, namespace.get_or_insert_with(|| namespace_object(request)), warnings).await
            }
            other => other.err(),
        };
        first = first.or(denial);
    }
    first.map_or(Ok(()), |denial| Err(refusal(request, &denial)))
}

impl Invocation<'_, Validations> {
    async fn run(&self, request: &Request<'_>, namespace: &Value, warnings: &mut Vec<String>) -> Option<Denial> {
        let (policy, binding) = (&self.policy, Some(&*self.binding));
        let version = match request.local(self.kind).await {
            Ok(version) => version,
            Err(why) => {
                let message = format!("failed to configure binding: failed to convert object version: {why}");
                return policy.failure(binding, message);
            }
        };
        let mut first = None;
        for params in &self.params {
            consume_budget().await;
            let inputs = Inputs { request, version: &version, params, namespace };
            let findings = match policy.conditions.hold(request, &version, params) {
                Ok(false) => continue,
                Ok(true) => self.check(&inputs).map(|findings| (findings, self.annotate(&inputs))),
                Err(why) => Err(why),
            };
            let (findings, annotated) = findings.unwrap_or_else(|why| (Vec::from_iter(self.failed(0, why)), Ok(())));
            for finding in findings {
                first = first.or(self.enforce(finding, warnings));
            }
            first = first.or(annotated.err().and_then(|why| policy.failure(binding, why)));
        }
        first
    }

    fn failed(&self, index: usize, message: String) -> Option<Finding> {
        (!self.policy.ignores_failure).then_some(Finding { index, reason: None, message })
    }

    fn check(&self, inputs: &Inputs<'_>) -> Result<Vec<Finding>, String> {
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
                Some(Finding {
                    index,
                    reason: check.reason.clone(),
                    message: computed.unwrap_or(&check.message).into(),
                })
            }
            Err(why) => self.failed(index, why),
        });
        Ok(findings.collect())
    }

    fn annotate(&self, inputs: &Inputs<'_>) -> Result<(), String> {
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
        let (policy, binding, actions) = (&self.policy.name, &self.binding.name, &self.binding.actions);
        let wants = |action: &str| actions.iter().any(|own| own == action);
        if wants("Audit") {
            let failure = json!([{
                "message": message, "policy": policy, "binding": binding,
                "expressionIndex": index, "validationActions": actions,
            }]);
            crate::audit::annotate("validation.policy.admission.k8s.io/validation_failure", &failure.to_string());
        }
        if wants("Warn") {
            let subject = format!("ValidatingAdmissionPolicy '{policy}' with binding '{binding}'");
            warn(warnings, [format!("Validation failed for {subject}: {message}")]);
        }
        wants("Deny").then(|| Denial { policy: policy.clone(), binding: Some(binding.clone()), reason, message })
    }
}

fn refusal(request: &Request<'_>, Denial { policy, binding, reason, message }: &Denial) -> Status {
    let binding = binding.as_ref().map(|binding| format!(" with binding '{binding}'")).unwrap_or_default();
    let message = format!("ValidatingAdmissionPolicy '{policy}'{binding} denied request: {message}");
    let mut status = forbidden(request, &message).with_causes([Cause { message, ..Cause::default() }]);
    (status.code, status.reason) = match reason.as_deref() {
        Some("Unauthorized") => (401, "Unauthorized"),
        Some("Forbidden") => (403, "Forbidden"),
        Some("RequestEntityTooLarge") => (413, "RequestEntityTooLarge"),
        _ => (422, "Invalid"),
    };
    status
}
