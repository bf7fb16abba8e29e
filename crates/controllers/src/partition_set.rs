//! Keeps one Partition for each combination of label values that a PartitionSet finds among the shards.

use std::collections::{BTreeMap, BTreeSet};

use warren_apis::kcp::common::LabelSelector;
use warren_apis::kcp::topology::{Partition, PartitionSet, PartitionSpec};
use warren_apis::typed::{ConditionType, ObjectMeta, OwnerReference, Problem, Reason, TypedObject, encode};
use warren_catalog::{Shard, root_resource};
use warren_meta::digest::sha224_base36;
use warren_meta::{Key, Resource, Result};
use warren_store::{Record, Term};

use crate::cluster::Cluster;
use crate::context::{Context, edit};
use crate::controller::{Changed, Controller, Next};
use crate::garbage::owner_term;
use crate::shard_followers::{self, PARTITION_SETS};
use crate::wakes::Wakes;

pub(crate) static PARTITIONS: Resource = Resource::from_static("partitions.topology.kcp.io");
/// The prefix of any generated name is cut to this length.
const MAX_PREFIX: usize = 58;

/// The term of the sets that lack a Partition, perhaps because another has its name.
const BLOCKED: [&str; 1] = ["blocked partition set"];

/// Returns the term of the set with this UID.
fn set_term(uid: &str) -> [&str; 2] {
    ["partition set", uid]
}

pub(crate) fn index(record: &Record, terms: &mut Vec<Term>) {
    let key = record.key();
    if key.resource.is(&PARTITION_SETS) {
        terms.push(Term::new(&set_term(record.uid())));
        let is_blocked = |set: PartitionSet| {
            let conditions = set.status.conditions;
            conditions.get(ConditionType::PartitionsReady).is_some()
                && !conditions.is_true(ConditionType::PartitionsReady)
        };
        if record.parse().is_ok_and(is_blocked) {
            terms.push(Term::new(&BLOCKED));
        }
    }
}

pub(crate) struct PartitionSets;

impl Controller for PartitionSets {
    fn name(&self) -> &'static str {
        "partitionset"
    }

    fn wake(&self, cluster: Cluster<'_>, change: Changed<'_>, wakes: &mut Wakes<'_>) {
        let key = change.key();
        if key.resource.is(&PARTITION_SETS) {
            wakes.key(key);
        } else if key.resource.is(&PARTITIONS) {
            for owner in change.previous.into_iter().chain([change.record]).flat_map(Record::owners) {
                wakes.all(cluster.filed_under(&set_term(owner)));
            }
            if change.previous.is_some() {
                wakes.all(cluster.filed_under(&BLOCKED));
            }
        } else if change.is_of_shard()
            && let Some(sets) = root_resource(cluster.across_clusters(), &PARTITION_SETS)
        {
            wakes.all(shard_followers::all_of(&sets));
        }
    }

    fn reconcile(&self, context: &mut Context<'_>, key: &Key) -> Result<Next> {
        let cluster = context.cluster;
        let Some(record) = cluster.get(key).filter(|set| !set.is_deleting()) else { return Ok(Next::Done) };
        let Some((binding, _)) = cluster.binding_of(&PARTITIONS) else { return Ok(Next::Done) };
        let Some(partitions) = root_resource(cluster.across_clusters(), &PARTITIONS) else { return Ok(Next::Done) };
        if binding.is_deleting() || !context.may_create() {
            return Ok(Next::Done);
        }
        context.guard(binding);
        context.guard(record);
        let mut set = edit::<PartitionSet>(record)?;
        let wanted = wanted_partitions(cluster, &set);
        let invalid = wanted.as_ref().err().map(|why| Problem::new(Reason::PartitionSetInvalidSelector, why));
        set.status.conditions.report(ConditionType::PartitionSetValid, invalid.as_ref(), context.time());
        let blocked = match wanted {
            Ok(wanted) => {
                set.status.count = Some(wanted.len() as i64);
                write_partitions(context, record, &partitions, wanted)?
            }
            Err(why) => Some(Problem::new(Reason::ErrorGeneratingPartitions, why)),
        };
        // The status is written by a reconcile that finds nothing left to do.
        if context.has_writes() {
            return Ok(Next::Again);
        }
        set.status.conditions.report(ConditionType::PartitionsReady, blocked.as_ref(), context.time());
        context.update(record, &set)?;
        Ok(Next::Done)
    }
}

/// Deletes, creates and repairs as many of the set's Partitions as fit into the plan. Returns what blocks one, if any.
fn write_partitions(
    context: &mut Context<'_>,
    set: &Record,
    partitions: &Resource,
    wanted: BTreeMap<String, Partition>,
) -> Result<Option<Problem>> {
    let cluster = context.cluster;
    let is_own = |partition: &Record| partition.owners().iter().any(|owner| owner == set.uid());
    for old in cluster.lookup(&owner_term(set.uid())).filter(|old| old.key().resource == *partitions) {
        if !wanted.contains_key(old.key().name.as_str()) && !old.is_deleting() {
            if !context.has_room_for(old.size()) {
                break;
            }
            context.delete(old, None)?;
        }
    }
    let mut blocked = None;
    for (name, partition) in wanted {
        if !context.has_room_for(set.size()) {
            break;
        }
        match cluster.find(partitions, "", &name) {
            None => context.create(partitions, &partition)?,
            Some(old) if !is_own(old) => {
                let why = format!("the Partition {name} is not this set's; delete it");
                blocked = Some(Problem::new(Reason::ErrorGeneratingPartitions, why));
            }
            Some(old) if context.has_room_for(old.size()) => {
                let mut repaired = edit::<Partition>(old)?;
                repaired.spec = partition.spec;
                context.update(old, &repaired)?;
            }
            Some(_) => {}
        }
    }
    Ok(blocked)
}

/// Returns the set's Partitions by name, or why its selector is invalid. A shard that lacks a dimension is in none.
fn wanted_partitions(cluster: Cluster<'_>, set: &PartitionSet) -> Result<BTreeMap<String, Partition>> {
    let given = set.spec.shard_selector.clone().unwrap_or_default();
    let selector = given.compile()?;
    let keys: BTreeSet<&String> =
        given.match_labels.iter().flat_map(BTreeMap::keys).chain(&set.spec.dimensions).collect();
    let mut wanted = BTreeMap::new();
    if keys.is_empty() {
        return Ok(wanted);
    }
    for shard in Shard::all(cluster.across_clusters()).filter(|shard| selector.matches(|label| shard.label(label))) {
        let labels = keys.iter().map(|&key| Some((key.clone(), shard.label(key)?.to_owned())));
        let Some(labels) = labels.collect() else { continue };
        let name = partition_name(set, &labels);
        let owner = OwnerReference {
            controller: Some(true),
            block_owner_deletion: Some(true),
            ..PartitionSet::owner_reference(&set.metadata)
        };
        let selector = LabelSelector {
            match_labels: Some(labels),
            match_expressions: given.match_expressions.clone().filter(|expressions| !expressions.is_empty()),
        };
        let metadata = ObjectMeta { owner_references: vec![owner], ..ObjectMeta::named(&name) };
        wanted.insert(name, Partition { metadata, spec: PartitionSpec { selector: Some(selector) } });
    }
    Ok(wanted)
}

/// `labels` has a value for each of the set's dimensions.
fn partition_name(set: &PartitionSet, labels: &BTreeMap<String, String>) -> String {
    let dimensions = BTreeSet::from_iter(&set.spec.dimensions);
    let words = [&set.metadata.name].into_iter().chain(dimensions.into_iter().map(|key| &labels[key]));
    let prefix: String = words.flat_map(|word| [word, "-"]).collect();
    // A label's value may hold what a name may not.
    let mut prefix = prefix.to_lowercase().replace(['_', '.'], "-");
    prefix.truncate(MAX_PREFIX);
    prefix + &sha224_base36(&format!("{}{}", set.metadata.uid, encode(labels)), 28)[1..6]
}
