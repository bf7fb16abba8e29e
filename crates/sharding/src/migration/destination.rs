//! The steps of the shard that a cluster arrives at.

use warren_apis::kcp::core;
use warren_cache::encrypts;
use warren_catalog::{LogicalCluster, Move, MoveStep, Receipt, Residence};
use warren_meta::well_known::annotations;
use warren_meta::{Key, Object, Resource, Result};
use warren_store::Cipher;

use super::move_plan::MovePlan;

/// Gives the first answer to an origin.
pub(super) fn accept(step: &mut MovePlan<'_, '_>, cipher: Option<&dyn Cipher>, has_credentials: bool) -> Result<()> {
    let receipts = Receipt::about(step.state, &LogicalCluster::key(step.cluster));
    let Some(theirs) = receipts.iter().filter_map(|receipt| Move::of(receipt)).find(|theirs| theirs.to == step.shard)
    else {
        return Ok(());
    };
    match theirs.step {
        MoveStep::Frozen => match objection(step, &theirs, cipher, has_credentials) {
            Some(why) => step.tell(Move { step: MoveStep::Abandoned, why: Some(why), ..theirs }),
            None => step.tell(Move { step: MoveStep::Copying, why: None, ..theirs }),
        },
        MoveStep::Cancelled => step.tell(Move { step: MoveStep::Abandoned, why: None, ..theirs }),
        MoveStep::Released => step.tell(Move { step: MoveStep::Done, why: None, ..theirs }),
        _ => Ok(()),
    }
}

fn objection(
    step: &MovePlan<'_, '_>,
    theirs: &Move,
    cipher: Option<&dyn Cipher>,
    has_credentials: bool,
) -> Option<String> {
    if !has_credentials {
        return Some("the destination needs --logical-cluster-admin-kubeconfig to read from the origin".into());
    }
    if Residence::holds(step.state, step.cluster) {
        return Some("the destination has a logical cluster of that name".into());
    }
    let is_plain = |resource: &Resource| !encrypts(cipher, &Key::new(step.cluster, resource, "", ""));
    let plain = theirs.encrypted.iter().map(|resource| Resource::from_text(resource)).find(is_plain)?;
    Some(format!(
        "the origin encrypts {}, and the destination would store them in plain text; see its --encryption-provider-config",
        plain.qualified()
    ))
}

/// Whether the next step is to fetch a page from the origin.
pub(super) fn may_copy(step: &MovePlan<'_, '_>, own: &Move) -> bool {
    own.step == MoveStep::Copying && step.counterpart(own).is_some_and(|theirs| theirs.step == MoveStep::Frozen)
}

/// Plans any later step but a copy.
pub(super) fn advance(step: &mut MovePlan<'_, '_>, own: Move) -> Result<()> {
    let theirs = step.counterpart(&own).map(|other| other.step);
    match (own.step, theirs) {
        (MoveStep::Copying | MoveStep::Copied, Some(MoveStep::Cancelled)) => {
            step.hand_over(&own.from.clone(), own, MoveStep::Abandoned)
        }
        (MoveStep::Copied, Some(MoveStep::Released)) => open(step, own),
        (MoveStep::Done | MoveStep::Abandoned, None) => step.withdraw_receipt(),
        _ => Ok(()),
    }
}

fn open(step: &mut MovePlan<'_, '_>, own: Move) -> Result<()> {
    let has_workspace = match step.closed()? {
        Some(logical) => logical.parse::<core::LogicalCluster>()?.spec.owner.is_some(),
        None => false,
    };
    let state = step.state;
    let shard = step.shard;
    step.open(Move { step: MoveStep::Done, ..own }, |logical| {
        logical.set_annotation(annotations::SHARD, shard);
        if has_workspace {
            logical.set_annotation(annotations::AWAITS_WORKSPACE, "true");
        }
        LogicalCluster::note_arrival(logical, state);
    })
}
