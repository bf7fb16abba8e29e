//! The functions of Go's templates, and those of Sprig that take any value.

use std::cmp::Ordering;

use anyhow::{Context, Result, bail};

use super::functions::{Definition, of};
use super::value::Value;

pub(super) const FUNCTIONS: &[Definition] = &[
    ("and or", 1, |_| bail!("it needs arguments")),
    ("not empty", 1, |a| of(a[0].is_empty())),
    ("eq", 2, |a| of(a[1..].iter().try_fold(false, |found, other| anyhow::Ok(found || equal(&a[0], other)?))?)),
    ("ne", 2, |a| of(!equal(&a[0], &a[1])?)),
    ("lt", 2, |a| of(order(&a[0], &a[1])?.is_lt())),
    ("le", 2, |a| of(order(&a[0], &a[1])?.is_le())),
    ("gt", 2, |a| of(order(&a[0], &a[1])?.is_gt())),
    ("ge", 2, |a| of(order(&a[0], &a[1])?.is_ge())),
    ("len", 1, |a| of(a[0].len().with_context(|| format!("a value of the kind {} has none", a[0].kind()))? as i64)),
    ("index", 1, |a| a[1..].iter().try_fold(a[0].clone(), |value, key| index(&value, key))),
    ("print", 0, |a| of(print(a))),
    ("println", 0, |a| of(a.iter().map(Value::to_string).collect::<Vec<_>>().join(" ") + "\n")),
    ("printf", 1, printf),
    ("html", 0, |a| of(gotmpl::html_escape(&print(a)))),
    ("js", 0, |a| of(gotmpl::js_escape(&print(a)))),
    ("urlquery", 0, |a| of(gotmpl::url_encode(&print(a)))),
    ("default", 1, |a| of(a.get(1).filter(|given| !given.is_empty()).unwrap_or(&a[0]))),
    ("coalesce", 0, |a| Ok(a.iter().find(|value| !value.is_empty()).cloned().unwrap_or_default())),
    ("all", 0, |a| of(!a.iter().any(Value::is_empty))),
    ("any", 0, |a| of(!a.iter().all(Value::is_empty))),
    ("ternary", 3, |a| of(if a[2].is_empty() { &a[1] } else { &a[0] })),
    ("kindOf", 1, |a| of(a[0].kind())),
    ("kindIs", 2, |a| of(is_named(&a[0].text(), a[1].kind()))),
    ("typeOf", 1, |a| of(a[0].kind_and_type().1)),
    ("typeIs", 2, |a| of(is_named(&a[0].text(), a[1].kind_and_type().1))),
    ("typeIsLike", 2, |a| {
        of(is_named(a[0].text().trim_start_matches('*'), a[1].kind_and_type().1.trim_start_matches('*')))
    }),
    ("deepEqual", 2, |a| of(a[0] == a[1])),
    ("deepCopy mustDeepCopy", 1, |a| Ok(deep_copy(&a[0]))),
    ("fail", 1, |a| bail!("{}", a[0].text())),
    ("hello", 0, |_| of("Hello!")),
];

/// There is one type of integer, which answers to both of Go's names.
fn is_named(wanted: &str, name: &str) -> bool {
    wanted == name || (wanted, name) == ("int", "int64")
}

fn equal(a: &Value, b: &Value) -> Result<bool> {
    match (a, b) {
        (Value::Nil, _) | (_, Value::Nil) | (Value::Bool(_), Value::Bool(_)) => Ok(a == b),
        _ => Ok(order(a, b)?.is_eq()),
    }
}

fn order(a: &Value, b: &Value) -> Result<Ordering> {
    let is_number = |value: &Value| matches!(value, Value::Int(_) | Value::Float(_));
    let is_text = |value: &Value| matches!(value, Value::Text(_) | Value::Bytes(_) | Value::Gjson(_));
    let found = match (a, b) {
        (Value::Int(a), Value::Int(b)) => Some(a.cmp(b)),
        _ if is_number(a) && is_number(b) => a.float().partial_cmp(&b.float()),
        _ => (is_text(a) && is_text(b)).then(|| a.bytes().cmp(&b.bytes())),
    };
    found.with_context(|| format!("cannot compare the kinds {} and {}", a.kind(), b.kind()))
}

fn index(value: &Value, key: &Value) -> Result<Value> {
    let position = || usize::try_from(key.int()).ok();
    let found = match (value, key) {
        (Value::Dict(dict), _) => Some(dict.get(&key.text()).unwrap_or_default()),
        (Value::List(_), Value::Int(_)) => position().and_then(|at| value.items().get(at).cloned()),
        (Value::Text(_) | Value::Bytes(_), Value::Int(_)) => {
            position().and_then(|at| value.bytes().get(at).map(|byte| i64::from(*byte).into()))
        }
        _ => bail!("cannot index the kind {} by the kind {}", value.kind(), key.kind()),
    };
    found.with_context(|| format!("{key} is out of range"))
}

/// A space goes between two arguments of which neither is a string.
fn print(arguments: &[Value]) -> String {
    let mut text = String::new();
    for (at, argument) in arguments.iter().enumerate() {
        if at > 0 && argument.kind() != "string" && arguments[at - 1].kind() != "string" {
            text.push(' ');
        }
        text += &argument.to_string();
    }
    text
}

/// The library offers Go's formatting only to a template, so this runs one.
fn printf(arguments: &[Value]) -> Result<Value> {
    let names: String = (0..arguments.len()).map(|at| format!(" (index . {at})")).collect();
    let data = gotmpl::Value::List(arguments.iter().map(for_printf).collect());
    of(gotmpl::execute(&format!("{{{{printf{names}}}}}"), &data)?)
}

fn for_printf(value: &Value) -> gotmpl::Value {
    match value {
        Value::Nil => gotmpl::Value::Nil,
        Value::Bool(value) => gotmpl::Value::Bool(*value),
        Value::Int(value) => gotmpl::Value::Int(*value),
        Value::Float(value) => gotmpl::Value::Float(*value),
        Value::List(_) => gotmpl::Value::List(value.items().iter().map(for_printf).collect()),
        Value::Dict(dict) => {
            let entries = dict.entries().into_iter().map(|(key, value)| (key.into(), for_printf(&value)));
            gotmpl::Value::Map(std::sync::Arc::new(entries.collect()))
        }
        other => gotmpl::Value::String(other.text().into()),
    }
}

fn deep_copy(value: &Value) -> Value {
    match value {
        Value::List(_) => Value::list(value.items().iter().map(deep_copy)),
        Value::Dict(dict) => Value::dict(dict.entries().into_iter().map(|(key, value)| (key, deep_copy(&value)))),
        other => other.clone(),
    }
}
