//! Which of the system's writes for a tenant need room, and which pass however full the workspace or the shard is.

use serde_json::Value;
use warren_catalog::Limits;
use warren_meta::ClusterName;
use warren_meta::well_known::resources::{API_BINDINGS, CRDS, LOGICAL_CLUSTERS, NAMESPACES, WORKSPACES};
use warren_store::{Allowance, Loaded, Record, SMALL_GROWTH, Snapshot, Txn};

/// Whether an update needs room. A label, a phase or a condition needs none on the few kinds where it may restrict a
/// tenant or be a step of a deletion. The system sets only so many of those, so a tenant cannot pile them up.
pub(super) fn is_needed((old_record, old): (&Record, &Value), (new_record, new): (&Record, &Value)) -> bool {
    let kinds = [&API_BINDINGS, &CRDS, &LOGICAL_CLUSTERS, &NAMESPACES, &WORKSPACES];
    match new_record.size().saturating_sub(old_record.size()) {
        0 => false,
        // The copy of a schema must find a new payer, or take the mark with which it goes.
        1..=SMALL_GROWTH if old_record.key().cluster == ClusterName::BOUND_CRDS => false,
        1..=SMALL_GROWTH if kinds.iter().any(|kind| old_record.key().resource.is(kind)) => {
            other_status_bytes(new) > other_status_bytes(old)
        }
        _ => true,
    }
}

fn other_status_bytes(object: &Value) -> usize {
    let fields = object["status"].as_object().into_iter().flatten();
    let others = fields.filter(|(name, _)| !["conditions", "phase"].contains(&name.as_str()));
    others.map(|(_, value)| value.to_string().len()).sum()
}

/// Returns the allowance of a plan that needs no room. One that does not grow may still be slowed, since a
/// tenant can have the system rewrite an object as often as it likes.
pub(super) fn without_growth(txn: &Txn) -> Allowance {
    if txn.adds_bytes() { Allowance::Unlimited } else { txn.allowance.clone() }
}

/// It leaves the transaction as it is if a payer sleeps.
pub(super) fn limit_each_payer(txn: &mut Txn, state: &Snapshot, defaults: Limits) -> Loaded<()> {
    let mut payers = Vec::from_iter(txn.puts().map(|record| record.payer().into_owned()));
    payers.dedup();
    let limits = payers.iter().map(|payer| defaults.of(state, payer)).collect::<Loaded<Vec<_>>>()?;
    for (payer, limits) in payers.iter().zip(limits) {
        if let Some(max) = limits.bytes {
            txn.limit_bytes(payer, max as u64);
        }
    }
    Ok(())
}
