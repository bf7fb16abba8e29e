//! Functions of lists. None changes its argument.

use std::collections::HashSet;

use anyhow::{Context, Result};

use super::functions::{Definition, bounded, of};
use super::value::Value;

pub(super) const FUNCTIONS: &[Definition] = &[
    ("list tuple", 0, |a| Ok(Value::list(a))),
    ("first mustFirst", 1, |a| Ok(a[0].items().first().cloned().unwrap_or_default())),
    ("last mustLast", 1, |a| Ok(a[0].items().last().cloned().unwrap_or_default())),
    ("rest mustRest", 1, |a| Ok(Value::list(a[0].items().iter().skip(1)))),
    ("initial mustInitial", 1, |a| Ok(Value::list(a[0].items().iter().rev().skip(1).rev()))),
    ("append push mustAppend mustPush", 2, |a| Ok(Value::list(a[0].items().iter().chain([&a[1]])))),
    ("prepend mustPrepend", 2, |a| Ok(Value::list([&a[1]].into_iter().chain(a[0].items())))),
    ("concat", 0, |a| {
        bounded(a.iter().map(|list| list.items().len()).sum(), 1)?;
        Ok(Value::list(a.iter().flat_map(Value::items)))
    }),
    ("reverse mustReverse", 1, |a| Ok(Value::list(a[0].items().iter().rev()))),
    ("uniq mustUniq", 1, |a| {
        let mut seen = HashSet::new();
        Ok(kept(&a[0], |item| seen.insert((item.kind(), item.to_json().to_string()))))
    }),
    ("without mustWithout", 1, |a| Ok(kept(&a[0], |item| !a[1..].contains(item)))),
    ("compact mustCompact", 1, |a| Ok(kept(&a[0], |item| !item.is_empty()))),
    ("has mustHas", 2, |a| of(a[1].items().contains(&a[0]))),
    ("chunk mustChunk", 2, |a| Ok(Value::list(a[1].items().chunks(a[0].count().max(1)).map(Value::list)))),
    ("slice mustSlice", 1, slice),
    ("toStrings", 1, |a| Ok(Value::list(texts(&a[0])))),
    ("sortAlpha", 1, |a| {
        let mut all = texts(&a[0]);
        all.sort();
        Ok(Value::list(all))
    }),
    ("join", 2, |a| {
        bounded(a[1].items().len(), a[0].text().len())?;
        of(texts(&a[1]).join(&a[0].text()))
    }),
];

fn kept(list: &Value, mut keep: impl FnMut(&Value) -> bool) -> Value {
    Value::list(list.items().iter().filter(|item| keep(item)))
}

/// What is no list counts as a list of one.
fn texts(value: &Value) -> Vec<String> {
    let items = if let Value::List(_) = value { value.items() } else { std::slice::from_ref(value) };
    items.iter().filter(|item| !matches!(item, Value::Nil)).map(Value::to_string).collect()
}

/// Sprig's function for lists, and Go's own for strings.
fn slice(arguments: &[Value]) -> Result<Value> {
    let whole = &arguments[0];
    let length = whole.len().context("expected a list or a string")?;
    let bound = |at: usize, absent: usize| arguments.get(at).map_or(Ok(absent), |bound| usize::try_from(bound.int()));
    let range = bound(1, 0)?..bound(2, length)?;
    let part = match whole {
        Value::List(_) if length == 0 => Some(Value::Nil),
        Value::List(_) => whole.items().get(range.clone()).map(Value::list),
        _ => whole.bytes().get(range.clone()).map(Value::from_bytes),
    };
    part.with_context(|| format!("{range:?} is out of range"))
}
