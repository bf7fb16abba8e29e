//! Copies other shards' entries into this shard's store.

use std::collections::HashSet;
use std::sync::Arc;

use serde_json::Value;
use warren_cache::{Audience, Entry};
use warren_catalog::{RECEIPTS, Residence, off_io_threads};
use warren_meta::{ClusterName, Key, Object, Result, SmolStr};
use warren_registry::{Epoch, Plan, PlanError};
use warren_store::{Cipher, Draft, MIRROR_FIELD, Peeker, Record, Snapshot, Store};

use crate::is_damage;
use crate::order::rank;
use crate::position::POSITIONS;

/// One plan compares this many entries at most, so that its snapshot stays young.
const ENTRIES_PER_PLAN: usize = 1024;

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
        drop(state);
        let gone = if complete.is_empty() { Vec::new() } else { self.lacking(&entries, complete).await? };
        entries.extend(gone);
        entries.sort_by_key(|entry| rank(&entry.key, entry.is_gone()));
        self.apply(&entries).await
    }

    /// Returns a removal for each mirror of a complete shard that is not among the entries.
    async fn lacking(&self, entries: &[Entry], complete: &HashSet<SmolStr>) -> Result<Vec<Entry>> {
        let hold = self.store.hold();
        let state = hold.snapshot();
        let kept: HashSet<&Key> = entries.iter().map(|entry| &entry.key).collect();
        let clusters: Vec<ClusterName> =
            off_io_threads(|| state.clusters().filter(|cluster| state.has_mirrors(cluster)).cloned().collect());
        let mut peeker = Peeker::new(self.store, state);
        let mut gone = Vec::new();
        for (at, cluster) in clusters.iter().enumerate() {
            peeker.look_ahead(&clusters[at..]).await;
            let found = peeker.read(|state| {
                let content = state.open(cluster)?.content();
                let lacking = content.filter(|record| record.is_mirror() && !kept.contains(record.key()));
                let removal =
                    |record: &Arc<Record>| Some(Entry::gone(complete.get(&record.mirrored_from()?)?, record.key()));
                Ok(Vec::from_iter(lacking.filter_map(removal)))
            });
            gone.extend(unless_damaged(cluster, found.await)?.into_iter().flatten());
        }
        Ok(gone)
    }

    /// Stores the entries in their order. A store that is full still takes the removals, which may revoke rights and make room.
    pub async fn apply(&self, entries: &[Entry]) -> Result<()> {
        let outcome = self.commit(entries).await?;
        if outcome.as_ref().is_err_and(PlanError::is_refusal) {
            let state = self.store.snapshot();
            let is_known_position = |key: &Key| {
                key.resource == POSITIONS && key.cluster.is_system() && state.system(&key.cluster).get(key).is_some()
            };
            let needs_no_room = |entry: &&Entry| entry.is_gone() || is_known_position(&entry.key);
            self.commit(&entries.iter().filter(needs_no_room).cloned().collect::<Vec<_>>()).await??;
        }
        Ok(outcome?)
    }

    /// The outer result is that of reading, and the inner one that of writing.
    async fn commit(&self, mut entries: &[Entry]) -> Result<Result<(), PlanError>> {
        let mut damaged = HashSet::new();
        while !entries.is_empty() {
            let state = self.store.snapshot();
            let mut plan = Plan::for_leader(&state, self.epoch);
            let first = &entries[..entries.len().min(ENTRIES_PER_PLAN)];
            let taken = self.fill(&mut plan, Peeker::new(self.store, &state), first, &mut damaged).await?;
            match plan.commit(self.store).await {
                Ok(_) => entries = &entries[taken..],
                Err(PlanError::Conflict(_)) => {}
                Err(error) => return Ok(Err(error)),
            }
        }
        Ok(Ok(()))
    }

    /// Adds as many of the first entries as fit the plan, and returns their number. A cluster whose mirrors are as
    /// they should be sleeps on.
    async fn fill(
        &self,
        plan: &mut Plan<'_>,
        mut peeker: Peeker,
        entries: &[Entry],
        damaged: &mut HashSet<ClusterName>,
    ) -> Result<usize> {
        let state = plan.state;
        let matters = |(_, entry): &(usize, &Entry)| {
            let Key { cluster, resource, .. } = &entry.key;
            // Whatever the cache says, it cannot touch what this shard holds, nor the bootstrap RBAC.
            let is_protected = Residence::is_own(state, cluster)
                || (cluster.is_system() && *resource != RECEIPTS && *resource != POSITIONS);
            !is_protected && (state.count(cluster, resource) > 0 || self.is_wanted(state, entry))
        };
        let relevant = Vec::from_iter(entries.iter().enumerate().filter(matters));
        let clusters = Vec::from_iter(relevant.iter().map(|(_, entry)| entry.key.cluster.clone()));
        for (at, (taken, entry)) in relevant.into_iter().enumerate() {
            let key = &entry.key;
            if damaged.contains(&key.cluster) {
                continue;
            }
            peeker.look_ahead(&clusters[at..]).await;
            // The cluster is opened even if it has nothing of the resource, since a write to a damaged one would fail.
            let old = peeker.read(|state| Ok(state.open(&key.cluster)?.get(key).cloned())).await;
            let Some(old) = unless_damaged(&key.cluster, old)? else {
                damaged.insert(key.cluster.clone());
                continue;
            };
            let old = old.as_ref();
            if old.is_some_and(|old| !old.is_mirror()) {
                continue;
            }
            let draft = self.is_wanted(state, entry).then(|| mirror(key, self.storable(entry), &entry.shard));
            let draft = draft.transpose().unwrap_or_else(|why| {
                tracing::warn!(%key, why = why.message, "cannot mirror another shard's object");
                None
            });
            if plan.touches(key) || !plan.has_room_for(draft.as_ref().map_or(0, |draft| draft.record().size())) {
                return Ok(taken);
            }
            match (old, draft) {
                (None, Some(draft)) => plan.put_verbatim(None, draft),
                (Some(old), Some(draft)) if !draft.equals(old) => plan.put_verbatim(Some(old), draft),
                // The mirror's cluster may have moved to another shard.
                (Some(old), None) if old.mirrored_from().as_ref() == Some(&entry.shard) => plan.discard(old),
                _ => {}
            }
        }
        Ok(entries.len())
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
                Audience::HolderOf(cluster) => {
                    ClusterName::parse(cluster).is_some_and(|one| Residence::is_own(state, &one))
                }
            }
    }
}

/// Returns `None` for a damaged cluster, whose mirrors are left as they are.
fn unless_damaged<T>(cluster: &ClusterName, read: Result<T>) -> Result<Option<T>> {
    match read {
        Err(error) if is_damage(&error) => {
            tracing::warn!(%cluster, error = error.message, "cannot keep the mirrors of a workspace up to date");
            Ok(None)
        }
        other => other.map(Some),
    }
}

/// Returns the mirror of an object that `shard` holds.
pub(crate) fn mirror(key: &Key, mut object: Value, shard: &str) -> Result<Draft> {
    object.unset(&["metadata", "managedFields"]);
    object.set(&["metadata", MIRROR_FIELD], shard);
    Draft::copy(key.clone(), &object)
}

#[cfg(test)]
mod tests;
