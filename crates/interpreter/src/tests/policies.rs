use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};
use warren_apis::typed::encode;
use warren_meta::FieldError;

use super::{typed, yaml};
use crate::api::customization::ResourceInterpreterCustomization;
use crate::api::override_policy::{ClusterOverridePolicy, OverridePolicy, OverrideSpec};

#[test]
fn an_override_policy_is_refused_with_the_field() {
    let check = |path: &str, part: &String| Vec::from_iter((part == "bad").then(|| FieldError::required(path, "")));
    let check_all = |parts: &[String]| parts.iter().flat_map(|part| check("spec.resourceSelectors", part)).collect();
    let patch = "[{subPath: /a, operator: remove}]";
    for (spec, expected) in [
        ("resourceSelectors: [good], targetCluster: good, overriders: {plaintext: [{path: /a~0~1}]}", ""),
        ("resourceSelectors: [good, bad]", "spec.resourceSelectors"),
        ("overrideRules: [{}, {targetCluster: bad}]", "spec.overrideRules[1].targetCluster"),
        ("overrideRules: [{}], targetCluster: good", "spec.targetCluster"),
        ("overrideRules: [{}], overriders: {plaintext: [{path: /a}]}", "spec.overriders"),
        (
            "overrideRules: [{overriders: {plaintext: [{path: a}]}}]",
            "spec.overrideRules[0].overriders.plaintext[0].path",
        ),
        ("overriders: {imageOverrider: [{predicate: {path: /~}}]}", "spec.overriders.imageOverrider[0].predicate.path"),
        ("overriders: {labelsOverrider: [{value: {a: 'b c'}}]}", "spec.overriders.labelsOverrider[0].value"),
        ("overriders: {annotationsOverrider: [{value: {'a b': c}}]}", "spec.overriders.annotationsOverrider[0].value"),
        ("overriders: {fieldOverrider: [{fieldPath: /a}]}", "spec.overriders.fieldOverrider[0]"),
        (
            &format!("overriders: {{fieldOverrider: [{{json: {patch}, yaml: {patch}}}]}}"),
            "spec.overriders.fieldOverrider[0]",
        ),
        (
            "overriders: {fieldOverrider: [{json: [{operator: add}]}]}",
            "spec.overriders.fieldOverrider[0].json[0].value",
        ),
        (
            "overriders: {fieldOverrider: [{yaml: [{operator: remove, value: 1}]}]}",
            "spec.overriders.fieldOverrider[0].yaml[0].value",
        ),
    ] {
        let errors = typed::<OverrideSpec<String, String>>(&format!("{{{spec}}}")).validate(check_all, check);
        assert_eq!(Vec::from_iter(errors.into_iter().map(|error| error.path)).join(" "), expected, "{spec}");
    }
}

#[test]
fn a_policy_is_written_as_it_was_read() {
    let text = "{metadata: {name: p}, spec: {resourceSelectors: [s], overrideRules: [{targetCluster: a, overriders: {
        imageOverrider: [{component: Tag, operator: remove}], argsOverrider: [{containerName: c, operator: add}],
        fieldOverrider: [{fieldPath: /a, yaml: [{subPath: /b, operator: replace, value: [1]}]}]}}]}}";
    assert_eq!(encode(&typed::<OverridePolicy<String, String>>(text)), yaml(text));
}

fn schema<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
    settings.into_generator().into_root_schema_for::<T>().to_value()
}

fn assert_described_and_bounded(schema: &Value, path: &str) {
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        let path = format!("{path}.{name}");
        assert!(field["description"].is_string(), "{path} has no description");
        assert!(field["items"].is_null() || field["maxItems"].is_number(), "{path} has no limit");
        assert!(field["default"].is_null(), "{path} has a default that Karmada lacks");
        assert_described_and_bounded(field.get("items").unwrap_or(field), &path);
    }
}

#[test]
fn schemas_describe_every_field_and_bound_every_list() {
    let policy = schema::<OverridePolicy<String, String>>();
    assert_described_and_bounded(&policy, "");
    assert_described_and_bounded(&schema::<ClusterOverridePolicy<String, String>>(), "");
    assert_described_and_bounded(&schema::<ResourceInterpreterCustomization>(), "");

    let spec = &policy["properties"]["spec"];
    assert_eq!(spec["required"], Value::Null);
    let plaintext = &spec["properties"]["overriders"]["properties"]["plaintext"]["items"];
    assert_eq!(plaintext["required"], json!(["path", "operator"]));
    assert_eq!(plaintext["properties"]["operator"]["enum"], json!(["add", "remove", "replace"]));
    assert_eq!(plaintext["properties"]["value"]["x-kubernetes-preserve-unknown-fields"], true);
}
