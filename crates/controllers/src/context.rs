//! What one reconcile works with: the cluster that it reads, and the plan that collects its writes.

use std::any::Any;
use std::rc::Rc;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use warren_apis::typed::{Edit, TypedObject};
use warren_meta::{ClusterName, Key, Resource, Result};
use warren_registry::{Plan, Propagation};
use warren_store::Record;

use crate::cluster::Cluster;

/// What one turn may read, in bytes of JSON: about a millisecond's worth.
const READING_PER_TURN: usize = 512 << 10;
/// Finding a record and looking at its labels costs as much as parsing this many bytes.
const COST_OF_RECORD: usize = 128;

/// How far a pass has come. Only its controller knows the type.
pub(crate) type Progress = Rc<dyn Any>;

/// Decodes a stored object, to be changed and handed to [`Context::update`].
pub(crate) fn edit<T: Clone + PartialEq + Serialize + DeserializeOwned>(record: &Record) -> Result<Edit<T>> {
    record.parse().map(Edit::new)
}

/// All writes are committed in one transaction after the reconcile has returned. Reads do not show them.
pub(crate) struct Context<'a> {
    /// The cluster of the key that is reconciled.
    pub cluster: Cluster<'a>,
    plan: Plan<'a>,
    /// How many bytes this turn may still read.
    pub allowance: usize,
    /// How many records it has asked time for.
    pub records_read: u32,
    /// Whether the last reconcile of this key failed, or its writes were refused.
    pub is_retry: bool,
    /// What the last turn kept, and what this one keeps.
    resumed: Option<Progress>,
    kept: Option<Progress>,
}

impl<'a> Context<'a> {
    pub fn new(plan: Plan<'a>, cluster: Cluster<'a>) -> Self {
        Self { cluster, plan, allowance: READING_PER_TURN, records_read: 0, is_retry: false, resumed: None, kept: None }
    }

    pub fn resume_from(&mut self, progress: Option<Progress>) {
        self.resumed = progress;
    }

    pub fn into_parts(self) -> (Plan<'a>, Option<Progress>) {
        (self.plan, self.kept)
    }

    /// Whether this turn has time for one more record, of which it parses this many bytes. The first always fits.
    pub fn has_time_for(&mut self, bytes: usize) -> bool {
        let has_time = self.allowance > 0;
        self.allowance = self.allowance.saturating_sub(COST_OF_RECORD + bytes);
        self.records_read += 1;
        has_time
    }

    /// Keeps `progress` for the next turn, if this one ends in [`Next::Again`](crate::controller::Next::Again) and its
    /// writes are committed. That turn sees a later snapshot. If the key is woken meanwhile, another pass follows.
    pub fn pause<T: Any>(&mut self, progress: T) {
        self.kept = Some(Rc::new(progress));
    }

    /// Returns what the last turn has kept, if it is of this type.
    pub fn resumed<T: Any + Clone>(&self) -> Option<T> {
        self.resumed.as_ref()?.downcast_ref().cloned()
    }

    /// Returns the time of all changes in this reconcile.
    pub fn time(&self) -> &str {
        &self.plan.time
    }

    /// Makes the commit fail if the object has changed meanwhile. The key is then reconciled again.
    pub fn guard(&mut self, record: &Record) {
        self.plan.guard(record);
    }

    pub fn guard_absent(&mut self, key: &Key) {
        self.plan.guard_absent(key);
    }

    /// Returns whether objects may be created in the cluster. If so, the commit depends on that.
    pub fn may_create(&mut self) -> bool {
        let Some(logical) = self.cluster.logical_cluster().filter(|logical| !logical.is_deleting()) else {
            return self.cluster.name().is_system();
        };
        self.guard(logical);
        true
    }

    pub fn has_writes(&self) -> bool {
        !self.plan.is_empty()
    }

    pub fn touches(&self, key: &Key) -> bool {
        self.plan.touches(key)
    }

    /// Whether the transaction can take another change of this many bytes.
    pub fn has_room_for(&self, bytes: usize) -> bool {
        self.plan.has_room_for(bytes)
    }

    /// Creates the object in this cluster. It must be in its stored form, since it gets no defaults.
    pub fn create(&mut self, resource: &Resource, object: &impl TypedObject) -> Result<()> {
        self.create_in(self.cluster.name(), resource, object)
    }

    pub fn create_in(&mut self, cluster: &ClusterName, resource: &Resource, object: &impl TypedObject) -> Result<()> {
        self.create_json(cluster, resource, object.to_new_json())
    }

    pub fn create_json(&mut self, cluster: &ClusterName, resource: &Resource, mut object: Value) -> Result<()> {
        self.plan.create(cluster, resource, &mut object)
    }

    /// Stores the changes to an object that was decoded from `record`, if there are any. An object that is being
    /// deleted goes if it has no finalizer left.
    pub fn update<T: Clone + PartialEq + Serialize>(&mut self, record: &Record, object: &Edit<T>) -> Result<()> {
        if !object.is_changed() && !record.is_deleting() {
            return Ok(());
        }
        self.plan.update(record, changed_json(record, object))
    }

    /// Writes the object even if nothing changed, which fails every transaction that was decided from `record`.
    pub fn rewrite<T: Clone + PartialEq + Serialize>(&mut self, record: &Record, object: &Edit<T>) -> Result<()> {
        self.rewrite_json(record, changed_json(record, object))
    }

    pub fn rewrite_json(&mut self, record: &Record, object: Value) -> Result<()> {
        self.plan.rewrite(record, object)
    }

    /// Deletes the object as a client would. Returns whether it goes, which it does unless finalizers hold it.
    pub fn delete(&mut self, record: &Record, propagation: Option<Propagation>) -> Result<bool> {
        self.plan.delete(record, propagation)
    }

    /// Removes the object whatever its finalizers say.
    pub fn erase(&mut self, record: &Record) {
        self.plan.erase(record);
    }

    /// Makes this shard's receipt under `key` say something about the object with that UID.
    pub fn put_receipt(&mut self, key: &Key, uid: &str, says: Value) -> Result<()> {
        self.plan.acknowledge(key, Some((uid, says)))
    }

    pub fn withdraw_receipt(&mut self, key: &Key) -> Result<()> {
        self.plan.acknowledge(key, None)
    }
}

fn changed_json<T: Clone + PartialEq + Serialize>(record: &Record, object: &Edit<T>) -> Value {
    let mut json = record.value();
    object.write_to(&mut json);
    json
}
