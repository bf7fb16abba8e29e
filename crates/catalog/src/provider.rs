//! What a provider's workspace still has to say about a bound resource, also once its export is gone.

use warren_meta::ClusterName;
use warren_meta::Resource;
use warren_meta::well_known::resources::{
    API_EXPORTS, MUTATING_POLICY_BINDINGS, MUTATING_WEBHOOKS, VALIDATING_POLICY_BINDINGS, VALIDATING_WEBHOOKS,
};
use warren_store::{Loaded, Snapshot};

use crate::{Binding, LogicalCluster, Phase};

/// The objects that put a workspace's webhooks and policies into force.
pub static ADMISSION_CONFIGURATIONS: [&Resource; 4] =
    [&MUTATING_POLICY_BINDINGS, &MUTATING_WEBHOOKS, &VALIDATING_POLICY_BINDINGS, &VALIDATING_WEBHOOKS];

pub struct Provider<'a> {
    /// The workspace whose webhooks and policies apply, if this shard has all of them.
    pub cluster: Option<&'a ClusterName>,
    pub has_withdrawn: bool,
    /// What used to restrict the resource, and can no longer be applied.
    pub lost_restriction: Option<&'static str>,
}

impl Binding {
    /// `consumer` is the binding's own cluster.
    pub fn provider(&self, state: &Snapshot, consumer: &ClusterName) -> Loaded<Provider<'_>> {
        let has_withdrawn = self.export(state)?.is_none();
        let cluster = match &self.export_cluster {
            Some(cluster) if cluster == consumer || is_whole(state, cluster)? => Some(cluster),
            _ => None,
        };
        let lost_restriction = if has_withdrawn && self.had_ceiling {
            Some("maximal permission policy")
        } else {
            (cluster.is_none() && self.has_provider_admission).then_some("webhooks and admission policies")
        };
        Ok(Provider { cluster, has_withdrawn, lost_restriction })
    }
}

/// A workspace that is being deleted keeps its content only for its terminators, and other shards get a workspace's
/// configurations only while it has an export.
fn is_whole(state: &Snapshot, cluster: &ClusterName) -> Loaded<bool> {
    Ok(LogicalCluster::record(state, cluster)?.is_some_and(|record| {
        let logical = LogicalCluster::of(record);
        (logical.phase != Phase::Deleting || !logical.terminators.is_empty())
            && (!record.is_mirror() || state.count(cluster, &API_EXPORTS) > 0)
    }))
}
