//! Each line of `cases/` is an input, with the answer that kube-apiserver 1.34.3 gave to it.

use serde_json::{Value, json};
use warren_meta::Object;
use warren_schema::{CheckOptions, Options, Schema};

use crate::{check, object_with, sorted};

/// `answer` gives the fields that it computes; each must be as recorded.
fn compare(cases: &str, mut answer: impl FnMut(&Value) -> Vec<(&'static str, Value)>) {
    let mut differences = Vec::new();
    for line in cases.lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        for (field, found) in answer(&case) {
            if &found != case.get(field).unwrap_or(&json!([])) {
                differences.push(format!("{line}\n    found {field}: {found}"));
            }
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

#[test]
fn schemas() {
    compare(include_str!("cases/schemas.jsonl"), |case| {
        let options = CheckOptions { status_subresource: case["status"] == true, ..CheckOptions::default() };
        vec![("errors", sorted(Schema::check(&case["schema"], "$", options).err().unwrap_or_default()).into())]
    });
}

#[test]
fn formats() {
    compare(include_str!("cases/formats.jsonl"), |case| {
        let schema = Schema::compile(&json!({"type": "string", "format": case["format"]})).unwrap();
        vec![("valid", schema.validate(&case["text"], None).is_empty().into())]
    });
}

/// The first line is a schema with a default. Checking it with a rule compiles the rule and runs it on the default.
#[test]
fn rules() {
    let (first, cases) = include_str!("cases/rules.jsonl").split_once('\n').unwrap();
    let mut schema = serde_json::from_str::<Value>(first).unwrap()["schema"].take();
    compare(cases, |case| {
        schema["x-kubernetes-validations"] = json!([{"rule": case["rule"]}]);
        let brief = |error: &String| {
            let brief = error.rsplit("null}: ").next().unwrap().replacen("$.properties[a].", "", 1);
            // Only the place of a syntax error is Kubernetes'. The words after it are the parser's own.
            brief.split_inclusive("Syntax error").next().unwrap().to_owned()
        };
        vec![("errors", check(&object_with("a", schema.clone())).iter().map(brief).collect())]
    });
}

/// A line with a schema serves the lines after it.
#[test]
fn objects() {
    let (mut schema, mut field) = (Schema::default(), String::new());
    compare(include_str!("cases/objects.jsonl"), |case| {
        if let Some(source) = case.get("schema") {
            field = case["field"].text().into();
            schema = Schema::check(&object_with(&field, source.clone()), "$", CheckOptions::default()).unwrap();
            return Vec::new();
        }
        let resource = |value: &Value| json!({"metadata": {"name": "a"}, &field: value});
        let (mut new, old) = (resource(&case["new"]), case.get("old").map(resource));
        let unknown = schema.prune(&mut new);
        schema.apply_defaults(&mut new).unwrap();
        let options = Options { only: (field == "status").then_some("status"), ..Options::default() };
        let mut report = schema.validate_with(&new, old.as_ref(), options);
        assert_eq!(schema.try_validate(&new, old.as_ref(), options).as_ref(), Ok(&report));
        if !report.errors.is_empty() {
            return vec![("errors", sorted(report.errors).into())];
        }
        report.warnings.extend(unknown.iter().map(|path| format!("unknown field {path:?}")));
        report.warnings.sort();
        vec![("errors", json!([])), ("stored", new[&field].take()), ("warnings", report.warnings.into())]
    });
}

/// Kubernetes 1.36 checks these, and 1.34.3 does not.
#[test]
fn number_formats() {
    for (ty, format, good, bad) in
        [("integer", "int32", json!(i32::MAX), json!(1_i64 << 31)), ("number", "float", json!(1e38), json!(1e39))]
    {
        let schema = Schema::compile(&json!({"type": ty, "format": format})).unwrap();
        assert_eq!((schema.validate(&good, None).len(), schema.validate(&bad, None).len()), (0, 1), "{format}");
    }
}
