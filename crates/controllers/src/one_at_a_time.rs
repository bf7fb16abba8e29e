//! Lets the reconciles whose transactions in one cluster would conflict go one after another.

use std::collections::{HashMap, VecDeque};

use warren_fairness::Work;
use warren_meta::ClusterName;

use crate::wakes::Item;

/// For each cluster: the item that may go, and behind it those that wait.
#[derive(Default)]
pub(crate) struct OneAtATime(HashMap<ClusterName, VecDeque<Item>>);

impl OneAtATime {
    /// Returns whether the item may go now. If not, it is kept until [`OneAtATime::leave`] returns it.
    pub fn enter(&mut self, item: &Item) -> bool {
        let line = self.0.entry(item.cluster()).or_default();
        if line.front() != Some(item) {
            line.push_back(item.clone());
        }
        line.front() == Some(item)
    }

    /// Returns the item that may go after this one.
    pub fn leave(&mut self, item: &Item) -> Option<Item> {
        let cluster = item.cluster();
        let line = self.0.get_mut(&cluster)?;
        line.pop_front_if(|first| first == item)?;
        let next = line.front().cloned();
        if next.is_none() {
            self.0.remove(&cluster);
        }
        next
    }
}
