//! Turns Lua's errors into short messages without tracebacks or addresses.

use mlua::{Error, Value};
use warren_meta::wording::clip;

use crate::error::{Limit, MAX_MESSAGE_BYTES, ScriptFailure};

pub(super) fn failure_of(error: Error) -> ScriptFailure {
    match error {
        Error::CallbackError { cause, .. } => failure_of(Error::clone(&cause)),
        Error::MemoryError(_) => ScriptFailure::Exceeded(Limit::Memory),
        Error::RuntimeError(message) | Error::SyntaxError { message, .. } => raised(message),
        other => raised(other.to_string()),
    }
}

/// Reads what `pcall` has caught.
pub(super) fn failure_of_value(error: &Value) -> ScriptFailure {
    match error {
        Value::Error(error) => failure_of(Error::clone(error)),
        // Only these words tell that the allocator refused. A script that raises them itself just ends sooner.
        Value::String(message) if message == "not enough memory" => ScriptFailure::Exceeded(Limit::Memory),
        Value::String(message) => {
            let bytes = message.as_bytes();
            raised(String::from_utf8_lossy(&bytes[..bytes.len().min(2 * MAX_MESSAGE_BYTES)]).into_owned())
        }
        other => raised(format!("it raised an error of type {}", other.type_name())),
    }
}

fn raised(message: String) -> ScriptFailure {
    ScriptFailure::Raised(clip(message, MAX_MESSAGE_BYTES))
}
