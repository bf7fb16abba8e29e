//! Keeps one Partition for each combination of label values that a PartitionSet finds among the shards.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use warren_catalog::{Shard, bound_resource, root_resource};
use warren_meta::digest::sha224_base36;
use warren_meta::{Key, LabelSelector, Object, Resource, Result};
use warren_registry::Plan;
use warren_store::{Record, Scope, Snapshot};

use crate::conditions::{problem, report};
use crate::controller::{Changed, Controller, Next, may_create_in};

pub(crate) static PARTITIONS: Resource = Resource::from_static("partitions.topology.kcp.io");
static PARTITION_SETS: Resource = Resource::from_static("partitionsets.topology.kcp.io");
/// As for any generated name.
const MAX_PREFIX: usize = 58;

pub(crate) struct PartitionSets;

impl Controller for PartitionSets {
    fn name(&self) -> &'static str {
        "partitionset"
    }

    fn wake(&self, state: &Snapshot, change: Changed<'_>, wake: &mut dyn FnMut(&Key)) {
        let key = change.key();
        let is_partition = key.resource.is(&PARTITIONS);
        if key.resource.is(&PARTITION_SETS) {
            wake(key);
        } else if (is_partition || change.is_of_shard())
            && let Some(sets) = root_resource(state, &PARTITION_SETS)
        {
            let scope = Scope { cluster: is_partition.then(|| key.cluster.clone()), ..Scope::everywhere(&sets) };
            state.scan(&scope, None).for_each(|set| wake(set.key()));
        }
    }

    fn reconcile(&self, plan: &mut Plan<'_>, key: &Key) -> Result<Next> {
        let state = plan.state;
        let record = state.get(key).filter(|set| !set.is_deleting());
        let bound = bound_resource(state, &key.cluster, &PARTITIONS).filter(|(binding, _)| !binding.is_deleting());
        let (Some(record), Some((binding, _)), Some(partitions)) = (record, bound, root_resource(state, &PARTITIONS))
        else {
            return Ok(Next::Done);
        };
        if !may_create_in(plan, &key.cluster) {
            return Ok(Next::Done);
        }
        plan.guard(binding);
        plan.guard(record);
        let mut set = record.value();
        let found = wanted(state, record, &set["spec"]);
        let invalid = found.as_ref().err().map(|why| problem("PartitionSetInvalidSelector", why));
        report(&mut set, "PartitionSetValid", invalid.as_ref(), &plan.time);
        let mut blocked = invalid.map(|why| problem("ErrorGeneratingPartitions", why.message));
        if let Ok(wanted) = found {
            set.set(&["status", "count"], wanted.len());
            let is_own = |partition: &Record| partition.owners().iter().any(|owner| owner == record.uid());
            for old in state.list(&key.cluster, &partitions, None).filter(|old| is_own(old)) {
                if !wanted.contains_key(old.key().name.as_str()) && plan.has_room_for(old.size()) {
                    plan.delete(old, None)?;
                }
            }
            for (name, mut partition) in wanted {
                match state.find(&key.cluster, &partitions, "", &name) {
                    _ if !plan.has_room_for(record.size()) => break,
                    None => plan.create(&key.cluster, &partitions, &mut partition)?,
                    Some(old) if !is_own(old) => {
                        let why = format!("the Partition {name} is not this set's; delete it");
                        blocked = Some(problem("ErrorGeneratingPartitions", why));
                    }
                    Some(old) if plan.has_room_for(old.size()) => {
                        let mut repaired = old.value();
                        repaired["spec"] = partition["spec"].take();
                        plan.update(old, repaired)?;
                    }
                    Some(_) => {}
                }
            }
        }
        // The status is written by a look that finds nothing left to do.
        if !plan.is_empty() {
            return Ok(Next::Again);
        }
        report(&mut set, "PartitionsReady", blocked.as_ref(), &plan.time);
        plan.update(record, set).map(|()| Next::Done)
    }
}

/// By name. A shard that lacks one of the dimensions is in none.
fn wanted(state: &Snapshot, set: &Record, spec: &Value) -> Result<BTreeMap<String, Value>> {
    let given = &spec["shardSelector"];
    let selector = LabelSelector::from_json(given)?;
    let dimensions: BTreeSet<&str> = spec["dimensions"].texts().collect();
    let fixed = given["matchLabels"].as_object().into_iter().flat_map(|labels| labels.keys().map(String::as_str));
    let keys: BTreeSet<&str> = fixed.chain(dimensions.iter().copied()).collect();
    let shards = Shard::all(state).filter(|shard| !keys.is_empty() && selector.matches(|label| shard.label(label)));
    let partitions = shards.filter_map(|shard| {
        let labels = keys.iter().map(|key| Some((*key, shard.label(key)?))).collect::<Option<BTreeMap<_, _>>>()?;
        let mut selector = json!({"matchLabels": labels});
        if !given["matchExpressions"].items().is_empty() {
            selector["matchExpressions"] = given["matchExpressions"].clone();
        }
        let words = [set.key().name.as_str()].into_iter().chain(dimensions.iter().map(|key| labels[key]));
        let prefix: String = words.flat_map(|word| [word, "-"]).collect();
        // A label's value may hold what a name may not.
        let mut prefix = prefix.to_lowercase().replace(['_', '.'], "-");
        prefix.truncate(MAX_PREFIX);
        let name = prefix + &sha224_base36(&format!("{}{}", set.uid(), json!(labels)), 28)[1..6];
        let owner = json!({
            "apiVersion": "topology.kcp.io/v1alpha1", "kind": "PartitionSet", "name": set.key().name, "uid": set.uid(),
            "controller": true, "blockOwnerDeletion": true,
        });
        let partition = json!({
            "apiVersion": "topology.kcp.io/v1alpha1", "kind": "Partition",
            "metadata": {"name": name, "ownerReferences": [owner]}, "spec": {"selector": selector},
        });
        Some((name, partition))
    });
    Ok(partitions.collect())
}
