//! Admission webhooks. Mutating ones take turns, in the order of their configurations' names; validating ones run at once.

use std::sync::Arc;

use futures_util::{StreamExt, stream};
use serde_json::Value;
use tokio::task::coop::consume_budget;
use warren_apis::{Kind, Subresource, admission_env};
use warren_catalog::off_io_threads;
use warren_meta::well_known::resources::{MUTATING_WEBHOOKS, VALIDATING_WEBHOOKS};
use warren_meta::{Object, Resource, Result, SmolStr, Status};
use warren_store::Record;

use super::expression::Conditions;
use super::matching::Matcher;
use super::mutation::{self, PatchError, Reinvocation};
use super::request::{Request, Version, warn};
use super::review::Answer;
use crate::endpoint::{Endpoint, Failure};

const CONCURRENT_CALLS: usize = 32;
const MAX_AUDIT_ANNOTATIONS: usize = 20;

struct Webhook {
    /// With its configuration's name.
    id: String,
    name: SmolStr,
    matcher: Matcher,
    conditions: Conditions,
    endpoint: Endpoint,
    timeout_seconds: u64,
    is_mutating: bool,
    ignores_failure: bool,
    is_reinvocable: bool,
}

pub(super) async fn mutate(
    request: &mut Request<'_>,
    reinvocation: &mut Reinvocation,
    warnings: &mut Vec<String>,
) -> Result<()> {
    for configuration in configurations(request, &MUTATING_WEBHOOKS) {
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

pub(super) async fn validate(request: &Request<'_>, warnings: &mut Vec<String>) -> Result<()> {
    let configurations = configurations(request, &VALIDATING_WEBHOOKS);
    let mut calls = Vec::new();
    for configuration in &configurations {
        for webhook in configuration.iter() {
            consume_budget().await;
            if !matches!(webhook.matcher.matches(request), Ok(None)) {
                calls.push(Box::pin(webhook.validate(request)));
            }
        }
    }
    let (mut outcomes, mut refusal) = (stream::iter(calls).buffered(CONCURRENT_CALLS), None);
    while let Some((outcome, own_warnings)) = outcomes.next().await {
        warn(warnings, own_warnings);
        refusal = refusal.or(outcome.err());
    }
    refusal.map_or(Ok(()), Err)
}

fn configurations(request: &Request<'_>, resource: &Resource) -> Vec<Arc<Vec<Webhook>>> {
    let compile = |record: &Record| {
        off_io_threads(|| record.value()["webhooks"].items().iter().map(|spec| Webhook::new(record, spec)).collect())
    };
    request.change.state.list(&request.source, resource, None).map(|record| record.memo(compile)).collect()
}

impl Webhook {
    fn new(configuration: &Record, spec: &Value) -> Self {
        let (name, versions) = (spec["name"].text(), &spec["admissionReviewVersions"]);
        Self {
            id: format!("{}/{name}", configuration.key().name),
            name: name.into(),
            matcher: Matcher::of_webhook(spec),
            conditions: Conditions::compile(&mut admission_env(false), &spec["matchConditions"]),
            endpoint: Endpoint::new(&spec["clientConfig"], "admission.k8s.io", "AdmissionReview", versions),
            timeout_seconds: spec["timeoutSeconds"].as_u64().unwrap_or(10),
            is_mutating: configuration.key().resource == MUTATING_WEBHOOKS,
            ignores_failure: spec["failurePolicy"] == "Ignore",
            is_reinvocable: spec["reinvocationPolicy"] == "IfNeeded",
        }
    }

    /// What to send, if the request is for this webhook. A dry run is no obstacle: `sideEffects` can only be `None`
    /// or `NoneOnDryRun`.
    async fn select<'a>(&self, request: &'a Request<'_>) -> Result<Option<Version<'a>>> {
        let Some(kind) = self.matcher.matches(request)? else { return Ok(None) };
        let version = request.outgoing(kind).await.map_err(Status::internal)?;
        match self.conditions.hold(request, &version, &Value::Null) {
            Ok(holds) => Ok(holds.then_some(version)),
            Err(_) if self.ignores_failure => Ok(None),
            Err(why) => Err(request.change.forbidden(why)),
        }
    }

    async fn validate(&self, request: &Request<'_>) -> (Result<()>, Vec<String>) {
        let mut warnings = Vec::new();
        let outcome = match self.select(request).await {
            Ok(Some(version)) => self.ask(request, version, &mut warnings).await.map(drop),
            other => other.map(drop),
        };
        (outcome, warnings)
    }

    /// The patched object, if there is a patch.
    async fn mutate(
        &self,
        request: &Request<'_>,
        version: Version<'_>,
        warnings: &mut Vec<String>,
    ) -> Result<Option<Value>> {
        let (kind, object) = (Arc::clone(request.body(&version.kind)), Value::clone(&version.object));
        let Some(answer) = self.ask(request, version, warnings).await?.filter(Answer::has_patch) else {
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

    /// An answer that allows the request, or `None` after a failure that is ignored.
    async fn ask(
        &self,
        request: &Request<'_>,
        version: Version<'_>,
        warnings: &mut Vec<String>,
    ) -> Result<Option<Answer>> {
        let Version { mut attributes, object, old, .. } = version;
        attributes["object"] = object.into_owned();
        attributes["oldObject"] = old.into_owned();
        // Kubernetes validates a Scale that it has made anew from the parent.
        if !self.is_mutating && request.change.subresource == Some(Subresource::Scale) {
            for field in ["object", "oldObject"] {
                attributes.unset(&[field, "metadata", "managedFields"]);
            }
        }
        let answer = self.endpoint.call(&request.admission.egress, attributes, self.timeout_seconds).await;
        let mut answer = match answer.and_then(|answer| self.check(answer).map_err(|why| Failure::Answer(why.into()))) {
            Ok(answer) => answer,
            Err(Failure::Call(why)) => return self.fail(request, &format!("failed to call webhook: {why}")),
            Err(Failure::Answer(why)) => {
                return self.fail(request, &format!("received invalid webhook response: {why}"));
            }
        };
        warn(warnings, answer.warnings.take().unwrap_or_default());
        for (key, value) in answer.audit_annotations.iter().flatten().take(MAX_AUDIT_ANNOTATIONS) {
            crate::audit::annotate(&format!("{}/{key}", self.name), value);
        }
        if answer.allowed == Some(true) { Ok(Some(answer)) } else { Err(answer.refusal(&self.name)) }
    }

    fn check(&self, answer: Option<Answer>) -> Result<Answer, &'static str> {
        let answer = answer.ok_or("webhook response was absent")?;
        if self.endpoint.is_v1() {
            answer.check_v1(self.is_mutating)?;
        }
        Ok(answer)
    }

    fn fail<T>(&self, request: &Request<'_>, why: &str) -> Result<Option<T>> {
        let message = format!("failed calling webhook {:?}: {why}", self.name);
        if !self.ignores_failure && !request.may_fail {
            return Err(Status::internal(message));
        }
        crate::audit::annotate("failed-open.webhook.admission.k8s.io", &message);
        Ok(None)
    }
}
