use serde_json::json;
use warren_apis::typed::encode;
use warren_placement::Fleet;
use warren_placement::failover::{self, Evictions, Finished, UnhealthySince};
use warren_placement::kinds::binding::ResourceBinding;
use warren_placement::schedule::Surroundings;

use crate::support::*;

const ONE: &str = "spreadConstraints: [{maxGroups: 1}]";
const TAINTED: &str = "spec: {taints: [{key: k, effect: NoExecute, timeAdded: '1970-01-01T00:01:40Z'}]}";

/// The cluster `a` has had a NoExecute taint since second 100.
fn tainted_fleet(room_in_b: i64) -> Fleet {
    fleet([cluster("a", 9, TAINTED), cluster("b", room_in_b, "")])
}

fn evict(binding: &mut ResourceBinding, fleet: &Fleet, seconds: i64, unhealthy: &mut UnhealthySince) -> Evictions {
    let evictions = failover::evict(binding, &Surroundings::new(fleet, at(seconds)), unhealthy);
    if !evictions.started.is_empty() {
        binding.metadata.generation = binding.metadata.generation.map(|generation| generation + 1);
    }
    evictions
}

fn evict_tainted(binding: &mut ResourceBinding, fleet: &Fleet, seconds: i64) -> Evictions {
    evict(binding, fleet, seconds, &mut UnhealthySince::default())
}

fn finish(binding: &mut ResourceBinding, seconds: i64) -> Finished {
    failover::finish_evictions(binding, &plain_fleet("a=9 b=9"), at(seconds))
}

fn report(binding: &mut ResourceBinding, copy: &str) {
    binding.status.aggregated_status = vec![fields(copy)];
}

fn copies(binding: &ResourceBinding) -> Vec<&str> {
    failover::clusters_with_copies(&binding.spec).into_iter().collect()
}

#[test]
fn a_taint_evicts_once_its_toleration_has_run_out() {
    let limited = "{key: k, operator: Exists, tolerationSeconds: 30}";
    let cases = [
        ("", 100, "b=2", None),
        (limited, 129, "a=2", Some(130)),
        (limited, 130, "b=2", None),
        ("{operator: Exists}", 9999, "a=2", None),
        ("{operator: Exists, tolerationSeconds: -9223372036854775807}", 100, "b=2", None),
    ];
    for (toleration, now, expected, next_due) in cases {
        let mut binding = binding(2, "a=2", &format!("{ONE}, clusterTolerations: [{toleration}]"));
        let evictions = evict_tainted(&mut binding, &tainted_fleet(9), now);
        assert_eq!(shown(&binding.spec.clusters), expected, "{toleration} at {now}");
        assert_eq!(evictions.next_due, next_due.map(at));
    }
}

#[test]
fn an_evicted_workload_does_not_come_back_while_the_taint_stays() {
    let fleet = tainted_fleet(9);
    let mut binding = binding(2, "a=2 b=2", "clusterTolerations: [{operator: Exists, tolerationSeconds: 30}]");
    evict_tainted(&mut binding, &fleet, 130);
    assert_eq!(finish(&mut binding, 730).clusters, ["a"]);
    settle(&mut binding, &fleet, 731);
    assert_eq!(copies(&binding), ["b"]);
}

#[test]
fn nothing_is_evicted_that_has_nowhere_to_go() {
    let all_tainted = fleet([cluster("a", 9, TAINTED), cluster("b", 9, TAINTED)]);
    for (fleet, current) in [(tainted_fleet(1), "a=2"), (all_tainted, "a=1 b=1")] {
        let before = binding_with(2, current, DYNAMIC, "failover: {cluster: {purgeMode: Directly}}");
        let mut binding = before.clone();
        let evictions = evict_tainted(&mut binding, &fleet, 100);
        assert!(evictions.withheld.unwrap().starts_with("no other cluster can take the workload"));
        assert_eq!(binding, before);
    }
}

#[test]
fn an_eviction_needs_no_further_quota() {
    let fleet = tainted_fleet(9);
    let quotas = &[fields("spec: {overall: {pods: 2}}, status: {overallUsed: {pods: 2}}")];
    let mut binding = binding_with(2, "a=2", DYNAMIC, "replicaRequirements: {resourceRequest: {pods: 1}}");
    let around = Surroundings { quotas, ..Surroundings::new(&fleet, at(100)) };
    assert_eq!(failover::evict(&mut binding, &around, &mut UnhealthySince::default()).started, ["a"]);
}

#[test]
fn the_old_copy_waits_for_a_healthy_successor_or_the_grace_period() {
    let cases = [
        ("Unknown", 699, vec!["a", "b"], Some(700)),
        ("Unknown", 700, vec!["b"], None),
        ("Healthy", 101, vec!["b"], None),
    ];
    for (health, now, expected, next_due) in cases {
        let mut binding = binding(2, "a=2", ONE);
        evict_tainted(&mut binding, &tainted_fleet(9), 100);
        report(&mut binding, &format!("clusterName: b, health: {health}"));
        assert_eq!(finish(&mut binding, now).next_due, next_due.map(at));
        assert_eq!(copies(&binding), expected, "{health} at {now}");
    }
}

#[test]
fn the_old_copy_outlasts_its_grace_period_if_the_successor_is_lost() {
    let mut binding = binding(2, "a=2", ONE);
    evict_tainted(&mut binding, &tainted_fleet(9), 100);
    settle(&mut binding, &fleet([cluster("a", 9, TAINTED)]), 110);
    assert_eq!(finish(&mut binding, 9999), Finished::default());
    assert_eq!(copies(&binding), ["a"]);
}

#[test]
fn a_workload_without_a_successor_returns_after_the_grace_period() {
    let mut binding = binding_with(2, "a=2", ONE, "failover: {cluster: {purgeMode: Directly}}");
    evict_tainted(&mut binding, &tainted_fleet(9), 100);
    for (now, expected) in [(699, ""), (700, "a=2")] {
        settle(&mut binding, &plain_fleet("a=9"), now);
        assert_eq!(shown(&binding.spec.clusters), expected);
    }
    assert_eq!(finish(&mut binding, 700).clusters, ["a"]);
    assert_eq!(copies(&binding), ["a"]);
}

#[test]
fn no_task_holds_a_cluster_that_is_deleted() {
    let mut binding = binding_with(2, "", "", "gracefulEvictionTasks: [{fromCluster: gone, suppressDeletion: true}]");
    assert_eq!(finish(&mut binding, 0).clusters, ["gone"]);
}

#[test]
fn an_application_moves_after_it_has_been_unhealthy_without_a_break() {
    let fleet = plain_fleet("a=9 b=9");
    let mut binding = binding_with(2, "a=2", ONE, "failover: {application: {purgeMode: Never}}");
    let mut unhealthy = UnhealthySince::default();
    let steps = [
        (0, "Unhealthy", Some(300)),
        (200, "Healthy", None),
        (250, "Unhealthy", Some(550)),
        (549, "Unhealthy", Some(550)),
        (550, "Unhealthy", None),
    ];
    for (now, health, next_due) in steps {
        assert_eq!(copies(&binding), ["a"]);
        report(&mut binding, &format!("clusterName: a, health: {health}"));
        assert_eq!(evict(&mut binding, &fleet, now, &mut unhealthy).next_due, next_due.map(at), "at {now}");
    }
    assert!(unhealthy.is_empty());

    report(&mut binding, "clusterName: b, health: Healthy");
    finish(&mut binding, 9999);
    assert_eq!(copies(&binding), ["a", "b"]);
    binding.spec.graceful_eviction_tasks[0].suppress_deletion = Some(false);
    finish(&mut binding, 9999);
    assert_eq!(copies(&binding), ["b"]);
}

#[test]
fn state_goes_to_the_successor_of_a_copy_that_is_purged_first() {
    let rules = "[{aliasLabelName: job, jsonPath: '{.job.id}'}, {aliasLabelName: count, jsonPath: '{.replicas}'}]";
    let settings = format!("failover: {{cluster: {{purgeMode: Directly, statePreservation: {{rules: {rules}}}}}}}");
    let mut binding = binding_with(2, "a=2", ONE, &settings);
    for status in ["replicas: 2", "replicas: 2, job: {id: 'not a label'}"] {
        report(&mut binding, &format!("clusterName: a, status: {{{status}}}"));
        assert!(evict_tainted(&mut binding, &tainted_fleet(9), 100).withheld.unwrap().contains("{.job.id}"));
    }
    report(&mut binding, "clusterName: a, status: {replicas: 2, job: {id: j7}}");
    evict_tainted(&mut binding, &tainted_fleet(9), 100);
    assert_eq!(encode(&failover::preserved_labels(&binding.spec, "b")), json!({"job": "j7", "count": "2"}));
    assert_eq!(failover::clusters_to_purge_first(&binding.spec), ["a"].into());
    assert_eq!(copies(&binding), ["b"]);
    binding.spec.clusters = targets("b=1 c=1");
    assert_eq!(failover::preserved_labels(&binding.spec, "b"), None);
}
