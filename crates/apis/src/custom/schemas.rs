//! A version's schema. Only its text is kept; what is compiled from it comes from the cache when it is needed.

use std::sync::Arc;

use serde_json::{Value, json};
use warren_budget::{Kept, Slot, Weighed};
use warren_meta::{ClusterName, FieldError};
use warren_schema::Schema;

use crate::wire::merge_schema;

pub(crate) struct Schemas {
    /// The `openAPIV3Schema`, as compact JSON.
    pub source: Box<str>,
    /// Whether it takes strategic merge patches.
    has_merge_keys: bool,
    owner: ClusterName,
    outline: Slot<Outline>,
    whole: Slot<Result<Schema, FieldError>>,
}

/// All that is needed to read an object or to merge into it. It has no pattern and no rule.
pub(crate) struct Outline {
    /// It prunes and defaults.
    pub plain: Schema,
    pub with_metadata: Arc<Schema>,
}

impl Schemas {
    pub fn new(source: Box<str>, has_merge_keys: bool, owner: &ClusterName) -> Self {
        Self { source, has_merge_keys, owner: owner.clone(), outline: Slot::default(), whole: Slot::default() }
    }

    /// A schema that is past a limit prunes nothing, so that its objects are read as they are stored.
    pub fn outline(&self) -> Arc<Kept<Outline>> {
        self.outline.get_or_make(&self.owner, || {
            let open = |_| Schema::outline(&json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true}));
            let Weighed { value: plain, bytes } = Schema::outline(&self.tree()).or_else(open).expect("it is one node");
            // The nodes above an embedded resource are there twice.
            Weighed { value: Outline { with_metadata: merge_schema::with_metadata(&plain), plain }, bytes: 2 * bytes }
        })
    }

    /// Returns the schema that validates, or the first reason why it does not compile.
    pub fn whole(&self) -> Arc<Kept<Result<Schema, FieldError>>> {
        self.whole.get_or_make(&self.owner, || match Schema::compile_weighed(&self.tree()) {
            Ok(Weighed { value, bytes }) => Weighed { value: Ok(value), bytes },
            Err(mut errors) => Weighed { bytes: errors[0].to_string().len() as u64, value: Err(errors.swap_remove(0)) },
        })
    }

    fn tree(&self) -> Value {
        let source = serde_json::from_str(&self.source).expect("it was written from a tree");
        if self.has_merge_keys { with_merge_keys(source) } else { source }
    }
}

/// Kubernetes merges a map list by its first key.
fn with_merge_keys(mut schema: Value) -> Value {
    if let Some(key) = schema["x-kubernetes-list-map-keys"].get(0).cloned() {
        (schema["x-kubernetes-patch-merge-key"], schema["x-kubernetes-patch-strategy"]) = (key, "merge".into());
    }
    for (keyword, child) in schema.as_object_mut().into_iter().flatten() {
        match (keyword.as_str(), child) {
            ("properties", Value::Object(properties)) => {
                properties.values_mut().for_each(|child| *child = with_merge_keys(child.take()))
            }
            ("items" | "additionalProperties", child) => *child = with_merge_keys(child.take()),
            _ => {}
        }
    }
    schema
}
