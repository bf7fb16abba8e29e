//! Moves a cluster between shards. Each takes one durable step at a time, in answer to the other's receipt, so either
//! may crash anywhere. The cluster is never open on both, and the origin lets go only of what the destination has.
//!
//! ```text
//! origin       Freezing → Frozen ──────────────────→ Releasing → Released
//! destination                  └→ Copying → Copied ─┘                   └→ Done
//! ```

mod destination;
mod dump;
mod origin;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
pub use dump::{dump, dumped_cluster};
use serde_json::{Value, json};
use warren_catalog::{
    LogicalCluster, MIGRATIONS, MOVING_FIELD, Migration, Move, RECEIPTS, Receipt, Residence, Step, named_cluster,
};
use warren_meta::well_known::resources::{API_EXPORTS, LOGICAL_CLUSTERS, WORKSPACES};
use warren_meta::{ClusterName, Key, Object};
use warren_registry::Plan;
use warren_store::{Cipher, CommitError, Draft, Record, Scope, Snapshot, Store, Txn};

use crate::Peer;
use crate::mirrors::mirror;
use crate::selection::Selection;

/// After a failure, and for what no change announces.
const RETRY: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub struct Migrations {
    pub store: Store,
    pub shard: String,
    /// The credentials for other shards.
    pub peers: Option<Peer>,
    /// What the store encrypts with.
    pub cipher: Option<Arc<dyn Cipher>>,
    /// What the leader's takeover wrote. Every step guards it, so that none of a former leader's lands late.
    pub epoch: Option<Arc<Record>>,
}

/// One shard's look at one cluster.
struct Turn<'a> {
    state: &'a Snapshot,
    shard: &'a str,
    cluster: &'a ClusterName,
}

impl Migrations {
    /// Never returns.
    pub async fn run(&self) {
        loop {
            let state = self.store.snapshot();
            let all = Migration::resource(&state).map(|resource| Scope::everywhere(&resource));
            let export = Scope::of(&Key::new(&ClusterName::ROOT, &API_EXPORTS, "", MIGRATIONS.group()));
            let also = all.iter().cloned().chain([export]);
            let mut changes = self.store.watch(Scope::everywhere(&RECEIPTS), state.version(), also);

            // Read after the watch is open, so that no migration slips between the two.
            let state = self.store.snapshot();
            let asked = all.iter().flat_map(|all| state.scan(all, None)).map(|record| Migration::of(record));
            let asked: Vec<_> = asked.filter(|migration| migration.is_pending).collect();
            let subjects = Receipt::all(&state).filter_map(|receipt| Receipt::subject(receipt.key()));
            let (moving, refused): (BTreeSet<_>, BTreeSet<_>) = subjects
                .filter(|key| key.resource == LOGICAL_CLUSTERS || key.resource.is(&MIGRATIONS))
                .partition(|key| key.resource == LOGICAL_CLUSTERS);

            let mut outcomes = Vec::new();
            for key in &moving {
                outcomes.push(self.advance(&key.cluster).await);
            }
            for key in asked.iter().map(|migration| &migration.key).chain(&refused) {
                outcomes.push(self.commit(origin::consider(&self.store.snapshot(), &self.shard, key)).await);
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

    /// Returns whether anything happened.
    async fn advance(&self, cluster: &ClusterName) -> Result<bool> {
        let state = self.store.snapshot();
        let turn = Turn { state: &state, shard: &self.shard, cluster };
        match Move::told_by(&state, cluster, &self.shard) {
            Some(own) if own.from == self.shard => {
                self.commit(origin::advance(&turn, own, self.cipher.as_deref())).await
            }
            own => destination::advance(self, &turn, own).await,
        }
    }

    /// Returns whether there is reason to look again at once.
    async fn commit(&self, txn: Result<Txn>) -> Result<bool> {
        let txn = txn?;
        let has_changes = !txn.is_empty();
        match self.commit_as_leader(txn).await {
            Ok(()) => Ok(has_changes),
            Err(CommitError::Guard(key)) if self.epoch.as_ref().is_none_or(|epoch| *epoch.key() != *key) => Ok(true),
            Err(error) => Err(error.into()),
        }
    }

    async fn commit_as_leader(&self, mut txn: Txn) -> Result<(), CommitError> {
        if let Some(epoch) = &self.epoch {
            txn.guard(epoch);
        }
        self.store.commit(txn).await.map(drop)
    }
}

impl Turn<'_> {
    fn receipt_key(&self) -> Key {
        Receipt::key(&LogicalCluster::key(self.cluster), self.shard)
    }

    /// A transaction that holds only while this shard is at the same step.
    fn begin(&self) -> Txn {
        let (mut txn, key) = (Txn::default(), self.receipt_key());
        match self.state.get(&key) {
            Some(receipt) => txn.guard(receipt),
            None => txn.guard_absent(&key),
        }
        txn
    }

    /// A transaction that changes this shard's receipt, or withdraws it.
    fn tell(&self, own: Option<Move>) -> Result<Txn> {
        let mut plan = Plan::new(self.state);
        plan.acknowledge(&self.receipt_key(), own.as_ref().map(|own| (own.uid.as_str(), json!(own))))?;
        Ok(plan.into_txn())
    }

    /// What the other shard says of the same migration.
    fn counterpart(&self, own: &Move) -> Option<Move> {
        let other = if own.from == self.shard { &own.to } else { &own.from };
        Move::told_by(self.state, self.cluster, other).filter(|other| other.uid == own.uid)
    }

    /// The LogicalCluster, while this shard has it closed for the move.
    fn closed(&self) -> Option<&Arc<Record>> {
        LogicalCluster::record(self.state, self.cluster).filter(|found| Residence::told_by(found) == Residence::Moving)
    }

    /// Opens the cluster, and moves on to `own`.
    fn open(&self, own: Move, edit: impl FnOnce(&mut Value)) -> Result<Txn> {
        let mut txn = self.tell(Some(own))?;
        if let Some(record) = self.closed() {
            let mut logical = record.value();
            logical.unset(&["metadata", MOVING_FIELD]);
            edit(&mut logical);
            txn.replace(record, Draft::new(record.key().clone(), &logical)?);
        }
        Ok(txn)
    }

    /// Whether the record is the Workspace of a cluster on this shard, which would be an orphan without it.
    fn names_cluster_here(&self, record: &Record) -> bool {
        record.key().resource.is(&WORKSPACES)
            && named_cluster(record).is_some_and(|child| LogicalCluster::own_record(self.state, &child).is_some())
    }

    /// Removes a part of the cluster, and with the last part moves on to `step`. What the cluster shares stays as
    /// mirrors of `holder`'s, so that its exports and what guards them are never missing here.
    fn hand_over(&self, holder: &str, own: Move, step: Step) -> Result<Txn> {
        let Some(logical) = self.closed() else { return self.tell(Some(Move { step, ..own })) };
        let (selection, mut txn) = (Selection::of(self.state, self.cluster), self.begin());
        let content = self.state.content(self.cluster);
        for record in content.filter(|record| !record.is_mirror() && record.key() != logical.key()) {
            let is_shared = selection.is_for_all(record) || self.names_cluster_here(record);
            let kept = is_shared.then(|| mirror(record.key(), record.value(), holder).ok()).flatten();
            if !txn.has_room_for(kept.as_ref().map_or(0, |kept| kept.record().size())) {
                break;
            }
            match kept {
                Some(kept) => txn.replace(record, kept),
                None => txn.delete(record),
            }
        }
        if txn.is_empty() {
            txn = self.tell(Some(Move { step, ..own }))?;
            txn.replace(logical, mirror(logical.key(), logical.value(), holder)?);
        }
        Ok(txn)
    }
}
