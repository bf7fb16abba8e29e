//! Where a durable revision becomes visible: to readers, in the history and to watchers, all at once.

use std::ops::Range;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use arc_swap::ArcSwap;
use parking_lot::{Mutex, MutexGuard};
use tokio::sync::{Notify, watch};
use warren_meta::{ClusterName, Key};

use crate::history::{History, Retention};
use crate::inbox::Inbox;
use crate::ledger::Ledger;
use crate::opening::Opened;
use crate::pages::PagedStates;
use crate::sleep::{Damage, Holds};
use crate::watchers::Watchers;
use crate::{Event, Hold, Loaded, Options, Pin, Record, Scope, Snapshot};

const AGING_INTERVAL: Duration = Duration::from_millis(500);

pub(crate) struct Hub {
    snapshot: ArcSwap<Snapshot>,
    /// Whoever makes the next snapshot, or pins a cluster, holds this. It is never held across I/O.
    writer: Mutex<()>,
    shared: Mutex<Shared>,
    pub ledger: Mutex<Ledger>,
    pub paged: Mutex<PagedStates>,
    retention: Retention,
    version: watch::Sender<u64>,
    pub damage: Damage,
    /// The clusters that a start found deleted, and whose marks the next checkpoint removes.
    pub gone: Mutex<Vec<ClusterName>>,
    /// This tells the sleeper not to wait for its next round.
    pub memory_is_short: Notify,
}

struct Shared {
    history: History,
    watchers: Watchers,
    holds: Holds,
}

/// The next snapshot, while it is made.
pub(crate) struct Revision<'a> {
    hub: &'a Hub,
    writer: MutexGuard<'a, ()>,
    pub state: Snapshot,
    events: Vec<Arc<Event>>,
    at: Instant,
}

impl Revision<'_> {
    pub fn put(&mut self, record: Arc<Record>) -> Loaded<()> {
        let version = record.version();
        let previous = self.state.put(&record, version)?;
        self.note(previous, Some(record), version);
        Ok(())
    }

    pub fn delete(&mut self, key: &Key, version: u64) -> Loaded<()> {
        let previous = self.state.remove(key, version)?;
        self.note(previous, None, version);
        Ok(())
    }

    /// Puts or deletes in a cluster that may sleep, given what the key has held.
    pub fn replace(&mut self, key: &Key, previous: Option<Arc<Record>>, current: Option<Arc<Record>>, version: u64) {
        self.state.replace(key, previous.as_deref(), current.as_ref(), version);
        self.note(previous, current, version);
    }

    fn note(&mut self, previous: Option<Arc<Record>>, current: Option<Arc<Record>>, version: u64) {
        if previous.is_some() || current.is_some() {
            self.events.push(Arc::new(Event::new(version, previous, current, self.at)));
        }
    }

    /// Makes the changes visible as this version.
    pub fn commit(self, version: u64) -> Vec<Arc<Event>> {
        let Self { hub, writer, mut state, events, .. } = self;
        state.set_version(version);
        let mut ledger = hub.ledger.lock();
        ledger.record(&hub.snapshot.load(), &state, &events);
        let mut shared = hub.shared.lock();
        let replaced = hub.snapshot.swap(Arc::new(state));
        for event in &events {
            shared.history.push(Arc::clone(event));
            shared.watchers.deliver(event);
        }
        shared.holds.record(&events);
        let (dropped, floor) = (shared.history.trim(hub.retention_for(&ledger)), shared.history.floor());
        drop(shared);
        hub.version.send_replace(version);
        drop((writer, replaced, dropped));
        ledger.replaced.release(floor);
        if ledger.excess_of_awake(0) > 0 {
            hub.memory_is_short.notify_one();
        }
        events
    }

    /// Publishes a snapshot with the same version and records, in which these clusters fell asleep or woke.
    pub fn publish<'c>(self, clusters: impl IntoIterator<Item = &'c ClusterName>) {
        let Self { hub, writer, state, .. } = self;
        let before = hub.snapshot();
        let mut ledger = hub.ledger.lock();
        clusters.into_iter().for_each(|cluster| ledger.settle(&before, &state, cluster));
        drop(ledger);
        hub.snapshot.store(Arc::new(state));
        // Freeing a large cluster takes a while.
        drop(writer);
        drop(before);
    }
}

impl Hub {
    pub fn start(Opened { state, damaged, gone }: Opened, options: &Options) -> Arc<Self> {
        let history = History::starting_at(state.version());
        let damage = Damage::default();
        damaged.iter().for_each(|(cluster, why)| drop(damage.note(&state, cluster, why)));
        let hub = Arc::new(Self {
            writer: Mutex::new(()),
            shared: Mutex::new(Shared { history, watchers: Watchers::default(), holds: Holds::default() }),
            ledger: Mutex::new(Ledger::new(options, &state)),
            paged: Mutex::default(),
            retention: options.retention(),
            version: watch::Sender::new(state.version()),
            snapshot: ArcSwap::from_pointee(state),
            damage,
            gone: Mutex::new(gone),
            memory_is_short: Notify::new(),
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

    pub fn writer(&self) -> MutexGuard<'_, ()> {
        self.writer.lock()
    }

    /// Begins the next snapshot. Only the backend's one writer may change records in it.
    pub fn amend(&self) -> Revision<'_> {
        let writer = self.writer();
        Revision {
            hub: self,
            writer,
            state: Snapshot::clone(&self.snapshot.load()),
            events: Vec::new(),
            at: Instant::now(),
        }
    }

    /// Returns `None` if the cluster sleeps.
    pub fn pin(&self, cluster: &ClusterName) -> Option<Pin> {
        let _writer = self.writer();
        let state = self.snapshot.load();
        state.is_awake(cluster).then(|| state.pin(cluster))
    }

    pub fn hold(&self) -> Hold {
        loop {
            // A long read must not keep so much in memory that other clusters cannot wake.
            let (mut state, burden) = (self.snapshot(), self.ledger.lock().awake_if_many());
            burden.iter().for_each(|cluster| Arc::make_mut(&mut state).put_to_sleep(cluster));
            let Shared { history, holds, .. } = &mut *self.shared.lock();
            let version = state.version();
            if history.floor() <= version {
                return holds.begin(state, history.after(version));
            }
        }
    }

    pub fn holds<T>(&self, read: impl FnOnce(&Holds) -> T) -> T {
        read(&self.shared.lock().holds)
    }

    /// Starts again from a fresh load. What happened in between is unknown, so every watch expires.
    pub fn reset(&self, Opened { state, damaged, gone }: Opened) {
        let (_writer, version) = (self.writer(), state.version());
        damaged.iter().for_each(|(cluster, why)| drop(self.damage.note(&state, cluster, why)));
        *self.gone.lock() = gone;
        self.ledger.lock().recount(&state);
        let mut shared = self.shared.lock();
        self.snapshot.store(Arc::new(state));
        (shared.history, shared.holds) = (History::starting_at(version), Holds::default());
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
        let mut shared = self.shared.lock();
        shared.watchers.add(scopes, inbox);
        self.snapshot.load().version()
    }

    pub fn unsubscribe(&self, scopes: &[Scope], inbox: &Arc<Inbox>) {
        self.shared.lock().watchers.remove(scopes, inbox);
    }
}
