//! What a write keeps of the old object, and when the generation moves.

use serde_json::{Map, Value};
use warren_meta::Object;

use crate::Subresource;
use crate::builtin::rules::Rules;
use crate::path::Path;
use crate::wire::canonical;
use crate::wire::layout::{Message, Ty};

fn field<'a>(object: &'a Value, path: &[&str]) -> &'a Value {
    path.iter().fold(object, |value, step| &value[step])
}

/// Makes the field at `path` what it is in `old`, absence included.
pub(crate) fn keep(object: &mut Value, old: &Value, path: &[&str]) {
    match path.iter().try_fold(old, |value, step| value.get(step)) {
        Some(kept) if path.iter().try_fold(&*object, |value, step| value.get(step)) == Some(kept) => {}
        Some(kept) => object.set(path, kept.clone()),
        None => drop(object.unset(path)),
    }
}

/// Sets a field that is absent or null.
pub(crate) fn default(object: &mut Value, field: &str, value: impl Into<Value>) {
    if object[field].is_null() {
        object.set(&[field], value);
    }
}

/// The struct in a field, if it is there.
pub(crate) fn part_mut<'a>(object: &'a mut Value, field: &str) -> Option<&'a mut Value> {
    object.get_mut(field).filter(|part| part.is_object())
}

/// The items of a list that may be absent.
pub(crate) fn items_mut<'a>(object: &'a mut Value, field: &str) -> &'a mut [Value] {
    object.get_mut(field).and_then(Value::as_array_mut).map_or(&mut [], Vec::as_mut_slice)
}

pub(crate) fn builtin(
    rules: &Rules,
    message: &'static Message,
    object: &mut Value,
    old: Option<&Value>,
    subresource: Option<Subresource>,
) {
    match old {
        Some(old) => {
            for path in (rules.reset_fields)(subresource) {
                match path {
                    ["metadata"] => {
                        for field in ["labels", "annotations", "finalizers", "ownerReferences"] {
                            keep(object, old, &["metadata", field]);
                        }
                    }
                    // A certificate's signer may add conditions, though it comes to own none.
                    ["status", "conditions"] => {}
                    _ => keep(object, old, path),
                }
            }
        }
        None if rules.subresources.contains(&Subresource::Status) => {
            if let Some(Ty::Message(status)) = message.field("status").map(|field| field.ty) {
                let mut empty = Map::new().into();
                canonical::part(&mut empty, status.get(), &Path::ROOT, &mut canonical::Notes::default())
                    .expect("nothing to mistype");
                object.set(&["status"], empty);
            }
        }
        None => {}
    }
    (rules.prepare)(object, old, subresource);
    match (rules.generation_of, old) {
        (Some(paths), _) => {
            set_generation(object, old, |object, old| paths.iter().any(|path| field(object, path) != field(old, path)));
        }
        (None, Some(old)) => keep(object, old, &["metadata", "generation"]),
        (None, None) => {}
    }
}

pub(crate) fn custom(has_status: bool, object: &mut Value, old: Option<&Value>, subresource: Option<Subresource>) {
    match (old, subresource) {
        (Some(old), Some(Subresource::Status)) => {
            let mut sent = std::mem::replace(object, old.clone());
            for path in [&["status"][..], &["metadata", "managedFields"], &["metadata", "resourceVersion"]] {
                match sent.unset(path) {
                    Some(value) => object.set(path, value),
                    None => drop(object.unset(path)),
                }
            }
            return;
        }
        (Some(old), _) if has_status => keep(object, old, &["status"]),
        (None, _) if has_status => drop(object.unset(&["status"])),
        _ => {}
    }
    set_generation(object, old, |object, old| !beside_metadata(object).eq(beside_metadata(old)));
}

fn beside_metadata(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten().filter(|(name, _)| *name != "metadata")
}

fn set_generation(object: &mut Value, old: Option<&Value>, changed: impl FnOnce(&Value, &Value) -> bool) {
    let generation = old.map_or(1, |old| {
        old["metadata"]["generation"].as_i64().unwrap_or(0).saturating_add(changed(object, old).into())
    });
    object.set(&["metadata", "generation"], generation);
}
