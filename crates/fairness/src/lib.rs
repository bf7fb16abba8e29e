//! Whose turn it is, when tenants want more than there is. It knows no routes and no kinds.
//!
//! Tenants form the tree of workspaces. At each level siblings get equal time, so a workspace's children divide its
//! share and never add to it. Nothing is held back for anybody: what one does not use, the others may.

mod accounts;
mod alarms;
mod gate;
mod lane;
mod memory;
mod queue;
mod share;
#[cfg(test)]
mod tests;
mod turns;

use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

pub use accounts::Usage;
pub use alarms::Alarms;
pub use lane::Lane;
pub use memory::Held;
use parking_lot::Mutex;
pub use queue::{Queue, Work};
pub use share::Share;
use warren_budget::Account;
pub use warren_budget::Tenant;
use warren_meta::{Result, Status};

use crate::accounts::{Accounts, TOP};
use crate::gate::Gate;
use crate::memory::{Allowance, RequestMemory};

/// About one batch of the store, so that a newcomer's write is in the next.
const WRITE_SEATS: usize = 128;
/// A request is refused only if its line has stood this long, and its tenant has this many waiting.
const PATIENCE: Duration = Duration::from_secs(2);
const MAX_WAITING: usize = 128;
/// Usage is told for the last one to two of these, and an account that was idle for as long is closed.
const PERIOD: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub struct Fairness(Arc<Shared>);

struct Shared {
    accounts: Mutex<Accounts>,
    memory: RequestMemory,
    /// Counts the calls to webhooks that are under way.
    calls: Account,
}

impl Fairness {
    /// All requests together may hold `memory_bytes`.
    pub fn new(cores: usize, memory_bytes: u64) -> Self {
        Self::start([cores, WRITE_SEATS], memory_bytes)
    }

    /// Nobody waits. Usage is still counted, and memory bounded.
    pub fn off(memory_bytes: u64) -> Self {
        Self::start([usize::MAX; 2], memory_bytes)
    }

    fn start(seats: [usize; 2], memory_bytes: u64) -> Self {
        let accounts = Accounts::new(seats);
        let memory = RequestMemory { all: accounts[TOP].memory.clone(), capacity: memory_bytes };
        let shared = Arc::new(Shared { accounts: accounts.into(), memory, calls: Account::default() });
        tokio::spawn(sweep(Arc::downgrade(&shared)));
        Self(shared)
    }

    /// Lets a request in, unless its user floods or holds too much, or it is a watch and the workspace has
    /// `max_watches` already.
    pub fn admit(&self, tenant: &Tenant, user: &str, lane: Lane, max_watches: Option<usize>) -> Result<Share> {
        let mut accounts = self.0.accounts.lock();
        let id = accounts.open(tenant, user, lane);
        let workspace = accounts.workspace_of(id);
        let is_operator = *tenant == Tenant::Operator;
        let waiting = |gate| accounts.stuck_with(gate, id, PATIENCE);
        let allowance = match (max_watches, waiting(Gate::Cpu).max(waiting(Gate::Store))) {
            (Some(max), _) if accounts[workspace].watches >= max => {
                Err(Status::too_many_requests(format_args!("the workspace has {max} watches open, which is its limit")))
            }
            (_, waiting @ MAX_WAITING..) if !is_operator => Err(Status::too_many_requests(format_args!(
                "the workspace asks for more than its share of the server: {waiting} requests wait, \
                 some for over {PATIENCE:?}, and the limit is {MAX_WAITING}"
            ))),
            _ => Allowance::open(&self.0.memory, &accounts[id].memory, is_operator),
        };
        let allowance = allowance.inspect_err(|_| accounts.tally(id).refusals += 1)?;
        accounts[id].shares += 1;
        accounts[workspace].watches += usize::from(lane == Lane::Watches);
        accounts.tally(id).requests += 1;
        Ok(Share::new(Arc::clone(&self.0), id, lane, allowance))
    }

    /// Returns what all requests and watches hold now.
    pub fn memory_bytes(&self) -> u64 {
        self.0.memory.all.held()
    }

    /// Notes time that the controllers have spent for a workspace, and the bytes that they wrote for it.
    pub fn note_controllers(&self, tenant: &Tenant, time: Duration, written_bytes: usize) {
        let mut accounts = self.0.accounts.lock();
        let tally = accounts.tally_of(tenant);
        tally.controllers += time;
        tally.written_bytes += written_bytes as u64;
    }

    /// Of the workspace alone, without its children.
    pub fn usage(&self, tenant: &Tenant) -> Usage {
        self.0.accounts.lock().usage(tenant)
    }
}

async fn sweep(shared: Weak<Shared>) {
    loop {
        tokio::time::sleep(PERIOD).await;
        let Some(shared) = shared.upgrade() else { return };
        shared.accounts.lock().sweep(Instant::now());
    }
}
