//! A binding in the form that is tested against many clusters.

use std::cell::OnceCell;

use warren_meta::{Result, Status};

use super::candidate::Candidate;
use super::capacity::{Demand, MAX_REPLICAS};
use super::filter::{Filter, Rejection};
use super::surroundings::Surroundings;
use super::terms::{Term, Terms};
use super::trigger::is_rebalancing;
use crate::affinity::Affinity;
use crate::fleet::Member;
use crate::kinds::binding::ResourceBinding;
use crate::kinds::placement::{Placement, SpreadField};
use crate::shape::Shape;
use crate::strategy::{Bounds, Strategy};

pub(super) struct Request<'a> {
    pub binding: &'a ResourceBinding,
    pub placement: &'a Placement,
    pub around: Surroundings<'a>,
    pub shape: Shape,
    pub strategy: Strategy<'a>,
    pub replicas: i64,
    /// Whether the division disregards where the replicas are.
    pub is_fresh: bool,
    pub terms: Terms<'a>,
    static_weights: Vec<(Affinity<'a>, i64)>,
    filter: Filter<'a>,
    demand: Demand,
    /// For each member, what it runs already if it is a target.
    assigned: Vec<Option<i64>>,
    /// For each member, its capacity or why it is refused. Terms overlap, and this is the same for all.
    capacities: Vec<OnceCell<Result<i64, Rejection<'a>>>>,
}

impl<'a> Request<'a> {
    pub fn new(binding: &'a ResourceBinding, around: &Surroundings<'a>) -> Result<Self> {
        let spec = &binding.spec;
        let placement = spec.placement.as_ref().ok_or_else(|| Status::bad_request("the binding has no placement"))?;
        let shape = Shape::of(spec);
        let strategy = Strategy::of(placement);

        let mut static_weights = Vec::new();
        if let Strategy::StaticWeights(rules) = strategy {
            for rule in rules {
                static_weights.push((Affinity::compile(&rule.target_cluster)?, rule.weight));
            }
        }
        let members = around.fleet.members().len();
        let mut assigned = vec![None; members];
        for target in &spec.clusters {
            if let Some(position) = around.fleet.position(&target.name) {
                let units = if shape == Shape::Components { 1 } else { target.replicas.clamp(0, MAX_REPLICAS) };
                assigned[position] = Some(units);
            }
        }
        Ok(Self {
            binding,
            placement,
            around: *around,
            shape,
            strategy,
            replicas: spec.replicas.clamp(0, MAX_REPLICAS),
            is_fresh: is_rebalancing(binding),
            terms: Terms::compile(placement, shape)?,
            static_weights,
            filter: Filter::new(binding, placement, around),
            demand: Demand::of(spec)?,
            assigned,
            capacities: vec![OnceCell::new(); members],
        })
    }

    pub fn member(&self, position: usize) -> &'a Member {
        &self.around.fleet.members()[position]
    }

    pub fn judge(&self, position: usize, term: &Term) -> Result<Candidate, Rejection<'a>> {
        let member = self.member(position);
        let tier = term.tier_of(member).ok_or(Rejection::Affinity)?;
        let assigned = self.assigned[position];
        let free = self.capacities[position].get_or_init(|| match self.filter.rejection(member, assigned.is_some()) {
            Some(rejection) => Err(rejection),
            None => Ok(self.demand.capacity(member, self.around.member_quotas.get(member.name()))),
        });
        Ok(Candidate { position, tier, is_target: assigned.is_some(), assigned: assigned.unwrap_or(0), free: (*free)? })
    }

    /// Returns the largest weight that selects the cluster, or 0.
    pub fn static_weight(&self, position: usize) -> i64 {
        let matching = self.static_weights.iter().filter(|(affinity, _)| affinity.matches(self.member(position)));
        matching.map(|(_, weight)| *weight).fold(0, i64::max)
    }

    /// Says whether the workload has components, and asks for exactly one cluster. That must have room for them.
    pub fn needs_one_set(&self) -> bool {
        self.shape == Shape::Components
            && Bounds::on(SpreadField::Cluster, self.placement) == Some(Bounds { min: 1, max: 1 })
    }
}
