//! How the system itself writes: it decides from one snapshot, and commits all that it decided in one transaction.
//!
//! Controllers, moves, mirrors, restores, homes, the bootstrap and the election all build a [`Plan`], and end in
//! [`Plan::commit`]. A plan never hands out its transaction, and `clippy.toml` keeps them from making one.
//!
//! A plan takes no [`warren_authz::Authorized`] and passes no admission, so it never stores a request's body. It keeps
//! the rules that hold for everybody: UIDs, generations, finalizers and field owners.

mod epoch;
mod error;
mod room;

use std::sync::Arc;

use futures_util::future::Either;
use serde_json::Value;
use warren_apis::Subresource;
use warren_catalog::{Limits, stored_kind};
use warren_meta::{ClusterName, Key, Object, Resource, Result, now};
use warren_store::{Allowance, CommitError, Draft, Event, Pins, Record, Size, Snapshot, SnapshotBuilder, Store, Txn};

pub use self::epoch::Epoch;
pub use self::error::PlanError;
use crate::lifecycle::Propagation;
use crate::{edit, lifecycle};

/// The system's name in `managedFields`.
const MANAGER: &str = "warren";
/// Each erasure rewrites a page of its own on disk, while the writes of all other tenants wait.
const MAX_ERASURES: usize = 40;

pub struct Plan<'a> {
    pub state: &'a Snapshot,
    /// The time of all its changes.
    pub time: String,
    /// How many objects it has erased.
    pub erased: usize,
    /// The epoch that must still last at the commit.
    epoch: Epoch,
    txn: Txn,
    /// The default limits of the workspaces that it adds to, once it is charged to one.
    default_limits: Option<Limits>,
    /// Whether it adds anything but the marks of a deletion, or what restricts a workspace.
    pub(crate) needs_room: bool,
}

impl<'a> Plan<'a> {
    /// Begins a plan of the leader, which is refused once another replica has taken over.
    pub fn for_leader(state: &'a Snapshot, epoch: &Epoch) -> Self {
        let mut txn = Txn::default();
        // The guard goes in first, so that `has_room_for` counts it.
        if let Some(takeover) = epoch.takeover() {
            txn.guard(takeover);
        }
        Self { state, time: now(), erased: 0, epoch: epoch.clone(), txn, default_limits: None, needs_room: false }
    }

    /// Begins a plan that any replica may commit. Only its own guards keep it from racing with another's.
    pub fn for_any_replica(state: &'a Snapshot) -> Self {
        Self::for_leader(state, &Epoch::ENDLESS)
    }

    /// Submits the plan at once, unless it must first wake a workspace to read its limit. Resolves to one event for each
    /// change, in order, when all of them are durable.
    #[expect(clippy::disallowed_methods, reason = "this is the one commit of the system's writes")]
    pub fn commit(self, store: &Store) -> impl Future<Output = Result<Vec<Arc<Event>>, PlanError>> + use<> {
        let Self { state, epoch, mut txn, default_limits, needs_room, .. } = self;
        let mut unread_limits = None;
        match default_limits {
            Some(defaults) if needs_room => {
                unread_limits = room::limit_each_payer(&mut txn, state, defaults).is_err().then_some(defaults);
            }
            Some(_) => txn.allowance = room::without_growth(&txn),
            None => {}
        }
        let outcome = match unread_limits {
            None => Either::Left(store.commit(txn)),
            Some(defaults) => {
                let store = store.clone();
                Either::Right(Box::pin(async move {
                    let limit = |state: &Arc<Snapshot>| Ok(room::limit_each_payer(&mut txn, state, defaults)?);
                    let limited = store.read(&mut Pins::default(), limit).await.map(drop);
                    limited.map_err(CommitError::NotLoadable)?;
                    store.commit(txn).await
                }))
            }
        };
        async move { outcome.await.map_err(|error| PlanError::new(error, &epoch)) }
    }

    /// Applies the plan to a test's snapshot, in place of a store.
    pub fn rehearse(self, builder: &mut SnapshotBuilder) -> Result<Vec<Event>, PlanError> {
        builder.apply(self.txn).map_err(|error| PlanError::new(error, &self.epoch))
    }

    /// Lets the plan pass a full store. That is for what has its room reserved, and for what the server cannot run without.
    pub fn ignore_ceiling(&mut self) {
        self.txn.allowance = Allowance::Unlimited;
    }

    /// Lets the plan pass the writes that wait for the store. That is for a tenant that has no other plan under way.
    pub fn overtake(&mut self) {
        self.txn.overtakes = true;
    }

    /// Makes this a write on behalf of a cluster. What it adds to any workspace must then fit that workspace's limit
    /// and its tenant's share, with some headroom so that a full workspace still gets its status.
    pub fn charge_to(&mut self, cluster: &ClusterName, default_limits: Limits) {
        self.default_limits = Some(default_limits);
        self.txn.allowance = Allowance::Share { payer: cluster.clone(), headroom: 1 };
    }

    /// Does the same with twice the headroom, for the Event that tells a tenant of a refusal.
    pub fn charge_notice_to(&mut self, cluster: &ClusterName, default_limits: Limits) {
        self.default_limits = Some(default_limits);
        self.txn.allowance = Allowance::Share { payer: cluster.clone(), headroom: 2 };
    }

    /// Makes the commit fail unless the store has this much room.
    pub fn require_room(&mut self, size: Size) {
        self.txn.require_room(size);
    }

    /// Returns how many bytes of a batch it takes, with what it erases.
    pub fn weight(&self) -> usize {
        self.txn.weight()
    }

    /// Returns the number of changes.
    pub fn len(&self) -> usize {
        self.txn.len()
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
        self.put_verbatim(None, lifecycle::draft(&key, object)?);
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
            && let Some(kind) = stored_kind(self.state, key, new["apiVersion"].text())?
        {
            let differs = |field: &String| field != "status" && old[field] != new[field];
            let is_status_only = !new.as_object().into_iter().flat_map(|fields| fields.keys()).any(differs);
            let part = (is_status_only && kind.has(Subresource::Status)).then_some(Subresource::Status);
            let schema = kind.schema();
            let writer = edit::writer(&kind, &schema, part, MANAGER, &self.time);
            warren_patch::Writer { reset: &[], ..writer }.record_update(Some(&old), &mut new);
        }
        let draft = lifecycle::draft(key, &mut new)?;
        self.needs_room |= room::is_needed((record, &old), (draft.record(), &new));
        self.txn.replace(record, draft);
        Ok(())
    }

    /// Writes the record even if nothing changed, which fails every transaction that was decided from it.
    pub fn rewrite(&mut self, record: &Record, mut new: Value) -> Result<()> {
        self.put_verbatim(Some(record), lifecycle::draft(record.key(), &mut new)?);
        Ok(())
    }

    /// Deletes the object as a client would. Returns whether it goes, which it does unless finalizers hold it.
    pub fn delete(&mut self, record: &Record, propagation: Option<Propagation>) -> Result<bool> {
        lifecycle::delete(&mut self.txn, record, propagation, 0).map(|held| held.is_none())
    }

    /// Removes the object whatever its finalizers say.
    pub fn erase(&mut self, record: &Record) {
        self.erased += 1;
        self.txn.delete(record);
    }

    /// Stores an object exactly as it is, in place of `old` if there is one. It is for objects that were made
    /// elsewhere and must keep their UIDs and field owners: mirrors, and the content of a move or a restore.
    pub fn put_verbatim(&mut self, old: Option<&Record>, draft: Draft) {
        self.needs_room |= old.is_none_or(|old| draft.record().size() > old.size());
        match old {
            Some(old) => self.txn.replace(old, draft),
            None => self.txn.create(draft),
        }
    }

    /// Removes the object like [`Plan::erase`], but lets such removals fill the transaction. It is for mirrors, moves
    /// and restores, which have only one plan in flight at a time.
    pub fn discard(&mut self, record: &Record) {
        self.txn.delete(record);
    }
}
