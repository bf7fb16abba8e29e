use warren_meta::FieldError;
use warren_placement::rules;

use crate::support::*;

fn paths(errors: Vec<FieldError>) -> String {
    errors.into_iter().map(|error| error.path).collect::<Vec<_>>().join(" ")
}

fn policy_errors(spec: &str) -> String {
    paths(rules::propagation_policy(&fields(&format!("metadata: {{namespace: shop}}, spec: {{{spec}}}"))))
}

#[test]
fn a_contradictory_policy_is_refused_with_its_field() {
    let state = |path| format!("statePreservation: {{rules: [{{aliasLabelName: a, jsonPath: '{path}'}}]}}");
    let cases = [
        ("resourceSelectors: [{apiVersion: v1, kind: Pod, name: a, namespace: shop}], preemption: Always", ""),
        ("resourceSelectors: [{apiVersion: v1, kind: Pod}], preemption: Always", "spec.resourceSelectors[0].name"),
        ("resourceSelectors: [{apiVersion: v1, kind: Pod, namespace: bank}]", "spec.resourceSelectors[0].namespace"),
        (
            "resourceSelectors: [{apiVersion: networking.karmada.io/v1, kind: A}]",
            "spec.resourceSelectors[0].apiVersion",
        ),
        ("association: true", "spec.association"),
        (
            "suspension: {dispatching: true, dispatchingOnClusters: {clusterNames: [a]}}",
            "spec.suspension.dispatchingOnClusters",
        ),
        ("failover: {application: {}}", "spec.propagateDeps"),
        (
            "propagateDeps: true, failover: {application: {purgeMode: Never, gracePeriodSeconds: 1}}",
            "spec.failover.application.gracePeriodSeconds",
        ),
        ("failover: {cluster: {purgeMode: Never}}", "spec.failover.cluster.purgeMode"),
        (&format!("failover: {{cluster: {{purgeMode: Directly, {}}}}}", state("{.a}")), ""),
        (&format!("failover: {{cluster: {{{}}}}}", state("{.a}")), "spec.failover.cluster.statePreservation"),
        (
            &format!("failover: {{cluster: {{purgeMode: Directly, {}}}}}", state("{.a}{.b}")),
            "spec.failover.cluster.statePreservation.rules[0].jsonPath",
        ),
    ];
    for (spec, expected) in cases {
        assert_eq!(policy_errors(spec), expected, "{spec}");
    }
}

#[test]
fn a_contradictory_placement_is_refused_with_its_field() {
    let overflow = "clusterAffinities: [{affinityName: a, clusterNames: [a], overflowAffinities: [{affinityName: b}]}]";
    let cases = [
        ("clusterAffinity: {}, clusterAffinities: [{affinityName: a}]", "clusterAffinities"),
        ("clusterAffinities: [{affinityName: a}, {affinityName: a}]", "clusterAffinities[1].affinityName"),
        (
            "clusterAffinity: {labelSelector: {matchExpressions: [{key: a, operator: In}]}}",
            "clusterAffinity.labelSelector",
        ),
        (overflow, "clusterAffinities[0].overflowAffinities"),
        (&format!("{overflow}, {AGGREGATED}"), ""),
        ("clusterTolerations: [{key: a, operator: Gt}]", "clusterTolerations[0].operator"),
        ("spreadConstraints: [{spreadByLabel: a}]", "spreadConstraints[0].spreadByLabel"),
        ("spreadConstraints: [{spreadByField: region}]", "spreadConstraints"),
        ("spreadConstraints: [{}, {spreadByField: cluster}]", "spreadConstraints[1].spreadByField"),
        ("spreadConstraints: [{minGroups: 2, maxGroups: 1}]", "spreadConstraints[0].maxGroups"),
        (
            "spreadConstraints: [{maxGroups: 1}, {spreadByField: region, minGroups: 2}]",
            "spreadConstraints[1].minGroups",
        ),
        (
            "workloadAffinity: {affinity: {groupByLabelKey: a}, antiAffinity: {groupByLabelKey: a}}",
            "workloadAffinity.antiAffinity.groupByLabelKey",
        ),
    ];
    for (placement, expected) in cases {
        let found = policy_errors(&format!("placement: {{{placement}}}"));
        assert_eq!(found.trim_start_matches("spec.placement."), expected, "{placement}");
    }
    let large = format!("placement: {{clusterAffinity: {{exclude: [{}]}}}}", "a".repeat(128 << 10));
    assert_eq!(policy_errors(&large), "spec.placement");
}

#[test]
fn a_cluster_is_checked() {
    let models = |min| {
        format!(
            "spec: {{resourceModels: [{{grade: 1, ranges: [{{name: cpu, min: {min}, max: {}}}]}},
                {{grade: 0, ranges: [{{name: cpu, min: 0, max: 2}}]}}]}}",
            i64::MAX
        )
    };
    let cases = [
        ("spec: {apiEndpoint: 'https://a.example:6443/k8s', proxyURL: 'socks5://me:secret@b.example'}", ""),
        (&format!("metadata: {{name: {}}}", "a".repeat(49)), "metadata.name"),
        ("spec: {apiEndpoint: 'https://me@a.example'}", "spec.apiEndpoint"),
        ("spec: {proxyURL: 'ftp://b.example'}", "spec.proxyURL"),
        ("spec: {zone: a, zones: [b]}", "spec.zone"),
        (
            "spec: {taints: [{key: a, effect: NoExecute}, {key: a, effect: NoSchedule}, {key: a, effect: NoExecute}]}",
            "spec.taints[2].key",
        ),
        (&models(2), ""),
        (&models(3), "spec.resourceModels[0].ranges[0].min"),
    ];
    for (further, expected) in cases {
        assert_eq!(paths(rules::cluster(&cluster("a", 0, further))), expected, "{further}");
    }
}

#[test]
fn quotas_bindings_and_taint_policies_are_checked() {
    let cases = [
        ("{clusterName: a, hard: {cpu: 1}}, {clusterName: b, hard: {cpu: 1}}", ""),
        ("{clusterName: a, hard: {cpu: 1}}, {clusterName: b, hard: {cpu: 1001m}}", "spec.overall[cpu]"),
        ("{clusterName: a, hard: {memory: 1}}", "spec.staticAssignments[0].hard[memory]"),
        ("{clusterName: a, hard: {cpu: -1}}", "spec.staticAssignments[0].hard[cpu]"),
    ];
    for (shares, expected) in cases {
        let quota = fields(&format!("spec: {{overall: {{cpu: 2}}, staticAssignments: [{shares}]}}"));
        assert_eq!(paths(rules::federated_quota(&quota)), expected, "{shares}");
    }
    let foreign = binding_with(1, "a=1 a=1", "", "resource: {namespace: bank}");
    assert_eq!(paths(rules::binding(&foreign)), "spec.resource.namespace spec.clusters[1].name");
    assert_eq!(paths(rules::taint_policy(&fields("spec: {taints: [{key: '-'}]}"))), "spec.taints[0].key");
}
