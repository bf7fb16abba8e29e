//! Builds a request's audit events as it takes its path. Without an auditor, all of it does nothing.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::body::Body;
use futures_util::{StreamExt, stream};
use http::header::{ACCEPT_ENCODING, USER_AGENT};
use http::request::Parts;
use serde_json::{Value, json};
use warren_audit::{Asked, Auditor, Level, Stage, Treatment};
use warren_authz::{Action, Check, explain};
use warren_catalog::{LogicalCluster, View};
use warren_meta::well_known::annotations;
use warren_meta::{ClusterName, Object, Result, Status, User, micro_now, yaml};
use warren_store::Snapshot;

use super::route::{Route, Target};
use super::{Response, reply};

pub(super) const AUDIT_ID: &str = "audit-id";
/// A larger answer is left out of its event.
const MAX_ANSWER_BYTES: usize = 3 << 20;
const MAX_TEXT_BYTES: usize = 1024;

pub(super) struct Trail(Option<Box<Audited>>);

struct Audited {
    auditor: Arc<Auditor>,
    event: Value,
    /// `None` until the caller is known.
    treatment: Option<Treatment>,
}

impl Trail {
    pub fn new(auditor: Option<&Arc<Auditor>>, head: &mut Parts) -> Self {
        Self(auditor.map(|auditor| {
            let header = |name: &str| {
                let text = head.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
                text[..text.floor_char_boundary(MAX_TEXT_BYTES)].to_owned()
            };
            // Only the last, the peer's own, cannot be forged.
            let forwarded = header("x-forwarded-for");
            let sources = forwarded.split(',').filter_map(|address| address.trim().parse().ok());
            let sources: Vec<_> = sources.chain(head.extensions.get::<SocketAddr>().map(SocketAddr::ip)).collect();
            let event = json!({
                "kind": "Event", "apiVersion": "audit.k8s.io/v1", "auditID": header(AUDIT_ID),
                "requestURI": head.uri.path_and_query().map(|uri| uri.as_str()), "sourceIPs": sources,
                "userAgent": header(USER_AGENT.as_str()), "requestReceivedTimestamp": micro_now(),
            });
            if auditor.policy.records_answers() {
                head.headers.remove(ACCEPT_ENCODING);
            }
            Box::new(Audited { auditor: Arc::clone(auditor), event, treatment: None })
        }))
    }

    /// The policy judges the caller, whomever it goes on to impersonate.
    pub async fn begin(
        &mut self,
        head: &Parts,
        state: &Snapshot,
        cluster: Option<&ClusterName>,
        caller: &User,
    ) -> Result<()> {
        self.0.take_if(|audited| !audited.classify(head, Some(caller)));
        let Some(audited) = &mut self.0 else { return Ok(()) };
        cluster.inspect(|cluster| audited.note_cluster(state, cluster));
        match Box::pin(audited.record(Stage::RequestReceived)).await {
            true => Ok(()),
            false => Err(Status::internal("the request cannot be audited")),
        }
    }

    /// Each step that the action takes through the authorizers, under kcp's names.
    pub fn note_decision(&mut self, state: &Snapshot, view: &View, user: &User, action: &Action<'_>) {
        let Some(audited) = &mut self.0 else { return };
        if audited.event["user"] != json!(user) {
            audited.event["impersonatedUser"] = json!(user);
        }
        view.cluster().inspect(|cluster| audited.note_cluster(state, cluster));
        let View::Cluster(cluster) = view else { return };
        for step in explain(state, cluster, user, action) {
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
    }

    pub fn note_verdict<T>(&mut self, verdict: Result<T>) -> Result<T> {
        if let Some(audited) = &mut self.0 {
            audited.annotate("authorization.k8s.io/decision", if verdict.is_ok() { "allow" } else { "forbid" });
        }
        verdict
    }

    pub fn note_body(&mut self, read: impl FnOnce() -> Option<Value>) {
        if let Some(audited) = self.0.as_mut().filter(|audited| audited.level() >= Level::Request) {
            audited.attach("requestObject", read());
        }
    }

    /// Runs a write, and notes what admission says of it.
    pub async fn admitting<T>(&mut self, write: impl Future<Output = T>) -> T {
        let Some(audited) = &mut self.0 else { return write.await };
        let (outcome, annotations) = Box::pin(warren_admission::annotated(write)).await;
        annotations.iter().for_each(|(key, value)| audited.annotate(key, value));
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
    pub async fn finish(mut self, head: &Parts, response: Response) -> Response {
        self.0.take_if(|audited| audited.treatment.is_none() && !audited.classify(head, None));
        match self.0 {
            Some(audited) => Box::pin(audited.finish(response)).await,
            None => response,
        }
    }
}

impl Audited {
    /// Returns whether the request is recorded.
    fn classify(&mut self, head: &Parts, caller: Option<&User>) -> bool {
        let (method, nobody) = (head.method.as_str().to_lowercase(), User::default());
        let user = caller.unwrap_or(&nobody);
        let target =
            Route::parse(head.uri.path()).map_or_else(|_| Target::Path(head.uri.path().into()), |route| route.target);
        let mut asked = Asked { user: &user.name, groups: &user.groups, verb: &method, ..Asked::default() };
        match &target {
            Target::Path(path) => asked.path = Some(path),
            Target::Objects(objects) => {
                let query = super::query::all(head);
                asked.verb = objects.verb_and_name(&head.method, &query).map_or(&method, |(verb, _)| verb.as_str());
                (asked.group, asked.resource) = (objects.resource.group(), objects.resource.plural());
                (asked.subresource, asked.namespace, asked.name) =
                    (&objects.subresource, &objects.namespace, &objects.name);
                self.event["objectRef"] = json!({
                    "apiGroup": asked.group, "apiVersion": objects.version, "resource": asked.resource,
                    "subresource": asked.subresource, "namespace": asked.namespace, "name": asked.name,
                });
                self.event.map_at(&["objectRef"]).retain(|_, part| part != "");
            }
        }
        self.treatment = self.auditor.policy.treatment(&asked);
        (self.event["verb"], self.event["user"], self.event["level"]) =
            (asked.verb.into(), json!(user), json!(self.level()));
        self.treatment.is_some()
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
        (event["stage"], event["stageTimestamp"]) = (json!(stage), micro_now().into());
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
        if self.level() == Level::RequestResponse && self.event["objectRef"].is_object() {
            let (mut rest, mut start) = (body.into_data_stream(), Vec::new());
            while start.len() <= MAX_ANSWER_BYTES
                && let Some(Ok(chunk)) = rest.next().await
            {
                start.extend_from_slice(&chunk);
            }
            if start.len() <= MAX_ANSWER_BYTES {
                self.attach("responseObject", serde_json::from_slice(&start).or_else(|_| yaml::parse(&start)).ok());
            }
            body = Body::from_stream(stream::iter([Ok(start.into())]).chain(rest));
        }
        self.record(Stage::ResponseComplete).await;
        Response::from_parts(head, body)
    }
}
