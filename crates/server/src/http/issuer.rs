//! The documents with which another service verifies the tokens of service accounts.

use http::header::CACHE_CONTROL;
use http::request::Parts;
use http::{HeaderValue, Method, StatusCode};
use warren_authn::{KEY_SET_PATH, ServiceAccounts};
use warren_meta::{Result, Status};
use warren_serving::Response;

use super::{media, reply};

const KEY_SET: &str = "application/jwk-set+json";

pub(super) fn answer(accounts: &ServiceAccounts, head: &Parts, path: &str) -> Result<Response> {
    if head.method != Method::GET && head.method != Method::HEAD {
        return Err(Status::wrong_method());
    }
    let (content_type, document) = match path {
        KEY_SET_PATH => (KEY_SET, accounts.key_set()?),
        _ => (media::JSON, accounts.openid_configuration()?),
    };
    let mut response = reply::whole(StatusCode::OK, content_type, document.to_string());
    response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("public, max-age=3600"));
    Ok(response)
}
