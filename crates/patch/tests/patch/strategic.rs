use serde_json::{Value, json};
use warren_patch::strategic_merge_patch;

use crate::SCHEMA;

fn patched(live: Value, patch: Value) -> warren_meta::Result<Value> {
    let mut object = json!({"spec": live});
    strategic_merge_patch(&mut object, &json!({"spec": patch}), &SCHEMA).map(|()| object["spec"].take())
}

/// One item for each letter. A capital is a deletion.
fn items(names: &str) -> Value {
    let item = |name: char| match name.to_ascii_lowercase() {
        lower if lower == name => json!({"name": name}),
        lower => json!({"name": lower, "$patch": "delete"}),
    };
    names.chars().map(item).collect()
}

#[test]
fn lists_come_out_in_the_order_of_kube_apiserver() {
    for (live, patch, order, expected) in [
        ("abc", "x", None, "xabc"),
        ("abc", "ca", None, "bca"),
        ("abc", "bx", None, "abxc"),
        ("abc", "B", None, "ac"),
        ("abc", "", Some("cba"), "cba"),
        ("abc", "x", Some("ax"), "axbc"),
        ("abc", "xB", Some("ax"), "acx"),
    ] {
        let mut patch = json!({"items": items(patch)});
        if let Some(order) = order {
            patch["$setElementOrder/items"] = items(order);
        }
        assert_eq!(patched(json!({"items": items(live)}), patch.clone()).unwrap()["items"], items(expected), "{patch}");
    }
}

#[test]
fn directives_apply() {
    for (live, patch, expected) in [
        (json!({"a": 1, "b": 2}), json!({"a": null, "c": {"d": null}}), json!({"b": 2, "c": {}})),
        (json!({"a": 1}), json!({"$patch": "replace", "b": 2}), json!({"b": 2})),
        (json!({"map": {"a": "1"}}), json!({"map": {"$patch": "delete"}}), json!({"map": {}})),
        (json!({"a": 1, "b": 2}), json!({"$retainKeys": ["b", "c"], "c": 3}), json!({"b": 2, "c": 3})),
        (json!({"args": ["a"]}), json!({"args": ["b"]}), json!({"args": ["b"]})),
        (
            json!({"set": ["a", "b"]}),
            json!({"set": ["c"], "$deleteFromPrimitiveList/set": ["a"]}),
            json!({"set": ["c", "b"]}),
        ),
        (
            json!({"items": items("a")}),
            json!({"items": [{"$patch": "replace"}, {"name": "b"}]}),
            json!({"items": items("b")}),
        ),
        (
            json!({"items": [{"name": "x", "a": 1}]}),
            json!({"items": [{"name": "x", "b": 2}]}),
            json!({"items": [{"name": "x", "a": 1, "b": 2}]}),
        ),
    ] {
        assert_eq!(patched(live, patch.clone()), Ok(expected), "{patch}");
    }
}

#[test]
fn a_bad_patch_names_its_fault() {
    for (patch, code, message) in [
        (json!({"items": [{"a": 1}]}), 500, "map: map[a:1] does not contain declared merge key: name"),
        (json!({"$patch": "x"}), 500, "unknown patch type: x in map: map[$patch:x]"),
        (json!({"$retainKeys": [], "a": 1}), 400, "invalid patch format of retainKeys"),
        (json!({"items": items("ab"), "$setElementOrder/items": items("ba")}), 500, "The order in patch list"),
    ] {
        let refusal = patched(json!({"items": items("a")}), patch).unwrap_err();
        assert!(refusal.code == code && refusal.message.starts_with(message), "{refusal}");
    }
}

#[test]
fn large_lists_merge_within_the_work_limit() {
    let names = || (0..30_000).map(|n| json!({"name": n.to_string()}));
    let reversed: Value = names().rev().collect();
    let patch = json!({"items": reversed, "$setElementOrder/items": reversed});
    assert_eq!(patched(json!({"items": names().collect::<Value>()}), patch).unwrap()["items"], reversed);
}
