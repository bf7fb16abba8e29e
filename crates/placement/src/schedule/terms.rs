//! A placement's groups of clusters, in the order in which they are tried.

use warren_meta::Result;

use crate::affinity::Affinity;
use crate::fleet::{Fleet, Member};
use crate::kinds::placement::Placement;
use crate::shape::Shape;

/// A placement without `clusterAffinities` has one term, without a name.
pub(super) struct Terms<'a>(Vec<Term<'a>>);

pub(super) struct Term<'a> {
    pub name: &'a str,
    /// The term's own affinity, and then those of its overflow.
    tiers: Vec<Affinity<'a>>,
}

impl<'a> Terms<'a> {
    pub fn compile(placement: &'a Placement, shape: Shape) -> Result<Self> {
        if placement.cluster_affinity.is_some() || placement.cluster_affinities.is_empty() {
            let affinity = placement.cluster_affinity.as_ref().map(Affinity::compile).transpose()?;
            return Ok(Self(vec![Term { name: "", tiers: vec![affinity.unwrap_or_default()] }]));
        }
        let mut terms = Vec::new();
        for term in &placement.cluster_affinities {
            let mut tiers = vec![Affinity::compile(&term.affinity)?];
            // An object takes no room, so it never overflows.
            if shape != Shape::Object {
                for overflow in &term.overflow_affinities {
                    tiers.push(Affinity::compile(&overflow.affinity)?);
                }
            }
            terms.push(Term { name: &term.affinity_name, tiers });
        }
        Ok(Self(terms))
    }

    /// Returns all terms if none has that name.
    pub fn starting_at(&self, name: &str) -> &[Term<'a>] {
        &self.0[self.0.iter().position(|term| term.name == name).unwrap_or(0)..]
    }

    /// Says whether the cluster still exists, and some term selects it.
    pub fn still_want(&self, cluster: &str, fleet: &Fleet) -> bool {
        fleet
            .get(cluster)
            .is_some_and(|member| !member.is_terminating && self.0.iter().any(|term| term.tier_of(member).is_some()))
    }
}

impl Term<'_> {
    /// Returns 0 for a cluster of the term itself, and higher numbers for those of its overflow.
    pub fn tier_of(&self, member: &Member) -> Option<usize> {
        self.tiers.iter().position(|affinity| affinity.matches(member))
    }
}
