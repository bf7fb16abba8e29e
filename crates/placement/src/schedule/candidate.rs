//! A cluster that has passed the filters.

use std::cmp::Reverse;

/// The score of a cluster that already has a copy. All others score 0.
const TARGET_SCORE: i64 = 100;

#[derive(Debug, Clone, Copy)]
pub(super) struct Candidate {
    /// Its position in the fleet, which is also the order of its name.
    pub position: usize,
    pub tier: usize,
    pub is_target: bool,
    /// The replicas, or sets of components, that it runs already.
    pub assigned: i64,
    /// How many more it has room for.
    pub free: i64,
}

impl Candidate {
    pub fn score(&self) -> i64 {
        if self.is_target { TARGET_SCORE } else { 0 }
    }

    pub fn room(&self) -> i64 {
        self.assigned + self.free
    }

    /// The best candidate has the lowest key.
    pub fn rank(&self) -> impl Ord + use<> {
        (self.tier, Reverse(self.score()), Reverse(self.room()), self.position)
    }
}

pub(super) fn room_of(candidates: &[Candidate]) -> i64 {
    candidates.iter().map(Candidate::room).sum()
}
