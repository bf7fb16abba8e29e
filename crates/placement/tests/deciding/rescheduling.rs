use serde_json::json;
use warren_apis::typed::encode;
use warren_placement::kinds::binding::ResourceBinding;
use warren_placement::kinds::rebalancer::WorkloadRebalancer;
use warren_placement::rebalance;
use warren_placement::schedule::{Trigger, is_scheduled, trigger};

use crate::support::*;

fn scheduled(placement: &str) -> ResourceBinding {
    let mut binding = binding(4, "", placement);
    settle(&mut binding, &plain_fleet("a=9 b=9"), 10);
    binding
}

#[test]
fn divided_replicas_move_only_for_a_trigger() {
    type Change = fn(&mut ResourceBinding);
    let cases: [(Change, _, _); 8] = [
        (|_| {}, "a=0 b=0 c=99", None),
        (|_| {}, "a=9", Some(Trigger::TargetLost)),
        (|binding| binding.spec.replicas = 5, "a=9 b=9", Some(Trigger::ReplicasChanged)),
        (|binding| binding.spec.placement = Some(fields(AGGREGATED)), "a=9 b=9", Some(Trigger::PlacementChanged)),
        (|binding| binding.spec.reschedule_triggered_at = Some(at(9).to_string()), "a=9 b=9", None),
        (
            |binding| binding.spec.reschedule_triggered_at = Some(at(11).to_string()),
            "a=9 b=9",
            Some(Trigger::Rebalance),
        ),
        (|binding| binding.spec.suspension = Some(fields("scheduling: true")), "a=9", None),
        (|binding| binding.spec.scheduler_name = "other".into(), "a=9", None),
    ];
    for (index, (change, clusters, expected)) in cases.into_iter().enumerate() {
        let mut binding = scheduled(DYNAMIC);
        change(&mut binding);
        assert_eq!(trigger(&binding, &plain_fleet(clusters)), expected, "case {index}");
    }
}

#[test]
fn a_cluster_whose_labels_no_longer_match_loses_its_share() {
    let mut binding = scheduled(&format!(
        "{DYNAMIC}, clusterAffinity: {{labelSelector: {{matchExpressions: [{{key: old, operator: DoesNotExist}}]}}}}"
    ));
    settle(&mut binding, &fleet([cluster("a", 9, "metadata: {labels: {old: x}}"), cluster("b", 9, "")]), 20);
    assert_eq!(shown(&binding.spec.clusters), "b=4");
}

#[test]
fn a_settled_binding_is_not_written_again() {
    let ahead = "rescheduleTriggeredAt: '2999-01-01T00:00:00.5Z'";
    let fleet = plain_fleet("a=9 b=9");
    for (replicas, placement, further) in [(4, "", ""), (4, DYNAMIC, ""), (99, DYNAMIC, ""), (4, DYNAMIC, ahead)] {
        let mut binding = binding_with(replicas, "", placement, further);
        settle(&mut binding, &fleet, 10);
        let settled = binding.clone();
        settle(&mut binding, &fleet, 20);
        assert_eq!(binding, settled);
    }
}

#[test]
fn a_failure_says_why_and_is_tried_again() {
    let mut binding = scheduled(DYNAMIC);
    binding.spec.replicas = 6;
    settle(&mut binding, &plain_fleet("a=0 b=1"), 20);
    let expected = json!([{
        "type": "Scheduled",
        "status": "False",
        "reason": "Unschedulable",
        "message": "the clusters have room for 5 of 6 replicas. The last placement stays.",
        "lastTransitionTime": "1970-01-01T00:00:20Z",
    }]);
    assert_eq!(encode(&binding.status.conditions), expected);
    settle(&mut binding, &plain_fleet("a=0 b=2"), 30);
    assert_eq!(shown(&binding.spec.clusters), "a=2 b=4");
    assert!(is_scheduled(&binding));
}

#[test]
fn a_rebalancer_divides_afresh_even_in_the_second_of_the_last_scheduling() {
    let rebalancer = fields("metadata: {creationTimestamp: '1970-01-01T00:00:10Z'}");
    let mut binding = scheduled(DYNAMIC);
    rebalance::trigger(&mut binding, &rebalancer);
    let fleet = plain_fleet("a=0 b=0 c=99");
    settle(&mut binding, &fleet, 10);
    assert_eq!(shown(&binding.spec.clusters), "c=4");
    assert_eq!(trigger(&binding, &fleet), None);
}

#[test]
fn a_rebalancer_deals_with_each_workload_once_and_then_expires() {
    let mut rebalancer: WorkloadRebalancer =
        fields("spec: {ttlSecondsAfterFinished: 60, workloads: [{name: b}, {name: a}]}");
    assert_eq!(rebalance::expires_at(&rebalancer), None);
    rebalance::advance(&mut rebalancer, at(10), |workload| workload.name == "a");
    rebalance::advance(&mut rebalancer, at(20), |workload| panic!("{workload:?} is triggered twice"));
    assert_eq!(rebalance::expires_at(&rebalancer), Some(at(70)));
    assert_eq!(encode(&rebalancer.status.observed_workloads[1].reason), "ReferencedBindingNotFound");

    rebalancer.spec.workloads = vec![fields("name: c")];
    rebalance::advance(&mut rebalancer, at(30), |_| true);
    let names: Vec<_> = rebalancer.status.observed_workloads.iter().map(|observed| &observed.workload.name).collect();
    assert_eq!(names, ["a", "c"]);
    assert_eq!(rebalance::expires_at(&rebalancer), Some(at(90)));
}
