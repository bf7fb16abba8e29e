//! Notes in a binding's status what its provider restricts it with. Once the provider is gone, admission still knows
//! that it cannot apply that, and refuses what it might have refused.

use warren_admission::is_reserved_group;
use warren_apis::typed::{ConditionType, Conditions};
use warren_catalog::{ADMISSION_CONFIGURATIONS, Binding, Export, consumer_term};
use warren_meta::ClusterName;
use warren_meta::well_known::resources::API_EXPORTS;

use crate::audience::Audience;
use crate::cluster::Cluster;
use crate::controller::Changed;
use crate::wakes::Wakes;

pub(super) fn remember(consumer: Cluster<'_>, conditions: &mut Conditions, export: &Export, time: &str) {
    // Every workspace binds root's own exports, which never go. Root's configurations are on every shard.
    let is_in_root = export.cluster == ClusterName::ROOT;
    if export.has_ceiling && !(is_in_root && is_reserved_group(&export.name)) {
        conditions.report(ConditionType::MaximalPermissionPolicyApplies, None, time);
    } else {
        conditions.remove(ConditionType::MaximalPermissionPolicyApplies);
    }
    // This one is never taken back, since the deletion of the provider's workspace removes the configurations too.
    let state = consumer.across_clusters();
    if !is_in_root && ADMISSION_CONFIGURATIONS.iter().any(|resource| state.count(&export.cluster, resource) > 0) {
        conditions.report(ConditionType::ProviderAdmissionApplies, None, time);
    }
}

/// Only the first configuration of a kind is news to the consumers.
pub(super) fn wake(provider: Cluster<'_>, change: Changed<'_>, wakes: &mut Wakes<'_>) {
    let key = change.key();
    if change.previous.is_some()
        || !ADMISSION_CONFIGURATIONS.contains(&&key.resource)
        || key.cluster == ClusterName::ROOT
        || provider.list(&key.resource).next().is_none_or(|first| first.key() != key)
    {
        return;
    }
    wakes.each(provider.all_of(&API_EXPORTS), |export, wakes| {
        let bindings = Audience::Shared(consumer_term(export.cluster.name(), &export.record.key().name));
        wakes.each(bindings, |binding, wakes| {
            if !Binding::of(binding.record).has_provider_admission {
                wakes.key(binding.record.key());
            }
            Ok(())
        });
        Ok(())
    });
}
