//! Where a durable revision becomes visible: to readers, in the history and to watchers, all at once.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use arc_swap::ArcSwap;
use parking_lot::Mutex;
use tokio::sync::watch;
use warren_meta::{ClusterName, Key, Resource, SmolStr};

use crate::history::{History, Retention};
use crate::inbox::Inbox;
use crate::ledger::Ledger;
use crate::pages::PagedStates;
use crate::{Draft, Event, Options, Scope, Snapshot};

const AGING_INTERVAL: Duration = Duration::from_millis(500);

pub(crate) struct Hub {
    snapshot: ArcSwap<Snapshot>,
    shared: Mutex<Shared>,
    pub ledger: Mutex<Ledger>,
    pub paged: Mutex<PagedStates>,
    retention: Retention,
    version: watch::Sender<u64>,
}

struct Shared {
    history: History,
    watchers: Watchers,
}

/// The next revision, while its changes are applied.
pub(crate) struct Revision {
    state: Snapshot,
    events: Vec<Arc<Event>>,
    at: Instant,
}

impl Revision {
    pub fn put(&mut self, draft: Draft, version: u64) {
        let record = draft.committed(version);
        let previous = self.state.put(&record, version).unwrap();
        self.events.push(Arc::new(Event { version, current: Some(record), previous, at: self.at }));
    }

    pub fn delete(&mut self, key: &Key, version: u64) {
        if let previous @ Some(_) = self.state.remove(key, version).unwrap() {
            self.events.push(Arc::new(Event { version, current: None, previous, at: self.at }));
        }
    }
}

impl Hub {
    pub fn start(loaded: Snapshot, options: &Options) -> Arc<Self> {
        let shared = Shared { history: History::starting_at(loaded.version()), watchers: Watchers::default() };
        let hub = Arc::new(Self {
            shared: Mutex::new(shared),
            ledger: Mutex::new(Ledger::new(options, &loaded)),
            paged: Mutex::default(),
            retention: options.retention(),
            version: watch::Sender::new(loaded.version()),
            snapshot: ArcSwap::from_pointee(loaded),
        });
        tokio::spawn(Self::age_history(Arc::downgrade(&hub)));
        hub
    }

    /// Has every watch or list at one of these versions expire.
    pub fn skip(&self, versions: Range<u64>) {
        self.shared.lock().history.skip(versions);
    }

    /// Trims the history while nothing is written.
    async fn age_history(hub: Weak<Self>) {
        loop {
            tokio::time::sleep(AGING_INTERVAL).await;
            let Some(hub) = hub.upgrade() else { return };
            let retention = hub.retention_for(&hub.ledger.lock());
            let mut shared = hub.shared.lock();
            let (dropped, floor) = (shared.history.trim(retention), shared.history.floor());
            drop(shared);
            let expired = hub.paged.lock().expire(floor);
            drop((dropped, expired));
            let mut ledger = hub.ledger.lock();
            ledger.replaced.release(floor);
            ledger.report();
        }
    }

    fn retention_for(&self, ledger: &Ledger) -> Retention {
        if ledger.replaced.is_scarce() { Retention { bytes: 0, ..self.retention } } else { self.retention }
    }

    pub fn snapshot(&self) -> Arc<Snapshot> {
        self.snapshot.load_full()
    }

    pub async fn reach(&self, version: u64) {
        // The sender is `self`'s own, so this cannot fail.
        let _ = self.version.subscribe().wait_for(|reached| *reached >= version).await;
    }

    /// Only the backend's one writer may begin and publish.
    pub fn begin(&self) -> Revision {
        Revision { state: Snapshot::clone(&self.snapshot.load()), events: Vec::new(), at: Instant::now() }
    }

    pub fn publish(&self, Revision { mut state, events, .. }: Revision, version: u64) -> Vec<Arc<Event>> {
        state.set_version(version);
        let mut ledger = self.ledger.lock();
        ledger.record(&state, &events);
        let mut shared = self.shared.lock();
        let replaced = self.snapshot.swap(Arc::new(state));
        for event in &events {
            shared.history.push(Arc::clone(event));
            shared.watchers.deliver(event);
        }
        let (dropped, floor) = (shared.history.trim(self.retention_for(&ledger)), shared.history.floor());
        drop(shared);
        self.version.send_replace(version);
        drop((replaced, dropped));
        ledger.replaced.release(floor);
        events
    }

    /// Starts again from a fresh load. What happened in between is unknown, so every watch expires.
    pub fn reset(&self, loaded: Snapshot) {
        let version = loaded.version();
        self.ledger.lock().recount(&loaded);
        let mut shared = self.shared.lock();
        self.snapshot.store(Arc::new(loaded));
        shared.history = History::starting_at(version);
        shared.watchers.all().for_each(|inbox| inbox.fall_behind());
        drop(shared);
        self.version.send_replace(version);
    }

    /// The snapshot with the history that leads to it. No revision is published while `meanwhile` runs.
    pub fn observe(&self, meanwhile: impl FnOnce()) -> (Arc<Snapshot>, History) {
        let shared = self.shared.lock();
        meanwhile();
        (self.snapshot(), shared.history.clone())
    }

    /// Until a revision that is being published has reached its watchers.
    pub fn await_publication(&self) {
        drop(self.shared.lock());
    }

    /// The current version, if `condition` holds while no revision is being published.
    pub fn version_if(&self, condition: impl FnOnce() -> bool) -> Option<u64> {
        let _shared = self.shared.lock();
        condition().then(|| self.snapshot.load().version())
    }

    /// No scopes subscribes to every change. Returns the version after which changes arrive.
    pub fn subscribe(&self, scopes: &[Scope], inbox: &Arc<Inbox>) -> u64 {
        let watchers = &mut self.shared.lock().watchers;
        let id = Arc::as_ptr(inbox).addr();
        if scopes.is_empty() {
            watchers.of_everything.insert(id, Arc::clone(inbox));
        }
        for scope in scopes {
            watchers.of_any_identity += usize::from(scope.resource.has_any_identity());
            let (collection, filter) = split(scope);
            watchers.by_key.entry(collection).or_default().entry(filter).or_default().insert(id, Arc::clone(inbox));
        }
        self.snapshot.load().version()
    }

    pub fn unsubscribe(&self, scopes: &[Scope], inbox: &Arc<Inbox>) {
        let watchers = &mut self.shared.lock().watchers;
        let id = Arc::as_ptr(inbox).addr();
        watchers.of_everything.remove(&id);
        watchers.of_any_identity -= scopes.iter().filter(|scope| scope.resource.has_any_identity()).count();
        for (collection, filter) in scopes.iter().map(split) {
            let Some(by_filter) = watchers.by_key.get_mut(&collection) else { continue };
            if by_filter.get_mut(&filter).is_some_and(|inboxes| inboxes.remove(&id).is_some() && inboxes.is_empty()) {
                by_filter.remove(&filter);
            }
            if by_filter.is_empty() {
                watchers.by_key.remove(&collection);
            }
        }
    }
}

type Inboxes = HashMap<usize, Arc<Inbox>>;
type Collection = (Option<ClusterName>, Resource);
/// A scope's namespace and name. `None` is any.
type NameFilter = (Option<SmolStr>, Option<SmolStr>);

/// Found by key, so a write costs nothing for the watchers that it does not concern.
#[derive(Default)]
struct Watchers {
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
    fn deliver(&self, event: &Arc<Event>) {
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

    fn all(&self) -> impl Iterator<Item = &Arc<Inbox>> {
        self.by_key.values().flat_map(HashMap::values).chain([&self.of_everything]).flat_map(Inboxes::values)
    }
}
