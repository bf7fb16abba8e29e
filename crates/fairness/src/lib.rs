//! Whose turn it is, when tenants want more than there is. It knows no routes and no kinds.
//!
//! Tenants form the tree of workspaces. At each level siblings get equal time, so a workspace's children divide its
//! share and never add to it. Nothing is held back for anybody: what one does not use, the others may.

mod accounts;
mod alarms;
mod gate;
mod lane;
mod queue;
mod share;
#[cfg(test)]
mod tests;
mod turns;

use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

pub use accounts::Usage;
pub use lane::Lane;
use parking_lot::Mutex;
pub use queue::{Queue, Work};
pub use share::{Held, Share};
pub use warren_budget::Tenant;
use warren_meta::{Result, Status};

use crate::accounts::Accounts;
use crate::gate::Gate;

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
    /// The sum of all that is [`Held`], which spares most requests a look at their own.
    held: AtomicUsize,
}

impl Fairness {
    pub fn new(cores: usize) -> Self {
        Self::start([cores, WRITE_SEATS])
    }

    /// Nobody waits. Usage is still counted, and memory bounded.
    pub fn off() -> Self {
        Self::start([usize::MAX; 2])
    }

    fn start(seats: [usize; 2]) -> Self {
        let shared = Arc::new(Shared { accounts: Accounts::new(seats).into(), held: 0.into() });
        tokio::spawn(sweep(Arc::downgrade(&shared)));
        Self(shared)
    }

    /// Lets a request in, unless its tenant floods, or the lane has `max_open` already.
    pub fn admit(&self, tenant: &Tenant, lane: Lane, max_open: Option<usize>) -> Result<Share> {
        let mut accounts = self.0.accounts.lock();
        let id = accounts.open(tenant, lane);
        let waiting = |gate| accounts.stuck_with(gate, id, PATIENCE);
        let refusal = match (max_open, waiting(Gate::Cpu).max(waiting(Gate::Store))) {
            (Some(max), _) if accounts[id].shares >= max => {
                format!("the workspace has {max} {} open, which is its limit", lane.name())
            }
            (_, waiting @ MAX_WAITING..) if *tenant != Tenant::Operator => format!(
                "the workspace asks for more than its share of the server: {waiting} requests wait, \
                 some for over {PATIENCE:?}, and the limit is {MAX_WAITING}"
            ),
            _ => {
                accounts[id].shares += 1;
                accounts.tally(id).requests += 1;
                return Ok(Share::new(Arc::clone(&self.0), id, lane));
            }
        };
        accounts.tally(id).refusals += 1;
        Err(Status::too_many_requests(refusal))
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
