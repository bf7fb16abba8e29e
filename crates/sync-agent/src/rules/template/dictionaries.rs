//! Functions of dictionaries. `set`, `unset` and the merges change the first one that they get.

use anyhow::Result;

use super::functions::{Definition, of};
use super::value::{Dict, Value};

pub(super) const FUNCTIONS: &[Definition] = &[
    ("dict", 0, |a| {
        Ok(Value::dict(a.chunks(2).map(|pair| (pair[0].to_string(), pair.get(1).cloned().unwrap_or("".into())))))
    }),
    ("get", 2, |a| Ok(a[0].get(&a[1].text()).unwrap_or("".into()))),
    ("hasKey", 2, |a| of(a[0].get(&a[1].text()).is_some())),
    ("set", 3, |a| {
        a[0].as_dict()?.set(&a[1].text(), a[2].clone())?;
        of(&a[0])
    }),
    ("unset", 2, |a| {
        if !a[0].is_empty() {
            a[0].as_dict()?.unset(&a[1].text());
        }
        of(&a[0])
    }),
    ("pluck", 1, |a| Ok(Value::list(a[1..].iter().filter_map(|dict| dict.get(&a[0].text()))))),
    ("keys", 0, |a| Ok(Value::list(a.iter().flat_map(Value::entries).map(|(key, _)| key)))),
    ("values", 1, |a| Ok(Value::list(a[0].entries().into_iter().map(|(_, value)| value)))),
    ("pick", 1, |a| Ok(chosen(a, true))),
    ("omit", 1, |a| Ok(chosen(a, false))),
    ("merge mustMerge", 1, |a| merge_all(a, false)),
    ("mergeOverwrite mustMergeOverwrite", 1, |a| merge_all(a, true)),
    ("dig", 3, |a| {
        let (keys, rest) = a.split_at(a.len() - 2);
        Ok(keys.iter().try_fold(rest[1].clone(), |value, key| value.get(&key.text())).unwrap_or(rest[0].clone()))
    }),
];

fn chosen(arguments: &[Value], if_named: bool) -> Value {
    let is_named = |key: &str| arguments[1..].iter().any(|name| name.text() == key);
    Value::dict(arguments[0].entries().into_iter().filter(|(key, _)| is_named(key) == if_named))
}

fn merge_all(arguments: &[Value], overwrites: bool) -> Result<Value> {
    let target = match &arguments[0] {
        Value::Nil => Value::dict(Value::Nil.entries()),
        given => given.clone(),
    };
    for source in &arguments[1..] {
        merge(target.as_dict()?, source, overwrites)?;
    }
    Ok(target)
}

/// Dictionaries under one key are merged too. Unless it `overwrites`, it only fills in what is missing or empty.
fn merge(target: &Dict, source: &Value, overwrites: bool) -> Result<()> {
    for (key, new) in source.entries() {
        let old = target.get(&key).unwrap_or_default();
        match (&old, &new) {
            (Value::Dict(inner), Value::Dict(_)) if !old.is_empty() => merge(inner, &new, overwrites)?,
            (_, Value::Nil) if !overwrites => {}
            _ if overwrites || old.is_empty() => target.set(&key, new)?,
            _ => {}
        }
    }
    Ok(())
}
