//! Copies other shards' entries into this shard's store.

use std::collections::HashSet;

use serde_json::Value;
use warren_cache::{Audience, Entry};
use warren_catalog::{LogicalCluster, RECEIPTS};
use warren_meta::{ClusterName, Key, Object, Result, SmolStr};
use warren_registry::{Epoch, Plan, PlanError};
use warren_store::{Cipher, Draft, MIRROR_FIELD, Snapshot, Store};

use crate::order::rank;
use crate::position::POSITIONS;

pub(crate) struct Mirrors<'a> {
    pub store: &'a Store,
    pub shard: &'a str,
    pub epoch: &'a Epoch,
    pub cipher: Option<&'a dyn Cipher>,
}

impl Mirrors<'_> {
    /// Takes all that the cache holds of other shards. A mirror that it lacks is dropped only if the mirror's shard is
    /// among the `complete`: a cache that has lost its data must not take the APIs away from every tenant.
    pub async fn replace(&self, mut entries: Vec<Entry>, complete: &HashSet<SmolStr>) -> Result<()> {
        let state = self.store.snapshot();
        entries.retain(|entry| self.is_wanted(&state, entry));
        let kept: HashSet<&Key> = entries.iter().map(|entry| &entry.key).collect();
        let all = state.clusters().flat_map(|cluster| state.content(cluster));
        let lacking = all.filter(|record| record.is_mirror() && !kept.contains(record.key()));
        let gone: Vec<_> = lacking
            .filter_map(|record| Some(Entry::gone(complete.get(&record.mirrored_from()?)?, record.key())))
            .collect();
        entries.extend(gone);
        entries.sort_by_key(|entry| rank(&entry.key, entry.is_gone()));
        self.apply(&entries).await
    }

    /// Stores the entries in their order. A store that is full still takes the removals, which may revoke rights and make room.
    pub async fn apply(&self, entries: &[Entry]) -> Result<()> {
        let outcome = self.commit(entries).await;
        if outcome.as_ref().is_err_and(PlanError::is_refusal) {
            let state = self.store.snapshot();
            let needs_no_room = |entry: &&Entry| {
                entry.is_gone() || (entry.key.resource == POSITIONS && state.get(&entry.key).is_some())
            };
            self.commit(&entries.iter().filter(needs_no_room).cloned().collect::<Vec<_>>()).await?;
        }
        Ok(outcome?)
    }

    async fn commit(&self, mut entries: &[Entry]) -> Result<(), PlanError> {
        while !entries.is_empty() {
            let state = self.store.snapshot();
            let mut plan = Plan::for_leader(&state, self.epoch);
            let taken = self.fill(&mut plan, entries);
            match plan.commit(self.store).await {
                Ok(_) => entries = &entries[taken..],
                Err(PlanError::Conflict(_)) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// Adds as many of the first entries as fit the plan, and returns their number.
    fn fill(&self, plan: &mut Plan<'_>, entries: &[Entry]) -> usize {
        let state = plan.state;
        for (taken, entry) in entries.iter().enumerate() {
            let key = &entry.key;
            let old = state.get(key);
            // Whatever the cache says, it cannot touch what this shard holds, nor the bootstrap RBAC.
            if old.is_some_and(|old| !old.is_mirror())
                || is_held(state, &key.cluster)
                || (key.cluster.is_system() && key.resource != RECEIPTS && key.resource != POSITIONS)
            {
                continue;
            }
            let draft = self.is_wanted(state, entry).then(|| mirror(key, self.storable(entry), &entry.shard));
            let draft = draft.transpose().unwrap_or_else(|why| {
                tracing::warn!(%key, why = why.message, "cannot mirror another shard's object");
                None
            });
            if plan.touches(key) || !plan.has_room_for(draft.as_ref().map_or(0, |draft| draft.record().size())) {
                return taken;
            }
            match (old, draft) {
                (None, Some(draft)) => plan.put_verbatim(None, draft),
                (Some(old), Some(draft)) if !draft.equals(old) => plan.put_verbatim(Some(old), draft),
                // The mirror's cluster may have moved to another shard.
                (Some(old), None) if old.mirrored_from().as_ref() == Some(&entry.shard) => plan.discard(old),
                _ => {}
            }
        }
        entries.len()
    }

    /// Returns the entry's object, or what stands for it if this shard may not store it.
    fn storable(&self, entry: &Entry) -> Value {
        let Some(why) = entry.objection(self.cipher, &format!("the shard {}", self.shard)) else {
            return entry.object.clone();
        };
        tracing::warn!(key = %entry.key, why, "cannot mirror another shard's object");
        entry.withheld(&why).object
    }

    fn is_wanted(&self, state: &Snapshot, entry: &Entry) -> bool {
        !entry.is_gone()
            && match &entry.stamp.audience {
                Audience::All => true,
                Audience::Shard(shard) => shard == self.shard,
                Audience::HolderOf(cluster) => ClusterName::parse(cluster).is_some_and(|one| is_held(state, &one)),
            }
    }
}

fn is_held(state: &Snapshot, cluster: &ClusterName) -> bool {
    LogicalCluster::own_record(state, cluster).is_some()
}

/// Returns the mirror of an object that `shard` holds.
pub(crate) fn mirror(key: &Key, mut object: Value, shard: &str) -> Result<Draft> {
    object.unset(&["metadata", "managedFields"]);
    object.set(&["metadata", MIRROR_FIELD], shard);
    Draft::copy(key.clone(), &object)
}

#[cfg(test)]
mod tests;
