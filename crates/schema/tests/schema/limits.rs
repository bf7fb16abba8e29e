//! Hostile schemas, rules and objects are refused by the name of a limit.

use serde_json::{Map, Value, json};
use warren_schema::cel::{Activation, Env, Returns};
use warren_schema::{NeedsMore, Options, Schema, limits};

use crate::expressions::evaluate;
use crate::{check, object_with, sorted};

fn many_fields(count: usize, schema: impl Fn(usize) -> Value) -> Value {
    json!({"type": "object", "properties": (0..count).map(|at| (format!("f{at}"), schema(at))).collect::<Map<_, _>>()})
}

fn with_rule(rule: &str) -> Value {
    json!({"type": "string", "x-kubernetes-validations": [{"rule": rule}]})
}

#[test]
fn schemas() {
    let pattern = |pattern: String| object_with("a", json!({"type": "string", "pattern": pattern}));
    let long = "a".repeat(90_000);
    for (schema, limit) in [
        (
            (0..limits::SCHEMA_DEPTH).fold(json!({"type": "string"}), |inner, _| object_with("a", inner)),
            "schema depth limit",
        ),
        (many_fields(limits::SCHEMA_NODES, |_| json!({})), "schema size limit"),
        (pattern("a".repeat(limits::PATTERN_BYTES + 1)), "pattern size limit"),
        (pattern("((a{1000}){1000}){1000}".into()), "invalid repeat count: `{1000}`"),
        (pattern("a{1000}".repeat(2000)), "compiled pattern size limit"),
        (pattern(r"\pL".repeat(5000)), "compiled pattern size limit"),
        (object_with("a", with_rule(&"a".repeat(limits::EXPRESSION_BYTES + 1))), "expression size limit"),
        (many_fields(6, |at| with_rule(&format!("self != '{at}{long}'"))), "for all expressions"),
    ] {
        let errors = check(&schema);
        assert!(errors.len() == 1 && errors[0].contains(limit), "{limit}: {:.300}", errors.join("\n"));
    }
    assert_eq!(check(&many_fields(1000, |_| json!({}))).len(), limits::ERRORS);
}

/// Test threads have the 2 MiB stack of a worker.
#[test]
fn deep_expressions() {
    let shapes = [
        ("(", "1", ")"),
        ("-(", "object", ")"),
        ("dyn(", "1", ")"),
        ("", "1", " + 1"),
        ("", "object", ".?a"),
        ("", "'a'", ".trim()"),
        ("false ? 0 : ", "1", ""),
        ("object == 1 && (", "true", ")"),
    ];
    let nest = |(open, middle, close): (&str, &str, &str), n: usize| open.repeat(n) + middle + &close.repeat(n);
    for shape in shapes {
        assert!(evaluate(&nest(shape, 100), &json!(1)).is_ok(), "{shape:?}");
        let problem = evaluate(&nest(shape, 5000), &json!(1)).unwrap_err();
        assert!(problem.contains("expression depth limit"), "{shape:?}: {problem:.200}");
    }
    let loops = nest(("object.all(k, v, ", "true", ")"), limits::EXPRESSION_DEPTH - 2);
    assert_eq!(evaluate(&loops, &json!({"a": 1})), Ok(json!(true)));
    let nested = format!("[1]{}", ".map(x, [[[x]]])".repeat(30));
    assert!(evaluate(&nested, &json!(1)).unwrap_err().contains("value depth limit"));
}

#[test]
fn chains_of_variables() {
    let mut env = Env::new(&[]);
    env.define("v0", "0").unwrap();
    let refused = (1..1000).find(|at| env.define(&format!("v{at}"), &format!("variables.v{} + 1", at - 1)).is_err());
    let last = refused.unwrap() - 2;
    let expression = env.compile(&format!("variables.v{last}"), Returns::Any).unwrap();
    assert_eq!(Activation::new(limits::OBJECT_COST).evaluate(&expression), Ok(json!(last)));
}

#[test]
fn many_variables() {
    let mut env = Env::new(&[]);
    env.define("first", "1").unwrap();
    (0..50_000).for_each(|at| env.define(&format!("v{at}"), "variables.first").unwrap());
    env.define("first", "2").unwrap();
    let expression = env.compile("[variables.v49999, variables.first]", Returns::Any).unwrap();
    assert_eq!(Activation::new(limits::OBJECT_COST).evaluate(&expression), Ok(json!([1, 2])));
}

#[test]
fn costly_expressions() {
    let object = json!({"text": "a".repeat(100_000), "list": vec![1; 2000]});
    for source in [
        "object.list.all(a, object.list.all(b, true))".to_string(),
        "object.list.all(a, object.list.all(b, true)) || true".into(),
        "object.text.replace('a', object.text)".into(),
        "object.list.map(x, object.text).join()".into(),
        "object.list.map(x, object.text)".into(),
        "'%s'.format([object.list.map(x, object.text)])".into(),
        "lists.range(9223372036854775807)".into(),
        "object.text.findAll('a.*b|a')".into(),
        format!("['a']{}", ".map(x, x + x)".repeat(60)),
        format!("[[1]]{}", ".map(x, x + x)".repeat(60)),
        format!("[1]{}.all(x, x == x)", ".map(x, {1: x, 2: x})".repeat(60)),
    ] {
        let problem = evaluate(&source, &object).map(drop).expect_err(&source);
        assert!(problem.contains("cost limit exceeded"), "{source}: {problem}");
    }
}

#[test]
fn embedded_resources_below_a_long_path() {
    let list = json!({"type": "array", "items": {"type": "object", "x-kubernetes-embedded-resource": true}});
    let schema = Schema::compile(&object_with("a", json!({"type": "object", "additionalProperties": list}))).unwrap();
    let (key, resource) = ("k".repeat(1000), json!({"apiVersion": "v1", "kind": "A", "metadata": {}}));
    let mut object = json!({"a": {key.as_str(): vec![resource; 300], "z": [{}]}});
    let mut paths = Vec::new();
    schema.visit_embedded(&mut object, &mut |path, _| paths.push(path.to_owned()));
    assert_eq!(paths[299..], [format!("a[{key}][299]"), "a[z][0]".to_owned()]);
    let options = Options { embedded_metadata: Some(|_, _| Vec::new()), ..Options::default() };
    assert_eq!(schema.try_validate(&object, None, options), Err(NeedsMore));
}

#[test]
fn costly_objects() {
    let list_of = |items: Value| Schema::compile(&object_with("a", json!({"type": "array", "items": items}))).unwrap();
    let texts = json!({"a": vec!["a".repeat(200_000); 15]});
    for (items, message) in [
        (json!({"type": "string", "allOf": vec![json!({"maxLength": 200_000}); 5000]}), "validation cost limit"),
        (with_rule("lists.range(45).all(x, !self.contains('b'))"), "running out of cost budget"),
        (with_rule("lists.range(55).all(x, !self.contains('b'))"), "call cost exceeds limit"),
    ] {
        let schema = list_of(items);
        assert_eq!(schema.try_validate(&texts, None, Options::default()), Err(NeedsMore));
        let errors = sorted(schema.validate(&texts, None));
        assert!(errors.len() == 1 && errors[0].contains(message), "{errors:?}");
    }
    assert_eq!(list_of(json!({"type": "string"})).validate(&json!({"a": vec![1; 10_000]}), None).len(), limits::ERRORS);
    let schema = list_of(object_with("b", json!({"type": "string", "default": "a".repeat(100_000)})));
    assert!(
        schema
            .apply_defaults(&mut json!({"a": vec![json!({}); 10_000]}))
            .unwrap_err()
            .detail
            .contains("added by defaults")
    );
}
