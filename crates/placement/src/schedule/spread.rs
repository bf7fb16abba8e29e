//! Narrows the candidates to those that the spread constraints allow.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use warren_apis::typed::Problem;

use super::candidate::{Candidate, room_of};
use super::reasons::{self, problem};
use super::regions::{self, Region};
use super::request::Request;
use crate::kinds::placement::SpreadField;
use crate::shape::Shape;
use crate::strategy::{Bounds, Strategy};

/// In a region's score, one more cluster or replica outweighs any mean score.
const COUNT_WEIGHT: i64 = 1000;

/// Reorders `candidates` as it needs. The result has the best one first.
pub(super) fn select(request: &Request, candidates: &mut [Candidate]) -> Result<Vec<Candidate>, Problem> {
    let is_spread = !request.placement.spread_constraints.is_empty() && !is_left_to_weights(request);
    let mut selected = if is_spread { spread(request, candidates)? } else { candidates.to_vec() };
    selected.sort_unstable_by_key(Candidate::rank);
    Ok(selected)
}

fn spread(request: &Request, candidates: &mut [Candidate]) -> Result<Vec<Candidate>, Problem> {
    let clusters = Bounds::on(SpreadField::Cluster, request.placement).unwrap_or(Bounds::ANY);
    if candidates.len() < clusters.min {
        return Err(unmet(format!("minGroups asks for {} clusters, and {} fit", clusters.min, candidates.len())));
    }
    match Bounds::on(SpreadField::Region, request.placement) {
        Some(regions) if !request.needs_one_set() => {
            candidates.sort_unstable_by_key(Candidate::rank);
            by_region(request, candidates, regions, clusters)
        }
        _ => by_cluster(candidates, clusters.max, units_that_must_fit(request)),
    }
}

/// Static weights name their clusters themselves. With an empty `weightPreference` nothing names them.
fn is_left_to_weights(request: &Request) -> bool {
    let Strategy::StaticWeights(rules) = request.strategy else { return false };
    let preference =
        request.placement.replica_scheduling.as_ref().and_then(|scheduling| scheduling.weight_preference.as_ref());
    !request.needs_one_set() && (!rules.is_empty() || preference.is_none())
}

fn units_that_must_fit(request: &Request) -> i64 {
    if request.needs_one_set() {
        return 1;
    }
    let is_divided = request.shape == Shape::Replicas && request.strategy != Strategy::Duplicated;
    if is_divided { request.replicas } else { 0 }
}

/// Takes the best clusters. While they lack room, the worst that is left of them gives way to a roomier outsider.
fn by_cluster(candidates: &mut [Candidate], most: usize, needed: i64) -> Result<Vec<Candidate>, Problem> {
    // Sorting a large fleet for a few picks would be most of what scheduling costs.
    if most < candidates.len() {
        candidates.select_nth_unstable_by_key(most, Candidate::rank);
    }
    let (picks, outsiders) = candidates.split_at(most.min(candidates.len()));
    let mut picks = picks.to_vec();
    picks.sort_unstable_by_key(Candidate::rank);
    let mut room = room_of(&picks);
    if room >= needed {
        return Ok(picks);
    }
    // The roomiest outsider is last, and of equal ones the best.
    let by_room = |candidate: &Candidate| (candidate.room(), Reverse(candidate.rank()));
    let mut outsiders: BTreeMap<_, _> = outsiders.iter().map(|outsider| (by_room(outsider), *outsider)).collect();
    for slot in (0..picks.len()).rev() {
        let pick = picks[slot];
        if let Some(roomiest) = outsiders.last_entry().filter(|roomiest| roomiest.get().room() > pick.room()) {
            picks[slot] = roomiest.remove();
            outsiders.insert(by_room(&pick), pick);
            room += picks[slot].room() - pick.room();
        }
        if room >= needed {
            return Ok(picks);
        }
    }
    Err(unmet(format!("the {} cluster(s) that maxGroups allows have room for {room} of {needed}", picks.len())))
}

/// Each chosen region gives its best cluster, and their other clusters fill up by rank.
fn by_region(
    request: &Request,
    ranked: &[Candidate],
    bounds: Bounds,
    clusters: Bounds,
) -> Result<Vec<Candidate>, Problem> {
    let mut by_name = BTreeMap::<&str, Vec<Candidate>>::new();
    for candidate in ranked {
        by_name.entry(&request.member(candidate.position).region).or_default().push(*candidate);
    }
    let groups: Vec<_> = by_name.into_values().collect();
    if groups.len() < bounds.min {
        return Err(unmet(format!("minGroups asks for {} regions, and {} fit", bounds.min, groups.len())));
    }
    let region =
        |group: &Vec<Candidate>| Region { score: score(request, group, bounds, clusters), clusters: group.len() };
    let scored: Vec<_> = groups.iter().map(region).collect();
    let Some(chosen) = regions::choose(&scored, bounds, clusters.min) else {
        return Err(unmet(format!(
            "no {} region(s) have the {} clusters that minGroups asks for",
            bounds.max, clusters.min
        )));
    };
    let mut selected: Vec<_> = chosen.iter().map(|&region| groups[region][0]).collect();
    let mut others: Vec<_> = chosen.iter().flat_map(|&region| &groups[region][1..]).copied().collect();
    others.sort_unstable_by_key(Candidate::rank);
    others.truncate(clusters.max.saturating_sub(selected.len()));
    selected.extend(others);
    Ok(selected)
}

fn score(request: &Request, region: &[Candidate], regions: Bounds, clusters: Bounds) -> i64 {
    if request.strategy == Strategy::Duplicated {
        let fitting: Vec<_> = region.iter().filter(|candidate| candidate.room() >= request.replicas).copied().collect();
        return fitting.len() as i64 * COUNT_WEIGHT + mean_score(&fitting);
    }
    // Only the clusters that the region would need count, so that spare ones do not lower its mean.
    let share = (request.replicas as usize).div_ceil(regions.min) as i64;
    let mut room = 0;
    let mut counted = 0;
    for candidate in region {
        if room >= share && counted >= clusters.min.max(regions.min) {
            break;
        }
        room += candidate.room();
        counted += 1;
    }
    room.min(share) * COUNT_WEIGHT + mean_score(&region[..counted])
}

fn mean_score(candidates: &[Candidate]) -> i64 {
    candidates.iter().map(Candidate::score).sum::<i64>() / candidates.len().max(1) as i64
}

fn unmet(message: String) -> Problem {
    problem(reasons::SCHEDULER_ERROR, message)
}
