//! What creating and deleting do to an object's metadata, whoever asks for it.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use warren_meta::well_known::resources::{CRDS, EVENTS, LOGICAL_CLUSTERS, NAMESPACES, PODS, WORKSPACES};
use warren_meta::well_known::{annotations, finalizers, labels};
use warren_meta::{Key, Object, Result, now};
use warren_store::{Draft, Record, Txn};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Propagation {
    Background,
    Foreground,
    Orphan,
}

/// The fields of metadata that only the server sets.
const SYSTEM_FIELDS: [&str; 5] =
    ["uid", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds", "selfLink"];

pub(crate) fn forget_system_fields(object: &mut Value) {
    let metadata = object.map_at(&["metadata"]);
    for field in SYSTEM_FIELDS {
        metadata.remove(field);
    }
}

pub(crate) fn stamp_new(object: &mut Value, time: &str) {
    let metadata = object.map_at(&["metadata"]);
    metadata.insert("uid".into(), uuid::Uuid::new_v4().hyphenated().encode_lower(&mut [0; 36]).to_owned().into());
    metadata.insert("creationTimestamp".into(), time.into());
}

/// Undoes an update's changes to the fields that only the server sets. A changed UID or grace period is left for
/// validation to refuse.
pub(crate) fn keep_system_fields(new: &mut Value, old: &Value) {
    let metadata = new.map_at(&["metadata"]);
    let old = &old["metadata"];
    for field in
        ["creationTimestamp", "deletionTimestamp", "generation", "resourceVersion", "uid", "deletionGracePeriodSeconds"]
    {
        let may_differ = field == "uid" || field == "deletionGracePeriodSeconds";
        match (old.get(field), metadata.get(field)) {
            (Some(kept), sent) if sent.is_none() || (!may_differ && sent != Some(kept)) => {
                metadata.insert(field.into(), kept.clone());
            }
            (None, Some(_)) if field == "generation" => drop(metadata.remove(field)),
            _ => {}
        }
    }
    metadata.remove("selfLink");
}

/// The cluster's name is part of every stored object, but of no manager's fields.
pub(crate) fn draft(key: &Key, object: &mut Value) -> Result<Draft> {
    if object.annotation(annotations::CLUSTER) != Some(key.cluster.as_str()) {
        object.set_annotation(annotations::CLUSTER, key.cluster.as_str());
    }
    Draft::new(key.clone(), object)
}

/// Whether nothing holds the object back from going. A LogicalCluster is left to its controller, which takes the
/// content along and tells the Workspace.
pub(crate) fn is_free(key: &Key, object: &Value) -> bool {
    object["metadata"]["finalizers"].items().is_empty()
        && key.resource != LOGICAL_CLUSTERS
        && !(key.resource.is(&PODS) && grace_of(object) > 0)
        && (key.resource != NAMESPACES || object["spec"]["finalizers"].items().is_empty())
}

/// Adds the deletion to `txn`. Returns the object as it stays while finalizers hold it, or `None` if it goes.
/// Only a Pod that runs has a grace period, for which it stays too.
pub(crate) fn delete(
    txn: &mut Txn,
    record: &Record,
    propagation: Option<Propagation>,
    grace_seconds: i64,
) -> Result<Option<Value>> {
    let key = record.key();
    let mut object = record.value();
    // A second delete can only shorten the grace period.
    let grace_seconds = if object.is_deleting() { grace_seconds.min(grace_of(&object)) } else { grace_seconds };
    mark_deleted(key, &mut object, propagation);
    set_grace(&mut object, grace_seconds);
    if is_free(key, &object) {
        txn.delete(record);
        return Ok(None);
    }
    let marked = draft(key, &mut object)?;
    if !marked.equals(record) {
        txn.replace(record, marked);
    }
    Ok(Some(object))
}

fn grace_of(object: &Value) -> i64 {
    object["metadata"]["deletionGracePeriodSeconds"].as_i64().unwrap_or(0)
}

/// The deletion's time is the end of the grace period, so it moves with that.
fn set_grace(object: &mut Value, seconds: i64) {
    let change = SignedDuration::from_secs(seconds.saturating_sub(grace_of(object)));
    let end =
        object["metadata"]["deletionTimestamp"].text().parse::<Timestamp>().and_then(|end| end.checked_add(change));
    if let Some(end) = end.ok().filter(|_| !change.is_zero()) {
        object.set(&["metadata", "deletionTimestamp"], format!("{end:.0}"));
        object.set(&["metadata", "deletionGracePeriodSeconds"], seconds);
    }
}

fn mark_deleted(key: &Key, object: &mut Value, propagation: Option<Propagation>) {
    // The garbage collector leaves events alone, so it would never take these finalizers off.
    if let Some(propagation) = propagation.filter(|_| key.resource != EVENTS) {
        for (finalizer, policy) in
            [(finalizers::ORPHAN, Propagation::Orphan), (finalizers::FOREGROUND, Propagation::Foreground)]
        {
            if propagation == policy { object.add_finalizer(finalizer) } else { object.remove_finalizer(finalizer) }
        }
    }
    if object.is_deleting() {
        return;
    }
    let time = now();
    object.set(&["metadata", "deletionTimestamp"], time.as_str());
    if key.resource == NAMESPACES {
        return object.set(&["status", "phase"], "Terminating");
    }
    if key.resource == CRDS {
        object.add_finalizer(finalizers::CRD);
        let terminating = json!({
            "type": "Terminating", "status": "True", "lastTransitionTime": time, "reason": "InstanceDeletionPending",
            "message": "CustomResourceDefinition marked for deletion; CustomResource deletion will begin soon",
        });
        let conditions = [object["status"]["conditions"].items(), &[terminating]].concat();
        return object.set(&["status", "conditions"], conditions);
    }
    if key.resource == LOGICAL_CLUSTERS || key.resource.is(&WORKSPACES) {
        let phase = if object["status"]["terminators"].items().is_empty() { "Deleting" } else { "Terminating" };
        object.set(&["status", "phase"], phase);
        object.set_label(labels::PHASE, phase);
    }
    object.set(&["metadata", "deletionGracePeriodSeconds"], 0);
    if let Some(generation) = object["metadata"]["generation"].as_i64() {
        object.set(&["metadata", "generation"], generation.saturating_add(1));
    }
}
