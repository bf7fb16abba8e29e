//! What there is to place.

use warren_apis::Quantity;
use warren_meta::{Result, Status};

use crate::kinds::binding::{BindingSpec, ReplicaRequirements};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shape {
    /// An object without replicas, such as a ConfigMap.
    Object,
    /// A workload of like replicas, which can be divided.
    Replicas,
    /// A workload of components, all of which run in each of its clusters.
    Components,
}

impl Shape {
    pub fn of(binding: &BindingSpec) -> Self {
        // A workload that is scaled to zero still has its requirements.
        let has_replicas = binding.replicas > 0 || binding.replica_requirements.is_some();
        match binding.components.len() {
            0 | 1 if has_replicas => Self::Replicas,
            0 => Self::Object,
            _ => Self::Components,
        }
    }
}

/// Returns the amounts above zero that one replica requests.
pub(crate) fn requests(requirements: &Option<ReplicaRequirements>) -> Result<Vec<(&str, Quantity)>> {
    let mut requests = Vec::new();
    for (name, text) in requirements.iter().flat_map(|requirements| &requirements.resource_request) {
        let unreadable = |why| Status::bad_request(format_args!("the request for {name} cannot be read: {why}"));
        let amount = text.parse().map_err(unreadable)?;
        if amount.thousandths() > 0 {
            requests.push((name.as_str(), amount));
        }
    }
    Ok(requests)
}
