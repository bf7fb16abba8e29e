//! The loop: from the store's changes to the queue, and from the queue to transactions.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use tokio::time::{Instant, sleep_until};
use warren_catalog::LogicalCluster;
use warren_fairness::Queue;
use warren_meta::{ClusterName, Key, Status};
use warren_registry::{Epoch, Plan, PlanError};
use warren_store::{Event, Expired, Record, Snapshot, Store, Watch};

use crate::backlog::Backlog;
use crate::cluster::Cluster;
use crate::context::Context;
use crate::controller::{Changed, Controller, Next};
use crate::metrics;

/// Transactions that wait for the store at once. Enough to fill its batches, few enough not to crowd out requests.
const MAX_IN_FLIGHT: usize = 64;
/// The same for their changes: two batches. A request's write waits behind them all.
const MAX_CHANGES_IN_FLIGHT: usize = 250;
/// New rows share pages and old ones are scattered, so an erasure keeps the store as long as this many more changes.
const ERASURE_SURCHARGE: usize = 7;
const RECONCILES_PER_SNAPSHOT: usize = 32;
/// While new work never runs out, one cluster is still looked over after this many reconciles.
const RECONCILES_PER_LOOK: usize = 512;

/// A reconcile that met an unreadable object is woken if its own object is repaired. For the sake of any other object,
/// it is also tried again after this time.
const UNREADABLE_RETRY: Duration = Duration::from_secs(10 * 60);

/// A controller's place in the list, and one of its keys.
type Item = (usize, Key);

/// A reconcile whose transaction has been answered.
struct Committed {
    item: Item,
    next: Next,
    /// What the transaction has added to `changes_in_flight`.
    changes: usize,
    outcome: Result<(), PlanError>,
}

pub(crate) struct Loop {
    store: Store,
    controllers: Vec<Box<dyn Controller>>,
    epoch: Epoch,
    changes: Watch,
    queue: Queue<Item>,
    in_flight: FuturesUnordered<LocalBoxFuture<'static, Committed>>,
    changes_in_flight: usize,
    /// The clusters in which a controller that takes turns has a transaction in flight, and who waits for it.
    waiting_for_turn: HashMap<ClusterName, Vec<Item>>,
    /// The clusters yet to be looked over since the start. New work goes first.
    unseen: Vec<ClusterName>,
    reconciles_since_look: usize,
}

impl Loop {
    pub fn new(store: Store, controllers: Vec<Box<dyn Controller>>, epoch: Epoch) -> Self {
        let state = store.snapshot();
        let paths = store.clone();
        Self {
            changes: store.changes(state.version()),
            unseen: all_clusters(&state),
            queue: Queue::new(usize::MAX, move |cluster| LogicalCluster::path_of(&paths.snapshot(), cluster)),
            changes_in_flight: 0,
            reconciles_since_look: 0,
            in_flight: FuturesUnordered::new(),
            waiting_for_turn: HashMap::new(),
            store,
            controllers,
            epoch,
        }
    }

    /// Runs until the epoch is over.
    pub async fn run(mut self, backlog: &Backlog) {
        while !self.epoch.has_ended(&self.store.snapshot()) {
            self.work();
            let alarm = self.queue.ring_alarms();
            backlog.set(Some((self.queue.unfinished() + self.unseen.len(), self.changes.progress())));
            let has_work = self.has_room() && !(self.queue.is_empty() && self.unseen.is_empty());
            tokio::select! {
                biased;
                Some(committed) = self.in_flight.next() => self.settle(committed),
                changes = self.changes.next() => self.absorb(changes),
                () = tokio::task::yield_now(), if has_work => {}
                () = sleep_until(alarm.unwrap_or_else(Instant::now)), if alarm.is_some() => {}
            }
            while let Some(Some(committed)) = self.in_flight.next().now_or_never() {
                self.settle(committed);
            }
            let changes = self.changes.ready();
            self.absorb(changes);
            // The lease is renewed on this thread, however much work there is.
            tokio::task::coop::consume_budget().await;
        }
    }

    fn has_room(&self) -> bool {
        self.in_flight.len() < MAX_IN_FLIGHT && self.changes_in_flight < MAX_CHANGES_IN_FLIGHT
    }

    fn absorb(&mut self, changes: Result<Vec<Arc<Event>>, Expired>) {
        let state = self.store.snapshot();
        let Ok(changes) = changes else {
            tracing::warn!("the controllers fell behind the history, and look everything over again");
            self.changes = self.store.changes(state.version());
            self.unseen = all_clusters(&state);
            return;
        };
        for event in changes {
            let is_gone = event.current.is_none();
            self.wake(&state, Changed { record: event.record(), previous: event.previous.as_deref(), is_gone });
        }
    }

    fn wake(&mut self, state: &Snapshot, change: Changed<'_>) {
        self.unseen.extend(change.opened_cluster().cloned());
        let cluster = Cluster::new(state, &change.key().cluster);
        for (index, controller) in self.controllers.iter().enumerate() {
            let wake = || controller.wake(cluster, change, &mut |key| self.queue.push((index, key.clone())));
            // The panic is logged. One object must not stop the controllers of all tenants.
            let _ = catch_unwind(AssertUnwindSafe(wake));
        }
    }

    fn work(&mut self) {
        let state = self.store.snapshot();
        if (self.queue.is_empty() || self.reconciles_since_look >= RECONCILES_PER_LOOK)
            && let Some(cluster) = self.unseen.pop()
        {
            self.reconciles_since_look = 0;
            state
                .content(&cluster)
                .for_each(|record| self.wake(&state, Changed { record, previous: None, is_gone: false }));
            self.unseen.shrink_to(self.unseen.len() * 2);
        }
        for _ in 0..RECONCILES_PER_SNAPSHOT {
            let Some(item) = self.has_room().then(|| self.queue.pop()).flatten() else { return };
            self.reconcile(&state, item);
            self.reconciles_since_look += 1;
            // Where cores are short, requests would wait for the kernel to take this one away.
            thread::yield_now();
        }
    }

    fn reconcile(&mut self, state: &Snapshot, item: Item) {
        let controller = &self.controllers[item.0];
        let key = &item.1;
        let cluster = key.cluster.clone();
        if !controller.is_concerned_with(Cluster::new(state, &cluster)) {
            return self.finish(item, &Next::Done);
        }
        if let Some(waiting) = self.waiting_for_turn.get_mut(&key.cluster).filter(|_| controller.takes_turns()) {
            return waiting.push(item);
        }
        let mut context = Context::new(Plan::for_leader(state, &self.epoch), &cluster);
        let started = Instant::now();
        let decided = catch_unwind(AssertUnwindSafe(|| controller.reconcile(&mut context, key)));
        let plan = context.into_plan();
        metrics::WORK.with_label_values(&[controller.name()]).observe(started.elapsed().as_secs_f64());
        match decided.unwrap_or_else(|_| Err(Status::internal("it panicked"))) {
            Err(error) => self.fail(item, &error),
            Ok(next) if plan.is_empty() => self.finish(item, &next),
            Ok(next) => {
                if controller.takes_turns() {
                    self.waiting_for_turn.insert(key.cluster.clone(), Vec::new());
                }
                let changes = plan.len() + plan.erased * ERASURE_SURCHARGE;
                let outcome = plan.commit(&self.store);
                self.changes_in_flight += changes;
                self.in_flight.push(
                    async move { Committed { item, next, changes, outcome: outcome.await.map(drop) } }.boxed_local(),
                );
            }
        }
    }

    fn settle(&mut self, Committed { item, next, changes, outcome }: Committed) {
        self.changes_in_flight -= changes;
        if self.controllers[item.0].takes_turns() {
            let waiting = self.waiting_for_turn.remove(&item.1.cluster).unwrap_or_default();
            waiting.into_iter().for_each(|item| self.finish(item, &Next::Again));
        }
        match outcome {
            Ok(()) => self.finish(item, &next),
            Err(PlanError::Conflict(_) | PlanError::EpochEnded) => self.finish(item, &Next::Again),
            Err(error) => self.fail(item, &error.into()),
        }
    }

    fn finish(&mut self, item: Item, next: &Next) {
        let again = match next {
            Next::Done => None,
            Next::Again => Some(Duration::ZERO),
            Next::After(delay) => Some(*delay),
        };
        self.queue.finish(item, again);
    }

    fn fail(&mut self, item: Item, error: &Status) {
        let controller = self.controllers[item.0].name();
        metrics::RETRIES.with_label_values(&[controller]).inc();
        // The record has logged this itself, once.
        if Record::is_parse_error(error) {
            return self.finish(item, &Next::After(UNREADABLE_RETRY));
        }
        tracing::warn!(controller, key = %item.1, error = error.message, "cannot reconcile");
        self.queue.fail(item);
    }
}

/// Root comes last, and so is looked over first.
fn all_clusters(state: &Snapshot) -> Vec<ClusterName> {
    state.clusters().filter(|cluster| **cluster != ClusterName::ROOT).cloned().chain([ClusterName::ROOT]).collect()
}
