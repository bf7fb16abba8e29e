//! The steps of the shard that a cluster arrives at.

use anyhow::{Context, Result};
use warren_cache::encrypts;
use warren_catalog::{LogicalCluster, Move, Receipt, Residence, Shard, Step};
use warren_meta::well_known::annotations;
use warren_meta::{Key, Object, Resource};
use warren_store::{Draft, Txn};

use super::{Migrations, Turn, dump};

/// Returns whether anything happened.
pub(super) async fn advance(migrations: &Migrations, turn: &Turn<'_>, own: Option<Move>) -> Result<bool> {
    let Some(own) = own else { return migrations.commit(accept(migrations, turn)).await };
    let txn = match (own.step, turn.counterpart(&own).map(|other| other.step)) {
        (Step::Copying, Some(Step::Frozen)) => return copy(migrations, turn, own).await,
        (Step::Copying | Step::Copied, Some(Step::Cancelled)) => {
            turn.hand_over(&own.from.clone(), own, Step::Abandoned)
        }
        (Step::Copied, Some(Step::Released)) => turn.open(Move { step: Step::Done, ..own }, |logical| {
            logical.set_annotation(annotations::SHARD, turn.shard);
            if logical["spec"]["owner"].is_object() {
                logical.set_annotation(annotations::AWAITS_WORKSPACE, "true");
            }
            LogicalCluster::note_arrival(logical, turn.state);
        }),
        (Step::Done | Step::Abandoned, None) => turn.tell(None),
        _ => Ok(Txn::default()),
    };
    migrations.commit(txn).await
}

/// The first answer to an origin.
fn accept(migrations: &Migrations, turn: &Turn<'_>) -> Result<Txn> {
    let receipts = Receipt::about(turn.state, &LogicalCluster::key(turn.cluster));
    let Some(theirs) = receipts.iter().filter_map(|receipt| Move::of(receipt)).find(|theirs| theirs.to == turn.shard)
    else {
        return Ok(Txn::default());
    };
    let (step, why) = match theirs.step {
        Step::Frozen => match objection(migrations, turn, &theirs) {
            Some(why) => (Step::Abandoned, Some(why)),
            None => (Step::Copying, None),
        },
        Step::Cancelled => (Step::Abandoned, None),
        Step::Released => (Step::Done, None),
        _ => return Ok(Txn::default()),
    };
    turn.tell(Some(Move { step, why, ..theirs }))
}

fn objection(migrations: &Migrations, turn: &Turn<'_>, theirs: &Move) -> Option<String> {
    if migrations.peers.is_none() {
        return Some("the destination needs --logical-cluster-admin-kubeconfig to read from the origin".into());
    }
    if Residence::holds(turn.state, turn.cluster) {
        return Some("the destination has a logical cluster of that name".into());
    }
    let is_plain =
        |resource: &Resource| !encrypts(migrations.cipher.as_deref(), &Key::new(turn.cluster, resource, "", ""));
    let plain = theirs.encrypted.iter().map(|resource| Resource::from_text(resource)).find(is_plain)?;
    Some(format!(
        "the origin encrypts {}, and the destination would store them in plain text; see its --encryption-provider-config",
        plain.qualified()
    ))
}

/// Stores one page of the origin's objects as they are, and then notes how far that went.
async fn copy(migrations: &Migrations, turn: &Turn<'_>, own: Move) -> Result<bool> {
    let origin = Shard::record(turn.state, &own.from).context("the origin's Shard object is missing")?;
    let peers = migrations.peers.as_ref().context("--logical-cluster-admin-kubeconfig is missing")?;
    let (objects, after) =
        dump::fetch(&peers.at(&Shard::of(origin).base_url)?, turn.cluster, own.after.as_deref()).await?;
    let mut objects = objects.iter().peekable();
    while objects.peek().is_some() {
        let (state, mut txn) = (migrations.store.snapshot(), turn.begin());
        while let Some((key, object)) = objects.peek() {
            let draft = Draft::new(key.clone(), object)?;
            if !txn.has_room_for(draft.record().size()) {
                break;
            }
            match state.get(key) {
                _ if txn.touches(key) => {}
                None => txn.create(draft),
                Some(old) if key.cluster == *turn.cluster => txn.replace(old, draft),
                // This shard has its own copy of that schema.
                Some(_) => {}
            }
            objects.next();
        }
        migrations.commit_as_leader(txn).await?;
    }
    if after.is_some() {
        return migrations.commit(turn.tell(Some(Move { after, ..own }))).await;
    }
    // A mirror that no object replaced was out of date.
    let (state, mut txn) = (migrations.store.snapshot(), turn.begin());
    for mirror in state.content(turn.cluster).filter(|record| record.is_mirror()) {
        if txn.has_room_for(0) {
            txn.delete(mirror);
        }
    }
    migrations.commit(if txn.is_empty() { turn.tell(Some(Move { step: Step::Copied, ..own })) } else { Ok(txn) }).await
}
