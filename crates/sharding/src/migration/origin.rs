//! The steps of the shard that a cluster leaves.

use anyhow::Result;
use warren_cache::encrypts;
use warren_catalog::{LogicalCluster, MOVING_FIELD, Migration, Move, Phase, Receipt, Residence, Shard, Step};
use warren_meta::well_known::resources::SECRETS;
use warren_meta::{ClusterName, Key, Object};
use warren_registry::Plan;
use warren_store::{Cipher, Draft, Record, Snapshot, Txn};

use super::Turn;

/// Starts or refuses the migration under `key`, if this shard holds its cluster.
pub(super) fn consider(state: &Snapshot, shard: &str, key: &Key) -> Result<Txn> {
    let asked = state.get(key).map(|record| Migration::of(record)).filter(|migration| migration.is_pending);
    // One migration of a cluster at a time.
    let due = asked.as_deref().and_then(|migration| {
        let logical = LogicalCluster::record(state, migration.cluster.as_ref()?)?;
        let is_free = Residence::told_by(logical) == Residence::Here && Receipt::about(state, logical.key()).is_empty();
        is_free.then_some((migration, logical))
    });
    let refusal =
        due.and_then(|(migration, logical)| Some((&*migration.uid, objection(shard, migration, logical)?.into())));
    let mut plan = Plan::new(state);
    let is_refused = refusal.is_some();
    plan.acknowledge(&Receipt::key(key, shard), refusal)?;
    let has_destination = |migration: &Migration| state.get(&Receipt::presence_key(&migration.destination)).is_some();
    let Some((migration, record)) =
        due.filter(|(migration, _)| !is_refused && plan.is_empty() && has_destination(migration))
    else {
        return Ok(plan.into_txn());
    };
    let mut txn = Turn { state, shard, cluster: &record.key().cluster }.tell(Some(Move {
        migration: key.encode(),
        uid: migration.uid.clone(),
        from: shard.into(),
        to: migration.destination.clone(),
        step: Step::Freezing,
        after: None,
        why: None,
        encrypted: Vec::new(),
    }))?;
    let mut logical = record.value();
    logical.set(&["metadata", MOVING_FIELD], true);
    txn.replace(record, Draft::new(record.key().clone(), &logical)?);
    Ok(txn)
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

pub(super) fn advance(turn: &Turn<'_>, own: Move, cipher: Option<&dyn Cipher>) -> Result<Txn> {
    let other = turn.counterpart(&own);
    let theirs = other.as_ref().map(|other| other.step);
    let migration =
        Key::decode(&own.migration).and_then(|key| turn.state.get(&key)).map(|record| Migration::of(record));
    let is_wanted = migration.is_some_and(|migration| migration.is_pending && migration.asks_for(turn.cluster, &own));
    match own.step {
        Step::Freezing | Step::Frozen if !is_wanted || theirs == Some(Step::Abandoned) => {
            turn.open(Move { step: Step::Cancelled, why: other.and_then(|other| other.why), ..own }, |_| ())
        }
        Step::Freezing => fence(turn, own, cipher),
        Step::Frozen if theirs == Some(Step::Copied) => turn.tell(Some(Move { step: Step::Releasing, ..own })),
        Step::Releasing => turn.hand_over(&own.to.clone(), own, Step::Released),
        // The receipts stay until the migration's status has shown them.
        Step::Released if !is_wanted && theirs == Some(Step::Done) => turn.tell(None),
        Step::Cancelled
            if !is_wanted && (theirs == Some(Step::Abandoned) || Shard::record(turn.state, &own.to).is_none()) =>
        {
            turn.tell(None)
        }
        _ => Ok(Txn::default()),
    }
}

/// A write that was admitted before the cluster closed may still be on its way, and would be lost after the copy.
/// Storing every object again fails its guard.
fn fence(turn: &Turn<'_>, own: Move, cipher: Option<&dyn Cipher>) -> Result<Txn> {
    let (closed_at, mut txn) = (turn.closed().map_or(0, |logical| logical.version()), turn.begin());
    for record in turn.state.content(turn.cluster).filter(|record| record.version() < closed_at) {
        if !txn.has_room_for(record.size()) {
            break;
        }
        txn.replace(record, Draft::new(record.key().clone(), &record.value())?);
    }
    if !txn.is_empty() {
        return Ok(txn);
    }
    // Secrets count even while there are none, since the workspace may get some at any time.
    let resources = turn.state.resources(turn.cluster).filter(|resource| **resource != SECRETS).chain([&SECRETS]);
    let encrypted = resources.filter(|resource| encrypts(cipher, &Key::new(turn.cluster, resource, "", "")));
    let encrypted = encrypted.map(|resource| resource.as_str().into()).collect();
    turn.tell(Some(Move { step: Step::Frozen, encrypted, ..own }))
}
