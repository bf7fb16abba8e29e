//! Why a cluster cannot take a binding.

use std::collections::BTreeSet;
use std::fmt::{self, Display};

use jiff::Timestamp;

use super::surroundings::Surroundings;
use crate::fleet::{KindHash, Member};
use crate::grace;
use crate::kinds::binding::{ResourceBinding, WorkloadGroups};
use crate::kinds::placement::{Placement, SpreadField};
use crate::strategy::spread_field;
use crate::tolerations::tolerated_until;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Rejection<'a> {
    Affinity,
    Terminating,
    Evicting,
    MissingField(&'a str),
    KindNotServed,
    Taint(&'a str),
    WorkloadAffinity,
    WorkloadAntiAffinity,
}

impl Display for Rejection<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Affinity => f.write_str("not selected by the affinity"),
            Self::Terminating => f.write_str("being deleted"),
            Self::Evicting => f.write_str("evicting this workload"),
            Self::MissingField(field) => write!(f, "without a {field} to spread over"),
            Self::KindNotServed => f.write_str("not serving the kind"),
            Self::Taint(key) => write!(f, "tainted with {key}"),
            Self::WorkloadAffinity => f.write_str("not running the workload's affinity group"),
            Self::WorkloadAntiAffinity => f.write_str("running the workload's anti-affinity group"),
        }
    }
}

/// The tests that are the same for all affinity terms.
pub(super) struct Filter<'a> {
    placement: &'a Placement,
    kind: KindHash,
    now: Timestamp,
    evicting: BTreeSet<&'a str>,
    /// The clusters that run all placed workloads of the affinity group, if there is one.
    with_group: Option<BTreeSet<&'a str>>,
    with_rivals: BTreeSet<&'a str>,
}

impl<'a> Filter<'a> {
    pub fn new(binding: &'a ResourceBinding, placement: &'a Placement, around: &Surroundings<'a>) -> Self {
        let spec = &binding.spec;
        let together = clusters_of_group(binding, around.neighbours, |groups| &groups.affinity_group);
        let apart = clusters_of_group(binding, around.neighbours, |groups| &groups.anti_affinity_group);
        // A task outlasts its grace period only if the workload has nowhere to go, and then it may come back.
        let evictions = spec.graceful_eviction_tasks.iter().filter(|task| !grace::is_over(task, around.now));
        Self {
            placement,
            kind: KindHash::of(&spec.resource.api_version, &spec.resource.kind),
            now: around.now,
            evicting: evictions.map(|task| task.from_cluster.as_str()).collect(),
            with_group: together.into_iter().reduce(|common, next| &common & &next),
            with_rivals: apart.into_iter().flatten().collect(),
        }
    }

    pub fn rejection(&self, member: &'a Member, is_target: bool) -> Option<Rejection<'a>> {
        if member.is_terminating {
            return Some(Rejection::Terminating);
        }
        if self.evicting.contains(member.name()) {
            return Some(Rejection::Evicting);
        }
        if let Some(field) =
            self.placement.spread_constraints.iter().map(spread_field).find(|field| lacks(member, field))
        {
            return Some(Rejection::MissingField(field.as_str()));
        }
        // A copy that exists is not given up because its member is unwell, or a neighbour has moved.
        if is_target {
            return None;
        }
        if !member.serves(self.kind) {
            return Some(Rejection::KindNotServed);
        }
        // A toleration that has run out admits nothing, or an evicted workload would come back to be evicted again.
        for taint in &member.taints {
            if tolerated_until(taint, &self.placement.cluster_tolerations).is_some_and(|end| end <= self.now) {
                return Some(Rejection::Taint(&taint.key));
            }
        }
        if self.with_group.as_ref().is_some_and(|clusters| !clusters.contains(member.name())) {
            return Some(Rejection::WorkloadAffinity);
        }
        self.with_rivals.contains(member.name()).then_some(Rejection::WorkloadAntiAffinity)
    }
}

fn lacks(member: &Member, field: &SpreadField) -> bool {
    match field {
        SpreadField::Region => member.region.is_empty(),
        SpreadField::Zone => member.zones.is_empty(),
        SpreadField::Provider => member.provider.is_empty(),
        SpreadField::Cluster | SpreadField::Other(_) => false,
    }
}

/// Returns the clusters of each other binding that is in the same group and has been placed.
fn clusters_of_group<'a>(
    binding: &'a ResourceBinding,
    neighbours: &[&'a ResourceBinding],
    group: fn(&WorkloadGroups) -> &String,
) -> Vec<BTreeSet<&'a str>> {
    let group_of = |binding: &'a ResourceBinding| binding.spec.workload_affinity_groups.as_ref().map(group);
    let Some(own) = group_of(binding).filter(|own| !own.is_empty()) else { return Vec::new() };
    let mut found = Vec::new();
    for &other in neighbours {
        let is_other =
            other.metadata.namespace == binding.metadata.namespace && other.metadata.name != binding.metadata.name;
        if is_other && group_of(other) == Some(own) && !other.spec.clusters.is_empty() {
            found.push(other.spec.clusters.iter().map(|target| target.name.as_str()).collect());
        }
    }
    found
}
