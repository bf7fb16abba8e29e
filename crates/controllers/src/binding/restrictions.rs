//! Notes in a binding's status what its provider restricts it with. Once the provider is gone, admission still knows
//! that it cannot apply that, and refuses what it might have refused.

use serde_json::Value;
use warren_admission::is_reserved_group;
use warren_catalog::{ADMISSION_CONFIGURATIONS, Binding, Export, consumers};
use warren_meta::well_known::resources::API_EXPORTS;
use warren_meta::{ClusterName, Key};
use warren_store::Snapshot;

use crate::conditions::{self, report};
use crate::controller::Changed;

pub(super) fn remember(state: &Snapshot, binding: &mut Value, export: &Export, time: &str) {
    // Every workspace binds root's own exports, which never go. Root's configurations are on every shard.
    let is_in_root = export.cluster == ClusterName::ROOT;
    if export.has_ceiling && !(is_in_root && is_reserved_group(&export.name)) {
        report(binding, Binding::CEILING, None, time);
    } else {
        conditions::remove(binding, Binding::CEILING);
    }
    // It is never taken back, since the deletion of the provider's workspace removes the configurations too.
    if !is_in_root && ADMISSION_CONFIGURATIONS.iter().any(|resource| state.count(&export.cluster, resource, None) > 0) {
        report(binding, Binding::PROVIDER_ADMISSION, None, time);
    }
}

/// Only the first configuration of a kind is news to the consumers.
pub(super) fn wake(state: &Snapshot, change: Changed<'_>, wake: &mut dyn FnMut(&Key)) {
    let key = change.key();
    if change.previous.is_some()
        || !ADMISSION_CONFIGURATIONS.contains(&&key.resource)
        || key.cluster == ClusterName::ROOT
    {
        return;
    }
    if state.list(&key.cluster, &key.resource, None).next().is_some_and(|first| first.key() == key) {
        for export in state.list(&key.cluster, &API_EXPORTS, None) {
            let bindings = consumers(state, &key.cluster, &export.key().name);
            bindings.filter(|binding| !Binding::of(binding).has_provider_admission).for_each(|it| wake(it.key()));
        }
    }
}
