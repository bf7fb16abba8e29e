use std::cmp::Reverse;

use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use warren_placement::kinds::binding::TargetCluster;
use warren_placement::schedule::{Surroundings, decide};

use crate::support::*;

const NAMES: [&str; 6] = ["a", "b", "c", "d", "e", "f"];
/// The FNV-1a hashes of these are 0xe40c292c and 0xe70c2de5.
const EVEN_UID: &str = "a";
const ODD_UID: &str = "b";

fn weighted(weights: &str) -> String {
    let rule = |target: &TargetCluster| {
        format!("{{targetCluster: {{clusterNames: [{}]}}, weight: {}}}", target.name, target.replicas)
    };
    let rules: Vec<_> = targets(weights).iter().map(rule).collect();
    format!("replicaScheduling: {{weightPreference: {{staticWeightList: [{}]}}}}", rules.join(", "))
}

#[test]
fn each_strategy_places_grows_and_shrinks() {
    let cases = [
        ("", "a=0 b=9", 3, "", "a=3 b=3"),
        ("replicaScheduling: {}", "a=0 b=0 c=0", 4, "", "a=2 b=1 c=1"),
        (&weighted("a=1 b=2"), "a=0 b=0 c=9", 9, "c=9", "a=3 b=6"),
        (&weighted("a=1 b=1 a=3"), "a=0 b=0", 8, "", "a=6 b=2"),
        (&weighted("x=5"), "a=0 b=0", 4, "", "a=2 b=2"),
        // Both bid 1 for the second replica, and the cluster with fewer gets it.
        (&weighted("a=3 b=1"), "a=0 b=0", 2, "", "a=1 b=1"),
        (DYNAMIC, "a=18 b=12 c=6", 12, "", "a=6 b=4 c=2"),
        (DYNAMIC, "a=0 b=10 c=30", 9, "a=5", "a=5 b=1 c=3"),
        (DYNAMIC, "a=0 b=99 c=99", 3, "a=6 b=3", "a=2 b=1"),
        (DYNAMIC, "a=5 b=5", 6, "a=2 gone=4", "a=4 b=2"),
        (DYNAMIC, "a=1 b=1", 7, "a=2 b=2", "Unschedulable a=2 b=2"),
        (AGGREGATED, "a=6 b=12 c=8", 12, "", "b=12"),
        (AGGREGATED, "a=6 b=12 c=8", 15, "", "b=9 c=6"),
        (AGGREGATED, "a=2 b=99", 5, "a=3", "a=5"),
        (AGGREGATED, "a=99 b=0 c=0", 6, "a=2 b=6 c=3", "b=6"),
        (AGGREGATED, "a=0 b=99", 2, "a=3 b=3", "a=2"),
    ];
    for (placement, clusters, replicas, current, expected) in cases {
        let found = outcome(&binding(replicas, current, placement), &plain_fleet(clusters));
        assert_eq!(found, expected, "{placement} on {clusters}, from {current}");
    }
}

#[test]
fn overflow_fills_in_order_and_empties_from_the_end() {
    let placement = format!(
        "{DYNAMIC}, clusterAffinities: [{{affinityName: own, clusterNames: [c], overflowAffinities: [
            {{affinityName: near, clusterNames: [b]}}, {{affinityName: far, clusterNames: [a]}}]}}]"
    );
    let cases = [
        ("a=9 b=2 c=3", 3, "", "c=3"),
        ("a=9 b=2 c=0", 6, "c=3", "a=1 b=2 c=3"),
        ("a=8 b=0 c=0", 4, "a=1 b=2 c=3", "b=1 c=3"),
        ("a=8 b=0 c=0", 15, "a=1 b=2 c=3", "Unschedulable a=1 b=2 c=3"),
        ("a=9 b=2 c=3", 0, "", "c=0"),
    ];
    for (clusters, replicas, current, expected) in cases {
        assert_eq!(outcome(&binding(replicas, current, &placement), &plain_fleet(clusters)), expected);
    }
}

#[test]
fn a_workload_without_replicas_has_copies_only_on_request() {
    let fleet = plain_fleet("a=1 b=1");
    let binding = binding_with(0, "a=1", DYNAMIC, "replicaRequirements: {}");
    assert_eq!(outcome(&binding, &fleet), "");
    let around = Surroundings { propagates_empty_workloads: true, ..Surroundings::new(&fleet, at(0)) };
    assert_eq!(described(&decide(&binding, &around)), "a=0 b=0");
}

#[test]
fn the_largest_numbers_are_divided_exactly() {
    let most = i64::from(i32::MAX);
    let weights = weighted(&format!("a={0} b={0} c=1", i64::MAX));
    assert_eq!(outcome(&binding(most, "", &weights), &plain_fleet("a=0 b=0 c=0")), "a=1073741824 b=1073741823");
    let fleet = plain_fleet(&format!("a={0} b={0}", i64::MAX));
    assert_eq!(outcome(&binding(most, "", DYNAMIC), &fleet), "a=1073741824 b=1073741823");
}

/// Hands out one replica at a time.
fn naive_webster(total: i64, weights: &[i64], uid: &str) -> Vec<i64> {
    let mut replicas = vec![0; weights.len()];
    for _ in 0..total {
        let quotient = |at: usize| weights[at] as f64 / (2 * replicas[at] + 1) as f64;
        let tie = |at: usize| (Reverse(replicas[at]), if uid == ODD_UID { at as i64 } else { -(at as i64) });
        let winner = (0..weights.len()).max_by(|&a, &b| quotient(a).total_cmp(&quotient(b)).then(tie(a).cmp(&tie(b))));
        replicas[winner.unwrap()] += 1;
    }
    replicas
}

fn listed(numbers: &[i64]) -> String {
    let named = NAMES.iter().zip(numbers).filter(|(_, number)| **number > 0);
    named.map(|(name, number)| format!("{name}={number}")).collect::<Vec<_>>().join(" ")
}

fn sums(a: &[i64], b: &[i64]) -> Vec<i64> {
    a.iter().zip(b).map(|(a, b)| a + b).collect()
}

struct Case {
    free: Vec<i64>,
    current: Vec<i64>,
    total: i64,
    uid: &'static str,
}

impl Case {
    /// Small numbers make ties, and large ones give the division a head start.
    fn random(random: &mut StdRng) -> Self {
        let clusters = random.random_range(1..=NAMES.len());
        let limit = if random.random() { 6 } else { 60 };
        let free: Vec<i64> = (0..clusters).map(|_| random.random_range(0..limit)).collect();
        let current: Vec<i64> = (0..clusters).map(|_| random.random_range(-limit..limit).max(0)).collect();
        let total = random.random_range(1..=sums(&free, &current).iter().sum::<i64>() + 2);
        Self { free, current, total, uid: if random.random() { ODD_UID } else { EVEN_UID } }
    }

    fn outcome(&self, placement: &str, further: &str) -> String {
        let further = format!("resource: {{uid: {}}}, {further}", self.uid);
        let fleet = fleet(NAMES.iter().zip(&self.free).map(|(name, free)| cluster(name, *free, "")));
        outcome(&binding_with(self.total, &listed(&self.current), placement, &further), &fleet)
    }

    fn room(&self) -> Vec<i64> {
        sums(&self.free, &self.current)
    }

    fn growth(&self) -> i64 {
        self.total - self.current.iter().sum::<i64>()
    }
}

fn cases(seed: u64) -> impl Iterator<Item = Case> {
    let mut random = StdRng::seed_from_u64(seed);
    (0..400).map(move |_| Case::random(&mut random))
}

#[test]
fn static_weights_divide_as_one_replica_at_a_time_does() {
    for case in cases(1) {
        let weights: Vec<_> = case.free.iter().map(|free| free + 1).collect();
        let expected = naive_webster(case.total, &weights, case.uid);
        assert_eq!(case.outcome(&weighted(&listed(&weights)), ""), listed(&expected), "{weights:?}");
    }
}

#[test]
fn dynamic_weights_divide_only_the_change_unless_they_rebalance() {
    for case in cases(2) {
        let found = case.outcome(DYNAMIC, "");
        if case.total > case.room().iter().sum() {
            assert_eq!(found, format!("Unschedulable {}", listed(&case.current)).trim());
            continue;
        }
        let expected = match case.growth() {
            ..0 => naive_webster(case.total, &case.current, case.uid),
            growth => sums(&case.current, &naive_webster(growth, &case.free, case.uid)),
        };
        assert_eq!(found, listed(&expected), "{:?} {:?}", case.free, case.current);
        let fresh = case.outcome(DYNAMIC, "rescheduleTriggeredAt: '1970-01-01T00:00:01Z'");
        assert_eq!(fresh, listed(&naive_webster(case.total, &case.room(), case.uid)));
    }
}

#[test]
fn aggregated_stays_within_capacity_and_uses_the_fewest_clusters() {
    for case in cases(3).filter(|case| case.total <= case.room().iter().sum()) {
        let placed = targets(&case.outcome(AGGREGATED, ""));
        assert_eq!(placed.iter().map(|target| target.replicas).sum::<i64>(), case.total);
        let mut usable = Vec::new();
        let mut missing = case.total;
        let mut fewest = 0;
        for (at, (&current, &free)) in case.current.iter().zip(&case.free).enumerate() {
            let replicas = placed.iter().find(|target| target.name == NAMES[at]).map_or(0, |target| target.replicas);
            let allowed = if case.growth() < 0 { 0..=current } else { current..=current + free };
            assert!(allowed.contains(&replicas), "{placed:?} from {:?}", case.current);
            if *allowed.start() > 0 {
                missing -= allowed.end();
                fewest += 1;
            } else {
                usable.push(*allowed.end());
            }
        }
        usable.sort_unstable();
        while missing > 0 {
            missing -= usable.pop().unwrap();
            fewest += 1;
        }
        assert!(placed.len() <= fewest, "{placed:?} from {:?} with {:?}", case.current, case.free);
    }
}
