//! The URLs in an endpoint slice: one for each shard of its partition that has consumers.
//!
//! A shard that only mirrors a slice says in a receipt that it has consumers, and the slice's own shard lists them all.

use std::collections::BTreeSet;

use serde_json::Value;
use warren_apis::kcp::common::{Endpoint, EndpointSliceStatus};
use warren_apis::kcp::topology::Partition;
use warren_apis::typed::{ConditionType, Problem, Reason};
use warren_catalog::{Receipt, Shard, root_resource};
use warren_meta::{Key, LabelSelector, Resource, Result};
use warren_store::Record;

use crate::cluster::Cluster;
use crate::context::Context;
use crate::controller::Changed;
use crate::partition_set::PARTITIONS;
use crate::settings::Settings;
use crate::shard_followers;
use crate::wakes::Wakes;

/// What an endpoint slice of either kind asks to have listed.
pub(crate) struct EndpointRequest<'a> {
    pub slice: &'a Record,
    pub partition: Option<&'a str>,
    /// The path below each shard's URL. It is `None` while there is nothing to serve.
    pub path: Option<String>,
    /// Whether this shard has consumers.
    pub has_consumers: bool,
}

/// Returns the base URL of the virtual workspaces of every shard.
pub(crate) fn virtual_workspace_urls(cluster: Cluster<'_>, settings: &Settings) -> BTreeSet<String> {
    let all = Shard::all(cluster.across_clusters()).map(|shard| Shard::of(shard));
    let others = all.filter(|shard| shard.name != settings.shard_name);
    others.map(|shard| shard.virtual_workspace_url.clone()).chain([settings.virtual_workspace_url.clone()]).collect()
}

/// Wakes the slices of one kind for a change to themselves, a receipt, a Partition or a Shard.
pub(crate) fn wake(cluster: Cluster<'_>, change: Changed<'_>, slices: &Resource, wakes: &mut Wakes<'_>) {
    let key = change.key();
    if key.resource == *slices {
        wakes.key(key);
    } else if let Some(subject) = Receipt::subject(key).filter(|subject| subject.resource == *slices) {
        wakes.key(&subject);
    } else if key.resource.is(&PARTITIONS) {
        wakes.all(cluster.all_of(slices));
    } else if change.is_of_shard() {
        wakes.all(shard_followers::all_of(slices));
    }
}

/// Keeps this shard's receipt for another shard's slice, and withdraws it for any other.
pub(crate) fn tell_holder(
    context: &mut Context<'_>,
    settings: &Settings,
    key: &Key,
    has_consumers: bool,
) -> Result<()> {
    let receipt = Receipt::key(key, &settings.shard_name);
    match context.cluster.get(key).filter(|slice| slice.is_mirror() && has_consumers) {
        Some(slice) => context.put_receipt(&receipt, slice.uid(), Value::Null),
        None => context.withdraw_receipt(&receipt),
    }
}

/// Sets the endpoints and what else follows from the partition.
pub(crate) fn list(
    context: &Context<'_>,
    settings: &Settings,
    request: &EndpointRequest<'_>,
    status: &mut EndpointSliceStatus,
) -> Result<()> {
    let partition = partition_selector(context.cluster, request.partition.unwrap_or_default())?;
    status.conditions.report(ConditionType::PartitionValid, partition.as_ref().err(), context.time());
    status.shard_selector = None;
    let listed = std::mem::take(&mut status.endpoints);
    let Ok(ShardSelector { selector, text }) = partition else { return Ok(()) };
    status.shard_selector = Some(text).filter(|text| !text.is_empty());
    let Some(path) = &request.path else { return Ok(()) };

    let state = context.cluster.across_clusters();
    let mut urls = BTreeSet::new();
    let mut add = |shard: Option<&Record>, base: &str| {
        let url = format!("{base}{path}");
        // A shard that leaves the partition stays while it has consumers, or their controllers would drop them.
        if selector.matches(|label| shard?.label(label)) || listed.iter().any(|endpoint| endpoint.url == url) {
            urls.insert(url);
        }
    };
    for receipt in Receipt::about(state, request.slice.key()) {
        if receipt.uid == request.slice.uid()
            && receipt.shard != settings.shard_name
            && let Some(shard) = Shard::record(state, &receipt.shard)
        {
            add(Some(shard), &Shard::of(shard).virtual_workspace_url);
        }
    }
    if request.has_consumers {
        add(Shard::record(state, &settings.shard_name).map(|shard| &**shard), &settings.virtual_workspace_url);
    }
    status.endpoints = urls.into_iter().map(|url| Endpoint { url }).collect();
    Ok(())
}

#[derive(Default)]
struct ShardSelector {
    selector: LabelSelector,
    text: String,
}

/// Returns the selector of the Partition, or why it has none. It fails if the Partition cannot be read.
fn partition_selector(cluster: Cluster<'_>, name: &str) -> Result<Result<ShardSelector, Problem>> {
    if name.is_empty() {
        return Ok(Ok(ShardSelector::default()));
    }
    let invalid = |why: &str| Problem::new(Reason::PartitionInvalidReference, format_args!("Partition {name:?} {why}"));
    let partitions = root_resource(cluster.across_clusters(), &PARTITIONS);
    let Some(record) = partitions.and_then(|partitions| cluster.find(&partitions, "", name)) else {
        return Ok(Err(invalid("does not exist in this workspace")));
    };
    let given = record.parse::<Partition>()?.spec.selector.unwrap_or_default();
    Ok(match given.compile() {
        Ok(selector) => Ok(ShardSelector { selector, text: given.to_text() }),
        Err(why) => Err(invalid(&format!("has an invalid selector: {why}"))),
    })
}
