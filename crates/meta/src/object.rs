//! Reading and writing an object as plain JSON. A missing or mistyped field reads as empty.

use jiff::Timestamp;
use serde_json::{Map, Value};

/// The keys and values of one object's annotations together.
pub const MAX_ANNOTATION_BYTES: usize = 256 << 10;

/// The present, in the whole seconds that Kubernetes timestamps have.
pub fn now() -> String {
    format!("{:.0}", Timestamp::now())
}

/// The same in microseconds, as Leases and audit events have it.
pub fn micro_now() -> String {
    format!("{:.6}", Timestamp::now())
}

pub trait Object {
    fn text(&self) -> &str;
    fn items(&self) -> &[Value];
    /// The strings of a list.
    fn texts(&self) -> impl Iterator<Item = &str>;
    /// The map at `path`, made on the way where something else or nothing is there.
    fn map_at(&mut self, path: &[&str]) -> &mut Map<String, Value>;
    /// Sets the field at `path`, with its parents.
    fn set(&mut self, path: &[&str], value: impl Into<Value>);
    /// Removes the field at `path`.
    fn unset(&mut self, path: &[&str]) -> Option<Value>;

    fn name(&self) -> &str;
    fn namespace(&self) -> &str;
    fn uid(&self) -> &str;
    fn label(&self, key: &str) -> Option<&str>;
    fn annotation(&self, key: &str) -> Option<&str>;
    fn is_deleting(&self) -> bool;
    fn has_finalizer(&self, finalizer: &str) -> bool;
    fn set_label(&mut self, key: &str, value: &str);
    fn set_annotation(&mut self, key: &str, value: &str);
    fn remove_label(&mut self, key: &str);
    fn remove_annotation(&mut self, key: &str);
    fn add_finalizer(&mut self, finalizer: &str);
    fn remove_finalizer(&mut self, finalizer: &str);

    fn api_version(&self) -> &str;
    fn kind(&self) -> &str;
    fn generate_name(&self) -> &str;
    fn finalizers(&self) -> impl Iterator<Item = &str>;
    fn set_api_version(&mut self, api_version: &str);

    // These parts are for comparing or copying whole. One that is missing is null.
    fn metadata(&self) -> &Value;
    fn labels(&self) -> &Value;
    fn annotations(&self) -> &Value;
    fn owner_references(&self) -> &Value;
    fn managed_fields(&self) -> &Value;
    fn set_metadata(&mut self, metadata: Value);
    fn set_managed_fields(&mut self, entries: Value);
    fn remove_managed_fields(&mut self);
}

impl Object for Value {
    fn text(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    fn items(&self) -> &[Value] {
        self.as_array().map_or(&[], Vec::as_slice)
    }

    fn texts(&self) -> impl Iterator<Item = &str> {
        self.items().iter().filter_map(Value::as_str)
    }

    fn map_at(&mut self, path: &[&str]) -> &mut Map<String, Value> {
        if !self.is_object() {
            *self = Value::Object(Map::new());
        }
        let Value::Object(map) = self else { unreachable!("made an object above") };
        match path {
            [] => map,
            [first, rest @ ..] => map.entry(*first).or_insert(Value::Null).map_at(rest),
        }
    }

    fn set(&mut self, path: &[&str], value: impl Into<Value>) {
        match path {
            [] => *self = value.into(),
            [parents @ .., last] => drop(self.map_at(parents).insert((*last).into(), value.into())),
        }
    }

    fn unset(&mut self, path: &[&str]) -> Option<Value> {
        let (last, parents) = path.split_last()?;
        parents.iter().try_fold(self, |value, step| value.get_mut(step))?.as_object_mut()?.remove(*last)
    }

    fn name(&self) -> &str {
        self["metadata"]["name"].text()
    }

    fn namespace(&self) -> &str {
        self["metadata"]["namespace"].text()
    }

    fn uid(&self) -> &str {
        self["metadata"]["uid"].text()
    }

    fn label(&self, key: &str) -> Option<&str> {
        self["metadata"]["labels"][key].as_str()
    }

    fn annotation(&self, key: &str) -> Option<&str> {
        self["metadata"]["annotations"][key].as_str()
    }

    fn is_deleting(&self) -> bool {
        !self["metadata"]["deletionTimestamp"].is_null()
    }

    fn has_finalizer(&self, finalizer: &str) -> bool {
        self["metadata"]["finalizers"].texts().any(|present| present == finalizer)
    }

    fn set_label(&mut self, key: &str, value: &str) {
        self.set(&["metadata", "labels", key], value);
    }

    fn set_annotation(&mut self, key: &str, value: &str) {
        self.set(&["metadata", "annotations", key], value);
    }

    fn remove_label(&mut self, key: &str) {
        remove_entry(self, "labels", key);
    }

    fn remove_annotation(&mut self, key: &str) {
        remove_entry(self, "annotations", key);
    }

    fn add_finalizer(&mut self, finalizer: &str) {
        if !self.has_finalizer(finalizer) {
            let all: Vec<&str> = self["metadata"]["finalizers"].texts().chain([finalizer]).collect();
            self.set(&["metadata", "finalizers"], Value::from(all));
        }
    }

    fn remove_finalizer(&mut self, finalizer: &str) {
        if let Some(Value::Array(mut rest)) = self.unset(&["metadata", "finalizers"]) {
            rest.retain(|present| present != finalizer);
            if !rest.is_empty() {
                self.set(&["metadata", "finalizers"], rest);
            }
        }
    }

    fn api_version(&self) -> &str {
        self["apiVersion"].text()
    }

    fn kind(&self) -> &str {
        self["kind"].text()
    }

    fn generate_name(&self) -> &str {
        self["metadata"]["generateName"].text()
    }

    fn finalizers(&self) -> impl Iterator<Item = &str> {
        self["metadata"]["finalizers"].texts()
    }

    fn set_api_version(&mut self, api_version: &str) {
        self.set(&["apiVersion"], api_version);
    }

    fn metadata(&self) -> &Value {
        &self["metadata"]
    }

    fn labels(&self) -> &Value {
        &self["metadata"]["labels"]
    }

    fn annotations(&self) -> &Value {
        &self["metadata"]["annotations"]
    }

    fn owner_references(&self) -> &Value {
        &self["metadata"]["ownerReferences"]
    }

    fn managed_fields(&self) -> &Value {
        &self["metadata"]["managedFields"]
    }

    fn set_metadata(&mut self, metadata: Value) {
        self.set(&["metadata"], metadata);
    }

    fn set_managed_fields(&mut self, entries: Value) {
        self.set(&["metadata", "managedFields"], entries);
    }

    fn remove_managed_fields(&mut self) {
        self.unset(&["metadata", "managedFields"]);
    }
}

/// Whether a map of annotations is within [`MAX_ANNOTATION_BYTES`].
pub fn annotations_fit(annotations: &Value) -> bool {
    let entries = annotations.as_object().into_iter().flatten();
    entries.map(|(key, value)| key.len() + value.text().len()).sum::<usize>() <= MAX_ANNOTATION_BYTES
}

/// Empty for the core group.
pub fn group_of(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}

/// Removes the null fields of every map in `value`.
pub fn drop_null_fields(value: &mut Value) {
    match value {
        Value::Object(map) => map.retain(|_, field| {
            drop_null_fields(field);
            !field.is_null()
        }),
        Value::Array(items) => items.iter_mut().for_each(drop_null_fields),
        _ => {}
    }
}

fn remove_entry(object: &mut Value, field: &str, key: &str) {
    let removed = object.unset(&["metadata", field, key]).is_some();
    if removed && object["metadata"][field].as_object().is_some_and(Map::is_empty) {
        object.unset(&["metadata", field]);
    }
}
