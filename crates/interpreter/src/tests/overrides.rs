use serde_json::{Value, json};
use warren_meta::Object;

use super::{object, typed, yaml};
use crate::api::override_policy::{ClusterOverridePolicy, OverridePolicy};
use crate::{OverrideError, PolicyKind, Selection, applied_annotation, apply_overrides};

/// A selector is its own specificity, and 9 matches nothing. An affinity is a cluster's name.
const SELECTION: Selection<'static, u8, String> = Selection {
    specificity: &|selectors, _| selectors.iter().copied().filter(|selector| *selector != 9).max(),
    matches_cluster: &|affinity| affinity == "here",
};

fn apply_json(manifest: Value, rules: Value) -> Result<Value, OverrideError> {
    let policy = json!({"metadata": {"name": "p", "namespace": "shop"}, "spec": {"overrideRules": rules}});
    let policy: OverridePolicy<u8, String> = serde_json::from_value(policy).unwrap();
    apply_overrides(manifest, [], [&policy], &SELECTION).map(|(manifest, _)| manifest)
}

fn apply(manifest: Value, overriders: &str) -> Result<Value, OverrideError> {
    apply_json(manifest, yaml(&format!("[{{overriders: {{{overriders}}}}}]")))
}

#[test]
fn policies_apply_from_the_least_to_the_most_specific() {
    let spec = |name: &str, namespace: &str, fields: &str| {
        let overriders = format!("{{plaintext: [{{path: /log/-, operator: add, value: {name}}}]}}");
        let fields = fields.replace('@', &overriders);
        format!("{{metadata: {{name: {name}, namespace: '{namespace}'}}, spec: {{{fields}}}}}")
    };
    let cluster_wide: [ClusterOverridePolicy<u8, String>; 1] =
        [typed(&spec("z", "", "resourceSelectors: [2], overriders: @"))];
    let namespaced: [OverridePolicy<u8, String>; 7] = [
        ("a", "shop", "resourceSelectors: [9, 0, 2], overriders: @"),
        ("b", "shop", "resourceSelectors: [1], targetCluster: here, overriders: @"),
        ("d", "shop", "overrideRules: [{overriders: @}, {targetCluster: there, overriders: @}, {overriders: @}]"),
        ("c", "shop", "resourceSelectors: [0], overriders: @"),
        ("e", "shop", "resourceSelectors: [9], overriders: @"),
        ("f", "shop", "targetCluster: there, overriders: @"),
        ("g", "other", "overriders: @"),
    ]
    .map(|(name, namespace, fields)| typed(&spec(name, namespace, fields)));

    let (manifest, applied) =
        apply_overrides(object("v1 ConfigMap", "log: []"), &cluster_wide, &namespaced, &SELECTION).unwrap();
    assert_eq!(manifest["log"], yaml("[z, c, d, d, b, a]"));
    let rules = Vec::from_iter(applied.iter().map(|rule| (rule.policy, rule.rule)));
    assert_eq!(rules, [("z", None), ("c", None), ("d", Some(0)), ("d", Some(2)), ("b", None), ("a", None)]);

    let (key, value) = applied_annotation(&applied, PolicyKind::ClusterOverridePolicy).unwrap();
    assert_eq!(key, "policy.karmada.io/applied-cluster-overrides");
    assert_eq!(
        yaml(&value),
        yaml("[{policyName: z, overriders: {plaintext: [{path: /log/-, operator: add, value: z}]}}]")
    );
    assert_eq!(applied_annotation(&applied[..1], PolicyKind::OverridePolicy), None);
}

#[test]
fn plaintext_comes_after_the_other_overriders() {
    let pod = object("v1 Pod", "spec: {containers: [{name: a, image: nginx}]}");
    let overriders = "plaintext: [{path: /spec/containers/0/image, operator: replace, value: redis},
          {path: /metadata/labels/a, operator: remove}],
        labelsOverrider: [{operator: add, value: {a: b, c: d}}],
        imageOverrider: [{component: Tag, operator: add, value: v1}]";
    let expected = object("v1 Pod", "metadata: {labels: {c: d}}, spec: {containers: [{name: a, image: redis}]}");
    assert_eq!(apply(pod, overriders), Ok(expected));
}

#[test]
fn changes_a_part_of_an_image() {
    let digest = format!("sha256:{}", "ab".repeat(32));
    for (image, component, operator, value, expected) in [
        ("nginx", "Registry", "replace", "r.test", "r.test/nginx"),
        ("library/nginx:1", "Registry", "add", "r.test", "r.test/library/nginx:1"),
        ("r.test/nginx", "Registry", "add", ":5000", "r.test:5000/nginx"),
        ("localhost/nginx", "Registry", "remove", "", "nginx"),
        ("r:5000/a/b:1", "Repository", "replace", "c", "r:5000/c:1"),
        ("a:1", "Repository", "add", "/b", "a/b:1"),
        ("r:5000/a", "Tag", "add", "v1", "r:5000/a:v1"),
        ("a:1", "Tag", "add", "-slim", "a:1-slim"),
        ("a:1", "Tag", "remove", "", "a"),
        ("a:1", "Tag", "replace", "#", "a@#"),
        ("a:1@#", "Tag", "replace", "v2", "a:v2"),
        ("a:1@#", "Registry", "replace", "r.test", "r.test/a:1@#"),
    ] {
        let [image, value, expected] = [image, value, expected].map(|text| text.replace('#', &digest));
        let pod = object("v1 Pod", &format!("spec: {{containers: [{{image: '{image}'}}]}}"));
        let overriders =
            format!("imageOverrider: [{{component: {component}, operator: {operator}, value: '{value}'}}]");
        assert_eq!(apply(pod, &overriders).unwrap()["spec"]["containers"][0]["image"], expected);
    }
}

#[test]
fn only_a_predicate_reaches_init_containers_and_other_kinds() {
    let template = "template: {spec: {containers: [{image: a}, {image: b}], initContainers: [{image: c}]}}";
    let predicate = "predicate: {path: /spec/template/spec/initContainers/0/image},";
    for (kind, spec, predicate, changed) in [
        ("apps/v1 Deployment", template, "", ["a", "b"].as_slice()),
        ("apps/v1 Deployment", template, predicate, &["c"]),
        ("batch/v1 CronJob", &format!("jobTemplate: {{spec: {{{template}}}}}"), "", &[]),
        ("example.com/v1 Widget", template, "", &[]),
        ("example.com/v1 Widget", template, predicate, &["c"]),
    ] {
        let overriders = format!("imageOverrider: [{{{predicate} component: Repository, operator: add, value: x}}]");
        let tag = |spec: String, image: &&str| spec.replace(&format!("image: {image}"), &format!("image: {image}x"));
        let expected = object(kind, &format!("spec: {{{}}}", changed.iter().fold(spec.into(), tag)));
        assert_eq!(apply(object(kind, &format!("spec: {{{spec}}}")), &overriders), Ok(expected), "{kind}");
    }
}

#[test]
fn applies_each_kind_of_overrider() {
    for (before, overriders, after) in [
        (
            "spec: {containers: [{name: a, command: [sh]}, {name: b}]}",
            "commandOverrider: [{containerName: a, operator: add, value: [-c]}],
             argsOverrider: [{containerName: b, operator: add, value: [x]},
              {containerName: c, operator: add, value: [z]}]",
            "spec: {containers: [{name: a, command: [sh, -c]}, {name: b, args: [x]}]}",
        ),
        (
            "spec: {containers: [{name: a, args: [x, z, x]}]}",
            "argsOverrider: [{containerName: a, operator: remove, value: [x, w]}]",
            "spec: {containers: [{name: a, args: [z]}]}",
        ),
        (
            "metadata: {labels: {a: old, b: old}}",
            "labelsOverrider: [{operator: replace, value: {a: new, c: new}}, {operator: remove, value: {b: '', d: ''}}],
             annotationsOverrider: [{operator: add, value: {a.test/b: c}}]",
            "metadata: {labels: {a: new}, annotations: {a.test/b: c}}",
        ),
        (
            r#"data: '{"a": [1], "b": 2}'"#,
            "fieldOverrider: [{fieldPath: /data, json: [{subPath: /a/-, operator: add, value: {c: d}},
              {subPath: /b, operator: remove}]}]",
            r#"data: '{"a":[1,{"c":"d"}]}'"#,
        ),
        (
            r#"data: {a/b: "db:\n  port: 1 # old\n  user: 'yes'\n"}"#,
            "fieldOverrider: [{fieldPath: /data/a~1b, yaml: [{subPath: /db/port, operator: replace, value: 2}]}]",
            r#"data: {a/b: "db:\n  port: 2\n  user: \"yes\"\n"}"#,
        ),
        (
            "spec: {a: 1, b: [1, 2], c: 3}",
            "plaintext: [{path: /spec/a, operator: replace, value: {d: 4}}, {path: /spec/b/0, operator: add, value: 0},
              {path: /spec/b/-1, operator: remove}, {path: /spec/c, operator: remove}]",
            "spec: {a: {d: 4}, b: [0, 1]}",
        ),
    ] {
        assert_eq!(apply(object("v1 Pod", before), overriders), Ok(object("v1 Pod", after)));
    }
}

#[test]
fn a_failure_names_the_policy_the_rule_and_the_path() {
    let pod = object("v1 Pod", r#"spec: {containers: [{image: a}], json: '{}', two: "a: 1\n---\nb: 2"}"#);
    let error = apply(pod.clone(), "plaintext: [{path: /spec/json, operator: remove}, {path: /a/b, operator: add}]");
    assert_eq!(
        error.unwrap_err().to_string(),
        "the OverridePolicy p failed in spec.overrideRules[0].overriders.plaintext[1], \
         at \"/a/b\": there is no such path"
    );
    let patch = "[{subPath: /a, operator: remove}]";
    for (overriders, path, cause) in [
        ("plaintext: [{path: /spec/missing, operator: replace, value: 1}]", "/spec/missing", "no such path"),
        ("plaintext: [{path: /spec/containers/1, operator: remove}]", "/spec/containers/1", "no such path"),
        ("plaintext: [{path: '', operator: replace, value: 1}]", "", "would lack"),
        ("plaintext: [{path: /metadata, operator: remove}]", "/metadata", "would lack"),
        ("imageOverrider: [{component: Tag, operator: add, value: 'a b'}]", "/spec/containers", "neither a tag"),
        ("imageOverrider: [{component: Tag, operator: remove, predicate: {path: /spec}}]", "/spec", "not a string"),
        (&format!("fieldOverrider: [{{fieldPath: /spec/json, json: {patch}}}]"), "/spec/json", r#"at "/a" in the"#),
        (&format!("fieldOverrider: [{{fieldPath: /spec/two, json: {patch}}}]"), "/spec/two", "not JSON"),
        (&format!("fieldOverrider: [{{fieldPath: /spec/two, yaml: {patch}}}]"), "/spec/two", "one YAML document"),
    ] {
        let error = apply(pod.clone(), overriders).unwrap_err();
        assert!(error.path == path && error.cause.contains(cause), "{overriders}: {error}");
    }
}

#[test]
fn overrides_cannot_grow_a_manifest_without_bound() {
    let long = "x".repeat(1 << 20);
    let mut pod = object("v1 Pod", "");
    pod.set(&["spec", "containers"], vec![json!({"name": "a"}); 1_000]);
    pod.set(&["json"], json!({"a": long}).to_string());
    let nested = (0..100).fold(json!("\n".repeat(200_000)), |inner, _| json!([inner]));
    let aliases =
        (0..9).map(|level| format!("k{}: &a{} [{}]\n", level + 1, level + 1, format!("*a{level},").repeat(9)));
    pod.set(&["aliases"], format!("k0: &a0 x\n{}", String::from_iter(aliases)));
    pod.set(&["yaml"], "a: 1");
    let set = |value: &Value| json!([{"subPath": "/b", "operator": "add", "value": value}]);
    let add = |path: &str, value: &Value| json!({"path": path, "operator": "add", "value": value});
    let deep = (0..100).fold(json!(1), |inner, _| json!({"d": inner}));
    for (overriders, cause) in [
        (json!({"argsOverrider": [{"containerName": "a", "operator": "add", "value": [long]}]}), "read and write"),
        (json!({"fieldOverrider": vec![json!({"fieldPath": "/json", "json": set(&json!(1))}); 20]}), "read and write"),
        (json!({"fieldOverrider": [{"fieldPath": "/yaml", "yaml": set(&nested)}]}), "read and write"),
        (json!({"fieldOverrider": [{"fieldPath": "/aliases", "yaml": set(&json!(1))}]}), "added by aliases"),
        (json!({"plaintext": [add("/a", &json!(long)), add("/b", &json!(long))]}), "larger than 3145728 bytes"),
        (json!({"plaintext": [add("/d", &deep), add(&"/d".repeat(100), &deep)]}), "depth limit"),
    ] {
        let error = apply_json(pod.clone(), json!([{"overriders": overriders}])).map(drop).unwrap_err();
        assert!(error.cause.contains(cause), "{cause}: {error}");
    }
}
