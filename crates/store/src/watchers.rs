//! Who is to hear of a change.

use std::collections::HashMap;
use std::sync::Arc;

use warren_meta::{ClusterName, Resource, SmolStr};

use crate::inbox::Inbox;
use crate::{Event, Scope};

type Inboxes = HashMap<usize, Arc<Inbox>>;
type Collection = (Option<ClusterName>, Resource);
/// A scope's namespace and name. `None` is any.
type NameFilter = (Option<SmolStr>, Option<SmolStr>);

/// Found by key, so a write costs nothing for the watchers that it does not concern.
#[derive(Default)]
pub(crate) struct Watchers {
    by_key: HashMap<Collection, HashMap<NameFilter, Inboxes>>,
    of_everything: Inboxes,
    /// Scopes that cover several identities, which are rare.
    of_any_identity: usize,
}

fn split(scope: &Scope) -> (Collection, NameFilter) {
    let Scope { cluster, resource, namespace, name } = scope.clone();
    ((cluster, resource), (namespace, name))
}

impl Watchers {
    pub fn add(&mut self, scopes: &[Scope], inbox: &Arc<Inbox>) {
        let id = Arc::as_ptr(inbox).addr();
        if scopes.is_empty() {
            self.of_everything.insert(id, Arc::clone(inbox));
        }
        for scope in scopes {
            self.of_any_identity += usize::from(scope.resource.has_any_identity());
            let (collection, filter) = split(scope);
            self.by_key.entry(collection).or_default().entry(filter).or_default().insert(id, Arc::clone(inbox));
        }
    }

    pub fn remove(&mut self, scopes: &[Scope], inbox: &Arc<Inbox>) {
        let id = Arc::as_ptr(inbox).addr();
        self.of_everything.remove(&id);
        self.of_any_identity -= scopes.iter().filter(|scope| scope.resource.has_any_identity()).count();
        for (collection, filter) in scopes.iter().map(split) {
            let Some(by_filter) = self.by_key.get_mut(&collection) else { continue };
            if by_filter.get_mut(&filter).is_some_and(|inboxes| inboxes.remove(&id).is_some() && inboxes.is_empty()) {
                by_filter.remove(&filter);
            }
            if by_filter.is_empty() {
                self.by_key.remove(&collection);
            }
        }
    }

    pub fn deliver(&self, event: &Arc<Event>) {
        let key = event.key();
        self.of_everything.values().for_each(|inbox| inbox.deliver(event));
        let any = (self.of_any_identity > 0).then(|| (None, key.resource.with_any_identity()));
        for collection in
            [Some(key.cluster.clone()), None].map(|cluster| (cluster, key.resource.clone())).into_iter().chain(any)
        {
            let Some(by_filter) = self.by_key.get(&collection) else { continue };
            for namespace in [Some(&key.namespace), None] {
                for name in [Some(&key.name), None] {
                    let inboxes = by_filter.get(&(namespace.cloned(), name.cloned()));
                    inboxes.into_iter().flat_map(Inboxes::values).for_each(|inbox| inbox.deliver(event));
                }
            }
        }
    }

    pub fn all(&self) -> impl Iterator<Item = &Arc<Inbox>> {
        self.by_key.values().flat_map(HashMap::values).chain([&self.of_everything]).flat_map(Inboxes::values)
    }
}
