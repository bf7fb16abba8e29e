//! Creates and updates, against what kube-apiserver made of the same objects.

use serde_json::{Value, json};
use warren_apis::{Kind, builtin, builtins, drop_duplicate_owners, system_kinds};
use warren_meta::{Object, Resource};

use crate::{gadgets, parse, write};

/// The case as we would have recorded it.
fn replay(kind: &Kind, case: &Value) -> Value {
    let mut object = json!({"apiVersion": kind.api_version, "kind": kind.kind, "metadata": {}});
    if !kind.is_review() {
        object["metadata"]["name"] = "x".into();
    }
    if kind.namespaced {
        object["metadata"]["namespace"] = "test".into();
    }
    json_patch::merge(&mut object, &case["create"]);
    let mut outcome = write(kind, &mut object, None, None);
    if let Some(update) = case.get("update") {
        assert_eq!(outcome.unwrap().errors, [""; 0]);
        let old = object.clone();
        json_patch::merge(&mut object, update);
        outcome = write(kind, &mut object, Some(&old), kind.subresource(case["subresource"].text()));
    }
    let mut record = case.clone();
    record.map_at(&[]).retain(|key, _| ["resource", "create", "update", "subresource"].contains(&key.as_str()));
    match outcome {
        Err(problem) => record["unreadable"] = problem.into(),
        Ok(outcome) if !outcome.errors.is_empty() => record["errors"] = outcome.errors.into(),
        Ok(outcome) => {
            for path in [&["apiVersion"][..], &["kind"], &["metadata", "name"], &["metadata", "namespace"]] {
                object.unset(path);
            }
            record["stored"] = object;
            if !outcome.warnings.is_empty() {
                record["warnings"] = outcome.warnings.into();
            }
        }
    }
    record
}

#[test]
fn writes_end_as_in_kubernetes() {
    let files = [
        include_str!("../cases/core.yaml"),
        include_str!("../cases/access.yaml"),
        include_str!("../cases/admission.yaml"),
        include_str!("../cases/definitions.yaml"),
        include_str!("../cases/custom.yaml"),
    ];
    let (custom, mut differences) = (gadgets(), Vec::new());
    for case in files.map(parse).iter().flat_map(Object::items) {
        let kind = builtin(&Resource::from_text(case["resource"].text())).map_or(&custom, |kind| kind);
        let diff = json_patch::diff(case, &replay(kind, case));
        if !diff.is_empty() {
            differences.push(format!("{case}\n  ours differs by {diff}"));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n\n"));
}

/// Every field of every case, in turn, becomes each sort of JSON.
#[test]
fn no_mistyped_field_causes_a_panic() {
    fn pointers(value: &Value, at: &str, all: &mut Vec<String>) {
        all.push(at.into());
        for (key, child) in value.as_object().into_iter().flatten().filter(|(key, _)| !key.contains('/')) {
            pointers(child, &format!("{at}/{key}"), all);
        }
        value.items().iter().enumerate().for_each(|(index, item)| pointers(item, &format!("{at}/{index}"), all));
    }
    let files = [
        include_str!("../cases/core.yaml"),
        include_str!("../cases/admission.yaml"),
        include_str!("../cases/definitions.yaml"),
        include_str!("../cases/kcp.yaml"),
    ];
    let mut readable = 0;
    for case in files.map(parse).iter().flat_map(Object::items) {
        let mut kinds = builtins().iter().chain(system_kinds());
        let Some(kind) = kinds.find(|kind| case["resource"] == kind.resource.as_str()) else { continue };
        let mut all = Vec::new();
        pointers(&case["create"], "", &mut all);
        for pointer in all {
            for wrong in [json!(null), json!(-1), json!("é"), json!([null]), json!({})] {
                let mut object = case["create"].clone();
                *object.pointer_mut(&pointer).unwrap() = wrong;
                if write(kind, &mut object, None, None).is_ok() {
                    readable += 1;
                    assert_eq!(kind.cells(&object).len(), kind.columns().len());
                }
            }
        }
    }
    assert!(readable > 1000, "{readable}");
}

#[test]
fn sizes_are_limited() {
    let kind = builtin(&Resource::from_text("configmaps")).unwrap();
    let cases = [
        (&["data", "a"][..], 1 << 20, "[]: Too long: may not be more than 1048576 bytes"),
        (
            &["metadata", "annotations", "a"],
            (256 << 10) - 1,
            "metadata.annotations: Too long: may not be more than 262144 bytes",
        ),
    ];
    for (path, most, error) in cases {
        let mut object = parse("metadata: {name: a, namespace: b}");
        object.set(path, "x".repeat(most));
        assert_eq!(write(kind, &mut object, None, None).unwrap().errors, [""; 0]);
        object.set(path, "x".repeat(most + 1));
        assert_eq!(write(kind, &mut object, None, None).unwrap().errors, [error]);
    }
}

#[test]
fn an_object_being_deleted_takes_no_new_finalizer() {
    let old = parse("metadata: {name: a, deletionTimestamp: '2020-01-01T00:00:00Z', finalizers: [a/a]}");
    let mut new = old.clone();
    new.add_finalizer("a/b");
    let errors =
        write(builtin(&Resource::from_text("configmaps")).unwrap(), &mut new, Some(&old), None).unwrap().errors;
    assert!(matches!(&errors[..], [error] if error.ends_with(r#"found new finalizers []string{"a/b"}"#)), "{errors:?}");
}

#[test]
fn repeated_owners_are_dropped() {
    let mut object = parse("metadata: {ownerReferences: [{uid: a}, {uid: b}, {uid: a}]}");
    assert!(drop_duplicate_owners(&mut object).unwrap().ends_with("observed: a"));
    assert_eq!(object, parse("metadata: {ownerReferences: [{uid: a}, {uid: b}]}"));
    assert_eq!(drop_duplicate_owners(&mut object), None);
}

/// kube-apiserver 1.34.3 does not serve this version.
#[test]
fn a_mutation_must_give_what_its_type_says() {
    let kind = builtin(&Resource::from_text("mutatingadmissionpolicies.admissionregistration.k8s.io")).unwrap();
    let cases = [
        ("ApplyConfiguration", "applyConfiguration", "Object{spec: Object.spec{a: 1}}", None),
        ("JSONPatch", "jsonPatch", "[JSONPatch{op: 'remove', path: '/a'}]", None),
        ("JSONPatch", "jsonPatch", "Object{}", Some("must evaluate to list(JSONPatch)")),
        ("JSONPatch", "applyConfiguration", "Object{}", Some("must not be specified when patchType is JSONPatch")),
    ];
    for (ty, field, expression, error) in cases {
        let rule = parse("{operations: [CREATE], apiGroups: [''], apiVersions: [v1], resources: [secrets]}");
        let mut policy = json!({"metadata": {"name": "a"}, "spec": {
            "reinvocationPolicy": "Never",
            "matchConstraints": {"resourceRules": [rule]},
            "mutations": [{"patchType": ty, field: {"expression": expression}}],
        }});
        let errors = write(kind, &mut policy, None, None).unwrap().errors;
        assert!(error.map_or(errors.is_empty(), |part| errors.concat().contains(part)), "{errors:?}");
    }
}

#[test]
fn errors_stay_few_and_short() {
    let owner = json!({"apiVersion": "v1", "kind": "A", "name": "a".repeat(20_000), "uid": "a", "controller": true});
    let mut object = json!({"metadata": {"name": "a", "namespace": "b", "ownerReferences": vec![owner; 300]}});
    let kind = builtin(&Resource::from_text("configmaps")).unwrap();
    kind.normalize(&mut object).unwrap();
    let errors = kind.validate(&object, None, None, &mut Vec::new());
    assert_eq!(errors.len(), 200);
    assert!(errors.iter().all(|error| error.to_string().len() < 32 << 10));
}
