//! Items that wait for a time.

use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;

use tokio::time::Instant;

/// An item has one alarm at most.
pub struct Alarms<Item> {
    /// The number tells alarms for the same time apart.
    by_time: BTreeMap<(Instant, u64), Item>,
    by_item: HashMap<Item, (Instant, u64)>,
    last_number: u64,
}

impl<Item> Default for Alarms<Item> {
    fn default() -> Self {
        Self { by_time: BTreeMap::new(), by_item: HashMap::new(), last_number: 0 }
    }
}

impl<Item: Clone + Eq + Hash> Alarms<Item> {
    pub fn set(&mut self, item: Item, time: Instant) {
        self.cancel(&item);
        self.last_number += 1;
        self.by_time.insert((time, self.last_number), item.clone());
        self.by_item.insert(item, (time, self.last_number));
    }

    pub fn cancel(&mut self, item: &Item) {
        if let Some(alarm) = self.by_item.remove(item) {
            self.by_time.remove(&alarm);
        }
    }

    pub fn has(&self, item: &Item) -> bool {
        self.by_item.contains_key(item)
    }

    pub fn time_of(&self, item: &Item) -> Option<Instant> {
        self.by_item.get(item).map(|(time, _)| *time)
    }

    pub fn next(&self) -> Option<Instant> {
        self.by_time.first_key_value().map(|((time, _), _)| *time)
    }

    /// Takes an item whose time has come.
    pub fn pop_due(&mut self, now: Instant) -> Option<Item> {
        let item = self.by_time.first_entry().filter(|first| first.key().0 <= now)?.remove();
        self.by_item.remove(&item);
        Some(item)
    }
}
