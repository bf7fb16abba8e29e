use std::collections::HashSet;

use warren_apis::{builtins, system_kinds};
use warren_meta::Object;

use super::*;

fn widgets() -> Vec<Arc<Kind>> {
    let spec = json!({"type": "object", "required": ["size", "note"], "properties": {
        "size": {"x-kubernetes-int-or-string": true},
        "note": {"type": "string", "nullable": true},
        "template": {"type": "object", "x-kubernetes-embedded-resource": true, "x-kubernetes-preserve-unknown-fields": true},
    }});
    let crd = json!({"spec": {
        "group": "example.com",
        "scope": "Namespaced",
        "names": {"plural": "widgets", "kind": "Widget"},
        "versions": [{
            "name": "v1",
            "served": true,
            "storage": true,
            "subresources": {"status": {}, "scale": {"specReplicasPath": ".spec.n", "statusReplicasPath": ".status.n"}},
            "schema": {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}},
        }],
    }});
    Kind::from_crd(&crd).unwrap().into_iter().map(Arc::new).collect()
}

fn everything() -> Vec<Arc<Kind>> {
    [builtins(), system_kinds(), &widgets()].concat()
}

fn found<'a>(value: &'a Value, key: &str) -> Vec<&'a str> {
    let children = value.items().iter().chain(value.as_object().into_iter().flat_map(Map::values));
    children.flat_map(|child| found(child, key)).chain(value[key].as_str()).collect()
}

#[test]
fn every_reference_resolves_and_every_operation_has_its_own_id() {
    let kinds = everything();
    for bytes in [v2_json(&kinds), v3(&kinds), v3(&widgets())].map(Result::unwrap) {
        let document: Value = serde_json::from_slice(&bytes).unwrap();
        for target in found(&document, "$ref") {
            assert!(document.pointer(&target[1..]).is_some(), "{target}");
        }
        let ids = found(&document["paths"], "operationId");
        assert_eq!(ids.iter().collect::<HashSet<_>>().len(), ids.len());
    }
}

#[test]
fn patch_operations_tell_kubectl_what_it_may_send() {
    let document: Value = serde_json::from_slice(&v3(&everything()).unwrap()).unwrap();
    let cases = [
        ("/api/v1/namespaces/{namespace}/secrets/{name}", "Secret", true),
        ("/apis/example.com/v1/namespaces/{namespace}/widgets/{name}", "Widget", false),
        ("/apis/example.com/v1/namespaces/{namespace}/widgets/{name}/scale", "Scale", false),
    ];
    for (path, kind, strategic) in cases {
        let patch = &document["paths"][path]["patch"];
        assert_eq!(patch["x-kubernetes-group-version-kind"]["kind"], kind);
        assert!(found(&patch["parameters"], "name").contains(&"fieldValidation"));
        assert_eq!(patch["requestBody"]["content"].get("application/strategic-merge-patch+json").is_some(), strategic);
    }
    let secrets = &document["components"]["schemas"]["io.k8s.api.core.v1.ServiceAccount"]["properties"]["secrets"];
    assert_eq!(secrets["x-kubernetes-patch-merge-key"], "name");
}

#[test]
fn v2_leaves_open_what_it_cannot_express() {
    let document: Value = serde_json::from_slice(&v2_json(&widgets()).unwrap()).unwrap();
    let spec = &document["definitions"]["com.example.v1.Widget"]["properties"]["spec"];
    assert_eq!(spec["required"], json!(["size"]));
    assert_eq!(spec["properties"]["note"], json!({}));
    assert_eq!(spec["properties"]["size"], json!({"x-kubernetes-int-or-string": true}));
    assert_eq!(spec["properties"]["template"].get("properties"), None);
}

#[test]
fn the_protobuf_form_reads_back() {
    let bytes = v2_protobuf(&widgets()).unwrap();
    let document = gnostic::Document::decode(&bytes[..]).unwrap();
    assert!(format!("{document:?}").contains("com.example.v1.WidgetList"));
}
