//! Hands a request for objects to the registry, and its outcome to the encoder.

use std::sync::{Arc, LazyLock};
use std::vec;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http::header::{HeaderName, USER_AGENT};
use http::request::Parts;
use http::{Method, StatusCode};
use hyper::body::Incoming;
use serde_json::{Value, json};
use warren_catalog::View;
use warren_meta::{Result, Status, Verb};
use warren_registry::{
    Body, Call, ComputedObject, DeleteOptions, Format, ListOptions, PatchKind, Registry, WatchEvent, Watcher,
    WriteOptions, Written,
};
use warren_serving::Response;
use warren_store::{Record, Snapshot};

use super::audit::AuditTrail;
use super::context::RequestContext;
use super::encode::Encoder;
use super::server::Server;
use super::watch_permission::WatchPermission;
use super::{body, media, reply};

const DEEP_REVIEW: HeaderName = HeaderName::from_static("x-kcp-internal-deep-subjectaccessreview");

impl Server {
    /// `entrance` is the view that the URL names, where that led on to another.
    pub(super) async fn answer_stored(
        &self,
        call: &mut Call,
        entrance: Option<&View>,
        request: &RequestContext<'_>,
        body: Incoming,
        audit: &mut AuditTrail,
    ) -> Result<Response> {
        let registry = &self.registry;
        let encoder = negotiate(call, request.head)?;
        match call.permit.verb {
            Verb::Get => {
                let record = registry.get(call, ListOptions::version(request.query)?).await?;
                encoder.object(StatusCode::OK, &record)
            }
            Verb::List => {
                let page = registry.list(call, &ListOptions::from_query(request.query, false)?).await?;
                encoder.list(page).await
            }
            Verb::Watch => {
                let options = ListOptions::from_query(request.query, true)?;
                let permission =
                    |call: &mut Call| WatchPermission::new(&registry.authenticator, request, call, entrance);
                let permission = registry.until_awake(call, permission).await?;
                let watcher = registry.watch(call, &options, Box::new(permission)).await?;
                Ok(self.stream(watcher, encoder))
            }
            Verb::Create | Verb::Update | Verb::Patch => {
                let (body, options) = read_write(registry, call, request, body, audit).await?;
                let Written { record, created } = audit.admitting(registry.write(call, body, &options)).await?;
                encoder.object(if created { StatusCode::CREATED } else { StatusCode::OK }, &record)
            }
            Verb::Delete | Verb::DeleteCollection => {
                audit.admitting(Box::pin(self.delete(call, request, body, encoder))).await
            }
        }
    }

    pub(super) async fn answer_computed(
        &self,
        object: ComputedObject,
        call: &mut Call,
        request: &RequestContext<'_>,
        body: Incoming,
        audit: &mut AuditTrail,
    ) -> Result<Response> {
        let registry = &self.registry;
        let encoder = negotiate(call, request.head)?;
        match object {
            ComputedObject::Home => {
                let home = registry.get_home(call, ListOptions::version(request.query)?).await?;
                encoder.object(StatusCode::OK, &home)
            }
            ComputedObject::Review => {
                let (body, options) = read_write(registry, call, request, body, audit).await?;
                let review = registry.create_computed(call, body, &options).await?;
                encoder.object(StatusCode::CREATED, &review)
            }
            ComputedObject::Token => {
                let (body, options) = read_write(registry, call, request, body, audit).await?;
                let token = audit.admitting(registry.create_computed(call, body, &options)).await?;
                encoder.object(StatusCode::CREATED, &token)
            }
            ComputedObject::Binding => {
                let (body, options) = read_write(registry, call, request, body, audit).await?;
                audit.admitting(registry.create_computed(call, body, &options)).await?;
                let done =
                    json!({"kind": "Status", "apiVersion": "v1", "metadata": {}, "status": "Success", "code": 201});
                let mut response = encoder.status(&done)?;
                *response.status_mut() = StatusCode::CREATED;
                Ok(response)
            }
        }
    }

    async fn delete(
        &self,
        call: &mut Call,
        request: &RequestContext<'_>,
        body: Incoming,
        encoder: Encoder,
    ) -> Result<Response> {
        let bytes = receive(&self.registry, call, body).await?;
        let format = if bytes.is_empty() {
            Format::Json
        } else {
            media::body_format(&request.head.headers, warren_apis::delete_options())?
        };
        let options = DeleteOptions::new(request.query, Body::new(format, bytes))?;
        if call.permit.verb == Verb::DeleteCollection {
            let selection = ListOptions::from_query(request.query, false)?;
            return encoder.list(self.registry.delete_collection(call, &selection, &options).await?).await;
        }
        let deleted = self.registry.delete(call, &options).await?;
        match deleted.is_gone && !call.api.kind.returns_deleted {
            true => encoder.status(&success(call, &deleted.record)),
            false if !deleted.is_gone && options.cascades_explicitly() => {
                encoder.object(StatusCode::ACCEPTED, &deleted.record)
            }
            false => encoder.object(StatusCode::OK, &deleted.record),
        }
    }

    /// An error ends the stream with an event of its own, since the status line has gone out.
    fn stream(&self, watcher: Watcher, encoder: Encoder) -> Response {
        // Without the box, an idle watch would hold room for several copies of it.
        let open = Box::new(OpenWatch { watcher, encoder, unsent: Vec::new().into_iter() });
        let lines = stream::unfold(Some(open), |open| async {
            let mut open = open?;
            match open.next_lines().await {
                Ok(lines) => Some((lines?, Some(open))),
                Err(status) => {
                    Some((format!("{}\n", json!({"type": "ERROR", "object": status.to_json()})).into(), None))
                }
            }
        });
        reply::streamed(media::JSON, lines.take_until(self.stopping.child_token().cancelled_owned()))
    }
}

struct OpenWatch {
    watcher: Watcher,
    encoder: Encoder,
    /// The events that did not fit into the last chunk.
    unsent: vec::IntoIter<WatchEvent>,
}

impl OpenWatch {
    /// Returns `None` at the end.
    async fn next_lines(&mut self) -> Result<Option<Bytes>> {
        if self.unsent.as_slice().is_empty() {
            // The last batch's buffer is freed before the wait.
            self.unsent = Vec::new().into_iter();
            let Some(events) = self.watcher.next().await? else { return Ok(None) };
            self.unsent = events.into_iter();
        }
        Ok(Some(self.encoder.events(&mut self.unsent)))
    }
}

/// Chooses the form of the answer, before anything is read or written.
fn negotiate(call: &Call, head: &Parts) -> Result<Encoder> {
    if head.method == Method::HEAD && call.api.kind.is_builtin() {
        return Err(Status::wrong_method());
    }
    let encoder = Encoder::negotiate(head, call.kind(), call.permit.verb)?;
    if call.api.stored_as.has_any_identity() && !encoder.is_metadata_only() {
        let why = "across clusters, objects without an export's identity are served only as PartialObjectMetadata, \
                   since schemas may differ";
        return Err(Status::new(404, "NotFound", why));
    }
    Ok(encoder)
}

/// The call has no snapshot while its client sends, since one would keep alive all that any tenant replaces meanwhile.
async fn receive(registry: &Registry, call: &mut Call, body: Incoming) -> Result<Bytes> {
    static NOTHING: LazyLock<Arc<Snapshot>> = LazyLock::new(Arc::default);
    call.state = Arc::clone(&NOTHING);
    let bytes = body::read(body, call.share.as_ref()).await?;
    registry.catch_up(call).await?;
    Ok(bytes)
}

/// Reads what a create, an update or a patch has sent.
async fn read_write(
    registry: &Registry,
    call: &mut Call,
    request: &RequestContext<'_>,
    body: Incoming,
    audit: &mut AuditTrail,
) -> Result<(Body, WriteOptions)> {
    let verb = call.permit.verb;
    let headers = &request.head.headers;
    let patch = (verb == Verb::Patch).then(|| media::patch_kind(headers, &call.api.kind)).transpose()?;
    let format = match patch {
        None => media::body_format(headers, call.kind())?,
        Some(PatchKind::Apply) => Format::Yaml,
        Some(_) => Format::Json,
    };
    let mut body = Body::new(format, receive(registry, call, body).await?);
    registry.until_awake(call, |call| audit.note_body(call, &mut body)).await?;
    let user_agent = headers.get(USER_AGENT).and_then(|value| str::from_utf8(value.as_bytes()).ok());
    let mut options = WriteOptions::from_query(request.query, verb, patch, user_agent.unwrap_or_default())?;
    options.is_deep_review = headers.get(DEEP_REVIEW).is_some_and(|value| value == "true");
    Ok((body, options))
}

fn success(call: &Call, deleted: &Record) -> Value {
    let mut details = json!({"name": deleted.key().name, "kind": call.api.kind.plural, "uid": deleted.uid()});
    if !call.api.kind.group.is_empty() {
        details["group"] = call.api.kind.group.as_str().into();
    }
    json!({"kind": "Status", "apiVersion": "v1", "metadata": {}, "status": "Success", "details": details})
}
