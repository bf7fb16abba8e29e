//! Reads sleeping clusters' records, in turns, and brings them to a version that has been published.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::Semaphore;
use warren_budget::Tenant;
use warren_meta::{ClusterName, SmolStr, Status};

use super::Loader;
use crate::history::History;
use crate::opening::Unreadable;
use crate::source::Part;
use crate::{Snapshot, ledger};

/// So much is read in one step. More takes many, between which other loads go on.
pub(super) const SMALL_BYTES: u64 = 4 << 20;
/// A tenant at the top of the tree has so many loads under way at a time. Its small ones never wait for a large one.
const SMALL_LOADS: usize = 4;
const LARGE_LOADS: usize = 1;

/// A queue for each tenant that is loading, and for each size.
#[derive(Default)]
pub(super) struct Turns(Mutex<HashMap<(SmolStr, bool), Weak<Semaphore>>>);

impl Turns {
    pub fn queue(&self, tenant: &Tenant, is_small: bool) -> Arc<Semaphore> {
        let mut queues = self.0.lock();
        if queues.len() == queues.capacity() {
            queues.retain(|_, queue| queue.strong_count() > 0);
        }
        let queue = queues.entry((tenant.lineage().next().unwrap_or_default().into(), is_small)).or_default();
        queue.upgrade().unwrap_or_else(|| {
            let new = Arc::new(Semaphore::new(if is_small { SMALL_LOADS } else { LARGE_LOADS }));
            *queue = Arc::downgrade(&new);
            new
        })
    }
}

/// Records as they were read, at some times after one version.
pub(super) struct Fetched {
    pub records: Snapshot,
    after: u64,
    /// Why a value of each of these clusters could not be read.
    pub unreadable: HashMap<ClusterName, String>,
    /// The time that was spent on decoding and indexing.
    pub cost: Duration,
}

impl Loader {
    pub(super) async fn fetch(&self, parts: &[Part], is_small: bool) -> Result<Fetched, Status> {
        let after = self.hub.snapshot().version();
        let mut fetched =
            Fetched { records: Snapshot::default(), after, unreadable: HashMap::new(), cost: Duration::ZERO };
        let reading = self.source.read(&self.hub, parts, is_small, |found| match found {
            Ok(record) => drop(fetched.records.put(&record, 0)),
            Err(Unreadable { cluster, error }) => drop(fetched.unreadable.insert(cluster, error.to_string())),
        });
        let mut cost = Duration::ZERO;
        {
            let mut reading = std::pin::pin!(reading);
            let timed = std::future::poll_fn(|context| {
                let started = Instant::now();
                let step = reading.as_mut().poll(context);
                cost += started.elapsed();
                step
            });
            timed.await?;
        }
        Ok(Fetched { cost, ..fetched })
    }

    pub(super) fn tenant_of(&self, cluster: &ClusterName) -> Tenant {
        ledger::tenant_of(&self.options, cluster, self.hub.snapshot().listing(cluster))
    }
}

impl Fetched {
    /// Applies what has happened to the part since the read began, so that it is as in `present`.
    pub fn catch_up(&mut self, part: &Part, present: &Snapshot, history: &History) -> Result<(), Status> {
        if present.changed_at(&part.cluster) <= self.after {
            return Ok(());
        }
        if history.floor() > self.after {
            return Err(Status::unavailable("the workspace changed too much while it was loaded").retry_after(1));
        }
        for event in history.after(self.after).filter(|event| part.contains(event.key())) {
            self.records.replace(event.key(), None, event.current.as_ref(), 0);
        }
        Ok(())
    }
}
