//! Webster's method: each next replica goes to the highest weight ÷ (2 × replicas + 1).

use std::cmp::Ordering;
use std::collections::BinaryHeap;

#[derive(Debug, Clone, Copy)]
pub(super) struct Party {
    pub weight: i64,
    /// If the quotients and the replicas are equal, the lowest of these gets the next replica.
    pub tie_break: usize,
}

/// Returns each party's replicas. A party without weight gets none. The cost depends on the number of parties alone.
pub(super) fn apportion(total: i64, parties: &[Party]) -> Vec<i64> {
    let weights: i128 = parties.iter().map(|party| i128::from(party.weight)).sum();
    let mut replicas = vec![0; parties.len()];
    let mut queue = BinaryHeap::new();
    for (at, &party) in parties.iter().enumerate().filter(|(_, party)| party.weight > 0) {
        replicas[at] = head_start(total - parties.len() as i64, party.weight, weights);
        queue.push(Bid { at, party, replicas: replicas[at] });
    }
    for _ in replicas.iter().sum::<i64>()..total {
        let Some(mut highest) = queue.peek_mut() else { break };
        highest.replicas += 1;
        replicas[highest.at] += 1;
    }
    replicas
}

/// Counts a party's quotients above `weights ÷ (2 × target)`. Those of all parties come first, whatever the ties. Each
/// count is within a half of the party's exact share of `target`, so a target that is lower than the total by the
/// number of parties never overshoots, and leaves at most one and a half replicas for each.
fn head_start(target: i64, weight: i64, weights: i128) -> i64 {
    if target <= 0 {
        return 0;
    }
    let largest_divisor = (2 * i128::from(target) * i128::from(weight) - 1) / weights;
    ((largest_divisor + 1) / 2) as i64
}

/// A party's claim to the next replica. The greatest wins.
struct Bid {
    at: usize,
    party: Party,
    replicas: i64,
}

impl Ord for Bid {
    fn cmp(&self, other: &Self) -> Ordering {
        // Multiplying across compares the quotients exactly.
        let cross = |a: &Self, b: &Self| i128::from(a.party.weight) * i128::from(2 * b.replicas + 1);
        cross(self, other)
            .cmp(&cross(other, self))
            .then(other.replicas.cmp(&self.replicas))
            .then(other.party.tie_break.cmp(&self.party.tie_break))
    }
}

impl PartialOrd for Bid {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Bid {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Bid {}
