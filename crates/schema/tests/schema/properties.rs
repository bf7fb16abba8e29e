//! What holds for all schemas and values, tried on seeded random ones.

use std::sync::Arc;

use rand::prelude::*;
use serde_json::{Map, Value, json};
use warren_schema::{CheckOptions, Options, Schema};

use crate::expressions::evaluate;

const NAMES: [&str; 3] = ["a", "b", "k"];

fn schema(rng: &mut StdRng, depth: u32) -> Value {
    match rng.random_range(0..if depth == 0 { 4 } else { 9 }) {
        0 => json!({"type": "integer", "minimum": 1, "default": 1, "nullable": rng.random::<bool>()}),
        1 => json!({"type": "string", "maxLength": 1}),
        2 => json!({"type": "integer", "x-kubernetes-validations": [{"rule": "self != 2"}]}),
        3 => json!({"type": "array", "items": {"type": "integer"}, "x-kubernetes-list-type": "set"}),
        4 => json!({"type": "array", "items": schema(rng, depth - 1), "maxItems": 2}),
        5 => json!({"type": "object", "additionalProperties": schema(rng, depth - 1), "maxProperties": 2}),
        6 => json!({
            "type": "array", "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["k"], "maxItems": 40,
            "items": {"type": "object", "required": ["k"], "properties": {"k": {"type": "integer"}, "a": schema(rng, depth - 1)}},
        }),
        _ => json!({"type": "object", "properties": {"a": schema(rng, depth - 1), "b": schema(rng, depth - 1)}}),
    }
}

fn value(rng: &mut StdRng, depth: u32) -> Value {
    match rng.random_range(0..if depth == 0 { 3 } else { 7 }) {
        0 => rng.random_range(0..3).into(),
        1 => "é".repeat(rng.random_range(0..3)).into(),
        2 => Value::Null,
        3 | 4 => (0..rng.random_range(0..4)).map(|_| value(rng, depth - 1)).collect(),
        _ => (0..3)
            .map(|_| (NAMES.choose(rng).unwrap().to_string(), value(rng, depth - 1)))
            .collect::<Map<_, _>>()
            .into(),
    }
}

#[test]
fn a_stored_object_is_settled() {
    let rng = &mut StdRng::seed_from_u64(1);
    let metadata = Arc::new(Schema::default());
    for _ in 0..300 {
        let source = crate::object_with("a", schema(rng, 3));
        let schema = Schema::check(&source, "$", CheckOptions::default()).unwrap();
        for _ in 0..10 {
            let mut object = json!({"a": value(rng, 4), "z": 1});
            assert!(schema.prune(&mut object).contains(&"z".to_string()));
            schema.apply_defaults(&mut object).unwrap();
            let mut again = object.clone();
            assert_eq!(schema.prune(&mut again), [""; 0]);
            schema.apply_defaults(&mut again).unwrap();
            assert_eq!(again, object, "{source}");
            let report = schema.validate_with(&object, None, Options::default());
            assert_eq!(schema.with_object_meta(&metadata).validate(&object, None), report.errors);
            assert_eq!(schema.try_validate(&object, None, Options::default()), Ok(report));
        }
    }
}

/// Short lists are scanned and long ones hashed; both must match by key, wherever an item moves.
#[test]
fn only_changed_items_of_a_map_list_are_blamed() {
    let source = json!({
        "type": "array", "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["k"],
        "items": {"type": "object", "properties": {"k": {"type": "integer"}, "a": {"type": "integer", "minimum": 9}}},
    });
    let schema = Schema::compile(&crate::object_with("list", source)).unwrap();
    let rng = &mut StdRng::seed_from_u64(2);
    for length in 1..40 {
        let old: Vec<Value> = (0..length).map(|key| json!({"k": key, "a": 0})).collect();
        let (mut new, changed) = (old.clone(), rng.random_range(0..length));
        new.shuffle(rng);
        new[changed]["a"] = 1.into();
        new.push(json!({"k": new[0]["k"], "a": 9}));
        let errors = schema.validate(&json!({"list": new}), Some(&json!({"list": old})));
        let paths: Vec<_> = errors.into_iter().map(|error| error.path).collect();
        assert_eq!(paths, [format!("list[{changed}].a"), format!("list[{length}]")]);
    }
}

#[test]
fn no_call_panics() {
    let values = [
        "0",
        "-1",
        "9223372036854775807",
        "-9223372036854775808",
        "2",
        "18446744073709551615u",
        "0.0/0.0",
        "1e308",
        "''",
        "'é%'",
        "'%.9'",
        "'aé:é'",
        "'9e99999'",
        "b'\\xff'",
        "[]",
        "[1, 2]",
        "['é']",
        "{}",
        "null",
        "optional.none()",
        "timestamp('9999-12-31T23:59:59Z')",
        "duration('-2562047h')",
        "quantity('-1e99')",
    ];
    let calls = [
        "A + B",
        "A - B",
        "A * B",
        "A / B",
        "A % B",
        "-A",
        "A < B",
        "A in B",
        "A[B]",
        "A[?B]",
        "int(A)",
        "uint(A)",
        "string(A)",
        "timestamp(A)",
        "duration(A)",
        "A.charAt(B)",
        "A.substring(B)",
        "A.substring(B, C)",
        "A.indexOf(B, C)",
        "A.lastIndexOf(B, C)",
        "A.split(B, C)",
        "A.replace(B, B, C)",
        "A.format([B])",
        "A.findAll(B, C)",
        "A.slice(B, C)",
        "A.flatten(B)",
        "[A, B, C].sort()",
        "[A, B].sum()",
        "A.getHours(B)",
        "quantity(A).sub(B)",
        "A.add(A)",
        "url(A)",
        "semver(A, true)",
        "{A: B}",
        "A.all(k, v, v)",
        "A.sortBy(x, B)",
    ];
    let list = format!("[{}]", values.map(|value| format!("dyn({value})")).join(", "));
    for call in calls {
        // Every combination of arguments is tried, since `exists` passes over errors.
        let inner = if call.contains('C') { "all.exists(C, type(CALL) == type)" } else { "type(CALL) == type" };
        let source = format!("[{list}].exists(all, all.exists(A, all.exists(B, {})))", inner.replace("CALL", call));
        let problem = evaluate(&source, &Value::Null).err().unwrap_or_default();
        assert!(!problem.contains("compilation") && !problem.contains("cost limit"), "{call}: {problem}");
    }
}
