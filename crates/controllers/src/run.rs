//! The loop: from the store's changes to the queue, and from the queue to transactions.

mod waking;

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
use crate::checkpoints::{Checkpoints, QUIET, Round};
use crate::cluster::Cluster;
use crate::context::{Context, Progress};
use crate::controller::{Changed, Controller, Next};
use crate::in_flight::{Flight, InFlight};
use crate::metrics;
use crate::one_at_a_time::OneAtATime;
use crate::parking::{Arrival, Parking, Unparked};
use crate::survey::Survey;
use crate::unread::Unread;
use crate::usage::Usage;
use crate::wakes::{Item, Look};
use crate::warning::Warning;

/// A batch of the store has a limit on its changes too, so the smallest of them counts as this much.
const MIN_WEIGHT_OF_CHANGE: usize = 6 << 10;
/// A tenant is charged for the store's time too: about this much for each byte of weight.
const STORE_TIME_PER_BYTE: Duration = Duration::from_nanos(5);
/// After this much work, the loop takes in new changes and a new snapshot.
const WORK_PER_SNAPSHOT: Duration = Duration::from_millis(2);
/// What a record that a pass reads counts towards its rest. It is far above the real cost, so that a count of many objects rests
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
    unread: Unread,
    parking: Parking,
    survey: Survey,
    checkpoints: Checkpoints,
    turns_since_look: usize,
    idle_rounds: usize,
}

impl Loop {
    /// `rules` is the fingerprint of all that the controllers' work depends on, besides the data.
    pub fn new(
        store: Store,
        controllers: Vec<Box<dyn Controller>>,
        limits: Limits,
        rules: u64,
        fairness: Fairness,
        epoch: Epoch,
    ) -> Self {
        let state = store.snapshot();
        let paths = store.clone();
        Self {
            changes: store.changes(state.version()),
            unread: Unread::default(),
            parking: Parking::new(store.clone()),
            survey: Survey::new(rules),
            checkpoints: Checkpoints::new(store.clone()),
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
    pub async fn run(&mut self, backlog: &Backlog) {
        while !self.epoch.has_ended(&self.store.snapshot()) {
            self.work();
            let alarm = self.ring_alarms();
            self.parking.begin_loads();
            let unfinished = self.queue.unfinished().max(self.commits.len());
            self.checkpoints.publish(self.survey.backlog());
            backlog.set(Some((unfinished + self.survey.backlog(), self.changes.progress())));
            let has_work =
                self.may_take_turn() || self.survey.is_walking() || (self.may_look() && self.queue.is_empty());
            tokio::select! {
                biased;
                Some(committed) = self.commits.next() => self.settle(committed),
                Some(arrival) = self.parking.next() => self.unpark(arrival),
                Some(()) = self.checkpoints.stored() => {}
                changes = self.changes.next() => self.absorb(changes),
                () = tokio::task::yield_now(), if has_work => {}
                () = sleep_until(alarm.unwrap_or_else(Instant::now)), if alarm.is_some() => {}
            }
            while let Some(Some(committed)) = self.commits.next().now_or_never() {
                self.settle(committed);
            }
            while let Some(Some(arrival)) = self.parking.next().now_or_never() {
                self.unpark(arrival);
            }
            let changes = self.changes.ready();
            self.absorb(changes);
            self.gather_while_idle().await;
            // The lease is renewed on this thread, however much work there is.
            tokio::task::coop::consume_budget().await;
        }
    }

    /// Stores a last round of checkpoints, so that the next start has less to look over.
    pub async fn stop(mut self) {
        self.checkpoints.stored().await;
        let changes = self.changes.ready();
        self.absorb(changes);
        self.take_checkpoints(Duration::ZERO);
        self.checkpoints.stored().await;
    }

    /// Does what has come due, and returns when the next thing does.
    fn ring_alarms(&mut self) -> Option<Instant> {
        if self.checkpoints.next_round().is_some_and(|time| time <= Instant::now()) {
            self.take_checkpoints(QUIET);
        }
        let look = self.survey.ring_alarms(&mut |item| self.queue.push(item));
        let times =
            [look, self.queue.ring_alarms(), self.usage.tell(&self.store.snapshot()), self.checkpoints.next_round()];
        times.into_iter().flatten().min()
    }

    fn take_checkpoints(&mut self, quiet: Duration) {
        let version = self.changes.progress();
        let state = &self.store.snapshot();
        if !self.epoch.has_ended(state) {
            self.checkpoints.take_round(Round {
                state,
                version,
                quiet,
                queue: &mut self.queue,
                survey: &mut self.survey,
            });
        }
    }

    async fn gather_while_idle(&mut self) {
        let is_idle = self.queue.unfinished() == 0 && self.commits.is_empty() && self.survey.backlog() == 0;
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
            tracing::warn!("the controllers fell behind the history, and look over all that has changed");
            self.changes = self.store.changes(state.version());
            self.survey.start_over();
            return;
        };
        let now = Instant::now();
        for event in &changes {
            let cluster = &event.key().cluster;
            self.checkpoints.note_write(cluster, now);
            if let Some(opened) = Changed::of(event).opened_cluster() {
                self.survey.add(opened, Look::THOROUGH);
            }
            self.unread.show(&self.controllers, &state, event, &mut |item| {
                self.checkpoints.note_wake(cluster, &item);
                self.queue.push(item);
            });
        }
    }

    fn may_look(&self) -> bool {
        self.survey.has_look() && self.in_flight.has_room() && self.parking.has_room()
    }

    fn may_take_turn(&self) -> bool {
        self.queue.next_tenant().is_some_and(|tenant| self.in_flight.has_room_for(tenant))
    }

    fn work(&mut self) {
        let state = self.store.snapshot();
        self.survey.walk_on(&state);
        if (self.queue.is_empty() || self.turns_since_look >= TURNS_PER_LOOK)
            && self.may_look()
            && let Some(look) = self.survey.next_look(&state)
        {
            self.turns_since_look = 0;
            self.queue.push(look);
        }
        let end = Instant::now() + WORK_PER_SNAPSHOT;
        while self.may_take_turn()
            && Instant::now() < end
            && let Some(item) = self.queue.pop()
        {
            self.checkpoints.note_turn(&item.cluster());
            match &item {
                Item::Reconcile(controller, key) => self.reconcile(&state, &item, *controller, key),
                Item::FanOut(fan_out) => self.fan_out(&state, &item, fan_out),
                Item::LookOver(cluster, look) => self.look_over(&state, &item, cluster, *look),
                Item::Unread(cluster) => self.catch_up(&state, &item, cluster),
            }
            self.turns_since_look += 1;
            // Where cores are short, requests would wait for the kernel to take this one away.
            thread::yield_now();
        }
    }

    fn unpark(&mut self, arrival: Arrival) {
        for Unparked { item, failures } in self.parking.unpark(arrival) {
            for (cluster, error) in &failures {
                if let Some(look) = self.survey.note_damage(cluster) {
                    tracing::warn!(%cluster, error = error.message, "the controllers cannot load a logical cluster");
                    self.queue.push(look);
                }
            }
            match &item {
                _ if failures.is_empty() => self.queue.resume(item),
                // It passes over the damaged clusters from now on.
                Item::FanOut(_) => self.queue.resume(item),
                Item::Unread(cluster) => {
                    self.unread.forget(cluster);
                    self.go_on(item, &Next::Done, None);
                }
                Item::Reconcile(..) | Item::LookOver(..) => drop(self.back_off(item)),
            }
        }
    }

    fn reconcile(&mut self, state: &Snapshot, item: &Item, place: usize, key: &Key) {
        let controller = &self.controllers[place];
        if !controller.is_concerned_with(state, &key.cluster) {
            return self.go_on(item.clone(), &Next::Done, None);
        }
        if controller.takes_turns() && !self.one_at_a_time.enter(item) {
            return self.parking.unpin(item);
        }
        let cluster = match Cluster::open(state, &key.cluster) {
            Ok(cluster) => cluster,
            Err(missed) => return self.parking.park(item.clone(), vec![missed.cluster]),
        };
        let started = Instant::now();
        let mut context = Context::new(Plan::for_leader(state, &self.epoch), cluster);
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
            Err(error) => match error.not_loaded_cluster() {
                Some(missed) => self.parking.park(item.clone(), vec![missed.clone()]),
                None => self.fail(place, key, &error),
            },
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
        if !matches!(next, Next::Again) {
            self.parking.unpin(&item);
        }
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

    /// Returns how often in a row the item has failed.
    fn back_off(&mut self, item: Item) -> u32 {
        if let Item::Reconcile(place, _) = &item {
            metrics::RETRIES.with_label_values(&[self.controllers[*place].name()]).inc();
        }
        self.end_turn(&item);
        self.parking.unpin(&item);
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
        self.back_off(Item::Reconcile(place, key.clone()));
    }

    /// Tells the tenant that a limit keeps its object from being reconciled.
    fn refuse(&mut self, place: usize, key: &Key, refusal: &Status) {
        let component = self.controllers[place].name();
        let state = self.store.snapshot();
        if self.back_off(Item::Reconcile(place, key.clone())) == 1 {
            tracing::info!(controller = component, %key, why = refusal.message, "a limit holds a reconcile up");
        }
        // If the cluster has fallen asleep, the next try pins it, and gives the warning.
        let Ok(cluster) = Cluster::open(&state, &key.cluster) else { return };
        let Some(record) = cluster.get(key).filter(|record| !record.is_mirror()) else { return };
        let message = format!("The server cannot store what this object calls for: {}", refusal.message);
        let warning = Warning { component, reason: "WriteRefused", message, topic: "refused" };
        let mut context = Context::new(Plan::for_leader(&state, &self.epoch), cluster);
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
