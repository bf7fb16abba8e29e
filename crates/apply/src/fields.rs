//! Finds the fields that a pattern names.

use serde_json::Value;

/// Calls `found` for each value that is at `pattern` and not null. Its steps are between dots, and `*` stands for every
/// item of a list.
pub fn visit(value: &mut Value, pattern: &str, found: &mut dyn FnMut(&mut Value)) {
    if pattern.is_empty() {
        if !value.is_null() {
            found(value);
        }
        return;
    }
    let (step, rest) = pattern.split_once('.').unwrap_or((pattern, ""));
    match value {
        Value::Array(items) if step == "*" => items.iter_mut().for_each(|item| visit(item, rest, found)),
        Value::Object(fields) => {
            if let Some(field) = fields.get_mut(step) {
                visit(field, rest, found);
            }
        }
        _ => {}
    }
}

/// Like [`visit`], and returns the first error.
pub(crate) fn try_visit<E>(
    value: &mut Value,
    pattern: &str,
    mut found: impl FnMut(&mut Value) -> Result<(), E>,
) -> Result<(), E> {
    let mut outcome = Ok(());
    visit(value, pattern, &mut |one| {
        if outcome.is_ok() {
            outcome = found(one);
        }
    });
    outcome
}

/// Whether a field holds more than its type's empty value.
pub(crate) fn is_set(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Bool(is_true) => *is_true,
        Value::Number(_) => true,
        Value::String(text) => !text.is_empty(),
        Value::Array(items) => !items.is_empty(),
        Value::Object(fields) => !fields.is_empty(),
    }
}
