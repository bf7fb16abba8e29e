//! Chooses a combination of regions, without trying them all.
//!
//! Among the combinations within the bounds that hold enough clusters, the highest total score wins, and then the most
//! clusters. Of the winner, only as many of its best regions are taken as are needed.

use std::cmp::Reverse;

use crate::strategy::Bounds;

/// The largest table that one search fills. Beyond it, the largest regions win whatever they score.
const MAX_CELLS: usize = 250_000;

#[derive(Debug, Clone, Copy)]
pub(super) struct Region {
    /// Never negative.
    pub score: i64,
    /// At least one.
    pub clusters: usize,
}

/// Returns the positions of the chosen regions, the best first. Of equal regions, an earlier one is preferred.
pub(super) fn choose(regions: &[Region], bounds: Bounds, min_clusters: usize) -> Option<Vec<usize>> {
    let by_score = |&at: &usize| (Reverse(regions[at].score), Reverse(regions[at].clusters), at);
    let mut ranked: Vec<_> = (0..regions.len()).collect();
    ranked.sort_unstable_by_key(by_score);
    let mut winner = best_combination(regions, &ranked, bounds.max.min(regions.len()), min_clusters)?;
    winner.sort_unstable_by_key(by_score);

    let mut chosen = Vec::new();
    let mut clusters = 0;
    for at in winner {
        chosen.push(at);
        clusters += regions[at].clusters;
        if chosen.len() >= bounds.min && clusters >= min_clusters {
            return Some(chosen);
        }
    }
    None
}

/// One more region never lowers a total, so the winner has exactly `count` of them.
fn best_combination(regions: &[Region], ranked: &[usize], count: usize, min_clusters: usize) -> Option<Vec<usize>> {
    let has_enough = |chosen: &[usize]| chosen.iter().map(|&at| regions[at].clusters).sum::<usize>() >= min_clusters;
    if has_enough(&ranked[..count]) {
        return Some(ranked[..count].to_vec());
    }
    let mut largest = ranked.to_vec();
    largest.sort_by_key(|&at| Reverse(regions[at].clusters));
    largest.truncate(count);
    if !has_enough(&largest) {
        return None;
    }
    let cells = (ranked.len() + 1).saturating_mul(count + 1).saturating_mul(min_clusters + 1);
    Some(if cells <= MAX_CELLS { knapsack(regions, ranked, count, min_clusters) } else { largest })
}

/// Some combination must have enough clusters.
fn knapsack(regions: &[Region], ranked: &[usize], count: usize, min_clusters: usize) -> Vec<usize> {
    // A cell has the best total score and clusters of `slots` regions, from `start` on, that hold `missing` clusters.
    let cell =
        |start: usize, slots: usize, missing: usize| (start * (count + 1) + slots) * (min_clusters + 1) + missing;
    let mut best: Vec<Option<(i64, usize)>> = vec![None; cell(ranked.len() + 1, 0, 0)];
    best[cell(ranked.len(), 0, 0)] = Some((0, 0));
    let taking = |best: &[Option<(i64, usize)>], start: usize, slots: usize, missing: usize| {
        let region = regions[ranked[start]];
        let (score, clusters) = best[cell(start + 1, slots.checked_sub(1)?, missing.saturating_sub(region.clusters))]?;
        Some((score + region.score, clusters + region.clusters))
    };
    for start in (0..ranked.len()).rev() {
        for slots in 0..=count {
            for missing in 0..=min_clusters {
                let skipping = best[cell(start + 1, slots, missing)];
                best[cell(start, slots, missing)] = taking(&best, start, slots, missing).max(skipping);
            }
        }
    }

    let mut chosen = Vec::new();
    let mut missing = min_clusters;
    for (start, &at) in ranked.iter().enumerate() {
        let slots = count - chosen.len();
        if taking(&best, start, slots, missing) == best[cell(start, slots, missing)] {
            chosen.push(at);
            missing = missing.saturating_sub(regions[at].clusters);
        }
    }
    chosen
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::{Rng, SeedableRng};

    use super::*;

    fn totals(regions: &[Region], chosen: &[usize]) -> (i64, usize) {
        (chosen.iter().map(|&at| regions[at].score).sum(), chosen.iter().map(|&at| regions[at].clusters).sum())
    }

    #[test]
    fn finds_the_winner_that_trying_every_combination_finds() {
        let mut random = StdRng::seed_from_u64(1);
        for _ in 0..1000 {
            let regions: Vec<_> = (0..random.random_range(1..8))
                .map(|_| Region { score: random.random_range(0..6), clusters: random.random_range(1..6) })
                .collect();
            let most = random.random_range(1..=regions.len());
            let min_clusters = random.random_range(1..14);
            let expected = (0..1_u32 << regions.len())
                .map(|bits| (0..regions.len()).filter(|at| bits >> at & 1 == 1).collect::<Vec<_>>())
                .filter(|chosen| chosen.len() <= most)
                .map(|chosen| totals(&regions, &chosen))
                .filter(|(_, clusters)| *clusters >= min_clusters)
                .max();
            let found = choose(&regions, Bounds { min: most, max: most }, min_clusters);
            assert_eq!(found.map(|chosen| totals(&regions, &chosen)), expected, "{regions:?} {most} {min_clusters}");
        }
    }

    #[test]
    fn a_search_that_is_too_large_takes_the_largest_regions() {
        let regions: Vec<_> = (0..1000).map(|at| Region { score: 1000 - at as i64, clusters: 1 + at / 500 }).collect();
        let chosen = choose(&regions, Bounds { min: 1, max: 400 }, 700).unwrap();
        assert_eq!(chosen, (500..850).collect::<Vec<_>>());
    }
}
