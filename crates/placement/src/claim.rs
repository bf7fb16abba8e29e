//! Which policy claims a template.

mod activation;
mod policy;

use std::cmp::Reverse;

use warren_apis::typed::PartialObject;

pub use self::activation::{fingerprint, waits_for_edit};
pub use self::policy::{Policy, is_claimed, release};
use crate::kinds::propagation::Preemption;
use crate::selectors::Specificity;
use crate::templates::is_template;

#[derive(Debug, Clone, Copy)]
pub enum Claim<'a> {
    /// The policy that has the template keeps it.
    Kept(&'a Policy),
    /// The template had no policy, or one that has gone or no longer selects it.
    Taken(&'a Policy),
    Preempted {
        by: &'a Policy,
        from: &'a Policy,
    },
    /// No policy selects the template. Any claim is [released](release), and the binding and the copies stay.
    Unclaimed,
}

impl<'a> Claim<'a> {
    pub fn policy(self) -> Option<&'a Policy> {
        match self {
            Self::Kept(policy) | Self::Taken(policy) | Self::Preempted { by: policy, .. } => Some(policy),
            Self::Unclaimed => None,
        }
    }
}

/// `policies` are the cluster-wide ones and those of the template's namespace, in any order.
pub fn decide<'a>(template: &PartialObject, policies: impl IntoIterator<Item = &'a Policy>) -> Claim<'a> {
    if !is_template(template) {
        return Claim::Unclaimed;
    }
    let mut matches = Vec::new();
    for policy in policies {
        if !policy.metadata.is_deleting()
            && let Some(specificity) = policy.selectors.specificity(template)
        {
            matches.push((policy, specificity));
        }
    }
    matches.sort_by_key(|&(policy, specificity)| (Reverse((policy.rank(), specificity)), &policy.metadata.name));

    let Some(&(holder, _)) = matches.iter().find(|(policy, _)| policy.has_claimed(&template.metadata)) else {
        return matches.first().map_or(Claim::Unclaimed, |&(policy, _)| Claim::Taken(policy));
    };
    let preemptor = matches.iter().find(|(policy, specificity)| {
        policy.spec.preemption == Some(Preemption::Always)
            && *specificity == Specificity::Name
            && policy.rank() > holder.rank()
    });
    match preemptor {
        Some(&(by, _)) => Claim::Preempted { by, from: holder },
        None => Claim::Kept(holder),
    }
}
