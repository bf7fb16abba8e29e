//! The tree of tenants that have been active lately. Its leaves are lanes.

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
    /// Of a workspace: the bytes of its own bodies and answers.
    pub held: usize,
    /// Of a tenant at the top: the same, with all below it.
    pub held_in_tree: usize,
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
    pub watches: usize,
}

pub(crate) struct Accounts {
    pub all: Slab<Account>,
    by_name: HashMap<(Id, SmolStr), Id>,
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

    pub fn open(&mut self, tenant: &Tenant, lane: Lane) -> Id {
        tenant.lineage().chain([lane.key()]).fold(TOP, |parent, name| {
            *self.by_name.entry((parent, name.into())).or_insert_with(|| {
                self.all[parent].children += 1;
                self.all.insert(Account { parent, ..Account::default() })
            })
        })
    }

    pub fn tally_of(&mut self, tenant: &Tenant) -> &mut Tally {
        let lane = self.open(tenant, Lane::Requests);
        self.tally(lane)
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
        let child = |parent: Id, name: &str| self.by_name.get(&(parent, name.into())).copied();
        let Some(id) = tenant.lineage().try_fold(TOP, child) else { return Usage::default() };
        let seconds = self.periods[1].elapsed().as_secs_f64();
        let rate = |amount: fn(&Tally) -> f64| self[id].tallies.iter().map(amount).sum::<f64>() / seconds;
        Usage {
            cores: rate(|tally| tally.busy.as_secs_f64()),
            requests_per_second: rate(|tally| tally.requests as f64),
            refusals_per_second: rate(|tally| tally.refusals as f64),
            watches: child(id, Lane::Watches.key()).map_or(0, |lane| self[lane].shares),
        }
    }

    /// Begins a period, and closes the accounts that have nothing to tell. A parent goes in a later sweep at most.
    pub fn sweep(&mut self, now: Instant) {
        let all = &mut self.all;
        self.periods = [now, self.periods[0]];
        self.by_name.retain(|(parent, _), id| {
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
