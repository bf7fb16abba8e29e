use serde_json::Value;
use warren_meta::Object;

use super::{built_in, object, yaml};
use crate::AggregatedStatusItem;

/// `statuses` is a list with what the clusters `m0`, `m1` and so on report.
fn aggregate(kind: &str, template: &str, statuses: &str) -> Option<Value> {
    let item = |(index, status): (usize, &Value)| AggregatedStatusItem {
        cluster_name: format!("m{index}"),
        status: status.clone(),
        ..AggregatedStatusItem::default()
    };
    let items = Vec::from_iter(yaml(statuses).items().iter().enumerate().map(item));
    built_in().aggregate_status(&object(kind, template), &items).unwrap()
}

#[test]
fn makes_one_status_of_many() {
    for (kind, statuses, expected) in [
        (
            "apps/v1 Deployment",
            "[{replicas: 2, readyReplicas: 2}, {replicas: 3, readyReplicas: 1, unavailableReplicas: 2}, ~]",
            "{replicas: 5, readyReplicas: 3, unavailableReplicas: 2}",
        ),
        (
            "apps/v1 ReplicaSet",
            "[{replicas: 9223372036854775807, readyReplicas: -4}, {replicas: 9, readyReplicas: many}, 7]",
            "{replicas: 2147483647}",
        ),
        ("apps/v1 StatefulSet", "[{replicas: 1}, {replicas: 1}]", "{replicas: 2, availableReplicas: 0}"),
        (
            "apps/v1 DaemonSet",
            "[{numberReady: 1}, {numberReady: 2}]",
            "{numberReady: 3, currentNumberScheduled: 0, desiredNumberScheduled: 0, numberMisscheduled: 0}",
        ),
        (
            "batch/v1 CronJob",
            "[{active: [{name: a}], lastScheduleTime: t2}, {active: [{name: b}], lastScheduleTime: t1}]",
            "{active: [{name: a}, {name: b}], lastScheduleTime: t2}",
        ),
        ("v1 Pod", "[{phase: Running}, {phase: Failed}]", "{phase: Failed}"),
        ("v1 Pod", "[{phase: Running}, ~]", "{phase: Pending}"),
        (
            "v1 Pod",
            "[{phase: Running, containerStatuses: [{name: a, ready: true}]},
              {phase: Succeeded, containerStatuses: [{name: a, ready: false}]}]",
            "{phase: Running, containerStatuses: [{name: a, ready: false}]}",
        ),
        (
            "v1 Service",
            "[{loadBalancer: {ingress: [{ip: b}, {ip: a}]}}, {loadBalancer: {ingress: [{ip: a}]}}]",
            "{loadBalancer: {ingress: [{ip: a}, {ip: b}]}}",
        ),
        ("networking.k8s.io/v1 Ingress", "[~]", "{loadBalancer: {}}"),
        ("v1 PersistentVolumeClaim", "[{phase: Bound}, {phase: Bound}]", "{phase: Bound}"),
        ("v1 PersistentVolumeClaim", "[{phase: Bound}, ~]", "{phase: Pending}"),
        ("v1 PersistentVolumeClaim", "[{phase: Pending}, {phase: Lost}]", "{phase: Lost}"),
        ("v1 PersistentVolume", "[{phase: Released}, {phase: Available}]", "{phase: Available}"),
        (
            "policy/v1 PodDisruptionBudget",
            "[{currentHealthy: 1, disruptedPods: {p: t}}, {currentHealthy: 2}]",
            "{currentHealthy: 3, desiredHealthy: 0, expectedPods: 0, disruptionsAllowed: 0, disruptedPods: {m0/p: t}}",
        ),
        (
            "autoscaling/v2 HorizontalPodAutoscaler",
            "[{desiredReplicas: 1}, {desiredReplicas: 2}]",
            "{desiredReplicas: 3}",
        ),
        (
            "flink.apache.org/v1beta1 FlinkDeployment",
            "[{lifecycleState: STABLE, generation: 7, observedGeneration: 7}, ~]",
            "{lifecycleState: STABLE}",
        ),
        (
            "batch.volcano.sh/v1alpha1 Job",
            "[{state: {phase: Completed}, succeeded: 2, runningDuration: 100s,
               taskStatusCount: {a: {phase: {Failed: 1}}}},
              {state: {phase: Running}, succeeded: 1, runningDuration: 2m,
               taskStatusCount: {a: {phase: {Failed: 2}}}}]",
            "{state: {phase: Running}, succeeded: 3, runningDuration: 2m, taskStatusCount: {a: {phase: {Failed: 3}}}}",
        ),
    ] {
        assert_eq!(aggregate(kind, "spec: {type: LoadBalancer}", statuses), Some(yaml(expected)), "{kind} {statuses}");
    }
}

#[test]
fn leaves_a_status_that_is_right_or_has_no_rule() {
    assert_eq!(aggregate("apps/v1 Deployment", "status: {replicas: 2}", "[{replicas: 2}]"), None);
    assert_eq!(aggregate("apps/v1 Deployment", "", "[~]"), None);
    assert_eq!(aggregate("example.com/v1 Widget", "", "[{replicas: 2}]"), None);
}

#[test]
fn a_generation_is_observed_once_every_member_has_observed_it() {
    let current = "{generation: 9, observedGeneration: 9, resourceTemplateGeneration: 5}";
    for kind in ["apps/v1 Deployment", "apps/v1 ReplicaSet", "apps/v1 StatefulSet", "apps/v1 DaemonSet"] {
        for (other, expected) in [
            ("{generation: 1, observedGeneration: 1, resourceTemplateGeneration: 5}", 5),
            ("{generation: 2, observedGeneration: 1, resourceTemplateGeneration: 5}", 3),
            ("{generation: 2, observedGeneration: 2, resourceTemplateGeneration: 4}", 3),
            ("~", 3),
        ] {
            let template = "metadata: {generation: 5}, status: {observedGeneration: 3, replicas: 1}";
            let status = aggregate(kind, template, &format!("[{current}, {other}]")).unwrap();
            assert_eq!(status["observedGeneration"], expected, "{kind} {other}");
        }
    }
}

#[test]
fn a_deployment_shows_the_rollout_that_is_furthest_behind() {
    let report = |status: &str, reason: &str| {
        format!("{{replicas: 1, conditions: [{{type: Progressing, status: '{status}', reason: {reason}}}]}}")
    };
    let done = report("True", "NewReplicaSetAvailable");
    for (other, expected) in [
        (done.clone(), "NewReplicaSetAvailable"),
        (report("True", "ReplicaSetUpdated"), "ReplicaSetUpdated"),
        (report("False", "ProgressDeadlineExceeded"), "ProgressDeadlineExceeded"),
        ("~".into(), ""),
    ] {
        let status = aggregate("apps/v1 Deployment", "", &format!("[{done}, {other}]")).unwrap();
        assert_eq!(status["conditions"][0]["reason"].text(), expected);
    }
}

#[test]
fn a_job_finishes_once() {
    let complete = "{succeeded: 1, startTime: t1, completionTime: t3, conditions: [{type: Complete, status: 'True'}]}";
    let later = complete.replace("t1", "t2").replace("t3", "t4");
    let failed = "{failed: 1, startTime: t2, conditions: [{type: Failed, status: 'True'}]}";
    for (old, statuses, expected, conditions) in [
        ("{}", format!("[{complete}, {{active: 2}}]"), "{active: 2, succeeded: 1, startTime: t1}", ""),
        ("{}", format!("[{complete}, ~]"), "{succeeded: 1, startTime: t1}", ""),
        (
            "{succeeded: 3, startTime: t2}",
            "[{active: 1, startTime: t1}]".into(),
            "{active: 1, succeeded: 3, startTime: t2}",
            "",
        ),
        (
            "{}",
            format!("[{complete}, {later}]"),
            "{succeeded: 2, startTime: t1, completionTime: t4}",
            "SuccessCriteriaMet Complete",
        ),
        ("{}", format!("[{failed}, {{active: 2}}]"), "{failed: 1, startTime: t2}", "FailureTarget Failed"),
    ] {
        let mut status = aggregate("batch/v1 Job", &format!("status: {old}"), &statuses).unwrap();
        let is_final = aggregate("batch/v1 Job", &format!("status: {status}"), "[{active: 5}]").is_none();
        assert_eq!(is_final, !conditions.is_empty(), "{statuses}");
        let found = status.unset(&["conditions"]).unwrap_or_default();
        let found = Vec::from_iter(found.items().iter().map(|condition| condition["type"].text()));
        assert_eq!((status, found.join(" ").as_str()), (yaml(expected), conditions), "{statuses}");
    }
    assert_eq!(aggregate("batch/v1 Job", "", "[]"), None, "a Job that is placed nowhere is not complete");
}
