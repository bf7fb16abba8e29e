//! Which replica runs the controllers.
//!
//! The Lease only decides when to take over, by each replica's own clock. Safety comes from the epoch: a second Lease
//! that is written at a takeover and at no other time, and that all of the leader's transactions guard.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep, timeout, timeout_at};
use warren_apis::typed::{Edit, ObjectMeta, TypedObject};
use warren_meta::well_known::resources::LEASES;
use warren_meta::{ClusterName, Key, Object, Result, Status, micro_now};
use warren_registry::{Epoch, Plan};
use warren_store::{Record, Scope, Store};

const RESIGN_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Debug, Clone)]
pub struct Election {
    /// The namespace and the name are those of the Lease in `system:admin`.
    pub namespace: String,
    pub name: String,
    /// A name that is the same after a restart, and different for each replica, such as its host and port.
    pub replica: String,
    pub lease_duration: Duration,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Lease {
    metadata: ObjectMeta,
    spec: LeaseSpec,
}

impl TypedObject for Lease {
    const API_VERSION: &str = "coordination.k8s.io/v1";
    const KIND: &str = "Lease";
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct LeaseSpec {
    /// The holder is empty once the leader has resigned.
    holder_identity: String,
    acquire_time: Option<String>,
    renew_time: Option<String>,
    lease_duration_seconds: i64,
    lease_transitions: i64,
}

pub(crate) struct Candidate {
    store: Store,
    election: Election,
    /// The identity is that of this process alone.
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
        let mut seen_version = None;
        let mut seen_at = Instant::now();
        loop {
            let Ok(state) = self.store.barrier().await else {
                // The leader cannot renew during an outage either, so that time does not count against it.
                sleep(self.period()).await;
                seen_at = Instant::now();
                continue;
            };
            let record = state.system(&self.lease.cluster).get(&self.lease).cloned();
            let version = record.as_ref().map(|record| record.version());
            if version != seen_version {
                seen_version = version;
                seen_at = Instant::now();
            }
            // A Lease that cannot be read is taken over, or nobody would ever lead. The epoch keeps that safe.
            let spec = record.as_ref().and_then(|record| record.parse::<Lease>().ok()).map(|lease| lease.spec);
            let holder = spec.as_ref().map_or("", |spec| &spec.holder_identity);
            let was_here = std::mem::take(&mut self.is_starting)
                && holder.rsplit_once('_').is_some_and(|(replica, _)| replica == self.election.replica);
            let lasts =
                Duration::from_secs(spec.as_ref().map_or(0, |spec| spec.lease_duration_seconds.max(0).unsigned_abs()));
            if holder.is_empty() || holder == self.identity || was_here || seen_at.elapsed() >= lasts {
                match self.take_over(record.as_deref(), spec.as_ref()).await {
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
            let left = lasts.checked_sub(seen_at.elapsed()).unwrap_or(Duration::MAX);
            let _ = timeout(left.min(self.period()), changes.next()).await;
        }
    }

    async fn take_over(&self, lease: Option<&Record>, before: Option<&LeaseSpec>) -> Result<Epoch> {
        let spec = LeaseSpec {
            holder_identity: self.identity.clone(),
            acquire_time: Some(micro_now()),
            renew_time: Some(micro_now()),
            lease_duration_seconds: self.election.lease_duration.as_secs_f64().ceil() as i64,
            lease_transitions: before.map_or(0, |before| before.lease_transitions.saturating_add(1)),
        };
        let state = self.store.snapshot();
        let mut plan = Plan::for_any_replica(&state);
        write(&mut plan, &self.lease, lease, spec.clone())?;
        write(&mut plan, &self.epoch, state.get(&self.epoch)?.map(|epoch| &**epoch), spec)?;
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
                self.amend(epoch, |spec| spec.renew_time = Some(micro_now())).await.map(|()| started)
            };
            match timeout_at(renewed + patience, attempt).await {
                Ok(outcome) => renewed = outcome.unwrap_or(renewed),
                Err(_) => return,
            }
        }
    }

    /// Lets another replica take over without waiting for the lease to run out.
    pub async fn resign(&self) {
        let _ = timeout(RESIGN_TIMEOUT, self.amend(&Epoch::ENDLESS, |spec| spec.holder_identity.clear())).await;
    }

    async fn amend(&self, epoch: &Epoch, change: fn(&mut LeaseSpec)) -> Result<()> {
        let state = self.store.snapshot();
        let lost = || Status::internal("another replica holds the lease");
        let record = state.get(&self.lease)?.ok_or_else(lost)?;
        let mut lease = Edit::new(record.parse::<Lease>()?);
        if lease.spec.holder_identity != self.identity {
            return Err(lost());
        }
        change(&mut lease.spec);
        let mut object = record.value();
        lease.write_to(&mut object);
        let mut plan = Plan::for_leader(&state, epoch);
        plan.rewrite(record, object)?;
        plan.commit(&self.store).await?;
        Ok(())
    }
}

/// Gives the Lease under `key` this spec, whatever it had.
fn write(plan: &mut Plan<'_>, key: &Key, old: Option<&Record>, spec: LeaseSpec) -> Result<()> {
    let mut lease = Lease { metadata: ObjectMeta::namespaced(&key.namespace, &key.name), spec }.to_new_json();
    let Some(old) = old else { return plan.create(&key.cluster, &key.resource, &mut lease) };
    lease.set_metadata(old.metadata());
    plan.rewrite(old, lease)
}

#[cfg(test)]
mod tests;
