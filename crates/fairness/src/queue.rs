//! The keys that wait to be reconciled. Tenants take turns, so a busy one delays only itself, however many
//! workspaces it has.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::hash::Hash;
use std::time::Duration;

use tokio::time::Instant;
use warren_meta::{ClusterName, Key, WorkspacePath};

use crate::Tenant;
use crate::turns::Turns;

const FIRST_BACKOFF: Duration = Duration::from_millis(20);
const MAX_BACKOFF: Duration = Duration::from_secs(30);

pub trait Work: Clone + Ord + Hash {
    fn cluster(&self) -> ClusterName;
}

/// A controller's place in a list, and one of its keys.
impl Work for (usize, Key) {
    fn cluster(&self) -> ClusterName {
        self.1.cluster.clone()
    }
}

enum State {
    Waiting,
    /// An item never runs twice at once. If it is woken meanwhile, it runs again afterwards.
    Running {
        woken: bool,
    },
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
    states: HashMap<Item, State>,
    alarms: BTreeSet<(Instant, Item)>,
    alarm_of: HashMap<Item, Instant>,
    failures: HashMap<Item, u32>,
}

impl<Item: Work> Queue<Item> {
    /// No cluster has more than `max_running` items running.
    pub fn new(max_running: usize, path_of: impl Fn(&ClusterName) -> WorkspacePath + Send + 'static) -> Self {
        let (turns, lines, states, alarms, alarm_of, failures) = Default::default();
        Self { path_of: Box::new(path_of), max_running, turns, lines, states, alarms, alarm_of, failures }
    }

    pub fn push(&mut self, item: Item) {
        match self.states.get_mut(&item) {
            Some(State::Running { woken }) => *woken = true,
            Some(State::Waiting) => {}
            None => {
                self.states.insert(item.clone(), State::Waiting);
                self.change_line(item.cluster(), |line| line.waiting.push_back(item));
            }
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

    /// The item counts as running until [`Queue::finish`].
    pub fn pop(&mut self) -> Option<Item> {
        let cluster = self.turns.pop()?;
        let line = self.lines.get_mut(&cluster)?;
        let item = line.waiting.pop_front()?;
        line.room -= 1;
        if line.is_due() {
            self.turns.push(&line.tenant, cluster);
        }
        if let Some(alarm) = self.alarm_of.remove(&item) {
            self.alarms.remove(&(alarm, item.clone()));
        }
        self.states.insert(item.clone(), State::Running { woken: false });
        Some(item)
    }

    /// `again` is the time after which the item wants to run again.
    pub fn finish(&mut self, item: Item, again: Option<Duration>) {
        self.failures.remove(&item);
        self.release(item, again);
    }

    pub fn fail(&mut self, item: Item) {
        let failures = self.failures.entry(item.clone()).or_default();
        let backoff = FIRST_BACKOFF.saturating_mul(2u32.saturating_pow(*failures)).min(MAX_BACKOFF);
        *failures += 1;
        self.release(item, Some(backoff));
    }

    fn release(&mut self, item: Item, again: Option<Duration>) {
        self.change_line(item.cluster(), |line| line.room += 1);
        let woken = matches!(self.states.remove(&item), Some(State::Running { woken: true }));
        match again {
            _ if woken || again == Some(Duration::ZERO) => self.push(item),
            Some(delay) => {
                let alarm = Instant::now() + delay;
                self.alarms.insert((alarm, item.clone()));
                self.alarm_of.insert(item, alarm);
            }
            None => {}
        }
    }

    pub fn unfinished(&self) -> usize {
        self.states.len()
    }

    pub fn is_empty(&self) -> bool {
        self.turns.is_empty()
    }

    /// Queues the items whose time has come, and tells when the next one's does.
    pub fn ring_alarms(&mut self) -> Option<Instant> {
        let now = Instant::now();
        while self.alarms.first()?.0 <= now {
            let (_, item) = self.alarms.pop_first()?;
            self.alarm_of.remove(&item);
            self.push(item);
        }
        self.alarms.first().map(|(alarm, _)| *alarm)
    }
}

#[cfg(test)]
mod tests {
    use warren_meta::well_known::resources::SECRETS;

    use super::*;

    fn item(cluster: &str, name: &str) -> (usize, Key) {
        (0, Key::new(&ClusterName::parse(cluster).unwrap(), &SECRETS, "", name))
    }

    #[test]
    fn a_busy_cluster_does_not_hold_up_a_quiet_one() {
        let mut queue = Queue::new(9, |cluster| cluster.into());
        [item("busy", "1"), item("busy", "2"), item("busy", "2"), item("busy", "3"), item("quiet", "1")]
            .into_iter()
            .for_each(|item| queue.push(item));
        let order: Vec<_> = std::iter::from_fn(|| queue.pop()).collect();
        assert_eq!(order, [item("busy", "1"), item("quiet", "1"), item("busy", "2"), item("busy", "3")]);
    }

    #[test]
    fn a_cluster_that_is_slow_leaves_room_for_others() {
        let mut queue = Queue::new(1, |cluster| cluster.into());
        [item("slow", "1"), item("slow", "2")].into_iter().for_each(|item| queue.push(item));
        assert_eq!((queue.pop(), queue.pop()), (Some(item("slow", "1")), None));
        queue.finish(item("slow", "1"), None);
        assert_eq!(queue.pop(), Some(item("slow", "2")));
    }

    #[test]
    fn an_item_woken_while_it_runs_runs_again_afterwards() {
        let mut queue = Queue::new(9, |cluster| cluster.into());
        queue.push(item("a", "1"));
        let running = queue.pop().unwrap();
        queue.push(running.clone());
        assert_eq!(queue.pop(), None);
        queue.finish(running.clone(), None);
        assert_eq!(queue.pop(), Some(running));
    }
}
