//! Says why a binding goes where it does, from the very attempts that decide it.

use super::attempt::Attempt;
use super::candidate::Candidate;
use super::decide::{Decision, decide_in_place_of};
use super::surroundings::Surroundings;
use super::trigger::{Trigger, trigger};
use crate::fleet::Fleet;
use crate::kinds::binding::ResourceBinding;

#[derive(Debug, Clone, PartialEq)]
pub struct Explanation {
    /// Without a trigger, the binding stays as it is whatever the decision says.
    pub trigger: Option<Trigger>,
    pub decision: Decision,
    /// The affinity terms that were tried, in order.
    pub terms: Vec<TermReport>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct TermReport {
    /// Empty without `clusterAffinities`.
    pub name: String,
    /// Why the term did not work.
    pub problem: Option<String>,
    /// One for each cluster: the candidates from best to worst, and then the others by name.
    pub verdicts: Vec<(String, Verdict)>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Verdict {
    /// A filter refused the cluster, for this reason.
    Rejected(String),
    /// The cluster passed the filters, but the spread constraints left it out, or the term did not work.
    NotChosen(Standing),
    /// The weight is 0 if the cluster had no part in a division.
    Chosen { standing: Standing, weight: i64, replicas: i64 },
}

/// What a cluster was ranked by.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Standing {
    /// 0 for the term's own clusters, and higher for each overflow.
    pub tier: usize,
    pub score: i64,
    /// The replicas, or sets of components, that it runs already.
    pub assigned: i64,
    /// How many more it has room for. It is 2^31 - 1 for an object that takes no room.
    pub capacity: i64,
}

pub fn explain(binding: &ResourceBinding, around: &Surroundings) -> Explanation {
    let mut terms = Vec::new();
    let decision =
        decide_in_place_of(&binding.spec, binding, around, &mut |attempt| terms.push(report(attempt, around.fleet)));
    Explanation { trigger: trigger(binding, around.fleet), decision, terms }
}

fn report(attempt: &Attempt, fleet: &Fleet) -> TermReport {
    let name_at = |position: usize| fleet.members()[position].name().to_owned();
    let mut verdicts = Vec::new();
    let mut ranked = attempt.candidates.clone();
    ranked.sort_unstable_by_key(Candidate::rank);
    for candidate in ranked {
        let standing = Standing {
            tier: candidate.tier,
            score: candidate.score(),
            assigned: candidate.assigned,
            capacity: candidate.free,
        };
        let verdict = match attempt.shares.binary_search_by_key(&candidate.position, |share| share.position) {
            Ok(at) => {
                Verdict::Chosen { standing, weight: attempt.shares[at].weight, replicas: attempt.shares[at].replicas }
            }
            Err(_) => Verdict::NotChosen(standing),
        };
        verdicts.push((name_at(candidate.position), verdict));
    }
    for (position, rejection) in &attempt.rejected {
        verdicts.push((name_at(*position), Verdict::Rejected(rejection.to_string())));
    }
    let problem = attempt.problem.as_ref().map(|problem| problem.message.clone());
    TermReport { name: attempt.term.into(), problem, verdicts }
}
