//! What the steps of both shards are made of.

use std::sync::Arc;

use serde_json::{Value, json};
use warren_catalog::{LogicalCluster, Move, MoveStep, Receipt, Residence, named_cluster};
use warren_meta::well_known::resources::WORKSPACES;
use warren_meta::{ClusterName, Key, Result};
use warren_registry::Plan;
use warren_store::{Draft, Loaded, Record, Snapshot};

use crate::mirrors::mirror;
use crate::selection::Selection;

/// The plan of one shard's next step in the move of one cluster.
pub(super) struct MovePlan<'a, 'state> {
    pub plan: &'a mut Plan<'state>,
    pub state: &'state Snapshot,
    pub shard: &'a str,
    pub cluster: &'a ClusterName,
    receipt_key: Key,
    /// The last object that a step has dealt with. It only spares the next step a search.
    pub cursor: Option<Key>,
}

impl<'a, 'state> MovePlan<'a, 'state> {
    pub fn new(plan: &'a mut Plan<'state>, shard: &'a str, cluster: &'a ClusterName) -> Self {
        let receipt_key = Receipt::key(&LogicalCluster::key(cluster), shard);
        let step = Self { state: plan.state, plan, shard, cluster, receipt_key, cursor: None };
        guard_receipt(step.plan, step.state, &step.receipt_key);
        step
    }

    /// Makes another plan hold only while this shard is at the same step.
    pub fn bind(&self, other: &mut Plan<'_>) {
        guard_receipt(other, self.state, &self.receipt_key);
    }

    /// Makes this shard's receipt say `own`.
    pub fn tell(&mut self, own: Move) -> Result<()> {
        self.plan.acknowledge(&self.receipt_key, Some((&own.uid, json!(own))))
    }

    pub fn withdraw_receipt(&mut self) -> Result<()> {
        self.plan.acknowledge(&self.receipt_key, None)
    }

    /// Returns what the other shard says of the same migration.
    pub fn counterpart(&self, own: &Move) -> Option<Move> {
        let other = if own.from == self.shard { &own.to } else { &own.from };
        Move::told_by(self.state, self.cluster, other).filter(|other| other.uid == own.uid)
    }

    /// Returns the LogicalCluster, while this shard has it closed for the move.
    pub fn closed(&self) -> Loaded<Option<&'state Arc<Record>>> {
        let logical = LogicalCluster::record(self.state, self.cluster)?;
        Ok(logical.filter(|found| Residence::told_by(found) == Residence::Moving))
    }

    /// Opens the cluster, with `edit` applied to its LogicalCluster, and moves on to `own`.
    pub fn open(&mut self, own: Move, edit: impl FnOnce(&mut Value)) -> Result<()> {
        self.tell(own)?;
        if let Some(record) = self.closed()? {
            let mut logical = record.value();
            Residence::reopen(&mut logical);
            edit(&mut logical);
            self.plan.put_verbatim(Some(record), Draft::new(record.key().clone(), &logical)?);
        }
        Ok(())
    }

    /// Has `add` plan what is due for one object after another, until it finds no room and returns false. It goes on
    /// from the cursor, and starts over if nothing is due behind that. So the plan stays empty only if all is done.
    pub fn work_through(
        &mut self,
        is_due: impl Fn(&Record) -> bool,
        mut add: impl FnMut(&mut Plan<'state>, &Record) -> Result<bool>,
    ) -> Result<()> {
        let cursor = self.cursor.take();
        let content = self.state.open(self.cluster)?;
        let due = |after| content.content_after(after).filter(|record| is_due(record));
        let start = cursor.as_ref().filter(|cursor| due(Some(cursor)).next().is_some());
        for record in due(start) {
            if !add(self.plan, record)? {
                break;
            }
            self.cursor = Some(record.key().clone());
        }
        Ok(())
    }

    /// Removes a part of the cluster, and with the last part moves on to `step`. What the cluster shares stays as
    /// mirrors of `holder`'s, so that its exports and what guards them are never missing here.
    pub fn hand_over(&mut self, holder: &str, own: Move, step: MoveStep) -> Result<()> {
        let Some(logical) = self.closed()? else { return self.tell(Move { step, ..own }) };
        let selection = Selection::of(self.state, self.cluster)?;
        let state = self.state;
        let is_left = |record: &Record| !record.is_mirror() && record.key() != logical.key();
        self.work_through(is_left, |plan, record| {
            let is_shared = selection.is_for_all(record) || names_cluster_here(state, record);
            let kept = is_shared.then(|| mirror(record.key(), record.value(), holder).ok()).flatten();
            let has_room = plan.has_room_for(kept.as_ref().map_or(0, |kept| kept.record().size()));
            match kept {
                _ if !has_room => {}
                Some(kept) => plan.put_verbatim(Some(record), kept),
                None => plan.discard(record),
            }
            Ok(has_room)
        })?;
        if self.plan.is_empty() {
            self.tell(Move { step, ..own })?;
            self.plan.put_verbatim(Some(logical), mirror(logical.key(), logical.value(), holder)?);
        }
        Ok(())
    }
}

fn guard_receipt(plan: &mut Plan<'_>, state: &Snapshot, key: &Key) {
    match state.system(&key.cluster).get(key) {
        Some(receipt) => plan.guard(receipt),
        None => plan.guard_absent(key),
    }
}

/// Whether the record is the Workspace of a cluster on this shard, which would be an orphan without it.
fn names_cluster_here(state: &Snapshot, record: &Record) -> bool {
    record.key().resource.is(&WORKSPACES) && named_cluster(record).is_some_and(|child| Residence::is_own(state, &child))
}
