//! The URLs in an endpoint slice: one for each shard of its partition that has consumers.
//!
//! A shard that only mirrors a slice says in a receipt that it has consumers, and the slice's own shard lists them all.

use serde_json::{Value, json};
use warren_catalog::{Receipt, Shard, root_resource};
use warren_meta::{Key, LabelSelector, Object, Resource, Result};
use warren_registry::Plan;
use warren_store::{Record, Scope, Snapshot};

use crate::Settings;
use crate::conditions::{Problem, problem, report};
use crate::controller::Changed;
use crate::partition_set::PARTITIONS;

/// Wakes the slices of one kind for a change to themselves, a receipt, a Partition or a Shard.
pub(crate) fn wake(state: &Snapshot, change: Changed<'_>, slices: &Resource, wake: &mut dyn FnMut(&Key)) {
    let key = change.key();
    if key.resource == *slices {
        wake(key);
    } else if let Some(subject) = Receipt::subject(key).filter(|subject| subject.resource == *slices) {
        wake(&subject);
    } else if key.resource.is(&PARTITIONS) {
        state.list(&key.cluster, slices, None).for_each(|slice| wake(slice.key()));
    } else if change.is_of_shard() {
        state.scan(&Scope::everywhere(slices), None).for_each(|slice| wake(slice.key()));
    }
}

/// Keeps this shard's receipt for another shard's slice, and withdraws it for any other.
pub(crate) fn tell_holder(plan: &mut Plan<'_>, settings: &Settings, key: &Key, has_consumers: bool) -> Result<()> {
    let mirror = plan.state.get(key).filter(|slice| slice.is_mirror() && has_consumers);
    plan.acknowledge(&Receipt::key(key, &settings.shard_name), mirror.map(|slice| (slice.uid(), Value::Null)))
}

/// Sets the endpoints and what else follows from the partition. `path` is `None` while there is nothing to serve.
pub(crate) fn list(
    plan: &Plan<'_>,
    settings: &Settings,
    (record, slice): (&Record, &mut Value),
    path: Option<&str>,
    has_consumers: bool,
) {
    let (state, key) = (plan.state, record.key());
    let partition = selector_of(state, key, slice["spec"]["partition"].text());
    report(slice, "PartitionValid", partition.as_ref().err(), &plan.time);
    slice.unset(&["status", "shardSelector"]);
    let listed = slice.unset(&["status", "endpoints"]).unwrap_or_default();
    let Ok((selector, text)) = partition else { return };
    if !text.is_empty() {
        slice.set(&["status", "shardSelector"], text);
    }
    let Some(path) = path else { return };

    let receipts = Receipt::about(state, key);
    let others = receipts.iter().filter(|receipt| receipt.uid == record.uid() && receipt.shard != settings.shard_name);
    let others = others.filter_map(|receipt| Shard::record(state, &receipt.shard));
    let others = others.map(|shard| (Some(shard), Shard::of(shard).virtual_workspace_url.clone()));
    let own =
        has_consumers.then(|| (Shard::record(state, &settings.shard_name), settings.virtual_workspace_url.clone()));
    let mut endpoints: Vec<Value> = others
        .chain(own)
        .map(|(shard, base)| (shard, json!({"url": base + path})))
        // A shard that leaves the partition stays while it has consumers, or their controllers would drop them.
        .filter(|(shard, endpoint)| {
            selector.matches(|label| (*shard)?.label(label)) || listed.items().contains(endpoint)
        })
        .map(|(_, endpoint)| endpoint)
        .collect();
    endpoints.sort_by(|a, b| a["url"].text().cmp(b["url"].text()));
    endpoints.dedup();
    if !endpoints.is_empty() {
        slice.set(&["status", "endpoints"], endpoints);
    }
}

/// With its text.
fn selector_of(state: &Snapshot, slice: &Key, partition: &str) -> Result<(LabelSelector, String), Problem> {
    if partition.is_empty() {
        return Ok(Default::default());
    }
    let invalid = |why: &str| problem("PartitionInvalidReference", format_args!("Partition {partition:?} {why}"));
    let found = root_resource(state, &PARTITIONS).and_then(|all| state.find(&slice.cluster, &all, "", partition));
    let selector = found.ok_or_else(|| invalid("does not exist in this workspace"))?.value()["spec"]["selector"].take();
    let parsed =
        LabelSelector::from_json(&selector).map_err(|why| invalid(&format!("has an invalid selector: {why}")))?;
    Ok((parsed, LabelSelector::text_of(&selector)))
}
