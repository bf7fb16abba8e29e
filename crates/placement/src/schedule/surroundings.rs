//! What the caller hands to scheduling.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::capacity::MemberQuota;
use crate::fleet::Fleet;
use crate::kinds::binding::ResourceBinding;
use crate::kinds::quota::FederatedResourceQuota;

/// All that scheduling reads beside the binding.
#[derive(Debug, Clone, Copy)]
pub struct Surroundings<'a> {
    pub fleet: &'a Fleet,
    pub now: Timestamp,
    /// The bindings of the namespace that share a workload affinity group with this one. Any others are ignored.
    pub neighbours: &'a [&'a ResourceBinding],
    /// The FederatedResourceQuotas of the namespace.
    pub quotas: &'a [FederatedResourceQuota],
    /// What members' own ResourceQuotas leave in the namespace, by the cluster's name.
    pub member_quotas: &'a BTreeMap<String, MemberQuota>,
    /// Whether a chosen cluster that gets no replica still gets a copy.
    pub propagates_empty_workloads: bool,
}

impl<'a> Surroundings<'a> {
    pub fn new(fleet: &'a Fleet, now: Timestamp) -> Self {
        static NO_QUOTAS: BTreeMap<String, MemberQuota> = BTreeMap::new();
        Self { fleet, now, neighbours: &[], quotas: &[], member_quotas: &NO_QUOTAS, propagates_empty_workloads: false }
    }
}
