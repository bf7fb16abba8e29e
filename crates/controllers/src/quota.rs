//! Shows a quota's use in its status. Admission enforces the limit, and does not depend on this.

use std::collections::BTreeMap;

use warren_admission::quota::{Quota, counting};
use warren_apis::k8s::core::{ResourceQuota, ResourceQuotaStatus};
use warren_meta::well_known::resources::RESOURCE_QUOTAS;
use warren_meta::{Key, Result, Status};

use crate::audience::Audience;
use crate::cluster::Cluster;
use crate::context::{Context, edit};
use crate::controller::{Changed, Controller, Next};
use crate::wakes::Wakes;

pub(crate) struct Quotas;

impl Controller for Quotas {
    fn name(&self) -> &'static str {
        "resourcequota"
    }

    fn wake(&self, cluster: Cluster<'_>, change: Changed<'_>, wakes: &mut Wakes<'_>) {
        if change.key().resource == RESOURCE_QUOTAS {
            wakes.key(change.key());
        }
        if change.is_gone || change.previous.is_none() {
            for term in counting(cluster.across_clusters(), change.key()) {
                wakes.all(Audience::Term(cluster.name().clone(), term));
            }
        }
    }

    fn reconcile(&self, context: &mut Context<'_>, key: &Key) -> Result<Next> {
        let cluster = context.cluster;
        let Some(record) = cluster.get(key) else { return Ok(Next::Done) };
        let mut quota = edit::<ResourceQuota>(record)?;
        let enforced = Quota::of(record);
        if let Some(defect) = &enforced.defect {
            return Err(Status::clone(defect));
        }
        let namespace = (!enforced.is_workspace_wide).then_some(key.namespace.as_str());
        // What is not a count of objects, such as CPU, is used by nothing in a workspace.
        let mut used: BTreeMap<_, _> = quota.spec.hard.keys().map(|name| (name.clone(), as_quantity(0))).collect();
        for limit in &enforced.limits {
            let binding = cluster.binding_of(&limit.resource);
            let bound = binding.as_ref().and_then(|(_, binding)| binding.bound(&limit.resource));
            let count = cluster.count(bound.map_or(&limit.resource, |bound| &bound.stored_as), namespace);
            used.insert(limit.name.to_string(), as_quantity(count));
        }
        quota.status = ResourceQuotaStatus { hard: quota.spec.hard.clone(), used };
        context.update(record, &quota)?;
        Ok(Next::Done)
    }
}

fn as_quantity(count: usize) -> String {
    let suffix = [(1_000_000, "M"), (1000, "k")].into_iter().find(|(unit, _)| count > 0 && count.is_multiple_of(*unit));
    suffix.map_or_else(|| count.to_string(), |(unit, suffix)| format!("{}{suffix}", count / unit))
}
