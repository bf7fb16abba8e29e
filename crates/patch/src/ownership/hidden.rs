//! Carries through a write the stored fields that pruning hid from its writer.

use std::collections::{HashMap, VecDeque};

use serde_json::{Map, Value};
use warren_schema::Schema;

use super::entries;
use super::set::{FieldSet, Node, field_step};
use super::shape::Shape;

/// How a write can remove a field that it was not shown.
#[derive(Clone, Copy)]
pub enum Removal<'a> {
    Never,
    /// This merge patch sets it to null.
    ByNull(&'a Value),
    /// An apply has left it without an owner.
    ByRelease,
}

/// Gives `new` what `whole` has and `shown` lacks, wherever the map or list item that held it is still there. `new` was
/// made from `shown`, and has its `managedFields` already. Returns whether it gained anything.
pub fn keep_hidden(whole: &Value, shown: &Value, new: &mut Value, schema: &Schema, removal: Removal<'_>) -> bool {
    let owned = |object: &Value| {
        let mut all = FieldSet::default();
        if matches!(removal, Removal::ByRelease) {
            for entry in entries::from_stored(entries::listed(object).clone()) {
                all.add(entry.fields);
            }
        }
        all
    };
    let owned_before = owned(whole);
    let owned_after = owned(new);
    let intent = Intent {
        patch: if let Removal::ByNull(patch) = removal { Some(patch) } else { None },
        owned_before: Some(owned_before.root()),
        owned_after: Some(owned_after.root()),
    };
    let (Value::Object(whole), Value::Object(new)) = (whole, new) else { return false };
    // No schema prunes metadata, and a conversion webhook may change it.
    let content = whole.iter().filter(|(name, _)| *name != "metadata");
    keep_fields(content, shown, new, Shape::root(schema), intent)
}

/// What a write says of one place in the object.
#[derive(Clone, Copy)]
struct Intent<'a> {
    patch: Option<&'a Value>,
    owned_before: Option<Node<'a>>,
    owned_after: Option<Node<'a>>,
}

impl Intent<'_> {
    fn below(self, step: &str) -> Self {
        Self {
            patch: self.patch.zip(step.strip_prefix("f:")).and_then(|(patch, name)| patch.get(name)),
            owned_before: self.owned_before.and_then(|node| node.child(step)),
            owned_after: self.owned_after.and_then(|node| node.child(step)),
        }
    }

    fn removes(self) -> bool {
        self.patch.is_some_and(Value::is_null) || (self.owned_before.is_some() && self.owned_after.is_none())
    }
}

fn keep(whole: &Value, shown: &Value, new: &mut Value, shape: Shape, intent: Intent<'_>) -> bool {
    match (whole, shown, new) {
        (Value::Object(whole), Value::Object(_), Value::Object(new)) => {
            keep_fields(whole.iter(), shown, new, shape, intent)
        }
        (Value::Array(whole), Value::Array(shown), Value::Array(new)) if whole != shown => {
            keep_items(whole, shown, new, shape, intent)
        }
        _ => false,
    }
}

fn keep_fields<'a>(
    whole: impl Iterator<Item = (&'a String, &'a Value)>,
    shown: &Value,
    new: &mut Map<String, Value>,
    shape: Shape,
    intent: Intent<'_>,
) -> bool {
    let mut has_gained = false;
    for (name, value) in whole {
        let intent = intent.below(&field_step(name));
        match (shown.get(name), new.get_mut(name)) {
            (Some(shown), Some(new)) => has_gained |= keep(value, shown, new, shape.field(name).shape, intent),
            (None, None) if !intent.removes() => {
                new.insert(name.clone(), value.clone());
                has_gained = true;
            }
            _ => {}
        }
    }
    has_gained
}

fn keep_items(whole: &[Value], shown: &[Value], new: &mut [Value], shape: Shape, intent: Intent<'_>) -> bool {
    if whole.len() != shown.len() {
        return false;
    }
    let mut has_gained = false;
    for (origin, item) in origins(shown, new, shape).into_iter().zip(new) {
        let Some(at) = origin else { continue };
        let intent = intent.below(&shape.item_step(item).unwrap_or_default());
        has_gained |= keep(&whole[at], &shown[at], item, shape.item(), intent);
    }
    has_gained
}

/// For each new item, the position of the shown one that it continues: the one with its keys, or an equal one. In a list
/// without keys that kept its length, an item that was changed in place and kept its name continues too.
fn origins(shown: &[Value], new: &[Value], shape: Shape) -> Vec<Option<usize>> {
    let identity = |item: &Value| shape.item_step(item).unwrap_or_else(|| item.to_string());
    let mut positions: HashMap<String, VecDeque<usize>> = HashMap::new();
    for (at, item) in shown.iter().enumerate() {
        positions.entry(identity(item)).or_default().push_back(at);
    }
    let mut origins: Vec<_> = new.iter().map(|item| positions.get_mut(&identity(item))?.pop_front()).collect();
    if !shape.is_keyed() && shown.len() == new.len() {
        for at in positions.into_values().flatten() {
            if origins[at].is_none() && shown[at]["name"] == new[at]["name"] {
                origins[at] = Some(at);
            }
        }
    }
    origins
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn kept(whole: Value, shown: Value, mut new: Value) -> Value {
        let schema = Schema::compile(&json!({"type": "object"})).unwrap();
        keep_hidden(&whole, &shown, &mut new, &schema, Removal::Never);
        new
    }

    #[test]
    fn a_hidden_field_goes_only_with_what_holds_it() {
        let whole = json!({"a": {"seen": 1, "hidden": 2}, "b": {"hidden": 3}});
        let shown = json!({"a": {"seen": 1}, "b": {}});
        assert_eq!(kept(whole, shown, json!({"a": {}})), json!({"a": {"hidden": 2}}));
    }

    #[test]
    fn a_hidden_field_follows_its_item_and_never_joins_another() {
        let whole = json!({"list": [{"name": "a", "hidden": 1}, {"name": "b", "hidden": 2}]});
        let shown = json!({"list": [{"name": "a"}, {"name": "b"}]});
        for (new, expected) in [
            (json!([{"name": "b"}]), json!([{"name": "b", "hidden": 2}])),
            (json!([{"name": "c"}, {"name": "a"}]), json!([{"name": "c"}, {"name": "a", "hidden": 1}])),
            (json!([{"name": "a", "n": 1}, {"name": "c"}]), json!([{"name": "a", "n": 1, "hidden": 1}, {"name": "c"}])),
        ] {
            assert_eq!(kept(whole.clone(), shown.clone(), json!({"list": new}))["list"], expected);
        }
    }
}
