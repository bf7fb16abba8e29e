//! Admission webhooks. Mutating ones take turns, in the order of their configurations' names; validating ones run at once.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use serde::Serialize;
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
use super::request::{AdmissionRequest, VersionedAttributes, conversion_failure, warn};
use super::review::{AdmissionResponse, ReviewedObjects};
use crate::audit;
use crate::endpoint::{EncodedReview, WebhookAnswer, WebhookEndpoint, WebhookFailure};
use crate::metrics::{CallOutcome, observe_admission};

const CONCURRENT_CALLS: usize = 32;
const MAX_AUDIT_ANNOTATIONS: usize = 20;

struct Webhook {
    /// The id is the configuration's name and the webhook's.
    id: String,
    configuration: SmolStr,
    name: SmolStr,
    matcher: RequestMatcher,
    conditions: MatchConditions,
    endpoint: WebhookEndpoint,
    timeout_seconds: u64,
    is_mutating: bool,
    ignores_failure: bool,
    is_reinvocable: bool,
}

/// Why a call has not let the request pass.
enum CallError {
    Denied(Box<Status>),
    /// The caller has used up its share, so the request ends at once.
    Refused(Box<Status>),
    /// No valid answer came, so the `failurePolicy` decides.
    Failed(String),
    /// The answer's patch cannot be applied, which no `failurePolicy` forgives.
    BadPatch(String),
}

/// The outcome of a call with its warnings, or `None` if the request is not for that validating webhook.
type Validation = Result<Option<(Result<(), CallError>, Vec<String>)>>;

/// A mutating webhook's patch, and the object that it has made.
struct Patched {
    patch: Value,
    object: Value,
}

pub(super) async fn mutate(
    request: &mut AdmissionRequest<'_>,
    reinvocation: &mut Reinvocation,
    warnings: &mut Vec<String>,
) -> Result<()> {
    let round = u8::from(!reinvocation.is_first_round());
    let configurations = configurations(request, &MUTATING_WEBHOOKS)?;
    let webhooks: Vec<&Webhook> = configurations.iter().flat_map(|configuration| configuration.iter()).collect();
    for (index, webhook) in webhooks.into_iter().enumerate() {
        consume_budget().await;
        if !reinvocation.is_turn_of(&webhook.id) {
            continue;
        }
        let Some(version) = webhook.select(request).await? else { continue };
        let kind = Arc::clone(&version.kind);
        let turn = format!("round_{round}_index_{index}");
        let started = Instant::now();
        let answer = webhook.mutate(request, version, warnings).await;
        webhook.observe(request, answer.as_ref().err(), started);
        let has_changed = match answer {
            Ok(Some(Patched { patch, object })) => {
                webhook.annotate_patch(&turn, &patch);
                request.adopt(&kind, object).await
            }
            Ok(None) => Ok(false),
            Err(error) => webhook.judge(request, error, &turn).map(|()| false),
        };
        webhook.annotate_mutation(&turn, has_changed == Ok(true));
        if has_changed? {
            reinvocation.note_change();
        }
        if webhook.is_reinvocable {
            reinvocation.offer_again(webhook.id.clone());
        }
    }
    Ok(())
}

pub(super) async fn validate(request: &AdmissionRequest<'_>, warnings: &mut Vec<String>) -> Result<()> {
    let configurations = configurations(request, &VALIDATING_WEBHOOKS)?;
    let mut matching = Vec::new();
    for configuration in &configurations {
        for webhook in configuration.iter() {
            consume_budget().await;
            if !matches!(webhook.matcher.matches(request), Ok(None)) {
                matching.push(webhook);
            }
        }
    }
    let mut refusal = None;
    let mut called = 0;
    for group in matching.chunks(CONCURRENT_CALLS) {
        for (webhook, outcome) in group.iter().zip(call_together(group, request).await?) {
            let verdict = match outcome {
                Ok(Some((answer, own_warnings))) => {
                    warn(warnings, own_warnings);
                    let index = called;
                    called += 1;
                    answer.or_else(|error| webhook.judge(request, error, &format!("round_0_index_{index}")))
                }
                not_called => not_called.map(drop),
            };
            refusal = refusal.or(verdict.err());
        }
    }
    refusal.map_or(Ok(()), Err)
}

/// Returns the outcomes in the order of the webhooks. It gives up on all once the caller has used up its share.
async fn call_together(webhooks: &[&Webhook], request: &AdmissionRequest<'_>) -> Result<Vec<Validation>> {
    let mut calls = FuturesUnordered::new();
    for (place, webhook) in webhooks.iter().enumerate() {
        calls.push(async move { (place, webhook.validate(request).await) });
    }
    let mut outcomes = BTreeMap::new();
    while let Some((place, outcome)) = calls.next().await {
        if let Ok(Some((Err(CallError::Refused(refusal)), _))) = outcome {
            return Err(*refusal);
        }
        outcomes.insert(place, outcome);
    }
    Ok(outcomes.into_values().collect())
}

/// Returns the webhooks of each configuration. One that cannot be read might have matched, and so refuses.
fn configurations(request: &AdmissionRequest<'_>, resource: &Resource) -> Result<Vec<Arc<Vec<Webhook>>>> {
    let mut all = Vec::new();
    for record in request.in_source.list(resource, None) {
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
            configuration: configuration.key().name.clone(),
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
        let version = request.outgoing(kind).await.map_err(conversion_failure)?;
        let holds = self.conditions.hold(request, &version, &Value::Null);
        request.check_loaded()?;
        match holds {
            Ok(holds) => Ok(holds.then_some(version)),
            Err(_) if self.ignores_failure => Ok(None),
            Err(why) => Err(request.change.forbidden(why)),
        }
    }

    async fn validate(&self, request: &AdmissionRequest<'_>) -> Validation {
        let Some(version) = self.select(request).await? else { return Ok(None) };
        let mut warnings = Vec::new();
        let started = Instant::now();
        let answer = self.ask(request, version, &mut warnings).await.map(drop);
        self.observe(request, answer.as_ref().err(), started);
        Ok(Some((answer, warnings)))
    }

    /// Returns `None` if there is no patch.
    async fn mutate(
        &self,
        request: &AdmissionRequest<'_>,
        version: VersionedAttributes<'_>,
        warnings: &mut Vec<String>,
    ) -> Result<Option<Patched>, CallError> {
        let kind = Arc::clone(request.body(&version.kind));
        let object = Value::clone(&version.object);
        let answer = self.ask(request, version, warnings).await?;
        if !answer.has_patch() {
            return Ok(None);
        }
        off_io_threads(|| {
            let Some(patch) = answer.patch(self.endpoint.is_v1()).map_err(CallError::Failed)? else { return Ok(None) };
            let object = self.apply(&kind, &object, &patch).map_err(CallError::BadPatch)?;
            Ok(Some(Patched { patch, object }))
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

    /// Returns an answer that allows the request.
    async fn ask(
        &self,
        request: &AdmissionRequest<'_>,
        version: VersionedAttributes<'_>,
        warnings: &mut Vec<String>,
    ) -> Result<AdmissionResponse, CallError> {
        let answer = self.endpoint.call(request.egress, self.encode(request, version), self.timeout_seconds).await;
        let answer = answer.and_then(|WebhookAnswer { response, held }| {
            Ok((self.check(response).map_err(|why| WebhookFailure::Answer(why.into()))?, held))
        });
        let (mut answer, held) = answer.map_err(|failure| match failure {
            WebhookFailure::Refused(refusal) => CallError::Refused(refusal),
            WebhookFailure::Call(why) => CallError::Failed(format!("failed to call webhook: {why}")),
            WebhookFailure::Answer(why) => CallError::Failed(format!("received invalid webhook response: {why}")),
        })?;
        warn(warnings, answer.warnings.take().unwrap_or_default());
        for (key, value) in answer.audit_annotations.iter().flatten().take(MAX_AUDIT_ANNOTATIONS) {
            audit::annotate(&format!("{}/{key}", self.name), value);
        }
        let is_allowed = answer.allowed == Some(true);
        if !self.is_mutating && (!is_allowed || !warnings.is_empty()) {
            // The refusal and the warnings wait for the other webhooks.
            request.keep(Arc::new(held));
        }
        if is_allowed { Ok(answer) } else { Err(CallError::Denied(answer.refusal(&self.name).into())) }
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

    fn fails_open(&self, request: &AdmissionRequest<'_>) -> bool {
        self.ignores_failure || request.may_fail
    }

    /// Returns the refusal that follows from a call's error, unless the error is to be ignored.
    fn judge(&self, request: &AdmissionRequest<'_>, error: CallError, turn: &str) -> Result<()> {
        let message = match error {
            CallError::Denied(refusal) | CallError::Refused(refusal) => return Err(*refusal),
            CallError::BadPatch(why) => return Err(Status::internal(why)),
            CallError::Failed(why) => format!("failed calling webhook {:?}: {why}", self.name),
        };
        if !self.fails_open(request) {
            return Err(Status::internal(message));
        }
        let phase = if self.is_mutating { "mutation" } else { "validating" };
        audit::annotate(&format!("failed-open.{phase}.webhook.admission.k8s.io/{turn}"), &self.name);
        // Kubernetes' annotation has only the name.
        audit::annotate("failed-open.webhook.admission.k8s.io", &message);
        Ok(())
    }

    fn observe(&self, request: &AdmissionRequest<'_>, error: Option<&CallError>, started: Instant) {
        let outcome = match error {
            None => CallOutcome::Allowed,
            // That says nothing about the webhook.
            Some(CallError::Refused(_)) => return,
            Some(CallError::Denied(refusal)) => CallOutcome::Denied(refusal.code),
            Some(CallError::Failed(_)) if self.fails_open(request) => CallOutcome::FailedOpen,
            Some(CallError::Failed(_)) => CallOutcome::FailedClosed,
            Some(CallError::BadPatch(_)) => CallOutcome::BadPatch,
        };
        observe_admission(self.is_mutating, request.change.operation, outcome, started.elapsed());
    }

    fn annotate_mutation(&self, turn: &str, mutated: bool) {
        if audit::is_audited() {
            let note = MutationNote { configuration: &self.configuration, webhook: &self.name, mutated };
            annotate_json(&format!("mutation.webhook.admission.k8s.io/{turn}"), &note);
        }
    }

    fn annotate_patch(&self, turn: &str, patch: &Value) {
        if audit::has_bodies() {
            let (configuration, webhook) = (&self.configuration, &self.name);
            let note = PatchNote { configuration, webhook, patch, patch_type: "JSONPatch" };
            annotate_json(&format!("patch.webhook.admission.k8s.io/{turn}"), &note);
        }
    }
}

/// Tells the audit log whether a mutating webhook changed the object.
#[derive(Serialize)]
struct MutationNote<'a> {
    configuration: &'a str,
    webhook: &'a str,
    mutated: bool,
}

/// Tells the audit log which patch a mutating webhook answered with.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct PatchNote<'a> {
    configuration: &'a str,
    webhook: &'a str,
    patch: &'a Value,
    patch_type: &'static str,
}

fn annotate_json(key: &str, note: &impl Serialize) {
    audit::annotate(key, &serde_json::to_string(note).expect("a note has only texts as keys"));
}
