//! What the functions of templates have in common: how they read their arguments, and how large a result may be.

use anyhow::{Result, ensure};
use serde_json::Value;

/// The limit on the output, and on any string on the way.
pub(super) const MAX_BYTES: usize = 1 << 20;

/// Its names between spaces, the least number of arguments, and the code. A value that is piped in comes last.
pub(super) type Function = (&'static str, usize, fn(&[Value]) -> Result<Value>);

/// As Go prints it. A missing value is the empty string.
pub(super) fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => gotmpl::to_value(other).map(|value| value.to_string()).unwrap_or_default(),
    }
}

/// What is no number counts as 0.
pub(super) fn float(value: &Value) -> f64 {
    value.as_f64().or(value.as_bool().map(f64::from)).or_else(|| value.as_str()?.parse().ok()).unwrap_or(0.0)
}

pub(super) fn int(value: &Value) -> i64 {
    value.as_i64().or_else(|| value.as_str()?.parse().ok()).unwrap_or_else(|| float(value) as i64)
}

/// A negative number counts as 0.
pub(super) fn count(value: &Value) -> usize {
    usize::try_from(int(value)).unwrap_or(0)
}

/// Refuses a result of `count` parts of `size` before it is made.
pub(super) fn bounded(count: usize, size: usize) -> Result<()> {
    ensure!(count.saturating_mul(size) <= MAX_BYTES, "the result is larger than {MAX_BYTES} bytes");
    Ok(())
}
