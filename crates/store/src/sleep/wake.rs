//! Brings a sleeping cluster back into the snapshot.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::oneshot;
use warren_budget::{Charge, Tenant};
use warren_meta::{ClusterName, Status};

use super::fetch::SMALL_BYTES;
use super::{Loader, sleeper};
use crate::source::Part;
use crate::{Pin, metrics};

/// A load waits this long for other clusters to leave memory.
const TIME_FOR_ROOM: Duration = Duration::from_secs(10);
const LOOK_FOR_ROOM: Duration = Duration::from_millis(20);

type Waiter = oneshot::Sender<Result<Pin, Status>>;

/// The clusters that are being loaded, each with those who wait for it besides the first.
#[derive(Default)]
pub(super) struct Waking(Mutex<HashMap<ClusterName, Vec<Waiter>>>);

/// Whoever has this loads the cluster. Should that panic, the others stop waiting.
struct Duty<'a>(&'a Waking, &'a ClusterName);

impl Duty<'_> {
    fn end(self) -> Vec<Waiter> {
        let waiters = self.0.0.lock().remove(self.1).unwrap_or_default();
        std::mem::forget(self);
        waiters
    }
}

impl Drop for Duty<'_> {
    fn drop(&mut self) {
        self.0.0.lock().remove(self.1);
    }
}

impl Loader {
    /// Many requests for one cluster share one load.
    pub async fn wake(&self, cluster: &ClusterName) -> Result<Pin, Status> {
        let (waiter, outcome) = oneshot::channel();
        let is_first = {
            let mut waking = self.waking.0.lock();
            let is_first = !waking.contains_key(cluster);
            waking.entry(cluster.clone()).or_default().extend((!is_first).then_some(waiter));
            is_first
        };
        if !is_first {
            return outcome.await.unwrap_or_else(|_| Err(Status::internal("the load of the workspace failed")));
        }
        let duty = Duty(&self.waking, cluster);
        let outcome = self.load(cluster).await;
        duty.end().into_iter().for_each(|waiter| drop(waiter.send(outcome.clone())));
        outcome
    }

    async fn load(&self, cluster: &ClusterName) -> Result<Pin, Status> {
        if let Some(pin) = self.hub.pin(cluster) {
            return Ok(pin);
        }
        self.hub.damage.check(cluster)?;
        let started = Instant::now();
        let (tenant, bytes) = (self.tenant_of(cluster), self.hub.snapshot().own_size_of(cluster).memory as u64);
        let queue = self.turns.queue(&tenant, bytes <= SMALL_BYTES);
        let _turn = queue.acquire().await;
        let _room = self.make_room(&tenant, bytes).await?;
        let part = Part::whole(cluster);
        let mut fetched = self.fetch(std::slice::from_ref(&part), bytes <= SMALL_BYTES).await?;

        let mut amendment = self.hub.amend();
        if !amendment.state.is_awake(cluster) {
            fetched.catch_up(&part, &amendment.state, &self.hub.observe(|| ()).1)?;
            let woken =
                fetched.unreadable.remove(cluster).map_or_else(|| amendment.state.wake(cluster, &fetched.records), Err);
            woken.map_err(|why| self.hub.damage.note(&amendment.state, cluster, &why))?;
        }
        let mut pin = amendment.state.pin(cluster);
        amendment.publish([cluster]);
        self.hub.damage.clear(cluster);
        metrics::loaded(started);
        pin.cost = fetched.cost;
        Ok(pin)
    }

    /// Returns a charge that stands for the cluster until it is in the snapshot.
    async fn make_room(&self, tenant: &Tenant, bytes: u64) -> Result<Charge, Status> {
        let (started, mut is_last_resort) = (Instant::now(), false);
        loop {
            if let Some(charge) = self.hub.ledger.lock().reserve_for_load(tenant, bytes, is_last_resort) {
                return Ok(charge);
            }
            if started.elapsed() > TIME_FOR_ROOM {
                return Err(Status::too_many_requests(
                    "the server has no memory to load the workspace while so many others are in use (see --memory-limit)",
                ));
            }
            if !sleeper::make_room(&self.hub, bytes) && std::mem::replace(&mut is_last_resort, true) {
                tokio::time::sleep(LOOK_FOR_ROOM).await;
            }
        }
    }
}
