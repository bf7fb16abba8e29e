//! From bytes, or an error, to an HTTP response.

use std::collections::HashSet;
use std::convert::Infallible;
use std::io::Write;

use axum::body::Body;
use bytes::Bytes;
use flate2::Compression;
use flate2::write::GzEncoder;
use futures_util::{Stream, StreamExt, stream};
use http::header::{CACHE_CONTROL, CONTENT_ENCODING, CONTENT_TYPE, VARY, WARNING};
use http::{HeaderMap, HeaderValue, StatusCode};
use warren_meta::{Status, yaml};
use warren_serving::Response;
pub(super) use warren_serving::failure;

use super::media::{self, YAML};

/// Smaller answers are not worth compressing.
pub(super) const GZIP_FROM_BYTES: usize = 128 * 1024;
const MAX_WARNING_BYTES: usize = 4096;
const MAX_WARNINGS_BYTES: usize = 32 * 1024;

pub(super) fn whole(code: StatusCode, content_type: &'static str, body: impl Into<Body>) -> Response {
    let mut response = Response::new(body.into());
    *response.status_mut() = code;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("no-cache, private"));
    response
}

pub(super) fn streamed(content_type: &'static str, chunks: impl Stream<Item = Bytes> + Send + 'static) -> Response {
    whole(StatusCode::OK, content_type, Body::from_stream(chunks.map(Ok::<_, Infallible>)))
}

/// Each chunk is made only when the client has taken the last, so a large answer holds little memory.
pub(super) fn in_chunks(
    code: StatusCode,
    content_type: &'static str,
    mut chunks: impl Iterator<Item = Bytes> + Send + 'static,
    gzip: bool,
) -> Response {
    let mut response = if gzip {
        let mut encoder = Some(GzEncoder::new(Vec::new(), Compression::fast()));
        let compressed = std::iter::from_fn(move || match chunks.next() {
            Some(chunk) => {
                encoder.as_mut().and_then(|open| open.write_all(&chunk).ok().map(|()| std::mem::take(open.get_mut())))
            }
            None => encoder.take()?.finish().ok(),
        });
        let mut response =
            streamed(content_type, stream::iter(compressed.filter(|chunk| !chunk.is_empty()).map(Bytes::from)));
        response.headers_mut().insert(CONTENT_ENCODING, HeaderValue::from_static("gzip"));
        response.headers_mut().append(VARY, HeaderValue::from_static("Accept-Encoding"));
        response
    } else {
        streamed(content_type, stream::iter(chunks))
    };
    *response.status_mut() = code;
    response
}

/// Answers with one piece, compressed if that is allowed and worth it.
pub(super) fn bytes(code: StatusCode, content_type: &'static str, mut body: Bytes, may_gzip: bool) -> Response {
    if !may_gzip || body.len() < GZIP_FROM_BYTES {
        return whole(code, content_type, body);
    }
    let pieces = std::iter::from_fn(move || (!body.is_empty()).then(|| body.split_to(body.len().min(GZIP_FROM_BYTES))));
    in_chunks(code, content_type, pieces, true)
}

/// A [`failure`], as YAML if the client prefers that.
pub(super) fn refusal(headers: &HeaderMap, status: &Status) -> Response {
    let mut response = failure(status);
    if media::prefers_yaml(headers)
        && let Ok(text) = yaml::to_string(&status.to_json())
    {
        response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(YAML));
        *response.body_mut() = text.into();
    }
    response
}

pub(super) fn with_warnings(mut response: Response, warnings: &[String]) -> Response {
    let mut seen = HashSet::new();
    let mut total = 0;
    for warning in warnings.iter().filter(|warning| seen.insert(*warning)) {
        let text = warning[..warning.floor_char_boundary(MAX_WARNING_BYTES)].replace(char::is_control, " ");
        let header = format!("299 - \"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""));
        total += header.len();
        if total > MAX_WARNINGS_BYTES {
            break;
        }
        if let Ok(value) = HeaderValue::from_bytes(header.as_bytes()) {
            response.headers_mut().append(WARNING, value);
        }
    }
    response
}
