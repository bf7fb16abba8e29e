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
use warren_store::{Cipher, Scope, Store};

pub use self::dump::{dump, dumped_cluster};
use self::move_plan::MovePlan;
use crate::peer::Peer;

/// How long the loop waits after a failure, and for what no change announces.
const RETRY: Duration = Duration::from_secs(2);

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
            let asked = all.iter().flat_map(|all| state.scan(all, None)).map(|record| Migration::of(record));
            let asked: Vec<_> = asked.filter(|migration| migration.is_pending).collect();
            let subjects = Receipt::all(&state).filter_map(|receipt| Receipt::subject(receipt.key()));
            let (moving, refused): (BTreeSet<_>, BTreeSet<_>) = subjects
                .filter(|key| key.resource == LOGICAL_CLUSTERS || key.resource.is(&MIGRATIONS))
                .partition(|key| key.resource == LOGICAL_CLUSTERS);

            let mut outcomes = Vec::new();
            cursors.retain(|key, _| moving.contains(key));
            for key in &moving {
                outcomes.push(self.advance(&key.cluster, cursors.entry(key.clone()).or_default()).await);
            }
            for key in asked.iter().map(|migration| &migration.key).chain(&refused) {
                outcomes.push(self.consider(key).await);
            }
            drop(state);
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

    /// Starts or refuses the migration under `key`. Returns whether there is reason to look again at once.
    async fn consider(&self, key: &Key) -> Result<bool> {
        let state = self.store.snapshot();
        let mut plan = Plan::for_leader(&state, &self.epoch);
        origin::consider(&mut plan, &self.shard, key)?;
        self.commit(plan).await
    }

    /// Takes this shard's next step in a cluster's move. Returns whether there is reason to look again at once.
    async fn advance(&self, cluster: &ClusterName, cursor: &mut Option<Key>) -> Result<bool> {
        let state = self.store.snapshot();
        let cipher = self.cipher.as_deref();
        let mut plan = Plan::for_leader(&state, &self.epoch);
        let mut step = MovePlan::new(&mut plan, &self.shard, cluster);
        step.cursor = cursor.take();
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
