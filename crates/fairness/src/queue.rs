//! The keys that wait to be reconciled. Tenants take turns, so a busy one delays only itself, however many
//! workspaces it has.
//!
//! An item's *pass* is one turn, or several if it [resumes](Queue::resume). After a costly pass the item rests, so
//! that work which each change calls for again is done once for many changes.

use std::collections::{HashMap, HashSet, VecDeque};
use std::hash::Hash;
use std::time::Duration;

use tokio::time::Instant;
use warren_meta::{ClusterName, WorkspacePath};

use crate::Tenant;
use crate::alarms::Alarms;
use crate::turns::Turns;

/// An item that fails waits this long, or as long as it rests, and twice as long each further time.
const FIRST_BACKOFF: Duration = Duration::from_millis(20);
/// The longest backoff, in multiples of the first: 30 s for an item that costs little.
const MAX_BACKOFF_FACTOR: u32 = 1500;
const MAX_BACKOFF: Duration = Duration::from_secs(10 * 60);
/// An item rests `REST_FACTOR` times as long as its pass has cost beyond this.
const CHEAP_PASS: Duration = Duration::from_millis(1);
const REST_FACTOR: u32 = 16;
const MAX_REST: Duration = Duration::from_secs(2);
/// A tenant that has been idle for one or two of these is forgotten, with its debt.
const MEMORY: Duration = Duration::from_secs(1);

pub trait Work: Clone + Eq + Hash {
    fn cluster(&self) -> ClusterName;
}

/// An item that waits or runs. It never runs twice at once.
#[derive(Default)]
struct Pass {
    has_begun: bool,
    /// Whether it was woken after it began, and so runs again afterwards.
    is_woken: bool,
    cost: Duration,
}

/// One cluster's. It has a turn while [`Line::is_due`].
struct Line<Item> {
    tenant: Tenant,
    waiting: VecDeque<Item>,
    /// How many more may run.
    room: usize,
}

impl<Item> Line<Item> {
    fn is_due(&self) -> bool {
        self.room > 0 && !self.waiting.is_empty()
    }
}

pub struct Queue<Item> {
    path_of: Box<dyn Fn(&ClusterName) -> WorkspacePath + Send>,
    max_running: usize,
    turns: Turns<ClusterName>,
    lines: HashMap<ClusterName, Line<Item>>,
    passes: HashMap<Item, Pass>,
    alarms: HashMap<ClusterName, Alarms<Item>>,
    /// The earliest of each cluster's alarms.
    first_alarms: Alarms<ClusterName>,
    rests: Alarms<Item>,
    woken_at_rest: HashSet<Item>,
    failures: HashMap<Item, u32>,
    last_forgotten: Instant,
}

impl<Item: Work> Queue<Item> {
    /// No cluster has more than `max_running` items running.
    pub fn new(max_running: usize, path_of: impl Fn(&ClusterName) -> WorkspacePath + Send + 'static) -> Self {
        let (turns, lines, passes, alarms, first_alarms, rests, woken_at_rest, failures) = Default::default();
        let (path_of, last_forgotten) = (Box::new(path_of), Instant::now());
        Self {
            path_of,
            max_running,
            turns,
            lines,
            passes,
            alarms,
            first_alarms,
            rests,
            woken_at_rest,
            failures,
            last_forgotten,
        }
    }

    pub fn push(&mut self, item: Item) {
        if let Some(pass) = self.passes.get_mut(&item) {
            pass.is_woken = pass.has_begun;
        } else if self.rests.has(&item) {
            self.woken_at_rest.insert(item);
        } else {
            self.passes.insert(item.clone(), Pass::default());
            self.change_line(item.cluster(), |line| line.waiting.push_back(item));
        }
    }

    fn change_line(&mut self, cluster: ClusterName, change: impl FnOnce(&mut Line<Item>)) {
        let line = self.lines.entry(cluster.clone()).or_insert_with(|| {
            let tenant = Tenant::Workspace((self.path_of)(&cluster));
            Line { tenant, waiting: VecDeque::new(), room: self.max_running }
        });
        let was_due = line.is_due();
        change(line);
        if line.is_due() && !was_due {
            self.turns.push(&line.tenant, cluster);
        } else if line.waiting.is_empty() && line.room == self.max_running {
            self.lines.remove(&cluster);
        }
    }

    /// Names the tenant at the top of the tree whose item [`Queue::pop`] would return.
    pub fn next_tenant(&self) -> Option<&str> {
        self.turns.next_tenant()
    }

    /// The item counts as running until [`Queue::finish`], [`Queue::fail`] or [`Queue::resume`].
    pub fn pop(&mut self) -> Option<Item> {
        let cluster = self.turns.pop()?;
        let line = self.lines.get_mut(&cluster)?;
        let item = line.waiting.pop_front()?;
        line.room -= 1;
        if line.is_due() {
            self.turns.push(&line.tenant, cluster.clone());
        }
        if self.alarms.get(&cluster).is_some_and(|alarms| alarms.has(&item)) {
            self.change_alarms(cluster, |alarms| alarms.cancel(&item));
        }
        self.passes.get_mut(&item)?.has_begun = true;
        Some(item)
    }

    /// Charges a running item's tenant with `time`, and adds `cost` to that of the pass.
    pub fn charge(&mut self, item: &Item, time: Duration, cost: Duration) {
        if let Some((line, pass)) = self.lines.get(&item.cluster()).zip(self.passes.get_mut(item)) {
            self.turns.charge(&line.tenant, time);
            pass.cost += cost;
        }
    }

    /// Gives the item's pass another turn, behind what its cluster has waiting.
    pub fn resume(&mut self, item: Item) {
        self.change_line(item.cluster(), |line| {
            line.room += 1;
            line.waiting.push_back(item);
        });
    }

    /// `again` is the time after which the item wants to run again.
    pub fn finish(&mut self, item: Item, again: Option<Duration>) {
        self.failures.remove(&item);
        self.end_pass(item, again);
    }

    /// Returns how often in a row the item has failed.
    pub fn fail(&mut self, item: Item) -> u32 {
        let first = self.passes.get(&item).map_or(Duration::ZERO, Pass::rest).max(FIRST_BACKOFF);
        let failures = self.failures.entry(item.clone()).or_default();
        let backoff = (first * 2u32.saturating_pow(*failures).min(MAX_BACKOFF_FACTOR)).min(MAX_BACKOFF);
        *failures += 1;
        let failures = *failures;
        self.end_pass(item, Some(backoff));
        failures
    }

    /// Whether the item's last pass failed.
    pub fn has_failed(&self, item: &Item) -> bool {
        self.failures.contains_key(item)
    }

    fn end_pass(&mut self, item: Item, again: Option<Duration>) {
        self.change_line(item.cluster(), |line| line.room += 1);
        let pass = self.passes.remove(&item).unwrap_or_default();
        if !pass.rest().is_zero() {
            self.rests.set(item.clone(), Instant::now() + pass.rest());
        }
        if pass.is_woken {
            self.push(item);
        } else if let Some(delay) = again {
            self.change_alarms(item.cluster(), |alarms| alarms.set(item, Instant::now() + delay));
        }
    }

    fn change_alarms<T>(&mut self, cluster: ClusterName, change: impl FnOnce(&mut Alarms<Item>) -> T) -> T {
        let alarms = self.alarms.entry(cluster.clone()).or_default();
        let outcome = change(alarms);
        if let Some(first) = alarms.next() {
            self.first_alarms.set(cluster, first);
        } else {
            self.drop_alarms(&cluster);
        }
        outcome
    }

    /// Returns when the first of a cluster's alarms rings.
    pub fn first_alarm(&self, cluster: &ClusterName) -> Option<Instant> {
        self.first_alarms.time_of(cluster)
    }

    pub fn drop_alarms(&mut self, cluster: &ClusterName) {
        self.alarms.remove(cluster);
        self.first_alarms.cancel(cluster);
    }

    pub fn clusters_with_alarms(&self) -> impl Iterator<Item = &ClusterName> {
        self.alarms.keys()
    }

    /// Returns the clusters that have an item which waits or runs.
    pub fn busy_clusters(&self) -> HashSet<ClusterName> {
        self.lines.keys().cloned().chain(self.woken_at_rest.iter().map(Work::cluster)).collect()
    }

    /// Returns the clusters that have an item whose last pass failed.
    pub fn failing_clusters(&self) -> HashSet<ClusterName> {
        self.failures.keys().map(Work::cluster).collect()
    }

    /// Whether the item waits, runs, or is to be tried again after a failure.
    pub fn is_unfinished(&self, item: &Item) -> bool {
        self.passes.contains_key(item) || self.woken_at_rest.contains(item) || self.has_failed(item)
    }

    pub fn unfinished(&self) -> usize {
        self.passes.len() + self.woken_at_rest.len()
    }

    pub fn is_empty(&self) -> bool {
        self.turns.is_empty()
    }

    /// Queues the items whose time has come, and tells when the next one's does.
    pub fn ring_alarms(&mut self) -> Option<Instant> {
        let now = Instant::now();
        while let Some(item) = self.rests.pop_due(now) {
            if self.woken_at_rest.remove(&item) {
                self.push(item);
            }
        }
        while let Some(cluster) = self.first_alarms.pop_due(now) {
            if let Some(item) = self.change_alarms(cluster, |alarms| alarms.pop_due(now)) {
                self.push(item);
            }
        }
        if now > self.last_forgotten + MEMORY {
            self.last_forgotten = now;
            self.turns.forget_idle();
        }
        self.first_alarms.next().into_iter().chain(self.rests.next()).min()
    }
}

impl Pass {
    fn rest(&self) -> Duration {
        self.cost.saturating_sub(CHEAP_PASS).saturating_mul(REST_FACTOR).min(MAX_REST)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Work for (&str, &str) {
        fn cluster(&self) -> ClusterName {
            ClusterName::parse(self.0).unwrap()
        }
    }

    #[test]
    fn a_busy_cluster_does_not_hold_up_a_quiet_one() {
        let mut queue = Queue::new(9, |cluster| cluster.into());
        [("busy", "1"), ("busy", "2"), ("busy", "2"), ("busy", "3"), ("quiet", "1")]
            .into_iter()
            .for_each(|item| queue.push(item));
        let order: Vec<_> = std::iter::from_fn(|| queue.pop()).collect();
        assert_eq!(order, [("busy", "1"), ("quiet", "1"), ("busy", "2"), ("busy", "3")]);
    }

    #[test]
    fn a_cluster_that_is_slow_leaves_room_for_others() {
        let mut queue = Queue::new(1, |cluster| cluster.into());
        [("slow", "1"), ("slow", "2")].into_iter().for_each(|item| queue.push(item));
        assert_eq!((queue.pop(), queue.pop()), (Some(("slow", "1")), None));
        queue.finish(("slow", "1"), None);
        assert_eq!(queue.pop(), Some(("slow", "2")));
    }

    #[test]
    fn an_item_woken_while_it_runs_runs_again_afterwards() {
        let mut queue = Queue::new(9, |cluster| cluster.into());
        queue.push(("a", "1"));
        let running = queue.pop().unwrap();
        queue.push(running);
        assert_eq!(queue.pop(), None);
        queue.finish(running, None);
        assert_eq!(queue.pop(), Some(running));
    }

    #[test]
    fn a_wake_between_two_turns_of_a_pass_is_not_lost() {
        let mut queue = Queue::new(9, |cluster| cluster.into());
        queue.push(("a", "long"));
        let long = queue.pop().unwrap();
        queue.push(("a", "short"));
        queue.resume(long);
        queue.push(long);
        assert_eq!([queue.pop(), queue.pop(), queue.pop()], [Some(("a", "short")), Some(long), None]);
        queue.finish(long, None);
        assert_eq!(queue.pop(), Some(long));
        queue.finish(long, None);
        assert_eq!(queue.pop(), None);
    }

    #[tokio::test(start_paused = true)]
    async fn the_alarms_of_one_cluster_can_be_dropped() {
        let mut queue = Queue::new(9, |cluster| cluster.into());
        let start = Instant::now();
        for (item, seconds) in [(("a", "1"), 3), (("a", "2"), 1), (("b", "1"), 2), (("b", "2"), 2)] {
            queue.push(item);
            queue.pop();
            queue.finish(item, Some(Duration::from_secs(seconds)));
        }
        let a = ("a", "").cluster();
        assert_eq!(queue.first_alarm(&a), Some(start + Duration::from_secs(1)));
        queue.drop_alarms(&a);
        assert_eq!(queue.ring_alarms(), Some(start + Duration::from_secs(2)));
        tokio::time::advance(Duration::from_secs(9)).await;
        assert_eq!(queue.ring_alarms(), None);
        assert_eq!([queue.pop(), queue.pop(), queue.pop()], [Some(("b", "1")), Some(("b", "2")), None]);
    }

    #[tokio::test(start_paused = true)]
    async fn a_costly_item_rests_before_it_runs_again() {
        let mut queue = Queue::new(9, |cluster| cluster.into());
        let item = ("a", "1");
        queue.push(item);
        for (cost, rest) in [(11, 160), (9000, 2000)] {
            assert_eq!(queue.pop(), Some(item));
            queue.charge(&item, Duration::ZERO, Duration::from_millis(cost));
            queue.finish(item, None);
            queue.push(item);
            assert_eq!((queue.pop(), queue.unfinished()), (None, 1));
            let end = queue.ring_alarms().unwrap();
            assert_eq!(end - Instant::now(), Duration::from_millis(rest));
            tokio::time::sleep_until(end).await;
            assert_eq!(queue.ring_alarms(), None);
        }
        assert_eq!(queue.pop(), Some(item));
    }
}
