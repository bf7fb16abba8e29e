//! Objects, lists and watch events in the form that the client asked for. Plain JSON is spliced, never parsed.

use std::io::Write;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http::StatusCode;
use http::request::Parts;
use serde_json::{Value, json};
use warren_apis::Kind;
use warren_fairness::Held;
use warren_meta::{Result, Status, Verb};
use warren_registry::{Page, Unshown, WatchEvent};
use warren_serving::Response;
use warren_store::{Pins, Record, Rendering};

use super::media::{self, JSON, YAML};
use super::query;
use super::reply::{self, GZIP_FROM_BYTES};
use super::style::{Style, check_restyled, restyle};

const CHUNK_BYTES: usize = 64 * 1024;
/// An event is at most this much larger than its stored object, so one allocation holds it.
const EVENT_FRAME_BYTES: usize = 160;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Shape {
    Object,
    Metadata,
    Table,
}

pub(super) struct Encoder {
    kind: Arc<Kind>,
    shape: Shape,
    style: Style,
    /// What a table's row holds besides its cells.
    row_object: Option<Shape>,
    /// The version of meta.k8s.io for tables and metadata.
    meta_version: &'static str,
    /// The kind's `"apiVersion":..,"kind":..,`, where the stored ones may differ.
    type_fields: Option<String>,
    may_gzip: bool,
    has_sent_columns: bool,
}

impl Encoder {
    pub fn negotiate(head: &Parts, kind: &Arc<Kind>, verb: Verb) -> Result<Self> {
        let is_list = matches!(verb, Verb::List | Verb::DeleteCollection);
        let (shape, meta_version, is_yaml) = media::negotiate(&head.headers, |accepted| {
            let is_yaml = accepted.media == YAML && verb != Verb::Watch;
            let version = ["v1", "v1beta1"].into_iter().find(|version| *version == accepted.parameter("v"));
            let version = version.filter(|_| accepted.parameter("g") == "meta.k8s.io");
            let (shape, version) = match (accepted.parameter("as"), is_list) {
                ("", _) => (Shape::Object, ""),
                ("Table", _) if !kind.is_review() => (Shape::Table, version?),
                ("PartialObjectMetadata", false) | ("PartialObjectMetadataList", true) => (Shape::Metadata, version?),
                _ => return None,
            };
            (is_yaml || accepted.takes_json()).then_some((shape, version, is_yaml))
        })?;
        let row_object = match &*query::parameter(head, "includeObject").unwrap_or_default() {
            "Object" => Some(Shape::Object),
            "None" => None,
            other if shape == Shape::Table && !["", "Metadata"].contains(&other) => {
                let why =
                    format!("includeObject: Invalid value: {other:?}: must be 'Metadata', 'Object', 'None', or empty");
                return Err(Status::bad_request(format_args!("Unable to convert to Table as requested: {why}")));
            }
            _ => Some(Shape::Metadata),
        };
        let style = match &*query::parameter(head, "pretty").unwrap_or_default() {
            _ if is_yaml => Style::Yaml,
            "true" | "1" => Style::PrettyJson,
            _ => Style::Json,
        };
        let type_fields = (!kind.is_builtin()).then(|| type_fields(&kind.api_version, &kind.kind));
        let may_gzip = media::accepts_gzip(&head.headers);
        Ok(Self {
            kind: Arc::clone(kind),
            shape,
            style,
            row_object,
            meta_version,
            type_fields,
            may_gzip,
            has_sent_columns: false,
        })
    }

    pub fn is_metadata_only(&self) -> bool {
        self.shape == Shape::Metadata
    }

    pub fn object(mut self, code: StatusCode, record: &Record) -> Result<Response> {
        let mut out = Vec::new();
        self.write_alone(record, record.version(), &mut out);
        self.finish(code, out)
    }

    /// A `Status` of success.
    pub fn status(self, status: &Value) -> Result<Response> {
        self.finish(StatusCode::OK, status.to_string().into())
    }

    pub async fn list(mut self, page: Page) -> Result<Response> {
        let mut metadata = json!({"resourceVersion": page.version.to_string()});
        // Custom lists always have the field, and some clients rely on it.
        if page.continue_token.is_some() || (self.shape == Shape::Object && !self.kind.is_builtin()) {
            metadata["continue"] = page.continue_token.unwrap_or_default().into();
        }
        if let Some(remaining) = page.remaining {
            metadata["remainingItemCount"] = remaining.into();
        }
        let mut out = Vec::new();
        self.open_list(&metadata, &mut out);
        if self.shape == Shape::Metadata && page.items.is_empty() && page.rest.is_none() {
            out.pop();
            out.extend_from_slice(b"null}");
            return self.finish(StatusCode::OK, out);
        }
        let size = match page.rest {
            Some(_) => usize::MAX,
            None => page.items.iter().map(|record| record.size()).sum(),
        };
        let style = self.style;
        let may_gzip = self.may_gzip;
        let mut list = Box::new(ListChunks {
            encoder: self,
            start: Some(out),
            items: page.items.into_iter(),
            for_items: page.held,
            _pins: page.pins,
            rest: page.rest,
            has_items: false,
            chunk_bytes: size.min(CHUNK_BYTES) + 4096,
        });
        if style == Style::Json && size >= CHUNK_BYTES {
            let chunks = stream::try_unfold(list, async |mut list| Ok(list.next().await?.map(|it| (it.into(), list))));
            return Ok(reply::in_chunks(StatusCode::OK, JSON, chunks.boxed(), may_gzip && size >= GZIP_FROM_BYTES));
        }
        // A table's cells can repeat their object, so its size tells nothing.
        let mut whole = list.next().await?.unwrap_or_default();
        while let Some(chunk) = list.next().await? {
            whole.extend(chunk);
            check_restyled(whole.len())?;
        }
        restyle(StatusCode::OK, whole, style, may_gzip)
    }

    /// Writes one line for each event, until they make a chunk.
    pub fn events(&mut self, events: &mut impl Iterator<Item = WatchEvent>) -> Bytes {
        let mut out = Vec::new();
        while out.len() < CHUNK_BYTES
            && let Some(event) = &events.next()
        {
            let (start, size) = match event {
                WatchEvent::Added(record) => (r#"{"type":"ADDED","object":"#, record.size()),
                WatchEvent::Modified(record) => (r#"{"type":"MODIFIED","object":"#, record.size()),
                WatchEvent::Deleted(record, _) => (r#"{"type":"DELETED","object":"#, record.size()),
                WatchEvent::Bookmark { .. } => (r#"{"type":"BOOKMARK","object":"#, 0),
            };
            out.reserve(if self.shape == Shape::Object { size + EVENT_FRAME_BYTES } else { EVENT_FRAME_BYTES });
            out.extend_from_slice(start.as_bytes());
            match event {
                WatchEvent::Added(record) | WatchEvent::Modified(record) => {
                    self.write_alone(record, record.version(), &mut out)
                }
                WatchEvent::Deleted(record, version) => self.write_alone(record, *version, &mut out),
                WatchEvent::Bookmark { version, ends_initial_events } => {
                    self.write_bookmark(*version, *ends_initial_events, &mut out)
                }
            }
            out.extend_from_slice(b"}\n");
        }
        out.into()
    }

    fn finish(self, code: StatusCode, mut json: Vec<u8>) -> Result<Response> {
        json.push(b'\n');
        restyle(code, json, self.style, self.may_gzip)
    }

    fn meta_type(&self, kind: &str) -> String {
        format!("\"kind\":\"{kind}\",\"apiVersion\":\"meta.k8s.io/{}\",", self.meta_version)
    }

    /// Writes a list up to its first item or row.
    fn open_list(&mut self, metadata: &Value, out: &mut Vec<u8>) {
        let (type_fields, rest) = match self.shape {
            Shape::Object => (type_fields(&self.kind.api_version, &self.kind.list_kind), "\"items\"".into()),
            Shape::Metadata => (self.meta_type("PartialObjectMetadataList"), "\"items\"".into()),
            Shape::Table => {
                let columns = (!std::mem::replace(&mut self.has_sent_columns, true)).then(|| self.kind.columns());
                (self.meta_type("Table"), format!("\"columnDefinitions\":{},\"rows\"", json!(columns)))
            }
        };
        write!(out, "{{{type_fields}\"metadata\":{metadata},{rest}:[").expect("a Vec takes any write");
    }

    fn write_item(&self, record: &Record, version: u64, out: &mut Vec<u8>) {
        match self.shape {
            // A built-in kind is named once, by its list.
            Shape::Object if self.kind.is_builtin() => {
                record.render(version, Rendering { type_fields: Some(""), metadata_only: false }, out)
            }
            Shape::Table => {
                write!(out, "{{\"cells\":{},\"object\":", Value::from(self.kind.cells(&record.value())))
                    .expect("a Vec takes any write");
                match self.row_object {
                    Some(shape) => self.write_as(shape, record, version, out),
                    None => out.extend_from_slice(b"null"),
                }
                out.push(b'}');
            }
            shape => self.write_as(shape, record, version, out),
        }
    }

    fn write_alone(&mut self, record: &Record, version: u64, out: &mut Vec<u8>) {
        if self.shape != Shape::Table {
            return self.write_as(self.shape, record, version, out);
        }
        self.open_list(&json!({"resourceVersion": version.to_string()}), out);
        self.write_item(record, version, out);
        out.extend_from_slice(b"]}");
    }

    fn write_as(&self, shape: Shape, record: &Record, version: u64, out: &mut Vec<u8>) {
        let partial = (shape == Shape::Metadata).then(|| self.meta_type("PartialObjectMetadata"));
        let type_fields = partial.as_deref().or(self.type_fields.as_deref());
        record.render(version, Rendering { type_fields, metadata_only: partial.is_some() }, out);
    }

    fn write_bookmark(&mut self, version: u64, ends_initial_events: bool, out: &mut Vec<u8>) {
        let mut metadata = json!({"resourceVersion": version.to_string()});
        if ends_initial_events {
            metadata["annotations"] = json!({"k8s.io/initial-events-end": "true"});
        }
        let type_fields = match self.shape {
            Shape::Object => type_fields(&self.kind.api_version, &self.kind.kind),
            Shape::Metadata => self.meta_type("PartialObjectMetadata"),
            Shape::Table => {
                self.open_list(&metadata, out);
                return out.extend_from_slice(b"]}");
            }
        };
        write!(out, "{{{type_fields}\"metadata\":{metadata}}}").expect("a Vec takes any write");
    }
}

/// A list that is written a chunk at a time.
struct ListChunks {
    encoder: Encoder,
    /// What the next chunk starts with. It is `None` after the last.
    start: Option<Vec<u8>>,
    items: std::vec::IntoIter<Arc<Record>>,
    for_items: Held,
    _pins: Pins,
    rest: Option<Box<Unshown>>,
    has_items: bool,
    chunk_bytes: usize,
}

impl ListChunks {
    async fn next(&mut self) -> Result<Option<Vec<u8>>> {
        let Some(mut out) = self.start.take() else { return Ok(None) };
        out.reserve(self.chunk_bytes);
        while out.len() < CHUNK_BYTES {
            if let Some(record) = self.items.next() {
                out.extend(std::mem::replace(&mut self.has_items, true).then_some(b','));
                self.encoder.write_item(&record, record.version(), &mut out);
            } else if let Some(rest) = &mut self.rest
                && let Some(items) = rest.next().await?
            {
                self.items = items.into_iter();
                self.for_items = Held::default();
            } else {
                out.extend_from_slice(b"]}\n");
                return Ok(Some(out));
            }
        }
        self.start = Some(Vec::new());
        Ok(Some(out))
    }
}

fn type_fields(api_version: &str, kind: &str) -> String {
    format!("\"apiVersion\":{},\"kind\":{},", Value::from(api_version), Value::from(kind))
}
