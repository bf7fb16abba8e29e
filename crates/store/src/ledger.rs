//! What each tenant holds of the store, and whether there is room for a write or a load.

mod awake;
mod charges;
mod payers;

use std::sync::Arc;
use std::time::Duration;

use warren_budget::{Account, Charge, Reserve, Tenant};
use warren_meta::ClusterName;

use self::awake::Awake;
use self::charges::Charges;
pub(crate) use self::charges::tenant_of;
use crate::replaced::{InEtcd, InMemory};
use crate::sleep::Candidate;
use crate::snapshot::ENTRY_BYTES;
use crate::txn::Bill;
use crate::{Ceiling, CommitError, Event, Options, Size, Snapshot, Txn, metrics};

const RESERVE: Reserve = Reserve(8);
const SMALL_CLUSTER_BYTES: u64 = 256 << 10;

pub(crate) struct Ledger {
    options: Options,
    charges: Charges,
    awake: Awake,
    /// What the disk or etcd has room for, as last measured.
    pub backend_ceiling: Option<Ceiling>,
    /// Whether etcd refuses puts until it is compacted and defragmented.
    pub is_etcd_full: bool,
    pub replaced: InMemory,
    pub replaced_in_etcd: Option<InEtcd>,
}

impl Ledger {
    pub fn new(options: &Options, state: &Snapshot) -> Self {
        let mut ledger = Self {
            options: options.clone(),
            charges: Charges::new(options),
            awake: Awake::new(options.accounts.awake.clone()),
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
        self.charges.clear();
        self.awake = Awake::new(self.options.accounts.awake.clone());
        for (cluster, entry) in state.payers() {
            self.charges.set(cluster, entry, state.copies_of(cluster));
            if entry.is_some_and(|entry| entry.presence().is_some()) && self.options.may_sleep(cluster) {
                self.awake.set(cluster, entry, self.charges.tenant(cluster));
            }
        }
    }

    /// Takes note of the events that led from one snapshot to the next.
    pub fn record(&mut self, before: &Snapshot, state: &Snapshot, events: &[Arc<Event>]) {
        for event in events {
            if event.previous.is_none() && self.replaced_in_etcd.is_none() {
                continue;
            }
            let payer = event.record().payer();
            let of_sleeping;
            let tenant = match (self.charges.tenant(&payer), before.listing(&payer)) {
                (Some(tenant), _) => tenant,
                (None, None) => continue,
                (None, listing) => {
                    of_sleeping = tenant_of(&self.options, &payer, listing);
                    &of_sleeping
                }
            };
            if let Some(previous) = &event.previous {
                self.replaced.add(tenant, previous, event.version);
            }
            if let Some(in_etcd) = &mut self.replaced_in_etcd {
                in_etcd.add(tenant, event);
            }
        }
        let mut settled = Vec::new();
        for record in events.iter().flat_map(|event| event.previous.iter().chain(&event.current)) {
            for cluster in [&record.key().cluster, &*record.payer()] {
                if !settled.contains(cluster) {
                    self.settle(before, state, cluster);
                    settled.push(cluster.clone());
                }
            }
        }
        if let Some(in_etcd) = &mut self.replaced_in_etcd {
            in_etcd.fit_beside(self.options.accounts.stored.held());
        }
    }

    /// Sets a cluster's charges to what it is in `state`. Call it once for each snapshot that changes the cluster.
    pub fn settle(&mut self, before: &Snapshot, state: &Snapshot, cluster: &ClusterName) {
        let entry = state.entry(cluster);
        self.charges.leave_pool(before, cluster);
        self.charges.set(cluster, entry, state.copies_of(cluster));
        if self.options.may_sleep(cluster) {
            self.awake.set(cluster, entry, self.charges.tenant(cluster));
            metrics::awake(self.awake.len());
        }
    }

    /// Returns the room that objects take in the backend, in all stores that share it.
    pub fn stored(&self) -> u64 {
        self.charges.tops.stored.held()
    }

    fn resident(&self) -> u64 {
        self.charges.tops.resident.held()
    }

    /// Returns how much more the store takes into a system cluster, besides what is `reserved`.
    pub fn room(&self, reserved: Size) -> Size {
        let left = |max: u64, held: u64| i64::try_from(max.saturating_sub(held)).unwrap_or(i64::MAX);
        let bytes = left(self.options.max_bytes, self.charges.tops.bytes.held());
        let memory = left(self.max_stored(), self.stored()).min(left(self.options.max_resident, self.resident()));
        (Size { bytes, memory } - reserved).positive()
    }

    fn max_stored(&self) -> u64 {
        self.backend_ceiling.map_or(u64::MAX, Ceiling::max)
    }

    /// Returns by how much a bill raises the memory that no sleep can free.
    pub fn resident_growth(&self, state: &Snapshot, bill: &Bill) -> i64 {
        if !self.options.may_sleep(&bill.cluster) {
            return bill.growth.memory;
        }
        // A new cluster takes an entry. One with unusually many headings may get more, which is known only afterwards.
        let is_usual = state.entry(&bill.cluster).is_some_and(|entry| entry.memory() == ENTRY_BYTES);
        bill.resident + if is_usual || !bill.growth.is_growth() { 0 } else { ENTRY_BYTES as i64 }
    }

    /// Fails unless the store has room for the demand, and the tenant of `payer` has too, if there is one.
    pub fn check(&self, demand: Demand, state: &Snapshot, payer: Option<&ClusterName>) -> Result<(), CommitError> {
        let (tops, own) = (&self.charges.tops, payer.and_then(|payer| self.charges.accounts(state, payer)));
        let (own, growth) = (own.as_ref(), demand.growth);
        let resident = Ceiling::Memory(self.options.max_resident);
        demand.check(demand.resident, resident, &tops.resident, own.map(|own| &own.resident))?;
        if let Some(backend) = self.backend_ceiling {
            demand.check(growth.memory, backend, &tops.stored, own.map(|own| &own.stored))?;
        }
        demand.check(growth.bytes, Ceiling::Bytes(self.options.max_bytes), &tops.bytes, own.map(|own| &own.bytes))
    }

    /// Fails if the cluster would no longer fit into memory beside another of its size.
    pub fn check_cluster(
        &self,
        demand: Demand,
        state: &Snapshot,
        cluster: &ClusterName,
        in_batch: Size,
    ) -> Result<(), CommitError> {
        let max = self.options.max_memory / 2;
        let then = (state.own_size_of(cluster) + demand.growth + in_batch).memory.max(0) as u64;
        if demand.growth.memory > 0 && then > demand.with_headroom(max) && self.options.may_sleep(cluster) {
            return Err(CommitError::ClusterTooLarge(max));
        }
        Ok(())
    }

    pub fn report(&self) {
        metrics::room(metrics::Room {
            stored: self.stored(),
            max_stored: self.max_stored(),
            resident: self.resident(),
            max_resident: self.options.max_resident,
            awake: self.awake.held(),
            replaced: self.replaced.pool.held(),
        });
        if self.options.idle_time.is_some() {
            metrics::awake(self.awake.len());
        }
    }

    /// Fails while too much of what was replaced or deleted is still kept: the payer's share, or else all that may be.
    /// It also fails while clusters grow faster than others can fall asleep.
    pub fn check_rate(&self, payer: Option<&ClusterName>, txn: &Txn) -> Result<(), CommitError> {
        let (tenant, bytes) = (|| payer.and_then(|payer| self.charges.tenant(payer)), txn.bytes as u64);
        if !self.replaced.pool.has_room(tenant, bytes) {
            return Err(CommitError::Throttled(Ceiling::Memory(self.replaced.pool.capacity)));
        }
        if txn.growth.memory > 0 && self.must_wait_for_sleep(tenant, txn.growth.memory as u64) {
            return Err(CommitError::NoMemory(Ceiling::Memory(self.options.max_memory)));
        }
        match &self.replaced_in_etcd {
            Some(in_etcd) if !in_etcd.has_room(tenant, bytes) => {
                Err(CommitError::Throttled(Ceiling::Etcd(in_etcd.pool.capacity)))
            }
            _ => Ok(()),
        }
    }

    /// Returns how far memory is over its ceiling with so many more bytes.
    fn excess_with(&self, bytes: u64) -> u64 {
        (self.resident() + self.awake.held() + bytes).saturating_sub(self.options.max_memory)
    }

    /// Whether a cluster of this size is small, or its tenant at the top of the tree has little awake. Such a one may go
    /// further over the ceiling than the others, so that they cannot shut it out with what they pin.
    fn is_modest(&self, tenant: &Tenant, bytes: u64) -> bool {
        let top = self.options.accounts.awake.child(tenant.lineage().next().unwrap_or_default());
        bytes <= SMALL_CLUSTER_BYTES || top.held() + bytes <= self.options.max_memory / 4
    }

    fn must_wait_for_sleep<'a>(&self, tenant: impl FnOnce() -> Option<&'a Tenant>, growth: u64) -> bool {
        let (max, excess) = (self.options.max_memory, self.excess_with(0));
        let Some(tenant) = (excess > max / 16).then(tenant).flatten() else { return false };
        excess > max / 2 || !self.is_modest(tenant, self.options.accounts.awake.of(tenant).held() + growth)
    }

    /// Charges a tenant for a cluster that is about to be loaded, if there is room.
    ///
    /// Once no other can be put to sleep, it may go over the ceiling: the work that waits for it may pin another large
    /// cluster, or hold a snapshot from before that fell asleep.
    pub fn reserve_for_load(&self, tenant: &Tenant, bytes: u64, is_last_resort: bool) -> Option<Charge> {
        let max = self.options.max_memory;
        let allowed_excess = match is_last_resort {
            false => 0,
            true if self.is_modest(tenant, bytes) => max / 2,
            true => max / 4,
        };
        // What was stored under a higher limit is loaded all the same, once little else is.
        let fits = self.excess_with(bytes) <= allowed_excess || self.awake.held() <= max / 8;
        // Slow readers must not collect one copy of a cluster after another.
        let is_within_share = bytes <= SMALL_CLUSTER_BYTES || self.replaced.pool.has_room(|| Some(tenant), bytes);
        (fits && is_within_share).then(|| self.options.accounts.awake.of(tenant).charge(bytes))
    }

    /// Returns how many bytes of clusters should fall asleep, so that so many more fit with some room to spare.
    pub fn excess_of_awake(&self, bytes: u64) -> u64 {
        let max = self.options.max_memory;
        let room = max.saturating_sub(self.resident()).max(max / 8);
        let wanted = self.awake.bytes + bytes;
        // Going well below the ceiling spares the next loads another search.
        if wanted > room - room / 16 { wanted - (room - room / 8) } else { 0 }
    }

    /// Returns the clusters that are awake, if they take over an eighth of the memory.
    pub fn awake_if_many(&self) -> Vec<ClusterName> {
        if self.awake.bytes > self.options.max_memory / 8 {
            self.awake.clusters().cloned().collect()
        } else {
            Vec::new()
        }
    }

    pub fn candidates(&mut self, is_wanted: impl Fn(u64, usize, Duration) -> bool) -> Vec<Candidate> {
        self.awake.candidates(is_wanted)
    }
}

/// What a transaction asks of the store's room.
#[derive(Clone, Copy)]
pub(crate) struct Demand {
    pub growth: Size,
    /// How much of that memory no sleep can free.
    pub resident: i64,
    /// Room that is promised to others, and not yet in the ledger.
    pub promised: Size,
    /// By how many steps it may exceed a ceiling. They are small, since they come out of what is left to others.
    pub headroom: u64,
}

impl Demand {
    fn with_headroom(self, max: u64) -> u64 {
        max.saturating_add(max / 64 * self.headroom)
    }

    fn check(self, growth: i64, ceiling: Ceiling, top: &Account, own: Option<&Account>) -> Result<(), CommitError> {
        let Ok(growth @ 1..) = u64::try_from(growth) else { return Ok(()) };
        let promised = ceiling.measure(self.promised) as u64;
        let capacity = self.with_headroom(ceiling.max());
        if top.room(capacity, RESERVE) < growth.saturating_add(promised) {
            return Err(CommitError::Full(ceiling));
        }
        match own {
            Some(own) if own.room(capacity, RESERVE) < growth + promised => Err(CommitError::AboveShare(ceiling)),
            _ => Ok(()),
        }
    }
}
