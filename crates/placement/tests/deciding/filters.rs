use warren_placement::Fleet;
use warren_placement::schedule::{Standing, Surroundings, Verdict, decide, explain};

use crate::support::*;

fn mixed_fleet() -> Fleet {
    fleet([
        cluster("a", 9, "metadata: {labels: {env: prod}}, spec: {region: eu, zones: [z1, z2], provider: p}"),
        cluster("b", 9, "metadata: {labels: {env: test}}, spec: {region: us, zone: z3}"),
        cluster("bare", 9, "status: {apiEnablements: []}"),
        cluster("going", 9, "metadata: {deletionTimestamp: '1970-01-01T00:00:00Z'}"),
        cluster("sick", 9, "spec: {taints: [{key: k, value: v, effect: NoSchedule}]}"),
    ])
}

#[test]
fn a_cluster_must_pass_every_filter() {
    let cases = [
        ("", "", "a=1 b=1"),
        ("", "bare=1 going=1 sick=1", "a=1 b=1 bare=1 sick=1"),
        ("clusterAffinity: {clusterNames: [a, b], exclude: [a]}", "a=1", "b=1"),
        ("clusterAffinity: {labelSelector: {matchLabels: {env: prod}}}", "", "a=1"),
        (
            "clusterAffinity: {fieldSelector: {matchExpressions: [{key: region, operator: NotIn, values: [eu]}]}}",
            "",
            "b=1",
        ),
        (
            "clusterAffinity: {fieldSelector: {matchExpressions: [{key: zone, operator: In, values: [z2, z3]}]}}",
            "",
            "a=1 b=1",
        ),
        (
            "clusterAffinity: {fieldSelector: {matchExpressions: [{key: zone, operator: NotIn, values: [z1]}]}}",
            "",
            "b=1",
        ),
        ("clusterTolerations: [{key: k, value: v}]", "", "a=1 b=1 sick=1"),
        ("clusterTolerations: [{operator: Exists}]", "", "a=1 b=1 sick=1"),
        ("clusterTolerations: [{key: k, value: w}, {key: k, operator: Exists, effect: NoExecute}]", "", "a=1 b=1"),
        ("spreadConstraints: [{spreadByField: provider}, {spreadByField: cluster}]", "", "a=1"),
    ];
    for (placement, current, expected) in cases {
        assert_eq!(outcome(&binding(1, current, placement), &mixed_fleet()), expected, "{placement}");
    }
}

#[test]
fn without_a_new_placement_only_unwanted_clusters_lose_their_copies() {
    let cases = [
        ("clusterAffinity: {clusterNames: [sick]}", "a=1", "NoClusterFit"),
        (
            "clusterAffinity: {clusterNames: [bare]}, spreadConstraints: [{spreadByField: zone}, {}]",
            "bare=1",
            "NoClusterFit bare=1",
        ),
        ("spreadConstraints: [{minGroups: 4}]", "a=1 going=1 gone=1 sick=1", "SchedulerError a=1 sick=1"),
        ("clusterAffinity: {exclude: [b]}, spreadConstraints: [{minGroups: 2}]", "a=1 b=1", "SchedulerError a=1"),
        ("clusterAffinity: {labelSelector: {matchLabels: {'not a key': x}}}", "a=1", "SchedulerError a=1"),
    ];
    for (placement, current, expected) in cases {
        assert_eq!(outcome(&binding(1, current, placement), &mixed_fleet()), expected, "{placement}");
    }
}

#[test]
fn terms_are_tried_from_the_last_one_used_and_a_rebalance_starts_over() {
    let terms = "clusterAffinities: [{affinityName: zero, clusterNames: [sick]},
        {affinityName: one, clusterNames: [a]}, {affinityName: two, clusterNames: [b]}]";
    let rebalance = "rescheduleTriggeredAt: '1970-01-01T00:00:01Z'";
    let fleet = mixed_fleet();
    for (last, further, expected) in
        [("", "", "one"), ("two", "", "two"), ("renamed", "", "one"), ("two", rebalance, "one")]
    {
        let mut binding = binding_with(1, "", terms, further);
        binding.status.scheduler_observing_affinity_name = last.into();
        assert_eq!(decide(&binding, &Surroundings::new(&fleet, at(9))).affinity_name, expected);
    }
}

#[test]
fn workloads_of_a_group_stay_together_or_apart() {
    let together = "workloadAffinityGroups: {affinityGroup: app=x}";
    let apart = "workloadAffinityGroups: {antiAffinityGroup: app=x}";
    let cases = [
        (together, "", together, ["a=1 b=1", "b=1 c=1"], "b=1"),
        (together, "", together, ["", ""], "a=1 b=1 c=1"),
        (together, "a=1", together, ["c=1", ""], "a=1 c=1"),
        (together, "", apart, ["a=1", ""], "a=1 b=1 c=1"),
        (apart, "", apart, ["a=1", "b=1"], "c=1"),
        (apart, "", apart, ["a=1 c=1", "b=1"], "NoClusterFit"),
    ];
    let fleet = plain_fleet("a=9 b=9 c=9");
    for (own, current, theirs, placed, expected) in cases {
        let mut others = placed.map(|clusters| binding_with(1, clusters, "", theirs));
        others[0].metadata.name = "first".into();
        others[1].metadata.name = "second".into();
        let binding = binding_with(1, current, "", own);
        let around =
            Surroundings { neighbours: &[&others[0], &others[1], &binding], ..Surroundings::new(&fleet, at(0)) };
        assert_eq!(described(&decide(&binding, &around)), expected, "{own} beside {placed:?}");
    }
}

#[test]
fn an_explanation_has_every_term_and_cluster() {
    let placement = format!(
        "{DYNAMIC}, spreadConstraints: [{{maxGroups: 1}}],
        clusterAffinities: [{{affinityName: first, clusterNames: [bare, sick]}}, {{affinityName: second}}]"
    );
    let binding = binding(4, "b=1", &placement);
    let fleet = mixed_fleet();
    let around = Surroundings::new(&fleet, at(0));
    let explanation = explain(&binding, &around);
    assert_eq!(explanation.decision, decide(&binding, &around));
    let problem = "0/5 clusters fit: 3 not selected by the affinity, 1 not serving the kind, 1 tainted with k";
    assert_eq!(explanation.terms[0].problem.as_deref(), Some(problem));
    let standing = Standing { tier: 0, score: 100, assigned: 1, capacity: 9 };
    let expected = [
        ("b", Verdict::Chosen { standing, weight: 9, replicas: 4 }),
        ("a", Verdict::NotChosen(Standing { score: 0, assigned: 0, ..standing })),
        ("bare", Verdict::Rejected("not serving the kind".into())),
        ("going", Verdict::Rejected("being deleted".into())),
        ("sick", Verdict::Rejected("tainted with k".into())),
    ];
    assert_eq!(explanation.terms[1].verdicts, expected.map(|(name, verdict)| (name.to_owned(), verdict)));
}
