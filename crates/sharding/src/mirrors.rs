//! Copies other shards' entries into this shard's store.

use std::collections::HashSet;

use anyhow::Result;
use serde_json::Value;
use warren_cache::{Audience, Entry};
use warren_catalog::{LogicalCluster, RECEIPTS};
use warren_meta::{ClusterName, Key, Object, SmolStr};
use warren_store::{Cipher, CommitError, Draft, MIRROR_FIELD, Record, Snapshot, Store, Txn};

use crate::order::rank;
use crate::position::POSITIONS;

pub(crate) struct Mirrors<'a> {
    pub store: &'a Store,
    pub shard: &'a str,
    pub epoch: Option<&'a Record>,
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

    /// In their order. A store that is full still takes the removals, which may revoke rights and make room.
    pub async fn apply(&self, entries: &[Entry]) -> Result<()> {
        let outcome = self.commit(entries).await;
        if let Err(CommitError::Full(_)) = outcome {
            let state = self.store.snapshot();
            let needs_no_room = |entry: &&Entry| {
                entry.is_gone() || (entry.key.resource == POSITIONS && state.get(&entry.key).is_some())
            };
            self.commit(&entries.iter().filter(needs_no_room).cloned().collect::<Vec<_>>()).await?;
        }
        Ok(outcome?)
    }

    async fn commit(&self, mut entries: &[Entry]) -> Result<(), CommitError> {
        while !entries.is_empty() {
            let (txn, taken) = self.plan(&self.store.snapshot(), entries);
            match self.store.commit(txn).await {
                Ok(_) => entries = &entries[taken..],
                Err(CommitError::Guard(key)) if self.epoch.is_none_or(|epoch| *epoch.key() != *key) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// As many of the first entries as fit one transaction.
    fn plan(&self, state: &Snapshot, entries: &[Entry]) -> (Txn, usize) {
        let mut txn = Txn::default();
        self.epoch.inspect(|epoch| txn.guard(epoch));
        for (taken, entry) in entries.iter().enumerate() {
            let (key, old) = (&entry.key, state.get(&entry.key));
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
            if txn.touches(key) || !txn.has_room_for(draft.as_ref().map_or(0, |draft| draft.record().size())) {
                return (txn, taken);
            }
            match (old, draft) {
                (None, Some(draft)) => txn.create(draft),
                (Some(old), Some(draft)) if !draft.equals(old) => txn.replace(old, draft),
                // Its cluster may have moved to another shard.
                (Some(old), None) if old.mirrored_from().as_ref() == Some(&entry.shard) => txn.delete(old),
                _ => {}
            }
        }
        (txn, entries.len())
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

/// The mirror of an object that `shard` holds.
pub(crate) fn mirror(key: &Key, mut object: Value, shard: &str) -> warren_meta::Result<Draft> {
    object.unset(&["metadata", "managedFields"]);
    object.set(&["metadata", MIRROR_FIELD], shard);
    Draft::copy(key.clone(), &object)
}
