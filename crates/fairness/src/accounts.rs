//! The tree of tenants that have been active lately. Its leaves are the lanes of users.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::ops::{Index, IndexMut};
use std::time::{Duration, Instant};

use slab::Slab;
use tokio::sync::oneshot;
use warren_meta::SmolStr;

use crate::{Lane, Tenant};

pub(crate) type Id = usize;
/// Above all tenants.
pub(crate) const TOP: Id = 0;

#[derive(Default)]
pub(crate) struct Account {
    pub parent: Id,
    children: usize,
    /// One for each gate.
    pub lines: [Line; 2],
    /// Of a lane: the requests and streams that are open.
    pub shares: usize,
    /// Of a workspace: the watches of all its users.
    pub watches: usize,
    /// Where its requests count their memory.
    pub memory: warren_budget::Account,
    /// Of a workspace: this period's, and the last one's.
    tallies: [Tally; 2],
}

#[derive(Default, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Tally {
    pub requests: u64,
    pub refusals: u64,
    pub busy: Duration,
    pub controllers: Duration,
    pub written_bytes: u64,
}

/// Rates are means over the last minute or less.
#[derive(Debug, Default, Clone, Copy, PartialEq)]
pub struct Usage {
    pub cores: f64,
    pub requests_per_second: f64,
    pub refusals_per_second: f64,
    pub controller_cores: f64,
    pub written_bytes_per_second: f64,
    /// What its requests and watches hold now.
    pub memory_bytes: u64,
    pub watches: usize,
}

pub(crate) struct Accounts {
    pub all: Slab<Account>,
    /// A workspace is found by its parent and its name, and a lane by its workspace, its user and its kind.
    by_name: HashMap<(Id, SmolStr, Option<Lane>), Id>,
    /// Of each gate.
    pub seats: [usize; 2],
    /// When each tally began.
    periods: [Instant; 2],
}

/// An account at one gate. The counts include all below it.
#[derive(Default)]
pub(crate) struct Line {
    pub seats: usize,
    pub waiting: usize,
    /// The time that it has had, in microseconds of one seat.
    pub clock: u64,
    /// The latest clock at which a child was seated. A child that was idle starts there, and so has no credit.
    pub front: u64,
    /// The children that wait, by rank.
    pub children: BTreeSet<(usize, u64, Id)>,
    /// Only a lane has waiters of its own.
    pub waiters: VecDeque<Waiter>,
}

pub(crate) struct Waiter {
    pub seats: usize,
    pub since: Instant,
    pub call: oneshot::Sender<()>,
}

impl Accounts {
    pub fn new(seats: [usize; 2]) -> Self {
        let all = Slab::from_iter([(TOP, Account::default())]);
        Self { all, by_name: HashMap::new(), seats, periods: [Instant::now(); 2] }
    }

    pub fn open(&mut self, tenant: &Tenant, user: &str, lane: Lane) -> Id {
        let workspace = self.open_workspace(tenant);
        self.open_child(workspace, user, Some(lane))
    }

    fn open_workspace(&mut self, tenant: &Tenant) -> Id {
        tenant.lineage().fold(TOP, |parent, name| self.open_child(parent, name, None))
    }

    fn open_child(&mut self, parent: Id, name: &str, lane: Option<Lane>) -> Id {
        *self.by_name.entry((parent, name.into(), lane)).or_insert_with(|| {
            let above = &mut self.all[parent];
            above.children += 1;
            // No workspace can have a name that starts with a slash.
            let memory = match lane {
                Some(lane) => above.memory.child(&format!("/{lane:?}/{name}")),
                None => above.memory.child(name),
            };
            self.all.insert(Account { parent, memory, ..Account::default() })
        })
    }

    pub fn tally_of(&mut self, tenant: &Tenant) -> &mut Tally {
        let workspace = self.open_workspace(tenant);
        &mut self[workspace].tallies[0]
    }

    /// From the account itself up to its tenant at the top.
    pub fn lineage(&self, id: Id) -> impl Iterator<Item = Id> {
        std::iter::successors(Some(id), |id| Some(self[*id].parent)).take_while(|id| *id != TOP)
    }

    pub fn workspace_of(&self, lane: Id) -> Id {
        self[lane].parent
    }

    pub fn tenant_of(&self, lane: Id) -> Id {
        self.lineage(lane).last().unwrap_or(lane)
    }

    pub fn tally(&mut self, lane: Id) -> &mut Tally {
        let workspace = self.workspace_of(lane);
        &mut self[workspace].tallies[0]
    }

    pub fn usage(&self, tenant: &Tenant) -> Usage {
        let child = |parent: Id, name: &str| self.by_name.get(&(parent, name.into(), None)).copied();
        let Some(id) = tenant.lineage().try_fold(TOP, child) else { return Usage::default() };
        let seconds = self.periods[1].elapsed().as_secs_f64();
        let rate = |amount: fn(&Tally) -> f64| self[id].tallies.iter().map(amount).sum::<f64>() / seconds;
        let lanes = self[id].memory.children();
        Usage {
            cores: rate(|tally| tally.busy.as_secs_f64()),
            requests_per_second: rate(|tally| tally.requests as f64),
            refusals_per_second: rate(|tally| tally.refusals as f64),
            controller_cores: rate(|tally| tally.controllers.as_secs_f64()),
            written_bytes_per_second: rate(|tally| tally.written_bytes as f64),
            memory_bytes: lanes.iter().filter(|lane| lane.name().starts_with('/')).map(|lane| lane.held()).sum(),
            watches: self[id].watches,
        }
    }

    /// Begins a period, and closes the accounts that have nothing to tell. A parent goes in a later sweep at most.
    pub fn sweep(&mut self, now: Instant) {
        let all = &mut self.all;
        self.periods = [now, self.periods[0]];
        self.by_name.retain(|(parent, ..), id| {
            let account = &mut all[*id];
            account.tallies = [Tally::default(), account.tallies[0]];
            let is_needed = account.children + account.shares > 0
                || account.tallies[1] != Tally::default()
                || account.lines.iter().any(|line| line.waiting > 0);
            if !is_needed {
                all.remove(*id);
                all[*parent].children -= 1;
            }
            is_needed
        });
        self.all.shrink_to_fit();
        self.by_name.shrink_to_fit();
    }
}

impl Index<Id> for Accounts {
    type Output = Account;

    fn index(&self, id: Id) -> &Account {
        &self.all[id]
    }
}

impl IndexMut<Id> for Accounts {
    fn index_mut(&mut self, id: Id) -> &mut Account {
        &mut self.all[id]
    }
}
