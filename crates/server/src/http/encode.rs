//! Objects, lists and watch events in the form that the client asked for. Plain JSON is spliced, never parsed.

use std::io::Write;
use std::sync::Arc;

use bytes::Bytes;
use http::StatusCode;
use http::request::Parts;
use serde_json::{Value, json};
use warren_apis::Kind;
use warren_catalog::off_io_threads;
use warren_meta::{Result, Status, Verb, yaml};
use warren_registry::{Page, WatchEvent};
use warren_serving::Response;
use warren_store::{Record, Rendering};

use super::media::{self, JSON, YAML};
use super::query;
use super::reply::{self, GZIP_FROM_BYTES};

const CHUNK_BYTES: usize = 64 * 1024;
/// An event is at most this much larger than its stored object, so one allocation holds it.
const EVENT_FRAME_BYTES: usize = 160;
/// YAML and indented JSON are built as a tree, which takes many times the memory.
const MAX_RESTYLED_BYTES: usize = 32 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Shape {
    Object,
    Metadata,
    Table,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Style {
    Json,
    PrettyJson,
    Yaml,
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

    pub fn list(mut self, page: Page) -> Result<Response> {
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
        if self.shape == Shape::Metadata && page.items.is_empty() {
            out.pop();
            out.extend_from_slice(b"null}");
            return self.finish(StatusCode::OK, out);
        }
        let size: usize = page.items.iter().map(|record| record.size()).sum();
        let style = self.style;
        let may_gzip = self.may_gzip;
        let mut items = page.items.into_iter().enumerate();
        let mut open = Some(out);
        let chunks = std::iter::from_fn(move || {
            let mut out = open.take()?;
            out.reserve(size.min(CHUNK_BYTES) + 4096);
            while out.len() < CHUNK_BYTES {
                let Some((index, record)) = items.next() else {
                    out.extend_from_slice(b"]}\n");
                    return Some(out);
                };
                out.extend((index > 0).then_some(b','));
                self.write_item(&record, record.version(), &mut out);
            }
            open = Some(Vec::new());
            Some(out)
        });
        if style == Style::Json && size >= CHUNK_BYTES {
            return Ok(reply::in_chunks(
                StatusCode::OK,
                JSON,
                chunks.map(Bytes::from),
                may_gzip && size >= GZIP_FROM_BYTES,
            ));
        }
        // A table's cells can repeat their object, so its size tells nothing.
        let mut whole = Vec::new();
        for chunk in chunks {
            whole.extend(chunk);
            if whole.len() > MAX_RESTYLED_BYTES {
                let why = format!(
                    "YAML and pretty JSON are served up to {MAX_RESTYLED_BYTES} bytes; ask for JSON, or set a limit"
                );
                return Err(Status::new(406, "NotAcceptable", why));
            }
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

fn type_fields(api_version: &str, kind: &str) -> String {
    format!("\"apiVersion\":{},\"kind\":{},", Value::from(api_version), Value::from(kind))
}

pub(super) fn restyle(code: StatusCode, json: Vec<u8>, style: Style, may_gzip: bool) -> Result<Response> {
    let (content_type, body) = match style {
        Style::Json => (JSON, json),
        _ => off_io_threads(|| {
            let tree: Value = serde_json::from_slice(&json).map_err(Status::internal)?;
            match style {
                Style::Yaml => yaml::to_string(&tree).map(|text| (YAML, text.into_bytes())).map_err(Status::internal),
                _ => Ok((JSON, format!("{tree:#}\n").into_bytes())),
            }
        })?,
    };
    Ok(reply::bytes(code, content_type, body.into(), may_gzip))
}
