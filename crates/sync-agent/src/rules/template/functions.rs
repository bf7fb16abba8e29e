//! How a template calls a function. The functions work on JSON.

use std::sync::{Arc, LazyLock};

use anyhow::{Result, ensure};
use gotmpl::{FuncMap, TemplateError, ValueFunc};
use serde_json::Value;

use super::{MAX_BYTES, collections, numbers, strings};

/// Its names between spaces, the least number of arguments, and the code. A value that is piped in comes last.
pub(super) type Function = (&'static str, usize, fn(&[Value]) -> Result<Value>);

pub(super) static ALL: LazyLock<FuncMap> = LazyLock::new(|| {
    let callable = |(name, (_, least, code)): (&'static str, &'static Function)| {
        let call = move |arguments: &[gotmpl::Value]| {
            ensure!(arguments.len() >= *least, "it needs {least} arguments");
            let result = code(&arguments.iter().map(to_json).collect::<Vec<_>>())?;
            bounded(result.as_str().map_or(0, str::len), 1)?;
            Ok(gotmpl::to_value(&result)?)
        };
        let named: ValueFunc =
            Arc::new(move |arguments| call(arguments).map_err(|error| TemplateError::Exec(format!("{name}: {error}"))));
        (name.to_owned(), named)
    };
    by_name().map(callable).collect()
});

fn by_name() -> impl Iterator<Item = (&'static str, &'static Function)> {
    let all = [strings::FUNCTIONS, numbers::FUNCTIONS, collections::FUNCTIONS].into_iter().flatten();
    all.flat_map(|function| function.0.split(' ').map(move |name| (name, function)))
}

pub(super) fn least_arguments(name: &str) -> Option<usize> {
    by_name().find(|(known, _)| *known == name).map(|(_, function)| function.1)
}

fn to_json(value: &gotmpl::Value) -> Value {
    match value {
        gotmpl::Value::Bool(value) => (*value).into(),
        gotmpl::Value::Int(value) => (*value).into(),
        gotmpl::Value::Uint(value) => (*value).into(),
        gotmpl::Value::Float(value) => (*value).into(),
        gotmpl::Value::String(text) => (**text).into(),
        gotmpl::Value::List(items) => items.iter().map(to_json).collect(),
        gotmpl::Value::Map(fields) => fields.iter().map(|(key, value)| (&**key, to_json(value))).collect(),
        _ => Value::Null,
    }
}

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
