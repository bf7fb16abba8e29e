//! Which changes concern a watch. It tells without opening a cluster, so that the others wake nothing.

use std::sync::Arc;

use warren_catalog::{Binding, LogicalCluster, View, consumer_term};
use warren_meta::well_known::resources::API_BINDINGS;
use warren_store::{Event, Scope};

use super::{Watcher, closes};
use crate::selection::Selection;

impl Watcher {
    /// A watch across clusters gets every change of a LogicalCluster, and most of those are of no concern to it.
    pub(super) fn is_concerned_by(&self, change: &Arc<Event>) -> bool {
        let is_followed = |scope: &Scope| scope.cluster.is_some() && scope.contains(change.key());
        self.may_send(change) || self.changes.added_scopes().iter().any(is_followed) || closes(change)
    }

    /// Whether the change may make an event, as far as can be told without any cluster's content.
    pub(super) fn may_send(&self, change: &Event) -> bool {
        let key = change.key();
        match &self.flat_namespaces {
            Some(namespaces) => namespaces.may_follow_from(&self.registry.store.snapshot(), key),
            None => self.selection.scope.contains(key) && !self.is_of_stranger(change),
        }
    }

    /// Whether the change is in a cluster that the view has nothing to do with. A provider's watch on a claimed
    /// resource gets those of all tenants, and they must wake neither the provider nor the tenant.
    fn is_of_stranger(&self, change: &Event) -> bool {
        let Selection { view, api, scope, .. } = &self.selection;
        let mut records = change.previous.iter().chain(&change.current);
        match view {
            _ if scope.cluster.is_some() => false,
            View::Export { export, .. } if api.is_claimed => {
                let consumers = consumer_term(&export.cluster, &export.name);
                !records.any(|record| view.has_marked(api, record) == Some(true))
                    && !self.registry.store.snapshot().has_term(&change.key().cluster, consumers)
            }
            View::Export { export, .. } if scope.resource == API_BINDINGS => {
                !records.any(|binding| Binding::of(binding).is_to(export))
            }
            View::Lifecycle { hook, .. } => !records.any(|logical| hook.is_due_in(&LogicalCluster::of(logical))),
            _ => false,
        }
    }
}
