use serde_json::{Value, json};
use warren_patch::{MAX_OPERATIONS, json_patch, merge_patch};

fn patched(mut object: Value, patch: Value) -> warren_meta::Result<Value> {
    json_patch(&mut object, &patch).map(|()| object)
}

#[test]
fn operations_work_as_in_kubernetes() {
    for (operation, expected) in [
        (json!({"op": "add", "path": "/l/-", "value": 3}), Ok(json!({"l": [1, 2, 3]}))),
        (json!({"op": "add", "path": "/l/-2", "value": 3}), Ok(json!({"l": [1, 3, 2]}))),
        (json!({"op": "remove", "path": "/l/-1"}), Ok(json!({"l": [1]}))),
        (json!({"op": "replace", "path": "/a~1b", "value": 1}), Ok(json!({"l": [1, 2], "a/b": 1}))),
        (json!({"op": "add", "path": "/a"}), Ok(json!({"l": [1, 2], "a": null}))),
        (json!({"op": "move", "from": "/l/0", "path": "/l/-1"}), Ok(json!({"l": [2, 1]}))),
        (json!({"op": "move", "from": "/l", "path": "/m"}), Ok(json!({"m": [1, 2]}))),
        (json!({"op": "test", "path": "/absent", "value": null}), Ok(json!({"l": [1, 2]}))),
        (json!({"op": "test", "path": "/l/0", "value": 2}), Err(422)),
        (json!({"op": "remove", "path": "/absent"}), Err(422)),
        (json!({"op": "add", "path": "/absent/a", "value": 1}), Err(422)),
        (json!({"op": "dance", "path": "/l"}), Err(422)),
        (json!(1), Err(400)),
    ] {
        let result = patched(json!({"l": [1, 2]}), json!([operation]));
        assert_eq!(result.map_err(|status| status.code), expected, "{operation}");
    }
}

#[test]
fn limits_are_refused_by_name() {
    let repeat = |operations: Value, times| {
        let operations = operations.as_array().unwrap();
        operations.iter().cycle().take(operations.len() * times).cloned().collect::<Value>()
    };
    let mv = |from, path| json!({"op": "move", "from": from, "path": path});
    let wrap = json!([{"op": "add", "path": "/t", "value": {}}, mv("/l", "/t/l"), mv("/t", "/l")]);
    let long = json!({"l": vec![0; 100_000]});
    for (object, patch, limit) in [
        (json!({}), repeat(json!([{}]), MAX_OPERATIONS + 1), "maximum operations"),
        (
            json!({"l": ["x".repeat(999)]}),
            repeat(json!([{"op": "copy", "from": "/l", "path": "/l/-"}]), 64),
            "copy limit",
        ),
        (json!({"l": 1}), repeat(wrap, 3000), "depth limit"),
        (long.clone(), repeat(json!([mv("/l", "/m"), mv("/m", "/l")]), 5000), "work limit"),
        (long, repeat(json!([{"op": "remove", "path": "/l/0"}]), 10_000), "work limit"),
    ] {
        let message = patched(object, patch).unwrap_err().message;
        assert!(message.contains(limit), "{message}");
    }
}

#[test]
fn a_merge_patch_sets_and_removes() {
    let mut object = json!({"a": {"b": 1, "c": 2}, "l": [1]});
    merge_patch(&mut object, &json!({"a": {"b": null}, "l": [{"x": null}], "n": {"y": null}})).unwrap();
    assert_eq!(object, json!({"a": {"c": 2}, "l": [{}], "n": {}}));
    assert_eq!(merge_patch(&mut object, &json!([])).unwrap_err().code, 400);
}
