//! Why a request failed, and what a caller may conclude from that.

use anyhow::Error;

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("{message}")]
    Refused {
        code: u16,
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
        Self::Refused { code: status.code, message: status.message, object }
    }
}

/// The HTTP status, if a server refused.
pub fn refusal(error: &Error) -> Option<u16> {
    match error.downcast_ref()? {
        Failure::Refused { code, .. } => Some(*code),
        Failure::Unreachable(_) => None,
    }
}

/// Whether the error says nothing of the request itself, so that there is only trying again.
pub fn is_passing(error: &Error) -> bool {
    error.is::<Failure>() && matches!(refusal(error), None | Some(401 | 409 | 429 | 502..=504))
}

/// Whether the server said that an object does not exist, and `of` accepts its name.
pub fn is_absence(error: &Error, of: impl Fn(&str) -> bool) -> bool {
    matches!(error.downcast_ref(), Some(Failure::Refused { code: 404, object, .. }) if of(object))
}
