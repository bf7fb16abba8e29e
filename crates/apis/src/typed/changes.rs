//! Carries the changes to a typed object onto the JSON that it was decoded from.

use std::collections::{HashMap, VecDeque};

use serde_json::{Map, Value};

/// The fields by which Kubernetes' and kcp's lists tell their items apart.
const ITEM_KEYS: [&str; 8] = ["uid", "type", "name", "group", "resource", "identityHash", "key", "url"];

/// `before` is the type's own JSON as it was decoded from `original`, and `after` is the same now.
pub(super) fn carry_over(original: &mut Value, before: &Value, after: Value) {
    if *before == after {
        return;
    }
    match (before, after) {
        (Value::Object(before), Value::Object(after)) => carry_over_fields(original, before, after),
        (Value::Array(before), Value::Array(after)) => carry_over_items(original, before, after),
        (_, after) => *original = after,
    }
}

fn carry_over_fields(original: &mut Value, before: &Map<String, Value>, after: Map<String, Value>) {
    // The type may have filled in a part, such as a status, that the original lacks.
    if !original.is_object() {
        *original = Map::new().into();
    }
    let Value::Object(fields) = original else { return };
    for removed in before.keys().filter(|name| !after.contains_key(*name)) {
        fields.remove(removed);
    }
    for (name, now) in after {
        match before.get(&name) {
            Some(earlier) if *earlier == now => {}
            Some(earlier) => carry_over(fields.entry(name).or_insert(Value::Null), earlier, now),
            None => {
                fields.insert(name, now);
            }
        }
    }
}

/// An item keeps its unknown fields wherever it moves. A changed item is recognized by its keys, or, if it has none,
/// by its place in a list whose length has not changed.
fn carry_over_items(original: &mut Value, before: &[Value], mut after: Vec<Value>) {
    if let Some(items) = original.as_array_mut().filter(|items| items.len() == before.len()) {
        let mut pairs = Pairs { sources: vec![None; after.len()], is_taken: vec![false; before.len()] };
        pairs.add_by(before, &after, |_, item| Some(item.to_string()));
        pairs.add_by(before, &after, |place, item| match keys_of(item) {
            None if before.len() == after.len() => Some(place.to_string()),
            keys => keys,
        });
        for (now, source) in after.iter_mut().zip(pairs.sources) {
            if let Some(source) = source {
                let mut item = items[source].take();
                carry_over(&mut item, &before[source], now.take());
                *now = item;
            }
        }
    }
    *original = after.into();
}

/// Which earlier item each item of a changed list comes from.
struct Pairs {
    sources: Vec<Option<usize>>,
    is_taken: Vec<bool>,
}

impl Pairs {
    /// Pairs the remaining items that have the same identity, in their order.
    fn add_by(&mut self, before: &[Value], after: &[Value], identity: impl Fn(usize, &Value) -> Option<String>) {
        let mut candidates: HashMap<String, VecDeque<usize>> = HashMap::new();
        for (place, item) in before.iter().enumerate().filter(|(place, _)| !self.is_taken[*place]) {
            if let Some(identity) = identity(place, item) {
                candidates.entry(identity).or_default().push_back(place);
            }
        }
        for (place, item) in after.iter().enumerate() {
            if self.sources[place].is_none()
                && let Some(source) = identity(place, item).and_then(|own| candidates.get_mut(&own)?.pop_front())
            {
                self.sources[place] = Some(source);
                self.is_taken[source] = true;
            }
        }
    }
}

fn keys_of(item: &Value) -> Option<String> {
    let keys = ITEM_KEYS.map(|key| item[key].as_str().unwrap_or_default());
    keys.iter().any(|key| !key.is_empty()).then(|| format!("{keys:?}"))
}
