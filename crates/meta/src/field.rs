//! What is wrong with one field of an object, worded as Kubernetes clients expect it.

use std::fmt::{self, Display};

use serde_json::Value;

use crate::wording::clip;

/// A longer rejected value is cut in the message, so that an answer never grows with its request.
const MAX_SHOWN_VALUE_BYTES: usize = 4096;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FieldErrorKind {
    Required,
    Invalid,
    TypeInvalid,
    NotSupported,
    Duplicate,
    NotFound,
    Forbidden,
    TooLong,
    TooMany,
    Internal,
}

impl FieldErrorKind {
    pub(crate) fn reason(self) -> &'static str {
        self.wording().0
    }

    /// The cause's `reason`, and the words that open its message.
    fn wording(self) -> (&'static str, &'static str) {
        match self {
            Self::Required => ("FieldValueRequired", "Required value"),
            Self::Invalid => ("FieldValueInvalid", "Invalid value"),
            Self::TypeInvalid => ("FieldValueTypeInvalid", "Invalid value"),
            Self::NotSupported => ("FieldValueNotSupported", "Unsupported value"),
            Self::Duplicate => ("FieldValueDuplicate", "Duplicate value"),
            Self::NotFound => ("FieldValueNotFound", "Not found"),
            Self::Forbidden => ("FieldValueForbidden", "Forbidden"),
            Self::TooLong => ("FieldValueTooLong", "Too long"),
            Self::TooMany => ("FieldValueTooMany", "Too many"),
            Self::Internal => ("InternalError", "Internal error"),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FieldError {
    pub kind: FieldErrorKind,
    /// Such as `spec.ports[0].name`.
    pub path: String,
    /// The rejected value as the message shows it.
    pub value: Option<String>,
    pub detail: String,
}

impl FieldError {
    pub fn new(kind: FieldErrorKind, path: impl Display, value: Option<Value>, detail: impl Display) -> Self {
        let value = value.map(|value| clip(value.to_string(), MAX_SHOWN_VALUE_BYTES));
        Self { kind, path: path.to_string(), value, detail: detail.to_string() }
    }

    pub fn required(path: impl Display, detail: impl Display) -> Self {
        Self::new(FieldErrorKind::Required, path, None, detail)
    }

    pub fn invalid(path: impl Display, value: impl Into<Value>, detail: impl Display) -> Self {
        Self::new(FieldErrorKind::Invalid, path, Some(value.into()), detail)
    }

    pub fn immutable(path: impl Display, value: impl Into<Value>) -> Self {
        Self::invalid(path, value, "field is immutable")
    }

    pub fn forbidden(path: impl Display, detail: impl Display) -> Self {
        Self::new(FieldErrorKind::Forbidden, path, None, detail)
    }

    pub fn duplicate(path: impl Display, value: impl Into<Value>) -> Self {
        Self::new(FieldErrorKind::Duplicate, path, Some(value.into()), "")
    }

    pub fn not_supported(path: impl Display, value: impl Into<Value>, supported: &[impl AsRef<str>]) -> Self {
        let quoted: Vec<String> = supported.iter().map(|value| Value::from(value.as_ref()).to_string()).collect();
        let detail = format!("supported values: {}", quoted.join(", "));
        Self::new(FieldErrorKind::NotSupported, path, Some(value.into()), detail)
    }

    pub fn too_long(path: impl Display, max: u64) -> Self {
        let unit = if max == 1 { "byte" } else { "bytes" };
        Self::new(FieldErrorKind::TooLong, path, None, format_args!("may not be more than {max} {unit}"))
    }

    pub fn too_many(path: impl Display, count: usize, max: u64) -> Self {
        let unit = if max == 1 { "item" } else { "items" };
        Self::new(FieldErrorKind::TooMany, path, Some(count.into()), format_args!("must have at most {max} {unit}"))
    }

    /// The message without the path.
    pub fn message(&self) -> String {
        let parts = [self.kind.wording().1, self.value.as_deref().unwrap_or(""), &self.detail];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(": ")
    }
}

impl Display for FieldError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.path, self.message())
    }
}
