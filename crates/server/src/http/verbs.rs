//! Hands an authorized request to the registry, and its outcome to the encoder.

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http::header::USER_AGENT;
use http::request::Parts;
use http::{Method, StatusCode};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::{Body as _, Incoming};
use serde_json::{Value, json};

use warren_meta::{Result, Status, Verb};
use warren_registry::{Body, Call, DeleteOptions, Format, ListOptions, PatchKind, Watcher, WriteOptions, Written};
use warren_store::Record;

use super::audit::Trail;
use super::encode::Encoder;
use super::permission::WatchPermission;
use super::{Response, Server, media, reply};

const MAX_BODY_BYTES: usize = 3 << 20;
const DEEP_REVIEW: &str = "x-kcp-internal-deep-subjectaccessreview";

/// A request without its body.
#[derive(Clone, Copy)]
pub(super) struct Exchange<'a> {
    pub head: &'a Parts,
    pub query: &'a [(String, String)],
}

impl Server {
    pub(super) async fn perform(
        &self,
        call: &mut Call,
        exchange: Exchange<'_>,
        body: Incoming,
        permission: Option<Box<WatchPermission>>,
        trail: &mut Trail,
    ) -> Result<Response> {
        let (registry, verb, query) = (&self.registry, call.permit.verb, exchange.query);
        if exchange.head.method == Method::HEAD && call.api.kind.is_builtin() {
            return Err(Status::wrong_method());
        }
        let encoder = Encoder::negotiate(exchange.head, call.kind(), verb)?;
        if call.api.stored_as.has_any_identity() && !encoder.is_metadata_only() {
            let why = "across clusters, objects without an export's identity are served only as PartialObjectMetadata, since schemas may differ";
            return Err(Status::new(404, "NotFound", why));
        }
        match verb {
            Verb::Get => encoder.object(StatusCode::OK, &*registry.get(call, ListOptions::version(query)?).await?),
            Verb::List => encoder.list(registry.list(call, &ListOptions::from_query(query, false)?).await?),
            Verb::Watch => {
                let permission =
                    permission.ok_or_else(|| Status::internal("a watch must be able to lose its permission"))?;
                let options = ListOptions::from_query(query, true)?;
                Ok(self.stream(Box::pin(registry.watch(call, &options, permission)).await?, encoder))
            }
            // Boxed, so that reads do not carry the room that writes need.
            Verb::Create | Verb::Update | Verb::Patch => {
                let Written { record, created } = Box::pin(self.write(call, exchange, body, trail)).await?;
                encoder.object(if created { StatusCode::CREATED } else { StatusCode::OK }, &record)
            }
            Verb::Delete | Verb::DeleteCollection => {
                Box::pin(trail.admitting(self.delete(call, exchange, body, encoder))).await
            }
        }
    }

    async fn write(
        &self,
        call: &mut Call,
        exchange: Exchange<'_>,
        body: Incoming,
        trail: &mut Trail,
    ) -> Result<Written> {
        let (verb, headers) = (call.permit.verb, &exchange.head.headers);
        let patch = (verb == Verb::Patch).then(|| media::patch_kind(headers, &call.api.kind)).transpose()?;
        let format = match patch {
            None => media::body_format(headers, call.kind())?,
            Some(PatchKind::Apply) => Format::Yaml,
            Some(_) => Format::Json,
        };
        let body = Body { format, bytes: read(body).await? };
        let user_agent = headers.get(USER_AGENT).and_then(|value| str::from_utf8(value.as_bytes()).ok());
        trail.note_body(call, &body);
        let mut options = WriteOptions::from_query(exchange.query, verb, patch, user_agent.unwrap_or_default())?;
        options.is_deep_review = headers.get(DEEP_REVIEW).is_some_and(|value| value == "true");
        let write = async {
            match patch {
                Some(patch) => self.registry.patch(call, patch, &body, &options).await,
                None if verb == Verb::Create => self.registry.create(call, &body, &options).await,
                None => self.registry.update(call, &body, &options).await,
            }
        };
        trail.admitting(write).await
    }

    async fn delete(
        &self,
        call: &mut Call,
        exchange: Exchange<'_>,
        body: Incoming,
        encoder: Encoder,
    ) -> Result<Response> {
        let bytes = read(body).await?;
        let format = if bytes.is_empty() {
            Format::Json
        } else {
            media::body_format(&exchange.head.headers, warren_apis::delete_options())?
        };
        let options = DeleteOptions::new(exchange.query, &Body { format, bytes })?;
        if call.permit.verb == Verb::DeleteCollection {
            let selection = ListOptions::from_query(exchange.query, false)?;
            return encoder.list(self.registry.delete_collection(call, &selection, &options).await?);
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
        let lines = stream::unfold(Some((watcher, encoder, Vec::new().into_iter())), |open| async {
            let (mut watcher, mut encoder, unsent) = open?;
            let events =
                if unsent.len() > 0 { Ok(unsent) } else { watcher.next().await.transpose()?.map(Vec::into_iter) };
            match events {
                Ok(mut events) => Some((encoder.events(&mut events), Some((watcher, encoder, events)))),
                Err(status) => {
                    Some((format!("{}\n", json!({"type": "ERROR", "object": status.to_json()})).into(), None))
                }
            }
        });
        reply::streamed(media::JSON, lines.take_until(self.stopping.child_token().cancelled_owned()))
    }
}

/// The most that [`read`] may come to hold.
pub(super) fn announced_bytes(body: &Incoming) -> usize {
    body.size_hint().upper().unwrap_or(u64::MAX).min(MAX_BODY_BYTES as u64) as usize
}

pub(super) async fn read(body: Incoming) -> Result<Bytes> {
    let too_large = || Status::too_large(format_args!("limit is {MAX_BODY_BYTES}"));
    if body.size_hint().lower() > MAX_BODY_BYTES as u64 {
        return Err(too_large());
    }
    match Limited::new(body, MAX_BODY_BYTES).collect().await {
        Ok(collected) => Ok(collected.to_bytes()),
        Err(error) if error.is::<LengthLimitError>() => Err(too_large()),
        Err(error) => Err(Status::bad_request(format_args!("cannot read the request's body: {error}"))),
    }
}

fn success(call: &Call, deleted: &Record) -> Value {
    let mut details = json!({"name": deleted.key().name, "kind": call.api.kind.plural, "uid": deleted.uid()});
    if !call.api.kind.group.is_empty() {
        details["group"] = call.api.kind.group.as_str().into();
    }
    json!({"kind": "Status", "apiVersion": "v1", "metadata": {}, "status": "Success", "details": details})
}
