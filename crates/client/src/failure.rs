//! Why a request failed, and what a caller may conclude from that.

use anyhow::Error;
use http::{Request, Response};
use kube::Client;
use kube::client::Body;
use serde_json::Value;
use warren_meta::Object;

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("{message}")]
    Refused {
        code: u16,
        reason: String,
        message: String,
        /// The object that the answer is about. An API that is not served gives 404 without one.
        object: String,
    },
    #[error("cannot reach the server: {0}")]
    Unreachable(String),
}

impl From<kube::Error> for Failure {
    fn from(error: kube::Error) -> Self {
        let kube::Error::Api(status) = error else {
            return Self::Unreachable(Error::new(error).root_cause().to_string());
        };
        let object = status.details.map(|details| details.name).unwrap_or_default();
        Self::Refused { code: status.code, reason: status.reason, message: status.message, object }
    }
}

/// A success, whose body is still to be read.
pub async fn exchange(client: &Client, request: Request<Body>) -> Result<Response<Body>, Failure> {
    let response = client.send(request).await?;
    let code = response.status();
    if code.is_success() {
        return Ok(response);
    }
    let status: Value = serde_json::from_slice(&response.into_body().collect_bytes().await?).unwrap_or_default();
    Err(Failure::Refused {
        code: code.as_u16(),
        reason: status["reason"].text().into(),
        message: status["message"].as_str().map_or_else(|| code.to_string(), String::from),
        object: status["details"]["name"].text().into(),
    })
}

/// The HTTP status, if a server refused.
pub fn refusal(error: &Error) -> Option<u16> {
    match error.downcast_ref()? {
        Failure::Refused { code, .. } => Some(*code),
        Failure::Unreachable(_) => None,
    }
}

/// Whether the error says nothing of the request itself, so that there is only trying again.
pub fn is_transient(error: &Error) -> bool {
    error.is::<Failure>() && matches!(refusal(error), None | Some(401 | 409 | 429 | 502..=504))
}

/// Whether the server said that an object does not exist, and `of` accepts its name.
pub fn is_absence(error: &Error, of: impl Fn(&str) -> bool) -> bool {
    matches!(error.downcast_ref(), Some(Failure::Refused { code: 404, object, .. }) if of(object))
}
