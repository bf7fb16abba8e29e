//! Which replica runs the controllers.
//!
//! The Lease only decides when to take over, by each replica's own clock. Safety comes from the epoch: a second Lease
//! that is written at a takeover and at no other time, and that all of the leader's transactions guard.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout, timeout_at};
use warren_meta::well_known::resources::LEASES;
use warren_meta::{ClusterName, Key, Object, Result, Status, micro_now};
use warren_registry::{Epoch, Plan};
use warren_store::{Record, Scope, Store};

const RESIGN_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Debug, Clone)]
pub struct Election {
    /// Of the Lease in `system:admin`.
    pub namespace: String,
    pub name: String,
    /// The same after a restart, and different for each replica, such as its host and port.
    pub replica: String,
    pub lease_duration: Duration,
}

pub(crate) struct Candidate {
    store: Store,
    election: Election,
    /// Of this process alone.
    identity: String,
    lease: Key,
    epoch: Key,
    /// A start takes over from the same replica's last process at once. Doing so only once keeps two replicas that
    /// were given one name from taking turns for ever.
    is_starting: bool,
}

impl Candidate {
    pub fn new(store: Store, election: Election) -> Self {
        let lease = Key::new(&ClusterName::ADMIN, &LEASES, &election.namespace, &election.name);
        let epoch = Key { name: format!("{}-epoch", election.name).into(), ..lease.clone() };
        let identity = format!("{}_{:016x}", election.replica, rand::random::<u64>());
        Self { store, election, identity, lease, epoch, is_starting: true }
    }

    fn period(&self) -> Duration {
        self.election.lease_duration / 5
    }

    /// Resolves, with the epoch, once this replica leads.
    pub async fn win(&mut self) -> Epoch {
        let mut seen = (None, Instant::now());
        loop {
            let Ok(state) = self.store.barrier().await else {
                // The leader cannot renew during an outage either, so that time does not count against it.
                sleep(self.period()).await;
                seen.1 = Instant::now();
                continue;
            };
            let record = state.get(&self.lease).cloned();
            let version = record.as_ref().map(|record| record.version());
            if version != seen.0 {
                seen = (version, Instant::now());
            }
            let spec = record.as_ref().map(|record| record.value()["spec"].take()).unwrap_or_default();
            let holder = spec["holderIdentity"].text();
            let was_here = std::mem::take(&mut self.is_starting)
                && holder.rsplit_once('_').is_some_and(|(replica, _)| replica == self.election.replica);
            let lasts = Duration::from_secs(spec["leaseDurationSeconds"].as_u64().unwrap_or(0));
            if holder.is_empty() || holder == self.identity || was_here || seen.1.elapsed() >= lasts {
                match self.take_over(record.as_deref(), &spec).await {
                    Ok(epoch) => {
                        tracing::info!(identity = self.identity, "this replica now runs the controllers");
                        return epoch;
                    }
                    Err(lost) if lost.code == 409 => {}
                    Err(error) => tracing::warn!(error = error.message, "cannot take the controllers' lease"),
                }
            }
            let mut changes = self.store.watch(Scope::of(&self.lease), state.version(), []);
            drop(state);
            let left = lasts.checked_sub(seen.1.elapsed()).unwrap_or(Duration::MAX);
            let _ = timeout(left.min(self.period()), changes.next()).await;
        }
    }

    async fn take_over(&self, lease: Option<&Record>, before: &Value) -> Result<Epoch> {
        let spec = json!({
            "holderIdentity": self.identity, "acquireTime": micro_now(), "renewTime": micro_now(),
            "leaseDurationSeconds": self.election.lease_duration.as_secs_f64().ceil() as u64,
            "leaseTransitions": before["leaseTransitions"].as_u64().map_or(0, |count| count + 1),
        });
        let state = self.store.snapshot();
        let mut plan = Plan::for_any_replica(&state);
        write(&mut plan, &self.lease, lease, spec.clone())?;
        write(&mut plan, &self.epoch, state.get(&self.epoch).map(|epoch| &**epoch), spec)?;
        let events = plan.commit(&self.store).await?;
        Ok(Epoch::begun_by(Arc::clone(events[1].record())))
    }

    /// Renews the lease, and resolves when that has failed for two thirds of its duration.
    pub async fn hold(&self, epoch: &Epoch) {
        let patience = self.election.lease_duration * 2 / 3;
        let mut renewed = Instant::now();
        loop {
            let attempt = async {
                sleep(self.period()).await;
                let started = Instant::now();
                self.store.barrier().await?;
                self.amend(epoch, "renewTime", micro_now()).await.map(|()| started)
            };
            match timeout_at(renewed + patience, attempt).await {
                Ok(outcome) => renewed = outcome.unwrap_or(renewed),
                Err(_) => return,
            }
        }
    }

    /// Lets another replica take over without waiting for the lease to run out.
    pub async fn resign(&self) {
        let _ = timeout(RESIGN_TIMEOUT, self.amend(&Epoch::ENDLESS, "holderIdentity", String::new())).await;
    }

    async fn amend(&self, epoch: &Epoch, field: &str, value: String) -> Result<()> {
        let state = self.store.snapshot();
        let held = state.get(&self.lease).map(|record| (record, record.value()["spec"].take()));
        let held = held.filter(|(_, spec)| spec["holderIdentity"] == self.identity);
        let (record, mut spec) = held.ok_or_else(|| Status::internal("another replica holds the lease"))?;
        spec[field] = value.into();
        let mut plan = Plan::for_leader(&state, epoch);
        write(&mut plan, &self.lease, Some(record), spec)?;
        Ok(plan.commit(&self.store).await.map(drop)?)
    }
}

fn write(plan: &mut Plan<'_>, key: &Key, old: Option<&Record>, spec: Value) -> Result<()> {
    let Some(old) = old else {
        let metadata = json!({"name": key.name, "namespace": key.namespace});
        let mut lease =
            json!({"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": metadata, "spec": spec});
        return plan.create(&key.cluster, &key.resource, &mut lease);
    };
    let mut lease = old.value();
    lease["spec"] = spec;
    plan.rewrite(old, lease)
}

#[cfg(test)]
mod tests;
