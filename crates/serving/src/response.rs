//! An answer, and how a `Status` becomes one.

use axum::response::IntoResponse;
use http::StatusCode;
use http::header::{CACHE_CONTROL, CONTENT_TYPE, RETRY_AFTER, X_CONTENT_TYPE_OPTIONS};
use warren_meta::Status;

use crate::request_log::Cause;

pub type Response = http::Response<axum::body::Body>;

pub fn failure(status: &Status) -> Response {
    let code = StatusCode::from_u16(status.code).ok().filter(|code| !code.is_informational());
    // The message repeats what the client sent, and a browser must not take that for a page.
    let headers =
        [(CONTENT_TYPE, "application/json"), (X_CONTENT_TYPE_OPTIONS, "nosniff"), (CACHE_CONTROL, "no-cache, private")];
    let retry = status.retry_after_seconds().map(|seconds| [(RETRY_AFTER, seconds)]);
    let code = code.unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    let mut response = (code, headers, retry, format!("{}\n", status.to_json())).into_response();
    if code.is_server_error() {
        response.extensions_mut().insert(Cause::new(&status.message));
    }
    response
}
