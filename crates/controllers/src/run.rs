//! The loop: from the store's changes to the queue, and from the queue to transactions.

use std::cell::Cell;
use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use tokio::time::{Instant, sleep, sleep_until};
use warren_catalog::{Limits, LogicalCluster};
use warren_fairness::{Fairness, Queue, Tenant, Work};
use warren_meta::{ClusterName, Key, Status};
use warren_registry::{Epoch, Plan, PlanError};
use warren_store::{Event, Expired, Record, Snapshot, Store, Watch};

use crate::backlog::Backlog;
use crate::cluster::Cluster;
use crate::context::{Context, Progress};
use crate::controller::{Changed, Controller, Next};
use crate::in_flight::{Flight, InFlight};
use crate::metrics;
use crate::one_at_a_time::OneAtATime;
use crate::spread::{spread, wake_all};
use crate::usage::Usage;
use crate::wakes::Item;
use crate::warning::Warning;

/// A batch of the store has a limit on its changes too, so the smallest of them counts as this much.
const MIN_WEIGHT_OF_CHANGE: usize = 6 << 10;
/// A tenant is charged for the store's time too: about this much for each byte of weight.
const STORE_TIME_PER_BYTE: Duration = Duration::from_nanos(5);
/// After this much work, the loop takes in new changes and a new snapshot.
const WORK_PER_SNAPSHOT: Duration = Duration::from_millis(2);
/// A fan-out's turn ends after this time, or once it has woken this many items.
const SPREAD_TIME: Duration = Duration::from_millis(1);
const SPREAD_WAKES: u32 = 128;
/// What a woken item will cost, roughly. It counts towards the rest of the fan-out that woke it.
const COST_OF_WAKE: Duration = Duration::from_micros(50);
/// The same for a record that a pass reads. It is far above the real cost, so that a count of many objects rests
/// even while it is quick, and is not made again for each new one.
const COST_OF_READ: Duration = Duration::from_micros(5);
/// While new work never runs out, one more cluster is still looked over after this many turns.
const TURNS_PER_LOOK: usize = 512;
/// Most writes concern no controller. After this many in a row, the loop lets changes gather between its looks, since
/// waking its thread costs more than reading them.
const IDLE_ROUNDS: usize = 8;
const GATHERING_TIME: Duration = Duration::from_millis(2);

/// A reconcile that met an unreadable object is woken if its own object is repaired. For the sake of any other object,
/// it is also tried again after this time.
const UNREADABLE_RETRY: Duration = Duration::from_secs(10 * 60);

/// A reconcile that has been decided.
struct Decided {
    controller: usize,
    key: Key,
    next: Next,
    /// Where its next turn goes on, if this one's transaction is committed.
    progress: Option<Progress>,
}

/// A transaction that has been answered.
struct Committed {
    /// `None` for a warning, whose outcome does not matter.
    decided: Option<Decided>,
    flight: Flight,
    outcome: Result<Vec<Arc<Event>>, PlanError>,
}

pub(crate) struct Loop {
    store: Store,
    controllers: Vec<Box<dyn Controller>>,
    /// The limits of a workspace that has none of its own.
    limits: Limits,
    epoch: Epoch,
    changes: Watch,
    queue: Queue<Item>,
    /// How far the passes have come that take several turns.
    progress: HashMap<Item, Progress>,
    one_at_a_time: OneAtATime,
    commits: FuturesUnordered<LocalBoxFuture<'static, Committed>>,
    in_flight: InFlight,
    usage: Usage,
    /// The clusters yet to be looked over since the start. New work goes first.
    unseen: Vec<ClusterName>,
    turns_since_look: usize,
    idle_rounds: usize,
}

impl Loop {
    pub fn new(
        store: Store,
        controllers: Vec<Box<dyn Controller>>,
        limits: Limits,
        fairness: Fairness,
        epoch: Epoch,
    ) -> Self {
        let state = store.snapshot();
        let paths = store.clone();
        Self {
            changes: store.changes(state.version()),
            unseen: all_clusters(&state),
            queue: Queue::new(usize::MAX, move |cluster| LogicalCluster::path_of(&paths.snapshot(), cluster)),
            progress: HashMap::new(),
            one_at_a_time: OneAtATime::default(),
            commits: FuturesUnordered::new(),
            in_flight: InFlight::default(),
            usage: Usage::new(fairness),
            turns_since_look: 0,
            idle_rounds: 0,
            store,
            controllers,
            limits,
            epoch,
        }
    }

    /// Runs until the epoch is over.
    pub async fn run(mut self, backlog: &Backlog) {
        while !self.epoch.has_ended(&self.store.snapshot()) {
            self.work();
            let alarm = self.queue.ring_alarms().into_iter().chain(self.usage.tell(&self.store.snapshot())).min();
            let unfinished = self.queue.unfinished().max(self.commits.len());
            backlog.set(Some((unfinished + self.unseen.len(), self.changes.progress())));
            let has_work = self.may_take_turn() || (self.in_flight.has_room() && !self.unseen.is_empty());
            tokio::select! {
                biased;
                Some(committed) = self.commits.next() => self.settle(committed),
                changes = self.changes.next() => self.absorb(changes),
                () = tokio::task::yield_now(), if has_work => {}
                () = sleep_until(alarm.unwrap_or_else(Instant::now)), if alarm.is_some() => {}
            }
            while let Some(Some(committed)) = self.commits.next().now_or_never() {
                self.settle(committed);
            }
            let changes = self.changes.ready();
            self.absorb(changes);
            self.gather_while_idle().await;
            // The lease is renewed on this thread, however much work there is.
            tokio::task::coop::consume_budget().await;
        }
    }

    async fn gather_while_idle(&mut self) {
        let is_idle = self.queue.is_empty() && self.commits.is_empty() && self.unseen.is_empty();
        self.idle_rounds = if is_idle { self.idle_rounds + 1 } else { 0 };
        if self.idle_rounds > IDLE_ROUNDS {
            sleep(GATHERING_TIME).await;
            let changes = self.changes.ready();
            if changes.as_ref().is_ok_and(Vec::is_empty) {
                self.idle_rounds = 0;
            }
            self.absorb(changes);
        }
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
            let change = Changed { record: event.record(), previous: event.previous.as_deref(), is_gone };
            self.unseen.extend(change.opened_cluster().cloned());
            wake_all(&self.controllers, &state, change, &mut |item| self.queue.push(item));
        }
    }

    fn may_take_turn(&self) -> bool {
        self.queue.next_tenant().is_some_and(|tenant| self.in_flight.has_room_for(tenant))
    }

    fn work(&mut self) {
        let state = self.store.snapshot();
        if (self.queue.is_empty() || self.turns_since_look >= TURNS_PER_LOOK)
            && let Some(cluster) = self.unseen.pop()
        {
            self.turns_since_look = 0;
            self.queue.push(Item::LookOver(cluster));
            self.unseen.shrink_to(self.unseen.len() * 2);
        }
        let end = Instant::now() + WORK_PER_SNAPSHOT;
        while self.may_take_turn()
            && Instant::now() < end
            && let Some(item) = self.queue.pop()
        {
            match &item {
                Item::Reconcile(controller, key) => self.reconcile(&state, &item, *controller, key),
                Item::FanOut(_) | Item::LookOver(_) => self.spread(&state, item),
            }
            self.turns_since_look += 1;
            // Where cores are short, requests would wait for the kernel to take this one away.
            thread::yield_now();
        }
    }

    fn spread(&mut self, state: &Snapshot, item: Item) {
        let started = Instant::now();
        let woken = Cell::new(0);
        let has_time = || woken.get() < SPREAD_WAKES && started.elapsed() < SPREAD_TIME;
        let progress = spread(&self.controllers, state, &item, self.progress.get(&item), &has_time, &mut |due| {
            woken.set(woken.get() + 1);
            self.queue.push(due);
        });
        let time = started.elapsed();
        // No change of a tenant's asks for a look again, so a look needs no rest.
        let cost = if matches!(item, Item::FanOut(_)) { time + COST_OF_WAKE * woken.get() } else { Duration::ZERO };
        self.queue.charge(&item, time, cost);
        self.usage.add(item.cluster(), time, 0);
        let next = if progress.is_some() { Next::Again } else { Next::Done };
        self.go_on(item, &next, progress);
    }

    fn reconcile(&mut self, state: &Snapshot, item: &Item, place: usize, key: &Key) {
        let controller = &self.controllers[place];
        if !controller.is_concerned_with(Cluster::new(state, &key.cluster)) {
            return self.go_on(item.clone(), &Next::Done, None);
        }
        if controller.takes_turns() && !self.one_at_a_time.enter(item) {
            return;
        }
        let started = Instant::now();
        let mut context = Context::new(Plan::for_leader(state, &self.epoch), &key.cluster);
        context.is_retry = self.queue.has_failed(item);
        context.resume_from(self.progress.get(item).cloned());
        let next = catch_unwind(AssertUnwindSafe(|| controller.reconcile(&mut context, key)));
        let reading = COST_OF_READ * context.records_read;
        let (mut plan, progress) = context.into_parts();
        metrics::WORK.with_label_values(&[controller.name()]).observe(started.elapsed().as_secs_f64());
        let next = next.unwrap_or_else(|_| Err(Status::internal("it panicked")));
        let time = started.elapsed();
        self.queue.charge(item, time + STORE_TIME_PER_BYTE * weight_of(&plan) as u32, time + reading);
        self.usage.add(key.cluster.clone(), time, 0);
        match next {
            Err(error) => self.fail(place, key, &error),
            Ok(next) if plan.is_empty() => self.go_on(item.clone(), &next, progress),
            Ok(next) => {
                plan.charge_to(&key.cluster, self.limits);
                self.commit(plan, &key.cluster, Some(Decided { controller: place, key: key.clone(), next, progress }));
            }
        }
    }

    fn commit(&mut self, mut plan: Plan<'_>, cluster: &ClusterName, decided: Option<Decided>) {
        let tenant = Tenant::Workspace(LogicalCluster::path_of(plan.state, cluster));
        let flight = self.in_flight.begin(&tenant, weight_of(&plan));
        if flight.is_alone {
            plan.overtake();
        }
        let outcome = plan.commit(&self.store);
        self.commits.push(async move { Committed { decided, flight, outcome: outcome.await } }.boxed_local());
    }

    fn settle(&mut self, Committed { decided, flight, outcome }: Committed) {
        self.in_flight.end(flight);
        let Some(Decided { controller, key, next, progress }) = decided else { return };
        let item = Item::Reconcile(controller, key.clone());
        match outcome {
            Ok(events) => {
                let written = events.iter().filter_map(|event| event.current.as_ref()).map(|record| record.size());
                self.usage.add(key.cluster, Duration::ZERO, written.sum());
                self.go_on(item, &next, progress);
            }
            Err(PlanError::Conflict(_) | PlanError::EpochEnded) => {
                let unchanged = self.progress.remove(&item);
                self.go_on(item, &Next::Again, unchanged);
            }
            Err(error) if error.is_refusal() => self.refuse(controller, &key, &error.into()),
            Err(error) => self.fail(controller, &key, &error.into()),
        }
    }

    fn go_on(&mut self, item: Item, next: &Next, progress: Option<Progress>) {
        self.end_turn(&item);
        match next {
            Next::Done => self.queue.finish(item, None),
            Next::After(delay) => self.queue.finish(item, Some(*delay)),
            Next::Again => {
                self.progress.extend(progress.map(|progress| (item.clone(), progress)));
                self.queue.resume(item);
            }
        }
    }

    fn end_turn(&mut self, item: &Item) {
        self.progress.remove(item);
        if let Some(next) = self.one_at_a_time.leave(item) {
            self.queue.resume(next);
        }
    }

    /// Backs the key off. Returns how often in a row it has failed.
    fn back_off(&mut self, place: usize, key: &Key) -> u32 {
        metrics::RETRIES.with_label_values(&[self.controllers[place].name()]).inc();
        let item = Item::Reconcile(place, key.clone());
        self.end_turn(&item);
        self.queue.fail(item)
    }

    fn fail(&mut self, place: usize, key: &Key, error: &Status) {
        let controller = self.controllers[place].name();
        // The record has logged this itself, once.
        if Record::is_parse_error(error) {
            metrics::RETRIES.with_label_values(&[controller]).inc();
            return self.go_on(Item::Reconcile(place, key.clone()), &Next::After(UNREADABLE_RETRY), None);
        }
        // What would be too large to store is the tenant's to mend.
        if error.code == 413 {
            return self.refuse(place, key, error);
        }
        tracing::warn!(controller, %key, error = error.message, "cannot reconcile");
        self.back_off(place, key);
    }

    /// Tells the tenant that a limit keeps its object from being reconciled.
    fn refuse(&mut self, place: usize, key: &Key, refusal: &Status) {
        let component = self.controllers[place].name();
        if self.back_off(place, key) == 1 {
            tracing::info!(controller = component, %key, why = refusal.message, "a limit holds a reconcile up");
        }
        let state = self.store.snapshot();
        let Some(record) = state.get(key).filter(|record| !record.is_mirror()) else { return };
        let message = format!("The server cannot store what this object calls for: {}", refusal.message);
        let warning = Warning { component, reason: "WriteRefused", message, topic: "refused" };
        let mut context = Context::new(Plan::for_leader(&state, &self.epoch), &key.cluster);
        if warning.record(&mut context, record).is_ok() && context.has_writes() {
            let (mut plan, _) = context.into_parts();
            plan.charge_notice_to(&key.cluster, self.limits);
            self.commit(plan, &key.cluster, None);
        }
    }
}

fn weight_of(plan: &Plan<'_>) -> usize {
    plan.weight().max(plan.len() * MIN_WEIGHT_OF_CHANGE)
}

/// Root comes last, and so is looked over first.
fn all_clusters(state: &Snapshot) -> Vec<ClusterName> {
    state.clusters().filter(|cluster| **cluster != ClusterName::ROOT).cloned().chain([ClusterName::ROOT]).collect()
}
