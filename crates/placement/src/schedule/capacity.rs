//! How many more replicas, or sets of components, a member has room for.

use warren_meta::{Result, SmolStr};

use crate::fleet::{Amounts, Grade, Member, left_of};
use crate::kinds::binding::{BindingSpec, ReplicaRequirements};
use crate::kinds::values::ResourceList;
use crate::shape::{Shape, requests};

/// Replicas are 32-bit numbers in every kind. Holding all counts to this keeps their sums and products in range.
pub(super) const MAX_REPLICAS: i64 = i32::MAX as i64;
/// A kubelet's default.
const PODS_PER_NODE: i128 = 110;
const PODS: &str = "pods";

/// What a member's ResourceQuotas leave in one namespace.
#[derive(Debug, Clone, Default)]
pub struct MemberQuota {
    left: Amounts,
}

impl MemberQuota {
    /// Adds a quota by its `status.hard` and `status.used`. One with scopes may not apply, and should be left out.
    pub fn add(&mut self, hard: &ResourceList, used: &ResourceList) {
        for (name, limit) in hard {
            // A Pod's limit is at least its request, so a quota of limits bounds requests too.
            let resource = ["requests.", "limits.", "count/"].iter().find_map(|prefix| name.strip_prefix(prefix));
            let left = left_of(limit, used.get(name));
            let least = self.left.entry(resource.unwrap_or(name).into()).or_insert(left);
            *least = left.min(*least);
        }
    }
}

/// What one unit needs: a replica, or a whole set of components.
#[derive(Default)]
pub(super) struct Demand {
    /// For all Pods of the unit together, with their number under `pods`.
    total: Amounts,
    parts: Vec<Part>,
}

/// Like Pods of a unit.
struct Part {
    pods: i128,
    each: Amounts,
}

impl Demand {
    pub fn of(binding: &BindingSpec) -> Result<Self> {
        let mut demand = Self::default();
        match Shape::of(binding) {
            Shape::Object => {}
            Shape::Replicas => demand.add(1, &binding.replica_requirements)?,
            Shape::Components => {
                for component in binding.components.iter().filter(|component| component.replicas > 0) {
                    demand.add(component.replicas.into(), &component.replica_requirements)?;
                }
            }
        }
        Ok(demand)
    }

    fn add(&mut self, pods: i128, requirements: &Option<ReplicaRequirements>) -> Result<()> {
        let each: Amounts = requests(requirements)?
            .into_iter()
            .map(|(name, amount)| (SmolStr::new(name), amount.thousandths()))
            .collect();
        for (name, amount) in each.iter().chain([(&SmolStr::new(PODS), &1000)]) {
            let total = self.total.entry(name.clone()).or_default();
            *total = total.saturating_add(amount.saturating_mul(pods));
        }
        if !each.is_empty() {
            self.parts.push(Part { pods, each });
        }
        Ok(())
    }

    pub fn capacity(&self, member: &Member, quota: Option<&MemberQuota>) -> i64 {
        let mut units = i128::from(MAX_REPLICAS);
        for (name, needed) in &self.total {
            if !self.is_judged_by_grades(name, member) {
                units = units.min(member.free.get(name).map_or(0, |free| free / needed));
            }
            if let Some(left) = quota.and_then(|quota| quota.left.get(name)) {
                units = units.min(left / needed);
            }
        }
        if let Some(grades) = &member.grades {
            for part in &self.parts {
                units = units.min(grades.iter().map(|grade| part.pods_on(grade)).sum::<i128>() / part.pods);
            }
        }
        units as i64
    }

    /// The grades judge each part alone, so several parts must also fit the member's sum.
    fn is_judged_by_grades(&self, resource: &str, member: &Member) -> bool {
        let first_grade = member.grades.as_ref().and_then(|grades| grades.first());
        self.parts.len() == 1 && resource != PODS && first_grade.is_some_and(|grade| grade.free.contains_key(resource))
    }
}

impl Part {
    fn pods_on(&self, grade: &Grade) -> i128 {
        let by_resource = grade.free.iter().filter_map(|(name, free)| Some(free / self.each.get(name)?));
        by_resource.fold(PODS_PER_NODE, i128::min) * i128::from(grade.nodes)
    }
}
