//! What a binding's status says of permission claims.

use std::collections::{BTreeSet, HashMap, HashSet};

use warren_apis::kcp::apis::{AnsweredClaim, ApiBinding, AppliedClaim, ClaimState, PermissionClaim};
use warren_apis::typed::{ConditionType, Problem, Reason, encode};
use warren_meta::Resource;

/// A message names this many claims at most.
const MAX_NAMED: usize = 10;

/// Requests are judged by the binding as it is, so an accepted claim is applied at once.
pub(super) fn report_claims(binding: &mut ApiBinding, asked: &[PermissionClaim], time: &str) {
    let ApiBinding { spec, status, .. } = binding;
    // Of equal claims, the first counts.
    let asked_by_key: HashMap<_, _> = asked.iter().rev().map(|claim| (claim.key(), claim)).collect();
    let mut applied = Vec::new();
    let mut unexpected = Vec::new();
    let mut differing = Vec::new();
    for answer in spec.permission_claims.iter().filter(|answer| answer.state == ClaimState::Accepted) {
        let claim = &answer.claim;
        let name = format!("{}.{} (identity {})", claim.resource, claim.group(), encode(&claim.identity_hash));
        let Some(asked) = asked_by_key.get(&claim.key()) else {
            unexpected.push(name);
            continue;
        };
        if let Some(what) = difference(answer, asked) {
            differing.push(format!("{name} has {what}"));
        }
        applied.push(AppliedClaim { claim: claim.clone(), selector: answer.selector.clone() });
    }
    status.applied_permission_claims = applied;
    status.export_permission_claims = asked.to_vec();

    let invalid = if !unexpected.is_empty() {
        let why = "The APIExport makes no such claims; remove them, or correct their identityHash";
        Some(naming(Reason::InvalidPermissionClaims, why, &unexpected))
    } else if !differing.is_empty() {
        Some(naming(Reason::PermissionClaimsMismatch, "Only what both sides allow is granted", &differing))
    } else {
        None
    };
    status.conditions.report(ConditionType::PermissionClaimsApplied, None, time);
    status.conditions.report(ConditionType::PermissionClaimsValid, invalid.as_ref(), time);
    if asked.is_empty() {
        status.conditions.remove(ConditionType::PermissionClaimsAnswered);
    } else {
        let unanswered = unanswered(&spec.permission_claims, asked);
        status.conditions.report(ConditionType::PermissionClaimsAnswered, unanswered.as_ref(), time);
    }
}

fn naming(reason: Reason, why: &str, claims: &[String]) -> Problem {
    Problem::new(reason, format_args!("{why}: {}", claims[..claims.len().min(MAX_NAMED)].join(", ")))
}

fn unanswered(answers: &[AnsweredClaim], asked: &[PermissionClaim]) -> Option<Problem> {
    let answered: HashSet<_> = answers.iter().map(|answer| answer.claim.key()).collect();
    let open = asked.iter().filter(|claim| !answered.contains(&claim.key())).take(MAX_NAMED);
    let open = Vec::from_iter(open.map(|claim| Resource::new(claim.group(), &claim.resource).qualified().to_owned()));
    let why = "The APIExport claims these, which the binding neither accepts nor rejects";
    (!open.is_empty()).then(|| naming(Reason::Unanswered, why, &open))
}

fn difference(accepted: &AnsweredClaim, asked: &PermissionClaim) -> Option<&'static str> {
    let given = BTreeSet::from_iter(accepted.claim.verbs.iter().map(String::as_str));
    let wanted = BTreeSet::from_iter(asked.verbs.iter().map(String::as_str));
    if given != wanted && !given.contains("*") && !wanted.contains("*") {
        return Some("other verbs than the APIExport asks for");
    }
    let is_other = asked.default_selector.as_ref().is_some_and(|default| *default != accepted.selector);
    is_other.then_some("another selector than the APIExport's defaultSelector")
}
