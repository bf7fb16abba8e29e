//! What bindings count against a FederatedResourceQuota.

use std::collections::BTreeMap;

use warren_apis::Quantity;
use warren_meta::Result;

use crate::kinds::binding::{BindingSpec, ReplicaRequirements, TargetCluster};
use crate::kinds::quota::FederatedResourceQuota;
use crate::kinds::values::ResourceList;
use crate::shape::{Shape, requests};

/// Karmada's clients recognize a refusal by these words.
const DENIED: &str = r#"admission webhook "resourcebinding.karmada.io" denied the request"#;

/// What workloads request in all their clusters together.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Usage(BTreeMap<String, Quantity>);

impl Usage {
    pub fn of(binding: &BindingSpec) -> Result<Self> {
        Self::on(&binding.clusters, binding)
    }

    /// Returns what the binding would use on these clusters.
    pub(crate) fn on(clusters: &[TargetCluster], binding: &BindingSpec) -> Result<Self> {
        let mut usage = Self::default();
        if Shape::of(binding) == Shape::Components {
            for component in &binding.components {
                let replicas = component.replicas.saturating_mul(clusters.len() as i64);
                usage.add_replicas(&component.replica_requirements, replicas)?;
            }
        } else {
            let replicas = clusters.iter().map(|target| target.replicas).fold(0, i64::saturating_add);
            usage.add_replicas(&binding.replica_requirements, replicas)?;
        }
        Ok(usage)
    }

    pub fn add(&mut self, other: &Self) {
        for (name, amount) in &other.0 {
            self.add_amount(name, *amount);
        }
    }

    /// Returns the amounts that the quota limits, as its `status.overallUsed` has them.
    pub fn limited_by(&self, quota: &FederatedResourceQuota) -> ResourceList {
        quota.spec.overall.keys().map(|name| (name.clone(), self.counted_as(name).into())).collect()
    }

    fn add_replicas(&mut self, requirements: &Option<ReplicaRequirements>, replicas: i64) -> Result<()> {
        for (name, request) in requests(requirements)? {
            self.add_amount(name, times(request, replicas));
        }
        Ok(())
    }

    fn add_amount(&mut self, name: &str, amount: Quantity) {
        let sum = self.0.entry(name.into()).or_default();
        *sum = sum.plus(amount);
    }

    /// As in a ResourceQuota, `cpu` and `requests.cpu` mean the same.
    fn counted_as(&self, limit: &str) -> Quantity {
        self.0.get(limit.strip_prefix("requests.").unwrap_or(limit)).copied().unwrap_or_default()
    }
}

/// Refuses a change of a binding that would take its namespace past a quota. What does not grow is never refused, so a
/// namespace that is over its quota can shrink. Each quota's `status.overallUsed` must include `old`.
pub fn admit(quotas: &[FederatedResourceQuota], old: &Usage, new: &Usage) -> Result<(), String> {
    for quota in quotas {
        for (name, limit) in &quota.spec.overall {
            let growth = new.counted_as(name).minus(old.counted_as(name));
            if growth.thousandths() <= 0 {
                continue;
            }
            let subject = format!("FederatedResourceQuota({}/{})", quota.metadata.namespace, quota.metadata.name);
            let used = quota.status.overall_used.get(name).cloned().unwrap_or_default();
            let (Ok(limit), Ok(used)) = (limit.parse(), used.parse()) else {
                return Err(format!("{DENIED}: {subject} has an amount of {name} that cannot be read"));
            };
            let wanted = used.plus(growth);
            if wanted.exceeds(limit) {
                return Err(format!("{DENIED}: {subject} allows {limit} of {name}, and {wanted} would be in use"));
            }
        }
    }
    Ok(())
}

/// Multiplies by doubling, since only a sum keeps the notation.
fn times(mut amount: Quantity, mut count: i64) -> Quantity {
    let mut product = Quantity::default();
    while count > 0 {
        if count % 2 == 1 {
            product = product.plus(amount);
        }
        amount = amount.plus(amount);
        count /= 2;
    }
    product
}
