//! What each tenant holds of the store, and whether there is room for a write. The backend's one writer keeps it.

use std::collections::HashMap;
use std::sync::Arc;

use warren_budget::{Account, Charge, Reserve, Tenant};
use warren_meta::ClusterName;
use warren_meta::well_known::resources::LOGICAL_CLUSTERS;

use crate::replaced::{InEtcd, InMemory};
use crate::{Ceiling, CommitError, Event, Options, Size, Snapshot, metrics};

const RESERVE: Reserve = Reserve(8);

pub(crate) struct Ledger {
    options: Options,
    /// The top of the tree that counts JSON.
    bytes: Account,
    clusters: HashMap<ClusterName, Entry>,
    /// What the disk or etcd has room for, as last measured.
    pub backend_ceiling: Option<Ceiling>,
    /// Whether etcd refuses puts until it is compacted and defragmented.
    pub is_etcd_full: bool,
    pub replaced: InMemory,
    pub replaced_in_etcd: Option<InEtcd>,
}

struct Entry {
    tenant: Tenant,
    bytes: Charge,
    memory: Charge,
}

impl Ledger {
    pub fn new(options: &Options, state: &Snapshot) -> Self {
        let mut ledger = Self {
            options: options.clone(),
            bytes: Account::default(),
            clusters: HashMap::new(),
            backend_ceiling: None,
            is_etcd_full: false,
            replaced: InMemory::new(options.accounts.replaced.clone(), options.max_replaced),
            replaced_in_etcd: None,
        };
        ledger.recount(state);
        ledger.report();
        ledger
    }

    pub fn recount(&mut self, state: &Snapshot) {
        self.clusters.clear();
        state.payers().for_each(|(cluster, _)| self.settle(state, cluster, false));
    }

    /// Takes note of the events that led to `state`.
    pub fn record(&mut self, state: &Snapshot, events: &[Arc<Event>]) {
        for event in events {
            if event.previous.is_none() && self.replaced_in_etcd.is_none() {
                continue;
            }
            let Some(Entry { tenant, .. }) = self.clusters.get(&*event.record().payer()) else { continue };
            if let Some(previous) = &event.previous {
                self.replaced.add(tenant, previous, event.version);
            }
            if let Some(in_etcd) = &mut self.replaced_in_etcd {
                in_etcd.add(tenant, event);
            }
        }
        let mut settled = None;
        for record in events.iter().flat_map(|event| event.previous.iter().chain(&event.current)) {
            let payer = record.payer();
            let may_have_moved = record.key().resource == LOGICAL_CLUSTERS;
            if may_have_moved || settled.as_ref() != Some(&payer) {
                self.settle(state, &payer, may_have_moved);
                settled = Some(payer);
            }
        }
        if let Some(in_etcd) = &mut self.replaced_in_etcd {
            in_etcd.fit_beside(self.options.accounts.stored.held());
        }
    }

    /// Sets a cluster's charges to its size. It keeps its tenant while anything counts for it, even once it is deleted.
    fn settle(&mut self, state: &Snapshot, cluster: &ClusterName, may_have_moved: bool) {
        let size = state.size_of(cluster);
        if size == Size::default() {
            self.clusters.remove(cluster);
            return;
        }
        let tenant_of = || (self.options.tenant_of)(state, cluster);
        let open = |tenant: Tenant| Entry {
            bytes: self.bytes.of(&tenant).charge(0),
            memory: self.options.accounts.stored.of(&tenant).charge(0),
            tenant,
        };
        let entry = self
            .clusters
            .entry(cluster.clone())
            .or_insert_with(|| open(tenant_of().unwrap_or_else(|| unknown(cluster))));
        if may_have_moved && let Some(tenant) = tenant_of().filter(|tenant| *tenant != entry.tenant) {
            *entry = open(tenant);
        }
        entry.bytes.set(size.bytes as u64);
        entry.memory.set(size.memory as u64);
    }

    /// Returns the memory that stored objects take, in all stores that share the ceiling.
    pub fn memory(&self) -> u64 {
        self.options.accounts.stored.held()
    }

    /// Returns the lowest of the ceilings that go by memory.
    pub fn lowest_ceiling(&self) -> Ceiling {
        let backend = self.backend_ceiling.filter(|backend| backend.max() < self.options.max_memory);
        backend.unwrap_or(Ceiling::Memory(self.options.max_memory))
    }

    /// Returns how much more the store takes, besides what is `reserved`.
    pub fn room(&self, reserved: Size) -> Size {
        let left = |max: u64, held: u64| i64::try_from(max.saturating_sub(held)).unwrap_or(i64::MAX);
        let bytes = left(self.options.max_bytes, self.bytes.held());
        (Size { bytes, memory: left(self.lowest_ceiling().max(), self.memory()) } - reserved).positive()
    }

    /// Fails unless the store has room for the demand, and the tenant of `payer` has too, if there is one.
    pub fn check(&self, demand: Demand, payer: Option<&ClusterName>) -> Result<(), CommitError> {
        let entry = payer.and_then(|payer| self.clusters.get(payer)).filter(|entry| entry.tenant != Tenant::Operator);
        let stored = &self.options.accounts.stored;
        demand.check(self.lowest_ceiling(), stored, entry.map(|entry| entry.memory.account()))?;
        demand.check(Ceiling::Bytes(self.options.max_bytes), &self.bytes, entry.map(|entry| entry.bytes.account()))
    }

    pub fn report(&self) {
        metrics::memory(self.memory(), self.lowest_ceiling().max(), self.replaced.pool.held());
    }

    pub fn knows(&self, cluster: &ClusterName) -> bool {
        self.clusters.contains_key(cluster)
    }

    /// Fails while too much of what was replaced or deleted is still kept: the payer's share, or else all that may be.
    pub fn check_rate(&self, payer: Option<&ClusterName>, bytes: u64) -> Result<(), CommitError> {
        let tenant = || payer.and_then(|payer| self.clusters.get(payer)).map(|entry| &entry.tenant);
        if !self.replaced.pool.has_room(tenant, bytes) {
            return Err(CommitError::Throttled(Ceiling::Memory(self.replaced.pool.capacity)));
        }
        match &self.replaced_in_etcd {
            Some(in_etcd) if !in_etcd.has_room(tenant, bytes) => {
                Err(CommitError::Throttled(Ceiling::Etcd(in_etcd.pool.capacity)))
            }
            _ => Ok(()),
        }
    }
}

/// A cluster that has no LogicalCluster is the system's, or else stands among the trees that have no parent.
fn unknown(cluster: &ClusterName) -> Tenant {
    if cluster.is_system() { Tenant::Operator } else { Tenant::Workspace(cluster.into()) }
}

/// What a transaction asks of the store's room.
#[derive(Clone, Copy)]
pub(crate) struct Demand {
    pub growth: Size,
    /// Room that is promised to others, and not yet in the ledger.
    pub promised: Size,
    /// By how many steps it may exceed a ceiling. They are small, since they come out of what is left to others.
    pub headroom: u64,
}

impl Demand {
    fn check(self, ceiling: Ceiling, top: &Account, own: Option<&Account>) -> Result<(), CommitError> {
        let Ok(growth @ 1..) = u64::try_from(ceiling.measure(self.growth)) else { return Ok(()) };
        let promised = ceiling.measure(self.promised) as u64;
        let capacity = ceiling.max().saturating_add(ceiling.max() / 64 * self.headroom);
        if top.room(capacity, RESERVE) < growth.saturating_add(promised) {
            return Err(CommitError::Full(ceiling));
        }
        match own {
            Some(own) if own.room(capacity, RESERVE) < growth + promised => Err(CommitError::AboveShare(ceiling)),
            _ => Ok(()),
        }
    }
}
