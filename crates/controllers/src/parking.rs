//! The items that wait for sleeping clusters, and the loads that wake those.
//!
//! The loop's thread also renews the lease, so it never waits for a load. A parked item still counts as running in the
//! queue. Afterwards it keeps its clusters pinned, so it gets on however soon they would fall asleep again.

use std::collections::HashMap;
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use tokio::time::{Instant, sleep};
use warren_catalog::LogicalCluster;
use warren_fairness::{Queue, Work};
use warren_meta::{ClusterName, Status};
use warren_store::{Pin, Store};

use crate::wakes::Item;

/// Enough to hide the time of a round trip to etcd, few enough to leave the store's readers to requests.
const MAX_LOADS: usize = 16;
/// While this many items that could run keep clusters awake, the loads go one by one.
const MAX_PINNING_ITEMS: usize = 1024;
/// A load is tried again after this time if the backend is down, which is no fault of the cluster.
const OUTAGE_RETRY: Duration = Duration::from_millis(500);

#[derive(Clone, PartialEq, Eq, Hash)]
struct Load(ClusterName);

impl Work for Load {
    fn cluster(&self) -> ClusterName {
        self.0.clone()
    }
}

/// A load that has ended.
pub(crate) struct Arrival {
    cluster: ClusterName,
    time: Duration,
    outcome: Result<Pin, Status>,
}

/// An item that waits no longer.
pub(crate) struct Unparked {
    pub item: Item,
    /// The clusters that could not be loaded, each with the reason.
    pub failures: Vec<(ClusterName, Status)>,
}

struct Parked {
    missing: usize,
    pins: Vec<Pin>,
    failures: Vec<(ClusterName, Status)>,
}

pub(crate) struct Parking {
    store: Store,
    /// The loads that have yet to begin. Tenants take turns here too.
    turns: Queue<Load>,
    loads: FuturesUnordered<LocalBoxFuture<'static, Arrival>>,
    waiting_for: HashMap<ClusterName, Vec<Item>>,
    parked: HashMap<Item, Parked>,
    /// The pins of the items that are back in the queue.
    pins: HashMap<Item, Vec<Pin>>,
}

impl Parking {
    pub fn new(store: Store) -> Self {
        let paths = store.clone();
        let turns = Queue::new(1, move |cluster| LogicalCluster::path_of(&paths.snapshot(), cluster));
        let (loads, waiting_for, parked, pins) = Default::default();
        Self { store, turns, loads, waiting_for, parked, pins }
    }

    /// Keeps an item until all these clusters, which differ from each other, have been loaded or have failed to.
    pub fn park(&mut self, item: Item, clusters: Vec<ClusterName>) {
        let pins = self.pins.remove(&item).unwrap_or_default();
        self.parked.insert(item.clone(), Parked { missing: clusters.len(), pins, failures: Vec::new() });
        for cluster in clusters {
            let waiting = self.waiting_for.entry(cluster.clone()).or_default();
            if waiting.is_empty() {
                self.turns.push(Load(cluster));
            }
            waiting.push(item.clone());
        }
    }

    /// Lets the clusters sleep that were woken for an item.
    pub fn unpin(&mut self, item: &Item) {
        if !self.pins.is_empty() {
            self.pins.remove(item);
        }
    }

    /// Whether work that can wait should begin, which is likely to need a load.
    pub fn has_room(&self) -> bool {
        self.waiting_for.len() < MAX_LOADS
    }

    /// Begins as many loads as there is room for.
    pub fn begin_loads(&mut self) {
        let most = if self.pins.len() < MAX_PINNING_ITEMS { MAX_LOADS } else { 1 };
        while self.loads.len() < most
            && let Some(Load(cluster)) = self.turns.pop()
        {
            self.loads.push(load(self.store.clone(), cluster).boxed_local());
        }
    }

    /// Resolves to `None` at once if no load is under way.
    pub async fn next(&mut self) -> Option<Arrival> {
        self.loads.next().await
    }

    /// Returns the items that were waiting only for this load.
    pub fn unpark(&mut self, Arrival { cluster, time, outcome }: Arrival) -> Vec<Unparked> {
        let load = Load(cluster.clone());
        self.turns.charge(&load, time, Duration::ZERO);
        self.turns.finish(load, None);
        // It has no alarms, but this is when it forgets idle tenants.
        self.turns.ring_alarms();

        let mut unparked = Vec::new();
        for item in self.waiting_for.remove(&cluster).unwrap_or_default() {
            let Some(parked) = self.parked.get_mut(&item) else { continue };
            match &outcome {
                Ok(pin) => parked.pins.push(pin.clone()),
                Err(error) => parked.failures.push((cluster.clone(), error.clone())),
            }
            parked.missing -= 1;
            if parked.missing == 0
                && let Some(Parked { pins, failures, .. }) = self.parked.remove(&item)
            {
                self.pins.insert(item.clone(), pins);
                unparked.push(Unparked { item, failures });
            }
        }
        unparked
    }
}

async fn load(store: Store, cluster: ClusterName) -> Arrival {
    loop {
        let started = Instant::now();
        match store.load(&cluster).await {
            Err(error) if error.code == 503 => sleep(OUTAGE_RETRY).await,
            outcome => return Arrival { cluster, time: started.elapsed(), outcome },
        }
    }
}
