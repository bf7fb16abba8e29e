use warren_apis::typed::PartialObject;
use warren_placement::{names, templates};

use crate::support::fields;

#[test]
fn names_are_those_that_clients_compute() {
    assert_eq!(names::work("Deployment", "default", "nginx"), "nginx-687f7fb96f");
    assert_eq!(names::binding("ClusterRole", "system:Viewer"), "system.viewer-clusterrole");
    assert!(names::work("ClusterRole", "", "system:Viewer").starts_with("system.viewer-"));
    assert_eq!(names::depended_by_label("test", "test-binding"), "resourcebinding.karmada.io/depended-by-5dbb6dc9c8");
    assert_eq!(names::work_namespace("east"), "karmada-es-east");
}

#[test]
fn some_objects_are_never_templates() {
    let cases = [
        ("apps/v1", "Deployment", "namespace: default", true),
        ("example.karmada.io/v1", "Event", "namespace: default", true),
        ("v1", "Namespace", "name: shop", true),
        ("v1", "Namespace", "name: kube-public", false),
        ("v1", "Event", "namespace: default", false),
        ("coordination.k8s.io/v1", "Lease", "namespace: default", false),
        ("policy.karmada.io/v1alpha1", "OverridePolicy", "namespace: default", false),
        ("v1", "Secret", "namespace: karmada-cluster", false),
        ("v1", "Secret", "namespace: karmada-es-east", false),
    ];
    for (api_version, kind, metadata, expected) in cases {
        let object = PartialObject { api_version: api_version.into(), kind: kind.into(), metadata: fields(metadata) };
        assert_eq!(templates::is_template(&object), expected, "{object:?}");
    }
}

#[test]
fn ordinary_namespaces_go_everywhere() {
    let cases = [
        ("name: shop", true),
        ("name: default", false),
        ("name: karmada-system", false),
        ("name: shop, labels: {namespace.karmada.io/skip-auto-propagation: 'true'}", false),
    ];
    for (metadata, expected) in cases {
        assert_eq!(templates::goes_to_every_cluster(&fields(metadata)), expected, "{metadata}");
    }
}
