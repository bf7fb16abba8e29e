//! Gives each chosen cluster its replicas.

use std::cmp::Reverse;

use warren_apis::typed::Problem;

use super::candidate::{Candidate, room_of};
use super::reasons::{self, problem};
use super::request::Request;
use super::webster::{Party, apportion};
use crate::names::fnv1a;
use crate::shape::Shape;
use crate::strategy::Strategy;

#[derive(Debug, Clone, Copy)]
pub(super) struct Share {
    /// The cluster's position in the fleet.
    pub position: usize,
    /// Its weight in the division, or 0 if it had no part in one.
    pub weight: i64,
    pub replicas: i64,
}

/// `selected` has the best candidate first. Each gets a share, which may be empty.
pub(super) fn divide(request: &Request, selected: &[Candidate]) -> Result<Vec<Share>, Problem> {
    let each = |replicas| {
        selected.iter().map(|candidate| Share { position: candidate.position, weight: 0, replicas }).collect()
    };
    if request.shape != Shape::Replicas {
        return Ok(each(0));
    }
    match request.strategy {
        Strategy::Duplicated => Ok(each(request.replicas)),
        Strategy::StaticWeights(_) => Ok(by_static_weights(request, selected)),
        Strategy::DynamicWeights | Strategy::Aggregated => by_capacity(request, selected),
    }
}

fn by_static_weights(request: &Request, selected: &[Candidate]) -> Vec<Share> {
    let weighed = |candidate: &Candidate| Share {
        position: candidate.position,
        weight: request.static_weight(candidate.position),
        replicas: 0,
    };
    let mut shares: Vec<_> = selected.iter().map(weighed).collect();
    if shares.iter().all(|share| share.weight == 0) {
        for share in &mut shares {
            share.weight = 1;
        }
    }
    add_by_weight(request, request.replicas, &mut shares);
    shares
}

/// Fills the tiers in order. Without overflow there is only one.
fn by_capacity(request: &Request, selected: &[Candidate]) -> Result<Vec<Share>, Problem> {
    let room = room_of(selected);
    if room < request.replicas {
        let message = format!("the clusters have room for {room} of {} replicas", request.replicas);
        return Err(problem(reasons::UNSCHEDULABLE, message));
    }
    let mut shares = Vec::new();
    let mut left = request.replicas;
    for tier in selected.chunk_by(|a, b| a.tier == b.tier) {
        let total = left.min(room_of(tier));
        shares.extend(within_tier(request, tier, total));
        left -= total;
    }
    Ok(shares)
}

/// The tier has room for `total`.
fn within_tier(request: &Request, tier: &[Candidate], total: i64) -> Vec<Share> {
    let assigned: i64 = tier.iter().map(|candidate| candidate.assigned).sum();
    let is_shrinking = !request.is_fresh && total < assigned;
    let start = |candidate: &Candidate| {
        let position = candidate.position;
        if request.is_fresh {
            Share { position, weight: candidate.room(), replicas: 0 }
        } else if is_shrinking {
            Share { position, weight: candidate.assigned, replicas: 0 }
        } else {
            Share { position, weight: candidate.free, replicas: candidate.assigned }
        }
    };
    let mut shares: Vec<_> = tier.iter().map(start).collect();
    let to_divide = total - shares.iter().map(|share| share.replicas).sum::<i64>();
    if request.strategy == Strategy::Aggregated {
        if is_shrinking {
            // Which of two equal targets remains does not hang on their free capacity of the moment.
            shares.sort_unstable_by_key(|share| share.position);
        }
        keep_fewest(&mut shares, to_divide);
    }
    add_by_weight(request, to_divide, &mut shares);
    shares
}

/// Leaves a weight only to the shortest list that has room: first the clusters that keep replicas, then the heaviest.
fn keep_fewest(shares: &mut [Share], needed: i64) {
    shares.sort_by_key(|share| (share.replicas == 0, Reverse(share.weight)));
    let mut room = 0;
    for share in shares {
        if room >= needed {
            share.weight = 0;
        }
        room += share.weight;
    }
}

fn add_by_weight(request: &Request, replicas: i64, shares: &mut [Share]) {
    // Half of all templates break ties the other way, so that the first cluster does not get every odd replica.
    let uid = &request.binding.spec.resource.uid;
    let names_descend = !uid.is_empty() && fnv1a(uid) % 2 == 1;
    let party = |share: &Share| Party {
        weight: share.weight,
        tie_break: if names_descend { usize::MAX - share.position } else { share.position },
    };
    let parties: Vec<_> = shares.iter().map(party).collect();
    for (share, added) in shares.iter_mut().zip(apportion(replicas, &parties)) {
        share.replicas += added;
    }
}
