//! What travels from an original to its copy, and how a copy takes it without losing what its own side has added.

use serde_json::{Map, Value, json};
use warren_meta::Object;

use super::marks;
use crate::hash;

/// An object's annotations may have 256 KiB together.
const MAX_PRINT_BYTES: usize = 64 << 10;

/// All but the status and the metadata, and of that the labels and annotations that are not private.
pub(super) fn of(object: &Value) -> Value {
    let mut content = object.clone();
    content.map_at(&[]).retain(|field, _| !["apiVersion", "kind", "metadata", "status"].contains(&field.as_str()));
    for field in ["labels", "annotations"] {
        let mut own = object["metadata"][field].as_object().cloned().unwrap_or_default();
        own.retain(|key, _| !marks::is_private(key));
        content.set(&["metadata", field], own);
    }
    content
}

/// The maps of some content, with a hash in place of each other value. It tells later what has changed.
pub(super) fn fingerprint(content: &Value) -> Value {
    outline(content, &|leaf| hash::sha1(&leaf.to_string())[..12].into())
}

/// Like a fingerprint, but it matches no value.
pub(super) fn shape(content: &Value) -> Value {
    outline(content, &|_| true.into())
}

/// In content with very many keys, the deeper maps count as single values.
fn outline(content: &Value, leaf: &dyn Fn(&Value) -> Value) -> Value {
    fn down_to(depth: usize, value: &Value, leaf: &dyn Fn(&Value) -> Value) -> Value {
        match value {
            Value::Object(fields) if depth > 0 => {
                fields.iter().map(|(key, value)| (key, down_to(depth - 1, value, leaf))).collect()
            }
            other => leaf(other),
        }
    }
    let fits = |outline: &Value| outline.to_string().len() <= MAX_PRINT_BYTES;
    let deep = [usize::MAX, 4, 3, 2].into_iter().map(|depth| down_to(depth, content, leaf)).find(fits);
    deep.unwrap_or_else(|| {
        let mut flat = down_to(1, content, leaf);
        flat["metadata"] = json!({"labels": leaf(&content["metadata"]["labels"]), "annotations": leaf(&content["metadata"]["annotations"])});
        flat
    })
}

/// Makes the changes that lead from the `old` fingerprint or shape to the `content` with the `new` fingerprint.
pub(super) fn update(copy: &mut Value, old: &Value, new: &Value, content: &Value) {
    match new {
        _ if old == new => {}
        Value::Object(fields) => {
            let own: &mut Map<_, _> = copy.map_at(&[]);
            let was_whole = !old.is_null() && !old.is_object();
            own.retain(|key, _| fields.contains_key(key) || !(was_whole || old.get(key).is_some()));
            for (key, print) in fields.iter().filter(|(key, print)| old[*key] != **print) {
                update(own.entry(key).or_insert(Value::Null), &old[key], print, &content[key]);
            }
        }
        _ => *copy = content.clone(),
    }
}

/// Servers drop empty maps of labels and annotations, so they are no difference.
pub(super) fn tidy(object: &mut Value) {
    object.map_at(&["metadata"]).retain(|_, value| value.as_object().is_none_or(|map| !map.is_empty()));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_takes_changes_and_keeps_its_own() {
        let before = of(&json!({"spec": {"same": [1], "changed": 1, "gone": {"a": 1}}, "status": 1}));
        let after = of(&json!({
            "metadata": {"uid": "u", "labels": {"new": "", "syncagent.kcp.io/agent-name": "x"}},
            "spec": {"same": [1], "changed": {"a": 2}},
        }));
        let mut copy =
            json!({"metadata": {"name": "n"}, "spec": {"same": [1, 2], "changed": 1, "gone": {"a": 1}, "own": 1}});
        update(&mut copy, &fingerprint(&before), &fingerprint(&after), &after);
        let spec = json!({"same": [1, 2], "changed": {"a": 2}, "own": 1});
        assert_eq!(copy, json!({"metadata": {"name": "n", "labels": {"new": ""}}, "spec": spec}));
        update(&mut copy, &shape(&after), &fingerprint(&after), &after);
        assert_eq!((&copy["spec"]["same"], &copy["spec"]["own"]), (&json!([1]), &json!(1)));
    }

    #[test]
    fn very_many_keys_still_fit_an_annotation() {
        let with = |count| of(&json!({"data": (0..count).map(|key: u32| (key.to_string(), "x")).collect::<Value>()}));
        let (many, few, mut copy) = (with(20_000), with(2), with(20_000));
        assert!(fingerprint(&many).to_string().len() <= MAX_PRINT_BYTES);
        copy["metadata"]["name"] = "n".into();
        update(&mut copy, &fingerprint(&many), &fingerprint(&few), &few);
        assert_eq!((&copy["data"], copy.name()), (&few["data"], "n"));
    }
}
