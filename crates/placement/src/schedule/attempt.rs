//! The steps of scheduling for one affinity term. What each step found is kept, for explanations.

use std::collections::BTreeMap;

use warren_apis::typed::Problem;

use super::candidate::Candidate;
use super::divide::{Share, divide};
use super::filter::Rejection;
use super::reasons::{self, problem};
use super::request::Request;
use super::spread::select;
use super::terms::Term;
use crate::kinds::binding::{TargetCluster, TargetComponent};
use crate::shape::Shape;

/// A condition's message names no more reasons than this. An explanation has them all.
const MAX_REASONS_SHOWN: usize = 8;

#[derive(Default)]
pub(super) struct Attempt<'a> {
    pub term: &'a str,
    /// Each with its cluster's position in the fleet.
    pub rejected: Vec<(usize, Rejection<'a>)>,
    /// In no particular order.
    pub candidates: Vec<Candidate>,
    /// One for each cluster that the spread constraints chose.
    pub shares: Vec<Share>,
    pub problem: Option<Problem>,
}

impl<'a> Attempt<'a> {
    pub fn run(request: &Request<'a>, term: &Term<'a>) -> Self {
        let mut attempt = Self { term: term.name, ..Self::default() };
        for position in 0..request.around.fleet.members().len() {
            match request.judge(position, term) {
                Ok(candidate) => attempt.candidates.push(candidate),
                Err(rejection) => attempt.rejected.push((position, rejection)),
            }
        }
        match attempt.place(request) {
            Ok(shares) => attempt.shares = shares,
            Err(problem) => attempt.problem = Some(problem),
        }
        attempt
    }

    fn place(&mut self, request: &Request) -> Result<Vec<Share>, Problem> {
        if self.candidates.is_empty() {
            return Err(self.no_cluster_fits());
        }
        let mut shares = divide(request, &select(request, &mut self.candidates)?)?;
        shares.sort_unstable_by_key(|share| share.position);
        Ok(shares)
    }

    fn no_cluster_fits(&self) -> Problem {
        if self.rejected.is_empty() {
            return problem(reasons::NO_CLUSTER_FIT, "there is no cluster");
        }
        let mut counts = BTreeMap::<_, usize>::new();
        for (_, rejection) in &self.rejected {
            *counts.entry(rejection).or_default() += 1;
        }
        let shown: Vec<_> =
            counts.iter().take(MAX_REASONS_SHOWN).map(|(why, count)| format!("{count} {why}")).collect();
        problem(reasons::NO_CLUSTER_FIT, format!("0/{} clusters fit: {}", self.rejected.len(), shown.join(", ")))
    }

    /// Returns the binding's new `spec.clusters`, sorted by name.
    pub fn targets(&self, request: &Request) -> Vec<TargetCluster> {
        let keeps_empty = request.shape != Shape::Replicas || request.around.propagates_empty_workloads;
        let mut components = Vec::new();
        if request.needs_one_set() {
            for component in &request.binding.spec.components {
                components.push(TargetComponent { name: component.name.clone(), replicas: component.replicas });
            }
        }
        let target = |share: &Share| TargetCluster {
            name: request.member(share.position).name().into(),
            replicas: share.replicas,
            components: components.clone(),
        };
        self.shares.iter().filter(|share| share.replicas > 0 || keeps_empty).map(target).collect()
    }
}
