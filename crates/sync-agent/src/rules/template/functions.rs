//! How a template calls a function. The functions work on JSON.

use std::sync::{Arc, LazyLock};

use anyhow::ensure;
use gotmpl::{FuncMap, TemplateError, ValueFunc};
use serde_json::Value;

use super::arguments::{Function, bounded};
use super::{collections, numbers, strings};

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
