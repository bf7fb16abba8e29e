//! Why a request failed, and what a caller may conclude from that.

use anyhow::Error;
use http::StatusCode;
use serde_json::Value;
use warren_meta::Object;
use warren_net::Unanswered;

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("{message}")]
    Refused {
        code: u16,
        reason: String,
        message: String,
        /// The object that the answer is about. An API that is not served gives 404 without one.
        object: String,
        /// With it, a list that has expired goes on in the present.
        continue_token: Option<String>,
    },
    #[error("cannot reach the server: {0}")]
    Unreachable(String),
    /// There was a connection, and it broke.
    #[error("cannot reach the server: {0}")]
    Broken(String),
}

impl Failure {
    /// `status` is a Status, or null for an answer that is none.
    pub(crate) fn of_status(code: StatusCode, status: &Value) -> Self {
        Self::Refused {
            code: code.as_u16(),
            reason: status["reason"].text().into(),
            message: status["message"].as_str().map_or_else(|| code.to_string(), String::from),
            object: status["details"]["name"].text().into(),
            continue_token: status["metadata"]["continue"].as_str().filter(|token| !token.is_empty()).map(String::from),
        }
    }

    /// From the Status in a watch's event.
    pub(crate) fn of_event(status: &Value) -> Self {
        let code = status["code"].as_u64().and_then(|code| StatusCode::from_u16(code.try_into().ok()?).ok());
        Self::of_status(code.unwrap_or(StatusCode::INTERNAL_SERVER_ERROR), status)
    }
}

impl From<Unanswered> for Failure {
    fn from(Unanswered { cause, was_connected }: Unanswered) -> Self {
        if was_connected { Self::Broken(cause) } else { Self::Unreachable(cause) }
    }
}

/// The HTTP status, if a server refused.
pub fn refusal(error: &Error) -> Option<u16> {
    match error.downcast_ref()? {
        Failure::Refused { code, .. } => Some(*code),
        Failure::Unreachable(_) | Failure::Broken(_) => None,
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
