//! Shows a quota's use in its status. Admission enforces the limits, and needs this only to give back amounts.

use std::collections::BTreeMap;

use warren_admission::quota::amounts::measuring;
use warren_admission::quota::{Quota, counting};
use warren_apis::k8s::core::{ResourceQuota, ResourceQuotaStatus};
use warren_apis::workloads::usage::{Amounts, Measured};
use warren_meta::well_known::resources::RESOURCE_QUOTAS;
use warren_meta::{Key, Result, Status};
use warren_store::Record;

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
        for term in measuring(cluster.across_clusters(), change.key()) {
            wakes.all(Audience::Term(cluster.name().clone(), term));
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
        let Some(amounts) = add_up(context, record, namespace) else { return Ok(Next::Again) };
        let mut used: BTreeMap<_, _> = quota.spec.hard.keys().map(|name| (name.clone(), as_quantity(0))).collect();
        used.extend(amounts.into_iter().map(|(name, sum)| (name, sum.to_string())));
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

/// How far the sum over a quota's objects has come.
#[derive(Clone, Default)]
struct Progress {
    /// A write that uses more changes the quota. So while this stays the same, the sum can only be too high.
    quota_version: u64,
    after: Option<Key>,
    sums: Amounts,
}

/// Returns `None` if the turn ends first.
fn add_up(context: &mut Context<'_>, record: &Record, namespace: Option<&str>) -> Option<Amounts> {
    let (cluster, quota) = (context.cluster, Quota::of(record));
    let resumed = context.resumed::<Progress>().filter(|progress| progress.quota_version == record.version());
    let Progress { after, mut sums, .. } = resumed.unwrap_or_default();
    let mut resources =
        Vec::from_iter(quota.amounts.kinds().into_iter().filter_map(|kind| cluster.bound_built_in(&kind.resource())));
    resources.sort();
    let mut last = after.as_ref();
    for object in cluster.list_after(resources.iter(), namespace, after.as_ref()) {
        // Each object is compared with all that the quota says, which is much quicker than parsing that.
        if !context.has_time_for(object.size() + record.size() / 8) {
            context.pause(Progress { quota_version: record.version(), after: last.cloned(), sums });
            return None;
        }
        if let Some(kind) = Measured::of(&object.key().resource) {
            quota.amounts.add(&mut sums, kind, object);
        }
        last = Some(object.key());
    }
    Some(sums)
}

fn as_quantity(count: usize) -> String {
    let suffix = [(1_000_000, "M"), (1000, "k")].into_iter().find(|(unit, _)| count > 0 && count.is_multiple_of(*unit));
    suffix.map_or_else(|| count.to_string(), |(unit, suffix)| format!("{}{suffix}", count / unit))
}
