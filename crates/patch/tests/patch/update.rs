use serde_json::{Value, json};
use warren_meta::Object;
use warren_patch::{Writer, owners_from_scale, owners_to_scale};

use crate::{EARLY, LATE, created, entries, owners, updated, widget, writer};

const MANAGED: &[&str] = &["metadata", "managedFields"];

fn entry(fields: Value) -> Value {
    json!({"manager": "x", "operation": "Update", "apiVersion": "ex.io/v1", "fieldsType": "FieldsV1", "fieldsV1": fields})
}

#[test]
fn a_create_owns_all_but_identity_and_reset_fields() {
    let mut object = widget(json!({"size": 1}));
    object["status"] = json!({"a": "b"});
    object["metadata"] = json!({"name": "w", "uid": "1", "labels": {"a": "b"}});
    writer("x").record_update(None, &mut object);
    let mut expected =
        entry(json!({"f:metadata": {"f:labels": {".": {}, "f:a": {}}}, "f:spec": {".": {}, "f:size": {}}}));
    expected["time"] = EARLY.into();
    assert_eq!(entries(&object), [expected]);

    let mut object = widget(json!({"size": 1}));
    Writer { blank: Some(&json!({"spec": {}})), ..writer("x") }.record_update(None, &mut object);
    assert_eq!(owners(&object), json!({"x": {"f:size": {}}}));
}

#[test]
fn an_update_takes_what_it_changes_and_frees_what_it_removes() {
    let live = created("a", json!({"size": 1, "color": "red", "args": [], "free": 1}));
    let object = updated(writer("b"), &live, &["spec"], json!({"size": 2, "color": "red", "free": 1.0}));
    assert_eq!(owners(&object), json!({"a": {".": {}, "f:color": {}, "f:free": {}}, "b": {"f:size": {}}}));
}

#[test]
fn a_client_may_replace_or_clear_the_list() {
    let live = created("a", json!({"size": 1}));
    let kept = owners(&live);
    for (sent, owned) in [
        (json!([{}]), json!({})),
        (json!([]), kept.clone()),
        (json!([{"manager": "x"}]), kept.clone()),
        (json!([entry(json!({"nonsense": {}}))]), kept.clone()),
        (json!([entry(json!({"f:spec": {"f:set": {"v: 1.0": {".": {}}}}}))]), json!({"x": {"f:set": {"v:1": {}}}})),
        // Written when `selector` was still granular.
        (json!([entry(json!({"f:spec": {"f:selector": {"f:a": {}}}}))]), json!({"x": {"f:selector": {}}})),
    ] {
        assert_eq!(owners(&updated(writer("b"), &live, MANAGED, sent.clone())), owned, "{sent}");
        assert_eq!(updated(Writer { subresource: "status", ..writer("b") }, &live, MANAGED, sent), live);
    }
    let cleared = updated(writer("b"), &live, MANAGED, json!([{}]));
    assert_eq!(updated(writer("b"), &cleared, &["spec", "size"], json!(2)), widget(json!({"size": 2})));
}

#[test]
fn entries_are_ordered_by_operation_then_time_then_name() {
    let live = created("z", json!({"size": 1}));
    let status = Writer { subresource: "status", reset: &[&["spec"]], ..writer("z") };
    let live = updated(status, &live, &["status", "a"], json!("b"));
    let live = updated(Writer { time: LATE, ..writer("a") }, &live, &["spec", "color"], json!("red"));
    let live = Writer { time: LATE, ..writer("m") }.apply(Some(&live), &widget(json!({"args": []})), false).unwrap();
    let order: Vec<_> =
        entries(&live).iter().map(|entry| (entry["manager"].text(), entry["subresource"].text())).collect();
    assert_eq!(order, [("m", ""), ("z", ""), ("z", "status"), ("a", "")]);
}

#[test]
fn the_oldest_updaters_are_merged() {
    let mut live = created("m00", json!({"map": {}}));
    for n in 1..12 {
        let (manager, time) = (format!("m{n:02}"), format!("2030-01-01T00:00:{n:02}Z"));
        live = updated(Writer { time: &time, ..writer(&manager) }, &live, &["spec", "map", &manager], json!("v"));
    }
    assert_eq!(entries(&live).len(), 10);
    assert_eq!(owners(&live)["ancient-changes"], json!({".": {}, "f:map": {".": {}, "f:m01": {}, "f:m02": {}}}));
    assert_eq!(entries(&live)[0]["time"], "2030-01-01T00:00:02Z");
}

#[test]
fn scaling_moves_the_replicas_to_a_scale_entry() {
    let parent = created("a", json!({"size": 1}));
    let scaled = |replicas: i32| {
        let mut scale = json!({"spec": {"replicas": 1}});
        owners_to_scale(&parent, |_| vec!["spec", "size"], &mut scale);
        let hpa = Writer { api_version: "autoscaling/v1", subresource: "scale", ..writer("hpa") };
        let mut parent = parent.clone();
        owners_from_scale(
            &updated(hpa, &scale, &["spec", "replicas"], json!(replicas)),
            |_| vec!["spec", "size"],
            &mut parent,
        );
        parent
    };
    assert_eq!(scaled(1), parent);
    let moved = scaled(2);
    assert_eq!(owners(&moved), json!({"a": {}, "hpa": {"f:size": {}}}));
    assert_eq!([&entries(&moved)[0]["subresource"], &entries(&moved)[0]["apiVersion"]], ["scale", "ex.io/v1"]);
}
