//! The keys that wait to be reconciled. Tenants take turns, so a busy one delays only itself, however many
//! workspaces it has.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap, VecDeque};
use std::time::Duration;

use tokio::time::Instant;
use warren_fairness::{Tenant, Turns};
use warren_meta::{ClusterName, Key, WorkspacePath};

const FIRST_BACKOFF: Duration = Duration::from_millis(20);
const MAX_BACKOFF: Duration = Duration::from_secs(30);

/// A controller's place in the list, and one of its keys.
pub(crate) type Item = (usize, Key);

enum State {
    Waiting,
    /// An item never runs twice at once. If it is woken meanwhile, it runs again afterwards.
    Running {
        woken: bool,
    },
}

pub(crate) struct Queue {
    path_of: Box<dyn Fn(&ClusterName) -> WorkspacePath>,
    turns: Turns<ClusterName>,
    waiting: HashMap<ClusterName, (Tenant, VecDeque<Item>)>,
    states: HashMap<Item, State>,
    alarms: BTreeSet<(Instant, Item)>,
    alarm_of: HashMap<Item, Instant>,
    failures: HashMap<Item, u32>,
}

impl Queue {
    pub fn new(path_of: impl Fn(&ClusterName) -> WorkspacePath + 'static) -> Self {
        let (turns, waiting, states, alarms, alarm_of, failures) = Default::default();
        Self { path_of: Box::new(path_of), turns, waiting, states, alarms, alarm_of, failures }
    }

    pub fn push(&mut self, item: Item) {
        match self.states.entry(item) {
            Entry::Occupied(mut known) => {
                if let State::Running { woken } = known.get_mut() {
                    *woken = true;
                }
            }
            Entry::Vacant(new) => {
                let cluster = &new.key().1.cluster;
                let (_, line) = self.waiting.entry(cluster.clone()).or_insert_with(|| {
                    let tenant = Tenant::Workspace((self.path_of)(cluster));
                    self.turns.push(&tenant, cluster.clone());
                    (tenant, VecDeque::new())
                });
                line.push_back(new.key().clone());
                new.insert(State::Waiting);
            }
        }
    }

    /// The item counts as running until [`Queue::finish`].
    pub fn pop(&mut self) -> Option<Item> {
        let cluster = self.turns.pop()?;
        let (tenant, line) = self.waiting.get_mut(&cluster)?;
        let item = line.pop_front()?;
        if line.is_empty() {
            self.waiting.remove(&cluster);
        } else {
            self.turns.push(tenant, cluster);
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

    fn item(cluster: &str, name: &str) -> Item {
        (0, Key::new(&ClusterName::parse(cluster).unwrap(), &SECRETS, "", name))
    }

    #[test]
    fn a_busy_cluster_does_not_hold_up_a_quiet_one() {
        let mut queue = Queue::new(|cluster| cluster.into());
        [item("busy", "1"), item("busy", "2"), item("busy", "2"), item("busy", "3"), item("quiet", "1")]
            .into_iter()
            .for_each(|item| queue.push(item));
        let order: Vec<Item> = std::iter::from_fn(|| queue.pop()).collect();
        assert_eq!(order, [item("busy", "1"), item("quiet", "1"), item("busy", "2"), item("busy", "3")]);
    }

    #[test]
    fn an_item_woken_while_it_runs_runs_again_afterwards() {
        let mut queue = Queue::new(|cluster| cluster.into());
        queue.push(item("a", "1"));
        let running = queue.pop().unwrap();
        queue.push(running.clone());
        assert_eq!(queue.pop(), None);
        queue.finish(running.clone(), None);
        assert_eq!(queue.pop(), Some(running));
    }
}
