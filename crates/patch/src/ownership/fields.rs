//! The paths that a value holds, and those in which two values differ.

use std::collections::BTreeMap;

use serde_json::{Map, Value};
use warren_meta::Object;

use super::set::{FieldSet, field_step};
use super::shape::{Form, Shape};
use crate::value::{same, same_items};

/// Metadata that identifies an object or that the server keeps. Nobody owns it.
const UNOWNED_METADATA: [&str; 9] = [
    "clusterName",
    "creationTimestamp",
    "generation",
    "managedFields",
    "name",
    "namespace",
    "resourceVersion",
    "selfLink",
    "uid",
];

/// What a configuration lays claim to.
pub fn claimed(value: &Value, shape: Shape) -> FieldSet {
    let mut set = FieldSet::default();
    match (shape.form(value), value) {
        (Form::Map, Value::Object(map)) => {
            for (name, value) in map {
                let field = shape.field(name);
                let empty = value.is_null() || value.as_object().is_some_and(Map::is_empty);
                let member = empty || !field.named || field.shape.form(value) == Form::Whole;
                set.put(|| field_step(name), member, claimed(value, field.shape));
            }
        }
        (Form::List, Value::Array(items)) => {
            for item in items {
                let Some(step) = shape.item_step(item) else { continue };
                // Items with one key are owned together, as a whole.
                let below =
                    if set.root().child(&step).is_some() { FieldSet::default() } else { claimed(item, shape.item()) };
                set.put(|| step, true, below);
            }
        }
        _ => {}
    }
    set
}

pub fn strip_unowned(set: &mut FieldSet) {
    for step in ["f:apiVersion", "f:kind"] {
        set.edit_child(step, |member, _| *member = false);
    }
    set.edit_child("f:metadata", |member, metadata| {
        *member = false;
        UNOWNED_METADATA.iter().for_each(|name| metadata.remove_tree(&[name]));
    });
}

/// The differences below one value.
#[derive(Default)]
pub struct Changes {
    /// Added or modified.
    pub written: FieldSet,
    pub removed: FieldSet,
    /// A keyed list that changed has an item that no path can name.
    pub incomplete: bool,
}

/// The differences at one value, and below it.
#[derive(Default)]
struct Change {
    written: bool,
    removed: bool,
    below: Changes,
}

impl Changes {
    /// Between two objects, leaving out what nobody owns.
    pub fn between(old: &Value, new: &Value, shape: Shape) -> Self {
        let mut changes = Self::default();
        changes.compare_fields(Some(old), Some(new), shape, &["apiVersion", "kind", "metadata"]);
        let mut below = Self::default();
        below.compare_fields(
            old.get("metadata"),
            new.get("metadata"),
            shape.field("metadata").shape,
            &UNOWNED_METADATA,
        );
        changes.put(|| field_step("metadata"), Change { below, ..Change::default() });
        changes
    }

    fn put(&mut self, step: impl Fn() -> String, change: Change) {
        self.written.put(&step, change.written, change.below.written);
        self.removed.put(&step, change.removed, change.below.removed);
        self.incomplete |= change.below.incomplete;
    }

    fn compare_fields(&mut self, old: Option<&Value>, new: Option<&Value>, shape: Shape, skipped: &[&str]) {
        let [mut old, mut new] = [old, new].map(|map| map.and_then(Value::as_object).into_iter().flatten().peekable());
        // Both maps are sorted, so one pass pairs their fields.
        while let Some(name) = old.peek().into_iter().chain(new.peek()).map(|(name, _)| *name).min() {
            let [old, new] =
                [&mut old, &mut new].map(|map| map.next_if(|(next, _)| *next == name).map(|field| field.1));
            if !skipped.contains(&name.as_str()) {
                self.put(|| field_step(name), compare(old, new, shape.field(name).shape));
            }
        }
    }

    fn compare_items(&mut self, old: &[Value], new: &[Value], shape: Shape) {
        let mut by_step: BTreeMap<String, [Vec<&Value>; 2]> = BTreeMap::new();
        for (side, items) in [old, new].into_iter().enumerate() {
            for item in items {
                match shape.item_step(item) {
                    Some(step) => by_step.entry(step).or_default()[side].push(item),
                    None => self.incomplete = true,
                }
            }
        }
        for (step, [old, new]) in by_step {
            // Items with one key count as one whole value, which has no part in common with a single item.
            let [old_single, new_single] =
                [&old, &new].map(|items| items.first().copied().filter(|_| items.len() == 1));
            let mut change = Change::default();
            if old.len() > 1 && new.len() > 1 {
                change.written = old.len() != new.len() || !old.iter().zip(&new).all(|(old, new)| same(old, new));
            } else {
                change = compare(old_single, new_single, shape.item());
                change.removed |= old.len() > 1;
                change.written |= new.len() > 1;
            }
            self.put(|| step.clone(), change);
        }
    }
}

fn compare(old: Option<&Value>, new: Option<&Value>, shape: Shape) -> Change {
    let mut below = Changes::default();
    let forms = [old, new].map(|value| value.map(|value| shape.form(value)));
    let [old_items, new_items] = [old, new].map(|value| value.map_or(&[][..], Object::items));
    if forms.contains(&Some(Form::Map)) {
        below.compare_fields(old, new, shape, &[]);
    }
    if forms.contains(&Some(Form::List)) && !same_items(old_items, new_items) {
        below.compare_items(old_items, new_items, shape);
    }
    let written = match (old, new) {
        (Some(old), Some(new)) => {
            let whole = forms.contains(&Some(Form::Whole)) || !(has_parts(old) || has_parts(new));
            whole && !same(old, new)
        }
        _ => new.is_some(),
    };
    Change { written, removed: old.is_some() && new.is_none(), below }
}

pub fn has_parts(value: &Value) -> bool {
    value.as_object().is_some_and(|map| !map.is_empty()) || !value.items().is_empty()
}
