//! Moves a cluster between shards. Each takes one durable step at a time, in answer to the other's receipt, so either
//! may crash anywhere. The cluster is never open on both, and the origin lets go only of what the destination has.
//!
//! ```text
//! origin       Freezing → Frozen ──────────────────→ Releasing → Released
//! destination                  └→ Copying → Copied ─┘                   └→ Done
//! ```

mod copy;
mod destination;
mod dump;
mod move_plan;
mod origin;
#[cfg(test)]
mod tests;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use warren_catalog::{LogicalCluster, MIGRATIONS, Migration, Move, RECEIPTS, Receipt, Shard};
use warren_meta::well_known::resources::{API_EXPORTS, LOGICAL_CLUSTERS};
use warren_meta::{ClusterName, Key, Status};
use warren_registry::{Epoch, Plan, PlanError};
use warren_store::{Cipher, Pins, Record, Scope, SharedTerm, Snapshot, Store, Term};

pub use self::dump::{dump, dumped_cluster};
use self::move_plan::MovePlan;
use crate::peer::Peer;

/// How long the loop waits after a failure, and for what no change announces.
const RETRY: Duration = Duration::from_secs(2);

fn pending_term() -> SharedTerm {
    SharedTerm::new(&["pending migration"])
}

/// With this term, a workspace whose migrations are all over may sleep.
pub(crate) fn index(record: &Record, terms: &mut Vec<Term>) {
    if record.key().resource.is(&MIGRATIONS) && Migration::of(record).is_pending {
        terms.push(pending_term().into());
    }
}

pub struct Migrations {
    pub store: Store,
    pub shard: String,
    /// The credentials for other shards.
    pub peers: Option<Peer>,
    /// What the store encrypts with.
    pub cipher: Option<Arc<dyn Cipher>>,
    pub epoch: Epoch,
}

impl Migrations {
    /// Takes the steps of all moves as they become due. It never returns.
    pub async fn run(&self) {
        let mut cursors = HashMap::new();
        let mut last_pins = Pins::default();
        loop {
            let state = self.store.snapshot();
            let all = Migration::resource(&state).map(|resource| Scope::everywhere(&resource));
            let export = Scope::of(&Key::new(&ClusterName::ROOT, &API_EXPORTS, "", MIGRATIONS.group()));
            let also = all.iter().cloned().chain([export]);
            let mut changes = self.store.watch(Scope::everywhere(&RECEIPTS), state.version(), also);
            // It would otherwise keep all that it shows in memory, for as long as nothing moves.
            drop(state);

            // Read after the watch is open, so that no migration slips between the two.
            let state = self.store.snapshot();
            let askers = Vec::from_iter(state.clusters_under(pending_term(), None).cloned());
            let subjects = Receipt::all(&state).filter_map(|receipt| Receipt::subject(receipt.key()));
            let (moving, mut asked): (BTreeSet<_>, BTreeSet<_>) = subjects
                .filter(|key| key.resource == LOGICAL_CLUSTERS || key.resource.is(&MIGRATIONS))
                .partition(|key| key.resource == LOGICAL_CLUSTERS);
            drop(state);

            let mut outcomes = Vec::new();
            let mut pins = Pins::default();
            cursors.retain(|key, _| moving.contains(key));
            for key in &moving {
                outcomes.push(self.advance(&key.cluster, cursors.entry(key.clone()).or_default(), &mut pins).await);
            }
            for cluster in &askers {
                match self.pending_in(cluster, &mut pins).await {
                    Ok(keys) => asked.extend(keys),
                    Err(error) => outcomes.push(Err(error.into())),
                }
            }
            for key in &asked {
                outcomes.push(self.consider(key, &mut pins).await);
            }
            // A cluster that is being moved stays awake from one step to the next.
            drop(std::mem::replace(&mut last_pins, pins));
            for error in outcomes.iter().filter_map(|outcome| outcome.as_ref().err()) {
                tracing::warn!(error = format!("{error:#}"), "cannot go on with a migration");
            }
            if outcomes.is_empty() {
                let _ = changes.next().await;
            } else if !outcomes.iter().any(|outcome| matches!(outcome, Ok(true))) {
                let _ = tokio::time::timeout(RETRY, changes.next()).await;
            }
        }
    }

    async fn pending_in(&self, cluster: &ClusterName, pins: &mut Pins) -> Result<Vec<Key>, Status> {
        let read = |state: &Arc<Snapshot>| {
            let Some(resource) = Migration::resource(state) else { return Ok(Vec::new()) };
            let pending = state.list(cluster, &resource, None)?.filter(|record| Migration::of(record).is_pending);
            Ok(pending.map(|record| record.key().clone()).collect())
        };
        Ok(self.store.read(pins, read).await?.0)
    }

    /// Starts or refuses the migration under `key`. Returns whether there is reason to look again at once.
    async fn consider(&self, key: &Key, pins: &mut Pins) -> Result<bool> {
        loop {
            let state = self.store.snapshot();
            let mut plan = Plan::for_leader(&state, &self.epoch);
            match origin::consider(&mut plan, &self.shard, key) {
                Ok(()) => return self.commit(plan).await,
                Err(error) => self.store.load_missed(pins, error).await?,
            }
        }
    }

    /// Takes this shard's next step in a cluster's move. Returns whether there is reason to look again at once.
    async fn advance(&self, cluster: &ClusterName, cursor: &mut Option<Key>, pins: &mut Pins) -> Result<bool> {
        if Move::told_by(&self.store.snapshot(), cluster, &self.shard).is_some() {
            pins.push(self.store.load(cluster).await?);
        }
        loop {
            match self.try_to_advance(cluster, cursor).await {
                Ok(is_due) => return Ok(is_due),
                Err(error) => self.store.load_missed(pins, error.downcast::<Status>()?).await?,
            }
        }
    }

    async fn try_to_advance(&self, cluster: &ClusterName, cursor: &mut Option<Key>) -> Result<bool> {
        let state = self.store.snapshot();
        let cipher = self.cipher.as_deref();
        let mut plan = Plan::for_leader(&state, &self.epoch);
        let mut step = MovePlan::new(&mut plan, &self.shard, cluster);
        step.cursor = cursor.clone();
        match Move::told_by(&state, cluster, &self.shard) {
            None if Receipt::get(&state, &LogicalCluster::key(cluster), &self.shard).is_some() => {
                bail!("this shard's receipt about {cluster} cannot be read")
            }
            None => destination::accept(&mut step, cipher, self.peers.is_some())?,
            Some(own) if own.from == self.shard => origin::advance(&mut step, own, cipher)?,
            Some(own) if destination::may_copy(&step, &own) => {
                let origin = Shard::record(&state, &own.from).context("the origin's Shard object is missing")?;
                let peers = self.peers.as_ref().context("--logical-cluster-admin-kubeconfig is missing")?;
                let page = dump::fetch(&peers.at(&Shard::of(origin).base_url)?, cluster, own.after.as_deref()).await?;
                copy::store_page(&self.store, &self.epoch, &mut step, own, page).await?;
            }
            Some(own) => destination::advance(&mut step, own)?,
        }
        *cursor = step.cursor;
        self.commit(plan).await
    }

    async fn commit(&self, plan: Plan<'_>) -> Result<bool> {
        match plan.commit(&self.store).await {
            Ok(events) => Ok(!events.is_empty()),
            Err(PlanError::Conflict(_)) => Ok(true),
            Err(error) => Err(Status::from(error).into()),
        }
    }
}
