//! The record of the one restore that a shard has under way, and the objects that it has staged.
//!
//! Every transaction of a restore rewrites the record. That shows it is alive, and fails whoever else worked on it.
//! So a restore needs no epoch, and runs on whichever replica was asked.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::runtime::Handle;
use warren_meta::{ClusterName, Key, Object, Resource, Result, Status};
use warren_registry::{Plan, PlanError};
use warren_store::{Draft, Pin, Pins, Record, Reservation, Size, Snapshot, Store};

/// What a transaction keeps free for the record, and for the key of a staged object.
pub(super) const TXN_SLACK: usize = 8192;
/// How often work that writes nothing else shows that it goes on.
const HEARTBEAT: Duration = Duration::from_secs(5);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum RestorePhase {
    /// Nothing is published. Only staged objects have been written, and perhaps the marks that close the old tree.
    Staging,
    Closing,
    Clearing,
    Filling,
}

pub(super) struct Journal<'a> {
    pub store: &'a Store,
    pub phase: RestorePhase,
    /// The top of the tree that goes.
    pub replaced: Option<ClusterName>,
    /// The room that no other write may take, until the restore no longer grows.
    reserved: Size,
    record: Option<Arc<Record>>,
    written_at: Instant,
    /// The clusters that the next plan writes to, and those of the last, which the next is likely to go on with.
    pins: HashMap<ClusterName, Pin>,
    last_pins: HashMap<ClusterName, Pin>,
}

pub(super) struct RestoreWrite {
    pub put: Option<Draft>,
    pub delete: Option<Arc<Record>>,
    /// What the put was made from. Without it, the put replaces whatever is there.
    pub source: Option<Arc<Record>>,
}

pub(super) fn key() -> Key {
    Reservation::key()
}

pub(super) fn record(state: &Snapshot) -> Option<&Arc<Record>> {
    state.system(&ClusterName::STAGING).get(&key())
}

/// Returns the newest snapshot, in which the cluster is open. It is for a cluster that is about to be written.
pub(super) fn wake(store: &Store, cluster: &ClusterName) -> Result<Arc<Snapshot>> {
    let read = |state: &Arc<Snapshot>| Ok(state.open(cluster).map(drop)?);
    Ok(Handle::current().block_on(store.read(&mut Pins::default(), read))?.1)
}

/// Returns the staged object that is meant for the key.
pub(super) fn staged_for<'a>(state: &'a Snapshot, key: &Key) -> Option<&'a Arc<Record>> {
    state.system(&ClusterName::STAGING).get(&staged_key(key))
}

pub(super) fn staged_key(key: &Key) -> Key {
    Key::new(&ClusterName::STAGING, &key.resource.staged(), &format!("{}.{}", key.cluster, key.namespace), &key.name)
}

/// Returns the staged objects of a cluster-scoped resource that are meant for one cluster.
pub(super) fn staged_in(state: &Snapshot, cluster: &ClusterName, resource: &Resource) -> Vec<Arc<Record>> {
    let place = staged_key(&Key::new(cluster, resource, "", ""));
    state.system(&place.cluster).list(&place.resource, Some(&place.namespace)).cloned().collect()
}

/// Returns the key that a staged object is meant for.
pub(super) fn unstaged_key(Key { resource, namespace, name, .. }: &Key) -> Option<Key> {
    let (cluster, namespace) = namespace.split_once('.')?;
    Some(Key::new(&ClusterName::parse(cluster)?, &resource.unstaged(), namespace, name))
}

/// Returns each staged object, with the key that it is meant for.
pub(super) fn staged(state: &Snapshot) -> impl Iterator<Item = (Key, &Arc<Record>)> {
    state.system(&ClusterName::STAGING).content().filter_map(|record| Some((unstaged_key(record.key())?, record)))
}

impl RestoreWrite {
    pub fn put(draft: Draft) -> Self {
        Self { put: Some(draft), delete: None, source: None }
    }

    pub fn delete(record: &Arc<Record>) -> Self {
        Self { put: None, delete: Some(Arc::clone(record)), source: None }
    }

    fn fits(&self, plan: &Plan<'_>) -> bool {
        plan.has_room_for(TXN_SLACK + self.put.as_ref().map_or(0, |draft| draft.record().size()))
    }
}

impl<'a> Journal<'a> {
    fn new(store: &'a Store, phase: RestorePhase) -> Self {
        Self {
            store,
            phase,
            replaced: None,
            reserved: Size::default(),
            record: None,
            written_at: Instant::now(),
            pins: HashMap::new(),
            last_pins: HashMap::new(),
        }
    }

    pub fn begin(store: &'a Store) -> Result<Self> {
        let phase = RestorePhase::Staging;
        let mut journal = Self::new(store, phase);
        match journal.write(Plan::for_any_replica(&store.snapshot()), phase) {
            Err(taken) if taken.code == 409 => Err(Status::too_many_requests("another restore is under way")),
            other => other.map(|()| journal),
        }
    }

    pub fn find(store: &'a Store, state: &Snapshot) -> Option<Self> {
        let record = record(state)?;
        let object = record.value();
        let phase = RestorePhase::deserialize(&object["phase"]).ok()?;
        let replaced = object["replaced"].text();
        Some(Self {
            replaced: ClusterName::parse(replaced),
            reserved: record.parse::<Reservation>().ok()?.size(),
            record: Some(Arc::clone(record)),
            ..Self::new(store, phase)
        })
    }

    /// Returns false once another replica has taken the restore over.
    pub fn is_held(&self) -> bool {
        record(&self.store.snapshot()).map(|now| now.version()) == self.record.as_ref().map(|own| own.version())
    }

    /// Sets aside all the room that the restore will need, or fails with 507.
    pub fn reserve(&mut self, size: Size) -> Result<()> {
        let state = self.store.snapshot();
        let mut plan = Plan::for_any_replica(&state);
        plan.require_room(size);
        self.reserved = size;
        self.write(plan, self.phase)
    }

    /// Keeps long work that writes nothing from passing for abandoned.
    pub fn keep_alive(&mut self) -> Result<()> {
        if self.written_at.elapsed() < HEARTBEAT { Ok(()) } else { self.move_on_to(self.phase) }
    }

    pub fn move_on_to(&mut self, phase: RestorePhase) -> Result<()> {
        self.commit(Plan::for_any_replica(&self.store.snapshot()), phase)
    }

    /// Makes the changes in as many plans as it takes. Returns their number, and tells `progress` on the way.
    pub fn apply(
        &mut self,
        changes: impl Iterator<Item = Result<RestoreWrite>>,
        progress: &dyn Fn(usize),
    ) -> Result<usize> {
        let mut changes = changes.peekable();
        let mut done = 0;
        while changes.peek().is_some() {
            let state = self.store.snapshot();
            let mut plan = Plan::for_any_replica(&state);
            // An error is taken too, and ends the work.
            while let Some(change) = changes.next_if(|next| next.as_ref().map_or(true, |change| change.fits(&plan))) {
                self.add(&mut plan, change?)?;
                done += 1;
            }
            self.commit(plan, self.phase)?;
            progress(done);
        }
        Ok(done)
    }

    fn add(&mut self, plan: &mut Plan<'_>, RestoreWrite { put, delete, source }: RestoreWrite) -> Result<()> {
        if let Some(record) = &delete {
            self.pin(&record.key().cluster)?;
            plan.discard(record);
        }
        if let Some(draft) = put {
            let key = draft.record().key();
            self.pin(&key.cluster)?;
            let old = match source {
                Some(source) => Some(source),
                None => wake(self.store, &key.cluster)?.get(key)?.cloned(),
            };
            plan.put_verbatim(old.as_deref(), draft);
        }
        Ok(())
    }

    /// A large cluster takes many plans, and must not be loaded for each.
    fn pin(&mut self, cluster: &ClusterName) -> Result<()> {
        if !self.pins.contains_key(cluster) {
            self.pins.insert(cluster.clone(), Handle::current().block_on(self.store.load(cluster))?);
        }
        Ok(())
    }

    /// Commits the plan, and moves on to `phase` with it. A failed guard is a 409.
    pub fn commit(&mut self, mut plan: Plan<'_>, phase: RestorePhase) -> Result<()> {
        plan.ignore_ceiling();
        if matches!(phase, RestorePhase::Clearing | RestorePhase::Filling) {
            self.reserved = Size::default();
        }
        self.write(plan, phase)
    }

    fn write(&mut self, mut plan: Plan<'_>, phase: RestorePhase) -> Result<()> {
        let object = json!({
            "apiVersion": "warren.io/v1", "kind": "Restore", "metadata": {"name": key().name},
            "phase": phase, "replaced": self.replaced.as_ref().map(ClusterName::as_str),
            "reservedBytes": self.reserved.bytes, "reservedMemory": self.reserved.memory,
        });
        plan.put_verbatim(self.record.as_deref(), Draft::new(key(), &object)?);
        let events = Handle::current().block_on(plan.commit(self.store)).map_err(|error| match error {
            PlanError::Conflict(changed) if *changed == key() => {
                Status::new(409, "Conflict", "another replica has taken the restore for abandoned; try again")
            }
            other => other.into(),
        })?;
        self.record = events.last().and_then(|event| event.current.clone());
        self.phase = phase;
        self.last_pins = std::mem::take(&mut self.pins);
        self.written_at = Instant::now();
        Ok(())
    }

    pub fn end(self) -> Result<()> {
        let state = self.store.snapshot();
        let mut plan = Plan::for_any_replica(&state);
        if let Some(record) = &self.record {
            plan.erase(record);
        }
        Handle::current().block_on(plan.commit(self.store))?;
        Ok(())
    }
}
