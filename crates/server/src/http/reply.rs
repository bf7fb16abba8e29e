//! From bytes, or an error, to an HTTP response.

use std::collections::HashSet;
use std::convert::Infallible;
use std::io::Write;

use axum::body::Body;
use bytes::Bytes;
use flate2::Compression;
use flate2::write::GzEncoder;
use futures_util::stream::BoxStream;
use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use http::header::{CACHE_CONTROL, CONTENT_ENCODING, CONTENT_TYPE, VARY, WARNING};
use http::{HeaderMap, HeaderValue, StatusCode};
use warren_admission::{MAX_WARNING_BYTES, MAX_WARNINGS_BYTES};
use warren_meta::{Status, yaml};
use warren_serving::Response;
pub(super) use warren_serving::failure;

use super::media::{self, YAML};

/// Smaller answers are not worth compressing.
pub(super) const GZIP_FROM_BYTES: usize = 128 * 1024;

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

/// Each chunk is made only when the client has taken the last, so a large answer holds little memory. An error resets
/// the stream.
pub(super) fn in_chunks(
    code: StatusCode,
    content_type: &'static str,
    chunks: BoxStream<'static, Result<Bytes, Status>>,
    gzip: bool,
) -> Response {
    let chunks = if gzip { compressed(chunks) } else { chunks };
    let mut response = whole(code, content_type, Body::from_stream(chunks));
    if gzip {
        response.headers_mut().insert(CONTENT_ENCODING, HeaderValue::from_static("gzip"));
        response.headers_mut().append(VARY, HeaderValue::from_static("Accept-Encoding"));
    }
    response
}

fn compressed(chunks: BoxStream<'static, Result<Bytes, Status>>) -> BoxStream<'static, Result<Bytes, Status>> {
    let start = Some((chunks, GzEncoder::new(Vec::new(), Compression::fast())));
    let compressed = stream::try_unfold(start, async |open| {
        let Some((mut chunks, mut encoder)) = open else { return Ok(None) };
        let Some(chunk) = chunks.try_next().await? else {
            return Ok(Some((encoder.finish().map_err(Status::internal)?.into(), None)));
        };
        encoder.write_all(&chunk).map_err(Status::internal)?;
        Ok(Some((std::mem::take(encoder.get_mut()).into(), Some((chunks, encoder)))))
    });
    compressed.boxed()
}

/// Answers with one piece, compressed if that is allowed and worth it.
pub(super) fn bytes(code: StatusCode, content_type: &'static str, mut body: Bytes, may_gzip: bool) -> Response {
    if !may_gzip || body.len() < GZIP_FROM_BYTES {
        return whole(code, content_type, body);
    }
    let pieces = std::iter::from_fn(move || (!body.is_empty()).then(|| body.split_to(body.len().min(GZIP_FROM_BYTES))));
    in_chunks(code, content_type, stream::iter(pieces.map(Ok)).boxed(), true)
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
