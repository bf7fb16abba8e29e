//! From the attempts at each term to a decision.

use warren_apis::typed::Problem;

use super::attempt::Attempt;
use super::reasons::{self, problem};
use super::request::Request;
use super::surroundings::Surroundings;
use super::terms::Terms;
use crate::fleet::Fleet;
use crate::kinds::binding::{BindingSpec, ResourceBinding, TargetCluster};
use crate::kinds::quota::FederatedResourceQuota;
use crate::quota::{self, Usage};

#[derive(Debug, Clone, PartialEq)]
pub struct Decision {
    /// The new `spec.clusters`. With a problem, these are the last ones, less any that were deleted or that the policy
    /// no longer selects.
    pub clusters: Vec<TargetCluster>,
    /// The term of `clusterAffinities` that is in use.
    pub affinity_name: String,
    pub problem: Option<Problem>,
}

/// Returns where the binding would go if it were scheduled now.
pub fn decide(binding: &ResourceBinding, around: &Surroundings) -> Decision {
    decide_in_place_of(&binding.spec, binding, around, &mut |_| {})
}

/// The quotas count `stored` so far. `observe` sees each term's attempt.
pub(super) fn decide_in_place_of(
    stored: &BindingSpec,
    binding: &ResourceBinding,
    around: &Surroundings,
    observe: &mut dyn FnMut(&Attempt),
) -> Decision {
    let failed = |clusters, problem| Decision {
        clusters,
        affinity_name: binding.status.scheduler_observing_affinity_name.clone(),
        problem: Some(problem),
    };
    let request = match Request::new(binding, around) {
        Ok(request) => request,
        Err(status) => return failed(binding.spec.clusters.clone(), problem(reasons::SCHEDULER_ERROR, status.message)),
    };
    let decision = first_that_works(&request, observe).and_then(|decision| {
        check_quotas(stored, &binding.spec, &decision.clusters, around.quotas)?;
        Ok(decision)
    });
    decision
        .unwrap_or_else(|problem| failed(still_wanted(&binding.spec.clusters, &request.terms, around.fleet), problem))
}

/// Returns where a binding would go after the evictions that tell it from `stored`.
pub(crate) fn decide_after_eviction(
    stored: &BindingSpec,
    evicted: &ResourceBinding,
    around: &Surroundings,
) -> Decision {
    decide_in_place_of(stored, evicted, around, &mut |_| {})
}

/// If no term works, the problem is that of the first one tried.
fn first_that_works(request: &Request, observe: &mut dyn FnMut(&Attempt)) -> Result<Decision, Problem> {
    let last_used = if request.is_fresh { "" } else { &request.binding.status.scheduler_observing_affinity_name };
    let mut first_problem = None;
    for term in request.terms.starting_at(last_used) {
        let attempt = Attempt::run(request, term);
        observe(&attempt);
        match attempt.problem {
            None => {
                return Ok(Decision {
                    clusters: attempt.targets(request),
                    affinity_name: term.name.into(),
                    problem: None,
                });
            }
            Some(problem) => first_problem.get_or_insert(problem),
        };
    }
    Err(first_problem.expect("there is always a term"))
}

fn check_quotas(
    stored: &BindingSpec,
    spec: &BindingSpec,
    clusters: &[TargetCluster],
    quotas: &[FederatedResourceQuota],
) -> Result<(), Problem> {
    if quotas.is_empty() {
        return Ok(());
    }
    let unreadable = |status: warren_meta::Status| problem(reasons::SCHEDULER_ERROR, status.message);
    let old = Usage::of(stored).map_err(unreadable)?;
    let new = Usage::on(clusters, spec).map_err(unreadable)?;
    quota::admit(quotas, &old, &new).map_err(|message| problem(reasons::QUOTA_EXCEEDED, message))
}

fn still_wanted(targets: &[TargetCluster], terms: &Terms, fleet: &Fleet) -> Vec<TargetCluster> {
    targets.iter().filter(|target| terms.still_want(&target.name, fleet)).cloned().collect()
}
