//! How the system itself writes: it decides from one snapshot, and commits all that it decided in one transaction.
//!
//! A plan takes no [`warren_authz::Authorized`] and passes no admission, so no request handler has one. It keeps the
//! rules that hold for everybody: UIDs, generations, finalizers and field owners.

use serde_json::Value;
use warren_apis::Subresource;
use warren_catalog::stored_kind;
use warren_meta::{ClusterName, Key, Object, Resource, Result, now};
use warren_store::{Record, Snapshot, Txn};

use crate::{Propagation, edit, lifecycle};

/// The system's name in `managedFields`.
const MANAGER: &str = "warren";
/// Each rewrites a page of its own on disk, while the writes of all other tenants wait.
const MAX_ERASURES: usize = 40;

pub struct Plan<'a> {
    pub state: &'a Snapshot,
    /// The time of all its changes.
    pub time: String,
    /// How many objects it has erased.
    pub erased: usize,
    txn: Txn,
}

impl<'a> Plan<'a> {
    pub fn new(state: &'a Snapshot) -> Self {
        Self { state, time: now(), erased: 0, txn: Txn::default() }
    }

    pub fn into_txn(self) -> Txn {
        self.txn
    }

    pub fn guard(&mut self, record: &Record) {
        self.txn.guard(record);
    }

    pub fn guard_absent(&mut self, key: &Key) {
        self.txn.guard_absent(key);
    }

    pub fn is_empty(&self) -> bool {
        self.txn.is_empty()
    }

    pub fn touches(&self, key: &Key) -> bool {
        self.txn.touches(key)
    }

    /// Whether the transaction can take another change of this many bytes.
    pub fn has_room_for(&self, bytes: usize) -> bool {
        self.erased < MAX_ERASURES && self.txn.has_room_for(bytes)
    }

    /// The object must be in its stored form. It gets its UID here.
    pub fn create(&mut self, cluster: &ClusterName, resource: &Resource, object: &mut Value) -> Result<()> {
        let key = Key::new(cluster, resource, object.namespace(), object.name());
        lifecycle::stamp_new(object, &self.time);
        if warren_apis::builtin(resource).is_none() {
            object.set(&["metadata", "generation"], 1);
        }
        self.txn.create(lifecycle::draft(&key, object)?);
        Ok(())
    }

    /// Stores `new` in place of the record, unless they are equal. It goes if this took its last finalizer.
    pub fn update(&mut self, record: &Record, mut new: Value) -> Result<()> {
        let key = record.key();
        if new.is_deleting() && lifecycle::is_free(key, &new) {
            self.txn.delete(record);
            return Ok(());
        }
        if lifecycle::draft(key, &mut new)?.equals(record) {
            return Ok(());
        }
        let old = record.value();
        if let Some(generation) = old["metadata"]["generation"].as_i64().filter(|_| old["spec"] != new["spec"]) {
            new.set(&["metadata", "generation"], generation.saturating_add(1));
        }
        if !old["metadata"]["managedFields"].is_null()
            && let Some(kind) = stored_kind(self.state, key, new["apiVersion"].text())
        {
            let differs = |field: &String| field != "status" && old[field] != new[field];
            let is_status_only = !new.as_object().into_iter().flat_map(|fields| fields.keys()).any(differs);
            let part = (is_status_only && kind.has(Subresource::Status)).then_some(Subresource::Status);
            let writer = edit::writer(&kind, part, MANAGER, &self.time);
            warren_patch::Writer { reset: &[], ..writer }.record_update(Some(&old), &mut new);
        }
        self.txn.replace(record, lifecycle::draft(key, &mut new)?);
        Ok(())
    }

    /// Writes the record even if nothing changed, which fails every transaction that was decided from it.
    pub fn rewrite(&mut self, record: &Record, mut new: Value) -> Result<()> {
        self.txn.replace(record, lifecycle::draft(record.key(), &mut new)?);
        Ok(())
    }

    /// As a client's delete would. Returns whether the object goes, which it does unless finalizers hold it.
    pub fn delete(&mut self, record: &Record, propagation: Option<Propagation>) -> Result<bool> {
        lifecycle::delete(&mut self.txn, record, propagation).map(|held| held.is_none())
    }

    /// Removes the object whatever its finalizers say.
    pub fn erase(&mut self, record: &Record) {
        self.erased += 1;
        self.txn.delete(record);
    }
}
