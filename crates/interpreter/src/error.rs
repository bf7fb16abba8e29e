//! Why an operation on a template or a copy failed.

use thiserror::Error;

/// A message ends up in a condition, and may quote what a tenant wrote.
pub(crate) const MAX_MESSAGE_BYTES: usize = 1_024;

#[derive(Debug, Clone, PartialEq, Eq, Error)]
pub enum Error {
    #[error("{function} of the ResourceInterpreterCustomization {customization} failed: {failure}")]
    Script { customization: String, function: &'static str, failure: ScriptFailure },
    /// A built-in rule met a value that it cannot use.
    #[error("the object cannot be interpreted: {0}")]
    Object(String),
}

#[derive(Debug, Clone, PartialEq, Eq, Error)]
pub enum ScriptFailure {
    /// The script does not compile, or raised an error.
    #[error("{0}")]
    Raised(String),
    #[error("its result is not valid: {0}")]
    BadResult(String),
    #[error("it exceeded the limit on {0}")]
    Exceeded(Limit),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Error)]
pub enum Limit {
    #[error("instructions")]
    Instructions,
    #[error("memory")]
    Memory,
    /// Unlike the others, this depends on how busy the machine is, so the same call may succeed later.
    #[error("time")]
    Time,
}
