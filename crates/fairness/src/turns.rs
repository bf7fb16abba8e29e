//! A queue in which tenants take turns, measured in time.
//!
//! At each level of the tree of tenants, the sibling whose clock is earliest goes next. A clock advances by the time
//! that a turn really took. Among equal clocks, the one that has waited longest goes first.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::time::Duration;

use warren_meta::SmolStr;

use crate::Tenant;

/// A workspace's own work stands beside its children's. No workspace can have this name.
const OWN: &str = "/own";

/// The children that wait are sorted by this: their clock, and then the order in which they came.
type Place = (Duration, u64);

pub struct Turns<T> {
    /// Only a leaf has items.
    items: VecDeque<T>,
    children: HashMap<SmolStr, Child<T>>,
    waiting: BTreeMap<Place, SmolStr>,
    /// The latest clock at which a child had a turn. One that was idle starts there, and so has no credit.
    front: Duration,
    arrivals: u64,
}

struct Child<T> {
    turns: Turns<T>,
    place: Place,
    /// Whether it has been used since the last call of [`Turns::forget_idle`].
    is_recent: bool,
}

impl<T> Default for Turns<T> {
    fn default() -> Self {
        let (items, children, waiting, front, arrivals) = Default::default();
        Self { items, children, waiting, front, arrivals }
    }
}

impl<T> Turns<T> {
    pub fn push(&mut self, tenant: &Tenant, item: T) {
        self.enter(tenant).items.push_back(item);
    }

    /// Advances the clocks of the tenant and of all above it. They stay ahead even if it has nothing waiting.
    pub fn charge(&mut self, tenant: &Tenant, time: Duration) {
        tenant.lineage().chain([OWN]).fold(self, |parent, name| {
            let child = parent.children.entry(name.into()).or_insert_with(|| Child::at(parent.front));
            let waiting = parent.waiting.remove(&child.place);
            child.place.0 += time;
            child.is_recent = true;
            if let Some(name) = waiting {
                parent.waiting.insert(child.place, name);
            }
            &mut child.turns
        });
    }

    /// Puts the tenant and all above it in line, and returns its leaf.
    fn enter(&mut self, tenant: &Tenant) -> &mut Self {
        tenant.lineage().chain([OWN]).fold(self, |parent, name| {
            let child = parent.children.entry(name.into()).or_insert_with(|| Child::at(parent.front));
            if child.turns.is_empty() {
                parent.arrivals += 1;
                child.place = (child.place.0.max(parent.front), parent.arrivals);
                parent.waiting.insert(child.place, name.into());
            }
            child.is_recent = true;
            &mut child.turns
        })
    }

    /// Names the tenant at the top of the tree whose turn is next.
    pub fn next_tenant(&self) -> Option<&str> {
        self.waiting.first_key_value().map(|(_, name)| name.as_str())
    }

    pub fn pop(&mut self) -> Option<T> {
        let Some(((clock, _), name)) = self.waiting.pop_first() else { return self.items.pop_front() };
        self.front = self.front.max(clock);
        let child = self.children.get_mut(&name)?;
        let item = child.turns.pop();
        if !child.turns.is_empty() {
            self.arrivals += 1;
            child.place.1 = self.arrivals;
            self.waiting.insert(child.place, name);
        }
        item
    }

    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty() && self.items.is_empty()
    }

    /// Drops the clocks of those who have been idle since the last call.
    pub fn forget_idle(&mut self) {
        self.children.retain(|_, child| {
            child.turns.forget_idle();
            std::mem::take(&mut child.is_recent) || !child.turns.is_empty()
        });
        self.children.shrink_to(self.children.len() * 2);
    }
}

impl<T> Child<T> {
    /// No arrival has the number 0, so it stands in no line.
    fn at(clock: Duration) -> Self {
        Self { turns: Turns::default(), place: (clock, 0), is_recent: true }
    }
}

#[cfg(test)]
mod tests {
    use warren_meta::WorkspacePath;

    use super::*;

    fn tenant(path: &str) -> Tenant {
        Tenant::Workspace(WorkspacePath::parse(path).unwrap())
    }

    /// Returns the milliseconds that each gets of about one second. Each has one item, which returns after its turn.
    fn shares(costs: &[(&str, u64)]) -> Vec<u64> {
        let mut turns = Turns::default();
        let mut used = vec![0; costs.len()];
        costs.iter().enumerate().for_each(|(at, (path, _))| turns.push(&tenant(path), at));
        while used.iter().sum::<u64>() < 1000 {
            let at = turns.pop().unwrap();
            let (path, cost) = costs[at];
            used[at] += cost;
            turns.charge(&tenant(path), Duration::from_millis(cost));
            turns.push(&tenant(path), at);
        }
        used
    }

    #[test]
    fn siblings_get_equal_time_however_long_their_turns_are() {
        assert_eq!(shares(&[("root:a", 50), ("root:b", 1)]), [500, 500]);
        assert_eq!(shares(&[("root:a:x", 10), ("root:a", 5), ("root:b", 1)]), [250, 250, 500]);
    }

    #[test]
    fn a_debt_outlasts_a_moment_with_nothing_waiting_and_idleness_leaves_nothing() {
        let mut turns = Turns::default();
        turns.charge(&tenant("root:slow"), Duration::from_millis(9));
        turns.forget_idle();
        ["root:slow", "root:quiet"].into_iter().for_each(|path| turns.push(&tenant(path), path));
        assert_eq!([turns.pop(), turns.pop()], [Some("root:quiet"), Some("root:slow")]);
        (0..2).for_each(|_| turns.forget_idle());
        assert_eq!(turns.children.capacity(), 0);
    }
}
