use serde_json::json;
use warren_apis::typed::encode;
use warren_placement::kinds::quota::FederatedResourceQuota;
use warren_placement::quota::Usage;
use warren_placement::schedule::{Surroundings, decide};

use crate::support::*;

const REQUESTS: &str = "replicaRequirements: {resourceRequest: {cpu: 500m, memory: 1Gi}}";

#[test]
fn a_placement_may_not_grow_past_a_quota() {
    let cases = [
        ("cpu: 2", "cpu: 1", 2, "a=2 b=2"),
        ("cpu: 2", "cpu: 1", 3, "QuotaExceeded a=1 b=1"),
        ("cpu: 2", "cpu: 1001m", 2, "QuotaExceeded a=1 b=1"),
        ("requests.memory: 3Gi", "requests.memory: 2Gi", 2, "QuotaExceeded a=1 b=1"),
        ("cpu: 0", "cpu: 9", 1, "a=1 b=1"),
    ];
    let fleet = plain_fleet("a=9 b=9");
    for (overall, used, replicas, expected) in cases {
        let quotas = &[fields(&format!("spec: {{overall: {{{overall}}}}}, status: {{overallUsed: {{{used}}}}}"))];
        let around = Surroundings { quotas, ..Surroundings::new(&fleet, at(0)) };
        let decision = decide(&binding_with(replicas, "a=1 b=1", "", REQUESTS), &around);
        assert_eq!(described(&decision), expected, "{overall}");
        if let Some(problem) = decision.problem {
            assert!(
                problem.message.starts_with(r#"admission webhook "resourcebinding.karmada.io" denied the request"#)
            );
        }
    }
}

#[test]
fn usage_counts_every_copy_of_replicas_and_components() {
    let components = format!("components: [{{name: x, replicas: 3, {REQUESTS}}}, {{name: z, replicas: 1}}]");
    let mut usage = Usage::of(&binding_with(5, "a=2 b=3", "", REQUESTS).spec).unwrap();
    usage.add(&Usage::of(&binding_with(0, "a=0 b=0", "", &components).spec).unwrap());
    let quota: FederatedResourceQuota = fields("spec: {overall: {cpu: 9, memory: 99Gi, storage: 1}}");
    assert_eq!(encode(&usage.limited_by(&quota)), json!({"cpu": "5500m", "memory": "11Gi", "storage": "0"}));
}
