//! The turns that only wake other items: those of fan-outs, of looks, and of writes that found their cluster asleep.

use std::time::Duration;

use tokio::time::Instant;
use warren_fairness::Work;
use warren_meta::ClusterName;
use warren_store::Snapshot;

use super::Loop;
use crate::cluster::Cluster;
use crate::controller::Next;
use crate::spread::{Slice, Stop, Turn};
use crate::wakes::{FanOut, Item, Look};

impl Loop {
    pub(super) fn fan_out(&mut self, state: &Snapshot, item: &Item, fan_out: &FanOut) {
        let slice = Slice::begin();
        let turn =
            Turn { state, survey: &self.survey, progress: self.progress.get(item), has_time: &|| slice.has_time() };
        let stop = turn.fan_out(fan_out, &mut |due| {
            slice.count_wake();
            self.queue.push(due);
        });
        // What it has passed may sleep again, or it would keep its whole audience awake.
        if !matches!(stop, Stop::Missed { progress: None, .. }) {
            self.parking.unpin(item);
        }
        self.end_slice(item, stop, slice.started.elapsed(), slice.cost());
    }

    pub(super) fn look_over(&mut self, state: &Snapshot, item: &Item, name: &ClusterName, look: Look) {
        let slice = Slice::begin();
        if !self.progress.contains_key(item)
            && let Ok(cluster) = Cluster::open(state, name)
        {
            self.survey.look_begins(cluster, look);
        }
        let turn =
            Turn { state, survey: &self.survey, progress: self.progress.get(item), has_time: &|| slice.has_time() };
        let stop = turn.look_over(&self.controllers, name, look, &mut |due| {
            slice.count_wake();
            self.checkpoints.note_wake(name, &due);
            self.queue.push(due);
        });
        if matches!(stop, Stop::Ended) {
            self.survey.look_ends(name);
            self.checkpoints.note_look(name);
        }
        // No change of a tenant's asks for a look again, so a look needs no rest.
        self.end_slice(item, stop, slice.started.elapsed(), Duration::ZERO);
    }

    pub(super) fn catch_up(&mut self, state: &Snapshot, item: &Item, cluster: &ClusterName) {
        let started = Instant::now();
        let shown = self.unread.catch_up(&self.controllers, state, cluster, &mut |due| {
            self.checkpoints.note_wake(cluster, &due);
            self.queue.push(due);
        });
        let stop = match shown {
            Ok(()) => Stop::Ended,
            Err(missed) => Stop::Missed { progress: None, clusters: vec![missed.cluster] },
        };
        self.end_slice(item, stop, started.elapsed(), Duration::ZERO);
    }

    fn end_slice(&mut self, item: &Item, stop: Stop, time: Duration, cost: Duration) {
        self.queue.charge(item, time, cost);
        self.usage.add(item.cluster(), time, 0);
        match stop {
            Stop::Ended => self.go_on(item.clone(), &Next::Done, None),
            Stop::Paused(progress) => self.go_on(item.clone(), &Next::Again, Some(progress)),
            Stop::Missed { progress, clusters } => {
                self.progress.extend(progress.map(|progress| (item.clone(), progress)));
                self.parking.park(item.clone(), clusters);
            }
        }
    }
}
