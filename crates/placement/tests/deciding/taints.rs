use warren_placement::failover::{remedy_actions, update_taints};
use warren_placement::kinds::cluster::Cluster;
use warren_placement::kinds::taint_policy::ClusterTaintPolicy;

use crate::support::*;

const DISK_FAILS: &str = "{conditionType: Disk, operator: In, statusValues: ['False']}";
const IS_READY: &str = "{conditionType: Ready, operator: NotIn, statusValues: ['False', Unknown]}";
const LACKING: &str = "{conditionType: Other, operator: NotIn, statusValues: ['True']}";

fn reporting(ready: &str, taints: &str) -> Cluster {
    let conditions = format!("[{{type: Ready, status: '{ready}'}}, {{type: Disk, status: 'False'}}]");
    cluster("a", 0, &format!("spec: {{taints: [{taints}]}}, status: {{conditions: {conditions}}}"))
}

fn policy(created: i64, spec: &str) -> ClusterTaintPolicy {
    fields(&format!(
        "metadata: {{creationTimestamp: '{}'}}, spec: {{taints: [{{key: k, effect: NoExecute}}], {spec}}}",
        at(created)
    ))
}

/// Also checks that a later look changes nothing.
fn taints_after(mut cluster: Cluster, policies: &[ClusterTaintPolicy]) -> Vec<String> {
    update_taints(&mut cluster, policies, at(10)).unwrap();
    update_taints(&mut cluster, policies, at(20)).unwrap();
    assert!(cluster.spec.taints.iter().all(|taint| taint.time_added.as_deref() == Some("1970-01-01T00:00:10Z")));
    cluster.spec.taints.iter().map(|taint| format!("{}:{}", taint.key, taint.effect.as_str())).collect()
}

#[test]
fn an_outage_only_keeps_new_workloads_away() {
    let not_ready = "{key: cluster.karmada.io/not-ready, effect: NoSchedule}";
    let by_hand = "{key: cluster.karmada.io/not-ready, effect: NoExecute}";
    assert_eq!(taints_after(reporting("False", ""), &[]), ["cluster.karmada.io/not-ready:NoSchedule"]);
    assert_eq!(taints_after(reporting("Unknown", not_ready), &[]), ["cluster.karmada.io/unreachable:NoSchedule"]);
    assert_eq!(
        taints_after(reporting("True", &format!("{not_ready}, {by_hand}")), &[]),
        ["cluster.karmada.io/not-ready:NoExecute"]
    );
}

#[test]
fn taint_policies_apply_from_the_oldest() {
    let adds = format!("addOnConditions: [{DISK_FAILS}, {IS_READY}]");
    let removes = format!("removeOnConditions: [{IS_READY}]");
    let cases = [
        (vec![policy(1, &adds)], true),
        (vec![policy(1, "")], false),
        (vec![policy(1, &format!("addOnConditions: [{DISK_FAILS}, {LACKING}]"))], false),
        (vec![policy(1, &format!("{adds}, targetClusters: {{clusterNames: [b]}}"))], false),
        (vec![policy(1, &format!("{adds}, {removes}"))], false),
        (vec![policy(2, &removes), policy(1, &adds)], false),
        (vec![policy(2, &adds), policy(1, &removes)], true),
    ];
    for (policies, is_tainted) in cases {
        assert_eq!(taints_after(reporting("True", ""), &policies) == ["k:NoExecute"], is_tainted, "{policies:?}");
    }
}

#[test]
fn a_remedy_applies_if_one_of_its_matches_holds() {
    let test = |r#type, operator| {
        format!("{{clusterConditionMatch: {{conditionType: {type}, operator: {operator}, conditionStatus: 'True'}}}}")
    };
    let cases = [
        (String::new(), true),
        ("clusterAffinity: {clusterNames: [b]}".into(), false),
        (format!("decisionMatches: [{}]", test("Disk", "Equal")), false),
        (format!("decisionMatches: [{}]", test("Other", "NotEqual")), false),
        (format!("decisionMatches: [{}, {}]", test("Disk", "Equal"), test("Disk", "NotEqual")), true),
    ];
    for (spec, applies) in cases {
        let remedy = format!("spec: {{actions: [TrafficControl], {spec}}}");
        let expected: &[&str] = if applies { &["TrafficControl"] } else { &[] };
        assert_eq!(remedy_actions(&reporting("True", ""), &[fields(&remedy), fields(&remedy)]), expected, "{spec}");
    }
}
