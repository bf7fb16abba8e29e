//! Tables, selectors, Scale, the two forms of an Event, and accepted names.

use serde_json::json;
use warren_apis::k8s::crd::{CustomResourceDefinition, accept_names};
use warren_apis::typed::{ConditionType, decode};
use warren_apis::{Kind, builtin, compare_versions};
use warren_meta::Resource;

use crate::{gadgets, parse};

fn kind(resource: &str) -> &'static Kind {
    builtin(&Resource::from_text(resource)).unwrap()
}

#[test]
fn rows_have_the_usual_cells() {
    let custom = gadgets();
    let cases = [
        (kind("configmaps"), "{data: {a: b}, binaryData: {c: ''}}", json!(["", 2, "<unknown>"])),
        (
            kind("resourcequotas"),
            "status: {hard: {pods: '2', limits.cpu: '1'}, used: {pods: '1'}}",
            json!(["", "pods: 1/2", "limits.cpu: 0/1", "<unknown>"]),
        ),
        (
            kind("events.events.k8s.io"),
            "{regarding: {kind: Secret, name: a}, note: ' hi ', reportingController: c, reportingInstance: i, series: {count: 3}}",
            json!(["<unknown>", "", "", "secret/a", "", "c, i", "hi", "<unknown>", 3, ""]),
        ),
        (&custom, "{metadata: {name: a}, spec: {replicas: 2}}", json!(["a", 2, r#"{"replicas":2}"#])),
        (&custom, "{}", json!(["", null, null])),
    ];
    for (kind, object, cells) in cases {
        assert_eq!(json!(kind.cells(&parse(object))), cells);
    }
}

#[test]
fn columns_cannot_multiply_an_object() {
    let mut crd = parse(include_str!("../cases/gadgets.crd.yaml"));
    let column = json!({"name": "Spec", "type": "string", "jsonPath": ".spec"});
    crd["spec"]["versions"][0]["additionalPrinterColumns"] = vec![column; 100].into();
    let cells = Kind::from_crd(&crd).unwrap()[0].cells(&json!({"spec": "x".repeat(1 << 20)}));
    assert_eq!((cells.len(), cells.iter().filter(|cell| cell.is_null()).count()), (101, 98));
}

#[test]
fn fields_are_selectable_by_kind() {
    let custom = gadgets();
    let object = parse("{type: t, reportingComponent: c, spec: {replicas: 2}}");
    let cases = [
        (kind("secrets"), "type", Ok("t")),
        (kind("events"), "source", Ok("c")),
        (kind("events"), "involvedObject.namespace", Ok("")),
        (&custom, "spec.replicas", Ok("2")),
        (&custom, "spec.other", Err("field label not supported: spec.other")),
        (kind("namespaces"), "metadata.namespace", Err("field label not supported: metadata.namespace")),
        (
            kind("configmaps"),
            "a",
            Err(r#""a" is not a known field selector: only "metadata.name", "metadata.namespace""#),
        ),
    ];
    for (kind, field, expected) in cases {
        let found = kind.check_field(field).map(|()| kind.field_value(&object, field));
        assert_eq!(found.as_deref().map_err(String::as_str), expected);
    }
}

#[test]
fn an_event_survives_its_stored_form() {
    let events = kind("events.events.k8s.io");
    let mut sent = parse("{apiVersion: events.k8s.io/v1, kind: Event, note: a, regarding: {name: b}, series: {}}");
    events.normalize(&mut sent).unwrap();
    let mut stored = sent.clone();
    events.to_storage(&mut stored);
    assert_eq!(
        (&stored["apiVersion"], &stored["message"], &stored["reportingComponent"]),
        (&json!("v1"), &json!("a"), &json!(""))
    );
    events.from_storage(&mut stored);
    assert_eq!(stored, sent);
}

#[test]
fn scale_reads_and_writes_the_declared_paths() {
    let kind = gadgets();
    let paths = kind.scale_paths().unwrap();
    let mut object = parse("{metadata: {name: a, labels: {b: c}}, status: {replicas: 1, selector: d=e}}");
    assert!(!paths.has_replicas(&object));
    paths.write(&mut object, &parse("spec: {replicas: 3}"));
    let scale = "{apiVersion: autoscaling/v1, kind: Scale, metadata: {name: a}, spec: {replicas: 3}, status: {replicas: 1, selector: d=e}}";
    assert_eq!(paths.read(&object), Ok(parse(scale)));
}

#[test]
fn versions_sort_by_preference() {
    let mut versions = ["foo", "v1alpha1", "v1", "v11beta2", "v2", "v3beta1", "bar", "v10"];
    versions.sort_by(|a, b| compare_versions(a, b));
    assert_eq!(versions, ["v10", "v2", "v1", "v11beta2", "v3beta1", "v1alpha1", "bar", "foo"]);
}

#[test]
fn a_name_in_use_is_not_accepted() {
    let crd = parse("spec: {names: {plural: as, singular: a, shortNames: [b, c], kind: A, listKind: AList}}");
    let mut crd: CustomResourceDefinition = decode(&crd).unwrap();
    let cases = [
        ("{plural: xs, kind: X}", None),
        ("{singular: as}", Some(("PluralConflict", r#""as" is already in use"#))),
        (
            "{plural: b, shortNames: [c]}",
            Some(("ShortNamesConflict", r#"["b" is already in use, "c" is already in use]"#)),
        ),
        ("{plural: as, listKind: A}", Some(("KindConflict", r#""A" is already in use"#))),
    ];
    for (other, conflict) in cases {
        let taken = [decode(&parse(other)).unwrap()];
        let accepted = accept_names(&crd.spec.names, &crd.status.accepted_names, &taken);
        assert_eq!(accepted.conflict.as_ref().map(|why| (why.reason.as_str(), why.message.as_str())), conflict);
        let mut recorded = crd.clone();
        recorded.accept_names(&taken, "now");
        assert_eq!(recorded.status.conditions.is_true(ConditionType::Established), conflict.is_none());
    }
    crd.accept_names(&[], "now");
    crd.spec.names.singular = Some("taken".into());
    crd.accept_names(&[decode(&parse("{plural: taken}")).unwrap()], "now");
    assert!(crd.status.conditions.is_true(ConditionType::Established));
    assert_eq!(crd.status.accepted_names.singular.unwrap(), "a");
}
