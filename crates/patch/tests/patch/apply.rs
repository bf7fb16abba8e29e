use serde_json::{Value, json};
use warren_meta::Object;
use warren_patch::{Writer, keep_times_if_unchanged, merge_configuration};
use warren_schema::Schema;

use crate::{EARLY, LATE, SCHEMA, created, entries, owners, updated, widget, writer};

fn applied(steps: &[(&str, Value)]) -> Value {
    let step = |live: Option<Value>, (manager, spec): &(&str, Value)| {
        Some(writer(manager).apply(live.as_ref(), &widget(spec.clone()), true).unwrap())
    };
    steps.iter().fold(None, step).unwrap()
}

#[test]
fn sequences_give_the_object_and_its_owners() {
    let tcp = r#"k:{"port":1,"protocol":"TCP"}"#;
    let cases = [
        (
            "a field that is no longer applied goes",
            vec![("a", json!({"color": "red", "size": 1})), ("a", json!({"size": 1}))],
            json!({"size": 1}),
            json!({"a": {"f:size": {}}}),
        ),
        (
            "a shared field stays",
            vec![("a", json!({"color": "red"})), ("b", json!({"color": "red"})), ("a", json!({"size": 1}))],
            json!({"color": "red", "size": 1}),
            json!({"a": {"f:size": {}}, "b": {"f:color": {}}}),
        ),
        (
            "atomic values are replaced",
            vec![
                ("a", json!({"args": ["x"], "selector": {"x": "1"}})),
                ("b", json!({"args": ["y"], "selector": {"y": "1"}})),
            ],
            json!({"args": ["y"], "selector": {"y": "1"}}),
            json!({"b": {"f:args": {}, "f:selector": {}}}),
        ),
        (
            "a set keeps the items of others in place",
            vec![("a", json!({"set": ["x", "<", "z"]})), ("b", json!({"set": ["z", "n", "x"]}))],
            json!({"set": ["<", "z", "n", "x"]}),
            json!({
                "a": {"f:set": {"v:\"x\"": {}, "v:\"\\u003c\"": {}, "v:\"z\"": {}}},
                "b": {"f:set": {"v:\"x\"": {}, "v:\"n\"": {}, "v:\"z\"": {}}},
            }),
        ),
        (
            "a key may come from its default",
            vec![("a", json!({"ports": [{"port": 1}]})), ("b", json!({"ports": [{"port": 1, "protocol": "TCP"}]}))],
            json!({"ports": [{"port": 1, "protocol": "TCP"}]}),
            json!({
                "a": {"f:ports": {tcp: {".": {}, "f:port": {}}}},
                "b": {"f:ports": {tcp: {".": {}, "f:port": {}, "f:protocol": {}}}},
            }),
        ),
        (
            "untyped maps are granular and untyped lists atomic",
            vec![("a", json!({"free": {"x": {"l": [1]}}})), ("b", json!({"free": {"x": {"y": 2}}}))],
            json!({"free": {"x": {"l": [1], "y": 2}}}),
            json!({"a": {"f:free": {"f:x": {".": {}, "f:l": {}}}}, "b": {"f:free": {"f:x": {".": {}, "f:y": {}}}}}),
        ),
        (
            "a null does not clear the parts of others",
            vec![("a", json!({"map": {"x": "1"}})), ("b", json!({"map": null}))],
            json!({"map": {"x": "1"}}),
            json!({"a": {"f:map": {"f:x": {}}}, "b": {"f:map": {}}}),
        ),
        (
            "a parent goes with its last part",
            vec![("a", json!({"map": {"x": "1"}, "size": 1})), ("a", json!({"size": 1}))],
            json!({"size": 1}),
            json!({"a": {"f:size": {}}}),
        ),
    ];
    for (name, steps, spec, owned) in cases {
        let object = applied(&steps);
        assert_eq!((&object["spec"], owners(&object)), (&spec, owned), "{name}");
    }
}

#[test]
fn conflicts_name_owner_and_path() {
    let live = applied(&[("a", json!({"color": "red", "items": [{"name": "x", "a": 1}]}))]);
    let live = updated(Writer { subresource: "scale", ..writer("u") }, &live, &["spec", "size"], json!(1));
    let refusal = |spec| writer("b").apply(Some(&live), &widget(spec), false).unwrap_err();

    let one = refusal(json!({"color": "blue"}));
    assert_eq!(
        (one.code, one.message.as_str()),
        (409, r#"Apply failed with 1 conflict: conflict with "a": .spec.color"#)
    );
    assert_eq!(
        one.to_json()["details"],
        json!({"causes": [{"reason": "FieldManagerConflict", "message": "conflict with \"a\"", "field": ".spec.color"}]})
    );
    assert_eq!(
        refusal(json!({"color": "blue", "size": 2, "items": [{"name": "x", "a": 2}]})).message,
        "Apply failed with 3 conflicts: conflicts with \"a\":\n- .spec.color\n- .spec.items[name=\"x\"].a\n\
         conflicts with \"u\" with subresource \"scale\" using ex.io/v1:\n- .spec.size"
    );
}

#[test]
fn a_subresource_entry_is_listed_before_the_main_one() {
    let live = applied(&[("a", json!({"size": 1}))]);
    let live =
        Writer { subresource: "scale", ..writer("a") }.apply(Some(&live), &widget(json!({"size": 1})), false).unwrap();
    let refusal = writer("b").apply(Some(&live), &widget(json!({"size": 2})), false).unwrap_err();
    assert!(refusal.message.ends_with("\"scale\":\n- .spec.size\nconflicts with \"a\":\n- .spec.size"), "{refusal}");
}

#[test]
fn an_answer_does_not_grow_with_the_product_of_path_and_conflicts() {
    let spec = |value: i32| {
        let many: serde_json::Map<_, _> = (0..3000).map(|n| (n.to_string(), json!(value))).collect();
        json!({"free": {"k".repeat(100_000): many}})
    };
    let refusal = writer("b").apply(Some(&applied(&[("a", spec(1))])), &widget(spec(2)), false).unwrap_err();
    assert!(refusal.message.starts_with("Apply failed with 3000 conflicts") && refusal.message.len() < 2 << 20);
}

#[test]
fn a_bad_configuration_is_refused() {
    for (spec, fault) in [
        (json!({"bogus": 1}), ".spec.bogus: field not declared in schema"),
        (json!({"size": "1"}), ".spec.size: expected numeric (int or float), got string"),
        (json!({"args": [1]}), ".spec.args[0]: expected string, got &value.valueUnstructured{Value:1}"),
        (json!({"map": []}), ".spec.map: expected map, got &{[]}"),
        (json!({"set": ["a", "a"]}), r#".spec.set: duplicate entries for key [="a"]"#),
        (json!({"items": [null]}), ".spec.items: element 0: associative list with keys may not have a null element"),
    ] {
        let refusal = writer("a").apply(None, &widget(spec), false).unwrap_err();
        let message = format!("failed to create typed patch object (/w; ex.io/v1, Kind=Widget): {fault}");
        assert_eq!((refusal.code, refusal.message), (500, message));
    }
    let refusal = |config: &Value| writer("a").apply(None, config, false).unwrap_err().message;
    assert_eq!(refusal(&created("u", json!({}))), "metadata.managedFields must be nil");
    assert_eq!(refusal(&json!({"apiVersion": "v1", "kind": "X"})), "invalid object type: /v1, Kind=X");
}

#[test]
fn a_large_default_key_cannot_multiply_a_request() {
    let item = json!({"type": "object", "properties": {"a": {}, "b": {"default": "x".repeat(1 << 20)}}});
    let list = json!({"type": "array", "items": item, "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["a", "b"]});
    let schema = SCHEMA.with_property("spec", Schema::compile(&list).unwrap().into());
    let config = widget((0..10_000).map(|a| json!({"a": a})).collect());
    let refusal = Writer { schema: &schema, ..writer("a") }.apply(None, &config, false).unwrap_err();
    assert!(refusal.message.contains("the keys of list items exceed the limit"), "{refusal}");
}

#[test]
fn many_keys_cannot_multiply_the_work_on_small_items() {
    let keys = Vec::from_iter((0..10_000).map(|at| format!("k{at}")));
    let list = json!({"type": "array", "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": keys});
    let schema = SCHEMA.with_property("spec", Schema::compile(&list).unwrap().into());
    let writer = Writer { schema: &schema, ..writer("a") };
    let mut object = widget((0..10_000).map(|at| json!({"k0": at})).collect());
    let refusal = writer.apply(None, &object, false).unwrap_err();
    assert!(refusal.message.ends_with("element 0: an element may omit 32 key fields at most"), "{refusal}");
    writer.record_update(None, &mut object);
    assert!(entries(&object).is_empty());
}

#[test]
fn duplicates_in_a_live_list_are_kept_or_replaced_together() {
    let live = created("u", json!({"items": [{"name": "x", "a": 1}, {"name": "x", "a": 2}]}));
    assert_eq!(owners(&live)["u"]["f:items"], json!({".": {}, r#"k:{"name":"x"}"#: {}}));
    let items = |name| {
        let config = widget(json!({"items": [{"name": name}]}));
        writer("a").apply(Some(&live), &config, true).unwrap()["spec"]["items"].take()
    };
    assert_eq!(items("x"), json!([{"name": "x"}]));
    assert_eq!(items("y"), json!([{"name": "x", "a": 1}, {"name": "x", "a": 2}, {"name": "y"}]));
}

#[test]
fn untracked_fields_go_to_before_first_apply() {
    let live = widget(json!({"color": "red"}));
    let refusal = writer("a").apply(Some(&live), &widget(json!({"color": "blue"})), false).unwrap_err();
    assert!(refusal.message.contains(r#""before-first-apply" using ex.io/v1"#));
}

#[test]
fn kubectl_takes_over_from_client_side_apply() {
    const LAST: &str = "kubectl.kubernetes.io/last-applied-configuration";
    let mut live = widget(json!({"color": "red", "size": 1}));
    live.set_annotation(LAST, &live.to_string());
    writer("kubectl-client-side-apply").record_update(None, &mut live);
    let live = updated(writer("u"), &live, &["spec", "size"], json!(2));

    let config = widget(json!({"color": "blue"}));
    let object = writer("kubectl").apply(Some(&live), &config, false).unwrap();
    assert_eq!(object.annotation(LAST).unwrap(), format!("{config}\n"));
    let with_duplicates = updated(writer("u"), &live, &["spec", "set"], json!(["a", "a"]));
    assert!(writer("kubectl").apply(Some(&with_duplicates), &config, false).is_err());
    assert!(writer("other").apply(Some(&live), &config, false).is_err());
    let refusal = writer("kubectl").apply(Some(&live), &widget(json!({"color": "blue", "size": 3})), false);
    assert!(refusal.unwrap_err().message.ends_with(r#"1 conflict: conflict with "u" using ex.io/v1: .spec.size"#));
}

#[test]
fn times_move_only_with_the_object() {
    let live = applied(&[("a", json!({"size": 1}))]);
    let later = |manager, size| {
        Writer { time: LATE, ..writer(manager) }.apply(Some(&live), &widget(json!({"size": size})), false)
    };
    assert_eq!(entries(&later("b", 1).unwrap()).iter().map(|e| e["time"].text()).collect::<Vec<_>>(), ["", EARLY]);

    let mut changed = later("a", 2).unwrap();
    keep_times_if_unchanged(&live, &mut changed);
    assert_eq!(entries(&changed)[0]["time"], LATE);
    changed["spec"]["size"] = json!(1);
    keep_times_if_unchanged(&live, &mut changed);
    assert_eq!(changed, live);
}

#[test]
fn a_policy_merges_without_owning() {
    let mut object = created("u", json!({"set": ["x"], "args": ["x"]}));
    let before = owners(&object);
    merge_configuration(&mut object, &json!({"spec": {"set": ["y"]}}), &SCHEMA).unwrap();
    assert_eq!((&object["spec"]["set"], owners(&object)), (&json!(["x", "y"]), before));
    let refusal = merge_configuration(&mut object, &json!({"spec": {"args": []}}), &SCHEMA).unwrap_err();
    assert!(refusal.ends_with("may not mutate atomic arrays, maps or structs: .spec.args"));
}
