use std::collections::BTreeMap;

use warren_placement::schedule::{MemberQuota, Surroundings, Verdict, explain};

use crate::support::*;

const MODELS: &str =
    "resourceModels: [{grade: 0, ranges: [{name: cpu, min: 0}]}, {grade: 1, ranges: [{name: cpu, min: 4}]}]";

/// The cluster has 100 Pods, 10 cores and 8 GiB in all.
fn capacity(request: &str, summary: &str, quota: MemberQuota) -> i64 {
    let summary = format!("allocatable: {{cpu: 10, memory: 8Gi}}, {summary}");
    let fleet = fleet([cluster("a", 100, &format!("spec: {{{MODELS}}}, status: {{resourceSummary: {{{summary}}}}}"))]);
    let binding = binding_with(1, "", "", &format!("replicaRequirements: {{resourceRequest: {{{request}}}}}"));
    let member_quotas = &BTreeMap::from([("a".to_owned(), quota)]);
    let explanation = explain(&binding, &Surroundings { member_quotas, ..Surroundings::new(&fleet, at(0)) });
    let Verdict::Chosen { standing, .. } = explanation.terms[0].verdicts[0].1 else { panic!("{explanation:?}") };
    standing.capacity
}

#[test]
fn capacity_is_bound_by_the_scarcest_resource() {
    let grades = "allocatableModelings: [{grade: 0, count: 5}, {grade: 1, count: 2}]";
    let cases = [
        ("", "allocated: {pods: 30}, allocating: {pods: 5}", 65),
        ("cpu: 500m", "allocated: {cpu: 2}, allocating: {cpu: 1100m}", 13),
        ("cpu: 500m, memory: 3Gi", "", 2),
        ("cpu: 1", "allocated: {cpu: 11}", 0),
        ("example.com/gpu: 1", "", 0),
        ("example.com/gpu: 0", "", 100),
        ("cpu: 1e34", "allocated: {cpu: '1e99'}", 0),
        ("cpu: 3", grades, 2),
        ("cpu: 1m", grades, 100),
        ("cpu: 1, memory: 2Gi", grades, 4),
        ("cpu: 3", "allocatableModelings: [{grade: 7, count: 1}]", 3),
    ];
    for (request, summary, expected) in cases {
        assert_eq!(capacity(request, summary, MemberQuota::default()), expected, "{request} with {summary}");
    }
}

#[test]
fn the_tightest_of_a_members_quotas_bounds_it_further() {
    let cases = [
        ("requests.cpu: 3", "requests.cpu: 1", 4),
        ("limits.cpu: 1", "", 2),
        ("pods: 5", "pods: 2", 3),
        ("cpu: 1", "cpu: 2", 0),
        ("secrets: 0, memory: 0", "", 10),
    ];
    for (hard, used, expected) in cases {
        let mut quota = MemberQuota::default();
        quota.add(&fields(hard), &fields(used));
        quota.add(&fields("cpu: 5"), &fields(""));
        assert_eq!(capacity("cpu: 500m", "", quota), expected, "{hard}");
    }
}
