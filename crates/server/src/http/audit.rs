//! Builds a request's audit events as it takes its path. Without an auditor, all of it does nothing.

mod object_ref;

use std::net::SocketAddr;
use std::sync::Arc;

use axum::body::Body;
use futures_util::future::BoxFuture;
use futures_util::{StreamExt, stream};
use http::header::{ACCEPT_ENCODING, HeaderName, USER_AGENT};
use http::request::Parts;
use serde_json::{Value, json};
use warren_audit::{Asked, Auditor, Level, Stage, Treatment};
use warren_authz::{Action, Check, explain};
use warren_catalog::{Api, LogicalCluster, View};
use warren_meta::well_known::annotations;
use warren_meta::{ClusterName, Object, Result, Status, User, Verb, micro_now, yaml};
use warren_registry::Call;
use warren_serving::Response;
use warren_store::{Loaded, Snapshot};

use self::object_ref::{ObjectRef, shortened};
use super::context::RequestContext;
use super::endpoint::Endpoint;
use super::reading::Reading;
use super::route::{Route, RoutePrefix, RouteTarget};
use super::{query, reply};

pub(super) const AUDIT_ID: HeaderName = HeaderName::from_static("audit-id");
/// A larger answer is left out of its event.
const MAX_ANSWER_BYTES: usize = 3 << 20;

/// It is empty for a request that is not recorded.
pub(super) struct AuditTrail(Option<Box<Audited>>);

/// What the policy judges a request by.
struct AuditSubject<'a> {
    head: &'a Parts,
    route: &'a Route,
    caller: &'a User,
    /// It is `None` for a request that was answered before its caller was known.
    state: Option<&'a Snapshot>,
    /// It is `None` unless the URL names objects.
    object: Option<ObjectRef>,
}

struct Audited {
    auditor: Arc<Auditor>,
    event: Value,
    /// It is `None` until the caller is known.
    treatment: Option<Treatment>,
    /// An archive holds Secrets, so it is never part of an event.
    is_archive: bool,
}

impl AuditTrail {
    pub fn new(auditor: Option<&Arc<Auditor>>, head: &mut Parts) -> Self {
        Self(auditor.map(|auditor| {
            let header = |name: &str| {
                let text = head.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
                shortened(text).to_owned()
            };
            // Only the last, the peer's own, cannot be forged.
            let forwarded = header("x-forwarded-for");
            let sources = forwarded.split(',').filter_map(|address| address.trim().parse().ok());
            let sources: Vec<_> = sources.chain(head.extensions.get::<SocketAddr>().map(SocketAddr::ip)).collect();
            let event = json!({
                "kind": "Event", "apiVersion": "audit.k8s.io/v1", "auditID": header(AUDIT_ID.as_str()),
                "requestURI": head.uri.path_and_query().map(|uri| uri.as_str()), "sourceIPs": sources,
                "userAgent": header(USER_AGENT.as_str()), "requestReceivedTimestamp": micro_now(),
            });
            if auditor.policy.records_answers() {
                head.headers.remove(ACCEPT_ENCODING);
            }
            Box::new(Audited { auditor: Arc::clone(auditor), event, treatment: None, is_archive: false })
        }))
    }

    /// The policy judges the caller, whomever it goes on to impersonate.
    pub async fn begin(&mut self, reading: &mut Reading<'_>, request: &RequestContext<'_>) -> Result<()> {
        // An open probe has no caller, so it is recorded only when it ends.
        if self.0.is_none() || matches!(request.endpoint, Endpoint::OpenProbe(_)) {
            return Ok(());
        }
        let RequestContext { head, route, query, caller, .. } = *request;
        let mut object = ObjectRef::of(route, &head.method, query);
        let mut unflattened = Ok(());
        if let Some(object) = &mut object {
            unflattened = reading.until_awake(|state| object.unflatten(state, route)).await;
        }
        let state = &*reading.state;
        self.0.take_if(|audited| !audited.classify(&AuditSubject { head, route, caller, state: Some(state), object }));
        // A request that cannot load what it names is still recorded with its caller.
        unflattened?;
        let Some(audited) = &mut self.0 else { return Ok(()) };
        audited.note_workspace(state, request);
        match Box::pin(audited.record(Stage::RequestReceived)).await {
            true => Ok(()),
            false => Err(Status::internal("the request cannot be audited")),
        }
    }

    /// Notes each step that the action takes through the authorizers, under kcp's names.
    pub fn note_decision(&mut self, state: &Snapshot, view: &View, user: &User, action: &Action<'_>) -> Loaded<()> {
        let Some(audited) = &mut self.0 else { return Ok(()) };
        if audited.event["user"] != json!(user) {
            audited.event["impersonatedUser"] = json!(user);
        }
        if let Some(cluster) = view.cluster() {
            audited.note_cluster(state, cluster);
        }
        let View::Cluster(cluster) = view else { return Ok(()) };
        for step in explain(state, cluster, user, action)? {
            let name = match step.check {
                Some(Check::RequiredGroups) => "01-requiredgroups",
                Some(Check::Access) => "02-content",
                Some(Check::SystemStatus) => "03-systemcrd",
                Some(Check::Ceiling) => "04-maxpermissionpolicy",
                Some(Check::Rules) => "05-bootstrap",
                None => continue,
            };
            audited.annotate(
                &format!("request.auth.kcp.io/{name}-decision"),
                if step.passed { "Allowed" } else { "Denied" },
            );
            audited.annotate(&format!("request.auth.kcp.io/{name}-reason"), &step.detail);
        }
        Ok(())
    }

    pub fn note_verdict<T>(&mut self, verdict: Result<T>) -> Result<T> {
        let is_undecided = verdict.as_ref().is_err_and(|error| error.not_loaded_cluster().is_some());
        if let Some(audited) = self.0.as_mut().filter(|_| !is_undecided) {
            audited.annotate("authorization.k8s.io/decision", if verdict.is_ok() { "allow" } else { "forbid" });
        }
        verdict
    }

    pub fn note_api(&mut self, api: &Api) {
        if let Some(audited) = &mut self.0
            && api.kind.deprecation_warning.is_some()
        {
            audited.annotate("k8s.io/deprecated", "true");
        }
    }

    /// A create names its object only in its body.
    pub fn note_body(&mut self, call: &Call, body: &mut warren_registry::Body) -> Result<()> {
        let Some(audited) = &mut self.0 else { return Ok(()) };
        let is_object = call.permit.verb != Verb::Patch;
        let is_recorded = audited.level() >= Level::Request;
        if !is_object && !is_recorded {
            return Ok(());
        }
        let sent = body.peek(call.kind());
        if let Some(sent) = sent.filter(|_| is_object)
            && let Some(consumer) = object_ref::complete(&mut audited.event["objectRef"], call, sent)?
        {
            audited.note_cluster(&call.state, &consumer);
        }
        if is_recorded {
            audited.attach("requestObject", sent.cloned());
        }
        Ok(())
    }

    /// Runs a write, and notes what admission says of it.
    pub async fn admitting<T>(&mut self, write: BoxFuture<'_, T>) -> T {
        let Some(audited) = &mut self.0 else { return write.await };
        let has_bodies = audited.level() >= Level::Request;
        let (outcome, annotations) = Box::pin(warren_admission::annotated(write, has_bodies)).await;
        for (key, value) in &annotations {
            audited.annotate(key, value);
        }
        outcome
    }

    pub fn refusal(&mut self, head: &Parts, status: &Status) -> Response {
        if let Some(audited) = &mut self.0 {
            // The message may quote the body, which the policy may not want.
            audited.event["responseStatus"] = json!({"status": "Failure", "reason": status.reason});
        }
        reply::refusal(&head.headers, status)
    }

    /// The last event is written before the client has its answer, or for a watch, when that ends.
    pub async fn finish(mut self, head: &Parts, route: Option<&Route>, response: Response) -> Response {
        self.0.take_if(|audited| audited.treatment.is_none() && !audited.classify_without_caller(head, route));
        match self.0 {
            Some(audited) => Box::pin(audited.finish(response)).await,
            None => response,
        }
    }
}

impl Audited {
    /// Returns whether the request is recorded.
    fn classify(&mut self, subject: &AuditSubject<'_>) -> bool {
        let AuditSubject { head, route, caller, state, ref object } = *subject;
        let method = head.method.as_str().to_lowercase();
        let mut asked = Asked { user: &caller.name, groups: &caller.groups, verb: &method, ..Asked::default() };
        if let RouteTarget::Path(path) = &route.target {
            asked.path = Some(path);
        }
        if let (RouteTarget::Objects(objects), Some(reference)) = (&route.target, object) {
            asked.verb = reference.verb.map_or(method.as_str(), |verb| verb.as_str());
            asked.group = objects.resource.group();
            asked.resource = objects.resource.plural();
            asked.subresource = &objects.subresource;
            asked.namespace = &reference.namespace;
            asked.name = &reference.name;
            self.event["objectRef"] = json!({
                "apiGroup": asked.group, "apiVersion": objects.version, "resource": asked.resource,
                "subresource": asked.subresource, "namespace": asked.namespace, "name": asked.name,
            });
            self.event.map_at(&["objectRef"]).retain(|_, part| part != "");
            if let Some((state, cluster)) = state.zip(reference.cluster.as_ref()) {
                self.note_cluster(state, cluster);
            }
        }
        self.treatment = self.auditor.policy.treatment(&asked);
        self.event["verb"] = asked.verb.into();
        self.event["user"] = json!(caller);
        self.event["level"] = json!(self.level());
        self.treatment.is_some()
    }

    /// `route` is `None` for a URL that could not be parsed, which is recorded as a plain path.
    fn classify_without_caller(&mut self, head: &Parts, route: Option<&Route>) -> bool {
        let unparsed = Route { prefix: RoutePrefix::None, target: RouteTarget::Path(head.uri.path().into()) };
        let route = route.unwrap_or(&unparsed);
        let object = ObjectRef::of(route, &head.method, &query::all(head));
        self.classify(&AuditSubject { head, route, caller: &User::default(), state: None, object })
    }

    /// Notes the workspace that the URL names, and for a backup or a restore its tree.
    fn note_workspace(&mut self, state: &Snapshot, request: &RequestContext<'_>) {
        let RoutePrefix::Workspace(path) = &request.route.prefix else { return };
        let Some(cluster) = request.location.cluster() else { return self.annotate(annotations::PATH, path.as_str()) };
        self.note_cluster(state, cluster);
        if matches!(request.endpoint, Endpoint::Archive) {
            self.event["objectRef"] = object_ref::of_archive(request.head, LogicalCluster::path_of(state, cluster));
            self.is_archive = true;
        }
    }

    fn level(&self) -> Level {
        self.treatment.as_ref().map_or(Level::None, |treatment| treatment.level)
    }

    /// The first value stays, so that a tenant's webhook cannot replace the server's.
    fn annotate(&mut self, key: &str, value: &str) {
        self.event.map_at(&["annotations"]).entry(key).or_insert_with(|| value.into());
    }

    fn note_cluster(&mut self, state: &Snapshot, cluster: &ClusterName) {
        self.annotate("tenancy.kcp.io/workspace", cluster.as_str());
        self.annotate(annotations::CLUSTER, cluster.as_str());
        self.annotate(annotations::PATH, LogicalCluster::path_of(state, cluster).as_str());
    }

    fn attach(&mut self, field: &str, object: Option<Value>) {
        let Some(mut object) = object else { return };
        if self.treatment.as_ref().is_some_and(|treatment| treatment.omits_managed_fields) {
            let forget = |object: &mut Value| drop(object.unset(&["metadata", "managedFields"]));
            forget(&mut object);
            object.get_mut("items").and_then(Value::as_array_mut).into_iter().flatten().for_each(forget);
        }
        self.event[field] = object;
    }

    async fn record(&self, stage: Stage) -> bool {
        if self.treatment.as_ref().is_none_or(|treatment| treatment.omitted_stages.contains(&stage)) {
            return true;
        }
        let mut event = self.event.clone();
        event["stage"] = json!(stage);
        event["stageTimestamp"] = micro_now().into();
        self.auditor.record(event).await
    }

    async fn finish(mut self: Box<Self>, response: Response) -> Response {
        let (head, mut body) = response.into_parts();
        self.event.set(&["responseStatus", "code"], head.status.as_u16());
        self.event.set(&["responseStatus", "metadata"], json!({}));
        if self.event["verb"] == "watch" && head.status.is_success() {
            self.record(Stage::ResponseStarted).await;
            let (open, ended) = tokio::sync::oneshot::channel::<()>();
            tokio::spawn(async move {
                let _ = ended.await;
                self.record(Stage::ResponseComplete).await
            });
            let events = body.into_data_stream().inspect(move |_| {
                let _held_while_it_lasts = &open;
            });
            return Response::from_parts(head, Body::from_stream(events));
        }
        if self.level() == Level::RequestResponse && self.event["objectRef"].is_object() && !self.is_archive {
            let mut rest = body.into_data_stream().fuse();
            let mut start = Vec::new();
            let mut failure = None;
            while start.len() <= MAX_ANSWER_BYTES && failure.is_none() {
                match rest.next().await {
                    Some(Ok(chunk)) => start.extend_from_slice(&chunk),
                    Some(Err(error)) => failure = Some(error),
                    None => break,
                }
            }
            if start.len() <= MAX_ANSWER_BYTES && failure.is_none() {
                self.attach("responseObject", serde_json::from_slice(&start).or_else(|_| yaml::parse(&start)).ok());
            }
            let read = [Ok(start.into())].into_iter().chain(failure.map(Err));
            body = Body::from_stream(stream::iter(read).chain(rest));
        }
        self.record(Stage::ResponseComplete).await;
        Response::from_parts(head, body)
    }
}
