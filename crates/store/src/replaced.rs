//! An object that was replaced or deleted takes room for a while yet. That is charged to its tenant, whose writes are
//! refused for a moment when it has too much.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use warren_budget::{Account, Charge, Reserve, Tenant};

use crate::{Event, Record};

/// A workspace that holds less than this with its next write is never slowed, whatever its neighbours do.
const ALWAYS_ALLOWED_BYTES: u64 = 64 << 10;
const SWEEP_INTERVAL: Duration = Duration::from_millis(200);

/// Room that is shared between tenants, and comes free by itself.
pub(crate) struct Pool {
    top: Account,
    pub capacity: u64,
    reserve: Reserve,
}

impl Pool {
    pub fn held(&self) -> u64 {
        self.top.held()
    }

    /// Whether a write of this size may go ahead. One that has no tenant counts as the operator's.
    pub fn has_room<'a>(&self, tenant: impl FnOnce() -> Option<&'a Tenant>, bytes: u64) -> bool {
        let held = self.held();
        // Nobody is above a share yet, which spares most writes the search for their account.
        if held <= self.capacity / 3 {
            return true;
        }
        let Some(tenant) = tenant() else { return held < self.capacity || bytes <= ALWAYS_ALLOWED_BYTES };
        let account = self.top.of(tenant);
        // Deletes always pass, so one tenant can overfill the pool. The others keep a little room even then.
        let capacity = self.capacity.max(held + self.capacity / 64);
        account.room(capacity, self.reserve) > 0 || account.held() + bytes <= ALWAYS_ALLOWED_BYTES
    }
}

/// The records that the history, a watcher or a slow reader still holds.
pub(crate) struct InMemory {
    pub pool: Pool,
    /// Each comes with the version at which it was replaced.
    in_history: VecDeque<(u64, Weak<Record>, Charge)>,
    /// These have left the history, but somebody still reads them.
    lingering: Vec<(Weak<Record>, Charge)>,
    swept_at: Instant,
}

impl InMemory {
    pub fn new(top: Account, capacity: u64) -> Self {
        let pool = Pool { top, capacity, reserve: Reserve(4) };
        Self { pool, in_history: VecDeque::new(), lingering: Vec::new(), swept_at: Instant::now() }
    }

    pub fn add(&mut self, tenant: &Tenant, record: &Arc<Record>, version: u64) {
        self.in_history.push_back((version, Arc::downgrade(record), self.pool.top.of(tenant).charge(record.memory())));
    }

    /// Takes the records of a cluster that has fallen asleep while somebody reads them.
    pub fn add_lingering(&mut self, tenant: &Tenant, records: &[&Arc<Record>]) {
        let account = self.pool.top.of(tenant);
        self.lingering.extend(records.iter().map(|record| (Arc::downgrade(record), account.charge(record.memory()))));
    }

    /// Whether the history should keep no more than it must, so that it does not count against anybody.
    pub fn is_scarce(&self) -> bool {
        self.pool.held() > self.pool.capacity / 2
    }

    /// Ends the charges for the records that are gone, now that the history begins at `floor`.
    pub fn release(&mut self, floor: u64) {
        while let Some((_, record, charge)) = self.in_history.pop_front_if(|(version, ..)| *version <= floor) {
            if record.strong_count() > 0 {
                self.lingering.push((record, charge));
            }
        }
        if !self.lingering.is_empty() && self.swept_at.elapsed() >= SWEEP_INTERVAL {
            self.lingering.retain(|(record, _)| record.strong_count() > 0);
            self.lingering.shrink_to(2 * self.lingering.len());
            self.swept_at = Instant::now();
        }
    }
}

/// The room that etcd needs until it is compacted, and while it is. It keeps each replaced value, and a compaction
/// copies each new one, because that shares a page with a replaced value of `head`.
pub(crate) struct InEtcd {
    pub pool: Pool,
    /// How much of etcd's quota these values and the stored objects may take together.
    pub usable: u64,
    charges: HashMap<Tenant, Charge>,
    /// The version of the first change among the charges.
    first_version: u64,
}

impl InEtcd {
    /// Nobody is slowed until etcd has been measured.
    pub fn new() -> Self {
        Self {
            pool: Pool { top: Account::default(), capacity: u64::MAX, reserve: Reserve(2) },
            usable: u64::MAX,
            charges: HashMap::new(),
            first_version: 0,
        }
    }

    pub fn add(&mut self, tenant: &Tenant, event: &Event) {
        if self.charges.is_empty() {
            self.first_version = event.version;
        }
        // A value that was charged as new is not copied once it is replaced.
        let replaced = event.previous.iter().filter(|previous| previous.version() < self.first_version);
        let bytes: u64 = replaced.chain(&event.current).map(|record| record.memory()).sum();
        let charge = self.charges.entry(tenant.clone()).or_insert_with(|| self.pool.top.of(tenant).charge(0));
        charge.set(charge.amount() + bytes);
    }

    pub fn fit_beside(&mut self, stored: u64) {
        self.pool.capacity = self.usable.saturating_sub(stored);
    }

    /// etcd stops for everybody when it is full, so all large writes wait for a compaction once the pool is.
    pub fn has_room<'a>(&self, tenant: impl FnOnce() -> Option<&'a Tenant>, bytes: u64) -> bool {
        self.pool.has_room(tenant, bytes) && (self.pool.held() <= self.pool.capacity || bytes <= ALWAYS_ALLOWED_BYTES)
    }

    /// Returns the charges so far. Drop them once etcd is compacted up to the present.
    pub fn take_charges(&mut self) -> HashMap<Tenant, Charge> {
        std::mem::take(&mut self.charges)
    }
}
