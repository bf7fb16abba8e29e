//! Functions of lists, dictionaries and missing values.

use std::collections::HashSet;

use anyhow::{Context, Result};
use serde_json::{Map, Value};
use warren_meta::Object;

use super::arguments::{Function, bounded, count, text};

pub(super) const FUNCTIONS: &[Function] = &[
    ("default", 1, |a| Ok(a.get(1).filter(|given| !is_empty(given)).unwrap_or(&a[0]).clone())),
    ("empty", 1, |a| Ok(is_empty(&a[0]).into())),
    ("coalesce", 0, |a| Ok(a.iter().find(|value| !is_empty(value)).cloned().unwrap_or_default())),
    ("all", 0, |a| Ok((!a.iter().any(is_empty)).into())),
    ("any", 0, |a| Ok((!a.iter().all(is_empty)).into())),
    ("ternary", 3, |a| Ok(a[usize::from(is_empty(&a[2]))].clone())),
    ("kindOf", 1, |a| Ok(kind(&a[0]).into())),
    ("kindIs", 2, |a| Ok((a[0] == kind(&a[1])).into())),
    ("deepEqual", 2, |a| Ok((a[0] == a[1]).into())),
    ("deepCopy mustDeepCopy", 1, |a| Ok(a[0].clone())),
    ("list tuple", 0, |a| Ok(a.into())),
    ("first mustFirst", 1, |a| Ok(a[0][0].clone())),
    ("last mustLast", 1, |a| Ok(a[0].items().last().cloned().unwrap_or_default())),
    ("rest mustRest", 1, |a| Ok(a[0].items().get(1..).unwrap_or_default().into())),
    ("initial mustInitial", 1, |a| Ok(a[0].items().split_last().map_or(&[][..], |(_, rest)| rest).into())),
    ("append push mustAppend mustPush", 2, |a| Ok([a[0].items(), &a[1..2]].concat().into())),
    ("prepend mustPrepend", 2, |a| Ok([&a[1..2], a[0].items()].concat().into())),
    ("concat", 0, |a| Ok(a.iter().flat_map(Value::items).cloned().collect())),
    ("reverse mustReverse", 1, |a| Ok(a[0].items().iter().rev().cloned().collect())),
    ("uniq mustUniq", 1, |a| {
        let mut seen = HashSet::new();
        Ok(kept(&a[0], |item| seen.insert(item.to_string())))
    }),
    ("without mustWithout", 1, |a| Ok(kept(&a[0], |item| !a[1..].contains(item)))),
    ("compact mustCompact", 1, |a| Ok(kept(&a[0], |item| !is_empty(item)))),
    ("has mustHas", 2, |a| Ok(a[1].items().contains(&a[0]).into())),
    ("chunk mustChunk", 2, |a| Ok(a[1].items().chunks(count(&a[0]).max(1)).collect())),
    ("toStrings", 1, |a| Ok(texts(&a[0]).into())),
    ("sortAlpha", 1, |a| {
        let mut all = texts(&a[0]);
        all.sort();
        Ok(all.into())
    }),
    ("join", 2, |a| bounded(a[1].items().len(), a[0].text().len()).map(|()| texts(&a[1]).join(a[0].text()).into())),
    ("dict", 0, |a| Ok(a.chunks(2).map(|pair| (text(&pair[0]), pair.get(1).cloned().unwrap_or("".into()))).collect())),
    ("get", 2, |a| Ok(a[0].get(a[1].text()).cloned().unwrap_or("".into()))),
    ("hasKey", 2, |a| Ok(a[0].get(a[1].text()).is_some().into())),
    ("pluck", 1, |a| Ok(a[1..].iter().filter_map(|fields| fields.get(a[0].text())).cloned().collect())),
    ("keys", 0, |a| Ok(a.iter().filter_map(Value::as_object).flat_map(Map::keys).cloned().collect())),
    ("values", 1, |a| Ok(fields(&a[0])?.values().cloned().collect())),
    ("pick", 1, |a| chosen(a, true)),
    ("omit", 1, |a| chosen(a, false)),
    ("dig", 3, |a| {
        let (keys, rest) = a.split_at(a.len() - 2);
        Ok(keys.iter().try_fold(&rest[1], |value, key| value.get(key.text())).unwrap_or(&rest[0]).clone())
    }),
];

fn is_empty(value: &Value) -> bool {
    gotmpl::to_value(value).is_ok_and(|value| !value.is_truthy())
}

fn kind(value: &Value) -> &'static str {
    match value {
        Value::Null => "invalid",
        Value::Bool(_) => "bool",
        Value::Number(number) if number.is_f64() => "float64",
        Value::Number(_) => "int64",
        Value::String(_) => "string",
        Value::Array(_) => "slice",
        Value::Object(_) => "map",
    }
}

fn kept(list: &Value, mut keep: impl FnMut(&Value) -> bool) -> Value {
    list.items().iter().filter(|item| keep(item)).cloned().collect()
}

/// What is no list counts as a list of one.
fn texts(value: &Value) -> Vec<String> {
    let items = if value.is_array() { value.items() } else { std::slice::from_ref(value) };
    items.iter().filter(|item| !item.is_null()).map(text).collect()
}

fn fields(value: &Value) -> Result<&Map<String, Value>> {
    value.as_object().context("expected a dictionary")
}

fn chosen(arguments: &[Value], if_named: bool) -> Result<Value> {
    let mut all = fields(&arguments[0])?.clone();
    all.retain(|key, _| arguments[1..].iter().any(|named| named == key) == if_named);
    Ok(all.into())
}
