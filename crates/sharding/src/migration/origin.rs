//! The steps of the shard that a cluster leaves.

use std::sync::Arc;

use warren_cache::encrypts;
use warren_catalog::{LogicalCluster, Migration, Move, MoveStep, Phase, Receipt, Residence, Shard};
use warren_meta::well_known::resources::SECRETS;
use warren_meta::{ClusterName, Key, Result};
use warren_registry::Plan;
use warren_store::{Cipher, Draft, Loaded, Record, Snapshot};

use super::move_plan::MovePlan;

/// Starts or refuses the migration under `key`, if this shard holds its cluster.
pub(super) fn consider(plan: &mut Plan<'_>, shard: &str, key: &Key) -> Result<()> {
    let state = plan.state;
    let refusal_key = Receipt::key(key, shard);
    let Some(migration) = state.get(key)?.map(|record| Migration::of(record)).filter(|asked| asked.is_pending) else {
        return plan.acknowledge(&refusal_key, None);
    };
    let Some(record) = free_cluster(state, &migration)? else { return plan.acknowledge(&refusal_key, None) };
    if let Some(why) = objection(shard, &migration, record) {
        return plan.acknowledge(&refusal_key, Some((&migration.uid, why.into())));
    }
    // An earlier refusal is withdrawn first, and the destination must have joined the cache.
    if state.get(&refusal_key)?.is_some() || state.get(&Receipt::presence_key(&migration.destination))?.is_none() {
        return plan.acknowledge(&refusal_key, None);
    }
    MovePlan::new(plan, shard, &record.key().cluster).tell(Move {
        migration: key.encode(),
        uid: migration.uid.clone(),
        from: shard.into(),
        to: migration.destination.clone(),
        step: MoveStep::Freezing,
        after: None,
        why: None,
        encrypted: Vec::new(),
    })?;
    let mut logical = record.value();
    Residence::close_for_move(&mut logical);
    plan.put_verbatim(Some(record), Draft::new(record.key().clone(), &logical)?);
    Ok(())
}

/// Returns the LogicalCluster that the migration names, if this shard holds it and no other move has it.
fn free_cluster<'a>(state: &'a Snapshot, migration: &Migration) -> Loaded<Option<&'a Arc<Record>>> {
    let Some(cluster) = &migration.cluster else { return Ok(None) };
    let is_free = Residence::holds(state, cluster) && Receipt::about(state, &LogicalCluster::key(cluster)).is_empty();
    if is_free { LogicalCluster::record(state, cluster) } else { Ok(None) }
}

fn objection(shard: &str, migration: &Migration, logical: &Record) -> Option<&'static str> {
    let cluster = &logical.key().cluster;
    if migration.destination == shard {
        Some("the logical cluster is on that shard already")
    } else if *cluster == ClusterName::ROOT {
        Some("root cannot be moved")
    } else if *cluster == migration.key.cluster {
        Some("create the migration outside the workspace that it moves")
    } else if LogicalCluster::of(logical).phase != Phase::Ready {
        Some("only a Ready workspace can be moved")
    } else {
        None
    }
}

pub(super) fn advance(step: &mut MovePlan<'_, '_>, own: Move, cipher: Option<&dyn Cipher>) -> Result<()> {
    let other = step.counterpart(&own);
    let theirs = other.as_ref().map(|other| other.step);
    let migration = match Key::decode(&own.migration) {
        Some(key) => step.state.get(&key)?.map(|record| Migration::of(record)),
        None => None,
    };
    let is_wanted = migration.is_some_and(|migration| migration.is_pending && migration.asks_for(step.cluster, &own));
    match own.step {
        MoveStep::Freezing | MoveStep::Frozen if !is_wanted || theirs == Some(MoveStep::Abandoned) => {
            step.open(Move { step: MoveStep::Cancelled, why: other.and_then(|other| other.why), ..own }, |_| ())
        }
        MoveStep::Freezing => fence(step, own, cipher),
        MoveStep::Frozen if theirs == Some(MoveStep::Copied) => step.tell(Move { step: MoveStep::Releasing, ..own }),
        MoveStep::Releasing => step.hand_over(&own.to.clone(), own, MoveStep::Released),
        // The receipts stay until the migration's status has shown them.
        MoveStep::Released if !is_wanted && theirs == Some(MoveStep::Done) => step.withdraw_receipt(),
        MoveStep::Cancelled
            if !is_wanted && (theirs == Some(MoveStep::Abandoned) || Shard::record(step.state, &own.to).is_none()) =>
        {
            step.withdraw_receipt()
        }
        _ => Ok(()),
    }
}

/// A write that was admitted before the cluster closed may still be on its way, and would be lost after the copy.
/// Storing every object again fails its guard.
fn fence(step: &mut MovePlan<'_, '_>, own: Move, cipher: Option<&dyn Cipher>) -> Result<()> {
    let closed_at = step.closed()?.map_or(0, |logical| logical.version());
    let is_older = |record: &Record| record.version() < closed_at;
    step.work_through(is_older, |plan, record| {
        let has_room = plan.has_room_for(record.size());
        if has_room {
            plan.put_verbatim(Some(record), Draft::new(record.key().clone(), &record.value())?);
        }
        Ok(has_room)
    })?;
    if !step.plan.is_empty() {
        return Ok(());
    }
    // Secrets count even while there are none, since the workspace may get some at any time.
    let resources = step.state.resources(step.cluster).filter(|resource| **resource != SECRETS).chain([&SECRETS]);
    let encrypted = resources.filter(|resource| encrypts(cipher, &Key::new(step.cluster, resource, "", "")));
    let encrypted = encrypted.map(|resource| resource.as_str().into()).collect();
    step.tell(Move { step: MoveStep::Frozen, encrypted, ..own })
}
