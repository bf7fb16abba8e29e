//! Admission webhooks. Mutating ones take turns, in the order of their configurations' names; validating ones run at once.

use std::sync::Arc;

use futures_util::{StreamExt, stream};
use serde_json::Value;
use tokio::task::coop::consume_budget;
use warren_apis::{Kind, Subresource, admission_env};
use warren_budget::Weighed;
use warren_catalog::off_io_threads;
use warren_meta::well_known::resources::{MUTATING_WEBHOOKS, VALIDATING_WEBHOOKS};
use warren_meta::{Object, Resource, Result, SmolStr, Status};
use warren_schema::cel::Env;
use warren_store::Record;

use super::configuration::{FailurePolicy, ReinvocationPolicy, WebhookConfiguration, WebhookSpec};
use super::expression::MatchConditions;
use super::matching::RequestMatcher;
use super::mutation::{self, PatchError, Reinvocation};
use super::request::{AdmissionRequest, VersionedAttributes, warn};
use super::review::{AdmissionResponse, ReviewedObjects};
use crate::endpoint::{EncodedReview, WebhookEndpoint, WebhookFailure};

const CONCURRENT_CALLS: usize = 32;
const MAX_AUDIT_ANNOTATIONS: usize = 20;

struct Webhook {
    /// The id is the configuration's name and the webhook's.
    id: String,
    name: SmolStr,
    matcher: RequestMatcher,
    conditions: MatchConditions,
    endpoint: WebhookEndpoint,
    timeout_seconds: u64,
    is_mutating: bool,
    ignores_failure: bool,
    is_reinvocable: bool,
}

pub(super) async fn mutate(
    request: &mut AdmissionRequest<'_>,
    reinvocation: &mut Reinvocation,
    warnings: &mut Vec<String>,
) -> Result<()> {
    for configuration in configurations(request, &MUTATING_WEBHOOKS)? {
        for webhook in configuration.iter() {
            consume_budget().await;
            if !reinvocation.is_turn_of(&webhook.id) {
                continue;
            }
            let Some(version) = webhook.select(request).await? else { continue };
            let kind = Arc::clone(&version.kind);
            if let Some(mutated) = webhook.mutate(request, version, warnings).await?
                && request.adopt(&kind, mutated).await?
            {
                reinvocation.note_change();
            }
            if webhook.is_reinvocable {
                reinvocation.offer_again(webhook.id.clone());
            }
        }
    }
    Ok(())
}

pub(super) async fn validate(request: &AdmissionRequest<'_>, warnings: &mut Vec<String>) -> Result<()> {
    let configurations = configurations(request, &VALIDATING_WEBHOOKS)?;
    let mut calls = Vec::new();
    for configuration in &configurations {
        for webhook in configuration.iter() {
            consume_budget().await;
            if !matches!(webhook.matcher.matches(request), Ok(None)) {
                calls.push(Box::pin(webhook.validate(request)));
            }
        }
    }
    let mut outcomes = stream::iter(calls).buffered(CONCURRENT_CALLS);
    let mut refusal = None;
    while let Some((outcome, own_warnings)) = outcomes.next().await {
        warn(warnings, own_warnings);
        refusal = refusal.or(outcome.err());
    }
    refusal.map_or(Ok(()), Err)
}

/// Returns the webhooks of each configuration. One that cannot be read might have matched, and so refuses.
fn configurations(request: &AdmissionRequest<'_>, resource: &Resource) -> Result<Vec<Arc<Vec<Webhook>>>> {
    let mut all = Vec::new();
    for record in request.change.state.list(&request.source, resource, None) {
        all.extend(request.compiled(record, compile)?);
    }
    Ok(all)
}

fn compile(configuration: &Record) -> Option<Weighed<Vec<Webhook>>> {
    let WebhookConfiguration { webhooks } = configuration.parse().ok()?;
    let mut env = admission_env(false);
    let value = webhooks.iter().map(|spec| Webhook::new(configuration, spec, &mut env)).collect();
    Some(Weighed { value, bytes: env.memory() })
}

impl Webhook {
    fn new(configuration: &Record, spec: &WebhookSpec, env: &mut Env) -> Self {
        let versions = spec.admission_review_versions.as_deref().unwrap_or_default();
        Self {
            id: format!("{}/{}", configuration.key().name, spec.name),
            name: spec.name.clone(),
            matcher: RequestMatcher::of_webhook(spec),
            conditions: MatchConditions::compile(env, &spec.match_conditions),
            endpoint: WebhookEndpoint::new(&spec.client_config, "admission.k8s.io", "AdmissionReview", versions),
            timeout_seconds: spec.timeout_seconds.unwrap_or(10),
            is_mutating: configuration.key().resource == MUTATING_WEBHOOKS,
            ignores_failure: spec.failure_policy == FailurePolicy::Ignore,
            is_reinvocable: spec.reinvocation_policy == ReinvocationPolicy::IfNeeded,
        }
    }

    /// Returns what to send, if the request is for this webhook. A dry run is no obstacle: `sideEffects` can only be
    /// `None` or `NoneOnDryRun`.
    async fn select<'a>(&self, request: &'a AdmissionRequest<'_>) -> Result<Option<VersionedAttributes<'a>>> {
        let Some(kind) = self.matcher.matches(request)? else { return Ok(None) };
        let version = request.outgoing(kind).await.map_err(Status::internal)?;
        match self.conditions.hold(request, &version, &Value::Null) {
            Ok(holds) => Ok(holds.then_some(version)),
            Err(_) if self.ignores_failure => Ok(None),
            Err(why) => Err(request.change.forbidden(why)),
        }
    }

    async fn validate(&self, request: &AdmissionRequest<'_>) -> (Result<()>, Vec<String>) {
        let mut warnings = Vec::new();
        let outcome = match self.select(request).await {
            Ok(Some(version)) => self.ask(request, version, &mut warnings).await.map(drop),
            other => other.map(drop),
        };
        (outcome, warnings)
    }

    /// Returns the patched object, if there is a patch.
    async fn mutate(
        &self,
        request: &AdmissionRequest<'_>,
        version: VersionedAttributes<'_>,
        warnings: &mut Vec<String>,
    ) -> Result<Option<Value>> {
        let kind = Arc::clone(request.body(&version.kind));
        let object = Value::clone(&version.object);
        let Some(answer) = self.ask(request, version, warnings).await?.filter(AdmissionResponse::has_patch) else {
            return Ok(None);
        };
        off_io_threads(|| match answer.patch(self.endpoint.is_v1()) {
            Ok(patch) => patch.map(|patch| self.apply(&kind, &object, &patch).map_err(Status::internal)).transpose(),
            Err(why) => self.fail(request, &why),
        })
    }

    fn apply(&self, kind: &Kind, object: &Value, patch: &Value) -> Result<Value, String> {
        if object.is_null() {
            return Err(format!(
                "admission webhook {:?} attempted to modify the object, which is not supported for this operation",
                self.name
            ));
        }
        let patched = mutation::json_patch(object, patch);
        let mut patched = patched.map_err(|(PatchError::TestFailed(why) | PatchError::Other(why))| why)?;
        mutation::settle(kind, &mut patched).map(|()| patched)
    }

    /// Returns an answer that allows the request, or `None` after a failure that is ignored.
    async fn ask(
        &self,
        request: &AdmissionRequest<'_>,
        version: VersionedAttributes<'_>,
        warnings: &mut Vec<String>,
    ) -> Result<Option<AdmissionResponse>> {
        let answer = self.endpoint.call(request.egress, self.encode(request, version), self.timeout_seconds).await;
        let mut answer =
            match answer.and_then(|answer| self.check(answer).map_err(|why| WebhookFailure::Answer(why.into()))) {
                Ok(answer) => answer,
                Err(WebhookFailure::Call(why)) => return self.fail(request, &format!("failed to call webhook: {why}")),
                Err(WebhookFailure::Answer(why)) => {
                    return self.fail(request, &format!("received invalid webhook response: {why}"));
                }
            };
        warn(warnings, answer.warnings.take().unwrap_or_default());
        for (key, value) in answer.audit_annotations.iter().flatten().take(MAX_AUDIT_ANNOTATIONS) {
            crate::audit::annotate(&format!("{}/{key}", self.name), value);
        }
        if answer.allowed == Some(true) { Ok(Some(answer)) } else { Err(answer.refusal(&self.name)) }
    }

    fn encode(&self, request: &AdmissionRequest<'_>, version: VersionedAttributes<'_>) -> EncodedReview {
        let VersionedAttributes { attributes, mut object, mut old, .. } = version;
        // Kubernetes validates a Scale that it has made anew from the parent.
        if !self.is_mutating && request.change.subresource == Some(Subresource::Scale) {
            object.to_mut().remove_managed_fields();
            old.to_mut().remove_managed_fields();
        }
        self.endpoint.encode(ReviewedObjects { attributes: &attributes, object: &object, old_object: &old })
    }

    fn check(&self, answer: Option<AdmissionResponse>) -> Result<AdmissionResponse, &'static str> {
        let answer = answer.ok_or("webhook response was absent")?;
        if self.endpoint.is_v1() {
            answer.check_v1(self.is_mutating)?;
        }
        Ok(answer)
    }

    fn fail<T>(&self, request: &AdmissionRequest<'_>, why: &str) -> Result<Option<T>> {
        let message = format!("failed calling webhook {:?}: {why}", self.name);
        if !self.ignores_failure && !request.may_fail {
            return Err(Status::internal(message));
        }
        crate::audit::annotate("failed-open.webhook.admission.k8s.io", &message);
        Ok(None)
    }
}
