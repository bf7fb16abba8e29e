//! A gate has a few seats, and gives a free one to whoever has had the least.
//!
//! At each level of the tree that is the sibling with the fewest seats now, and of those the one whose clock is
//! earliest. A clock advances by the time that a seat was really held, so no cost has to be guessed.

use std::time::{Duration, Instant};

use tokio::sync::oneshot;

use crate::accounts::{Accounts, Id, Line, TOP, Waiter};

/// Further seats, for one who has none while others hold all for long. The nearer to the top it parts from them, the
/// more there are, so that a tenant's children cannot take those of other tenants.
const SPARE_SEATS: [usize; 3] = [3, 2, 1];
/// One write takes this many seats at most, and may begin when just one is free.
pub(crate) const MAX_SEATS_OF_WRITE: usize = 128;
/// A write of a usual object takes no more.
pub(crate) const MAX_SEATS_OF_SMALL_WRITE: usize = 4;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Gate {
    /// A seat is for one stretch of work between two waits.
    Cpu,
    /// A seat is for one small write, until it is durable.
    Store,
}

impl Accounts {
    /// `None` if the seats are taken at once. Otherwise they are when the receiver is called.
    pub fn enter(&mut self, gate: Gate, lane: Id, seats: usize) -> Option<oneshot::Receiver<()>> {
        if self.line(gate, TOP).waiting == 0 && self.has_room(gate, lane, seats) {
            self.change(gate, lane, |line| line.seats += seats);
            return None;
        }
        let (call, called) = oneshot::channel();
        self[lane].lines[gate as usize].waiters.push_back(Waiter { seats, since: Instant::now(), call });
        self.change(gate, lane, |line| line.waiting += 1);
        self.call_next(gate);
        Some(called)
    }

    pub fn leave(&mut self, gate: Gate, lane: Id, seats: usize, held: Duration) {
        let cost = held.as_micros() as u64 * seats as u64;
        self.change(gate, lane, |line| (line.seats, line.clock) = (line.seats - seats, line.clock + cost));
        if gate == Gate::Cpu {
            self.tally(lane).busy += held;
        }
        self.call_next(gate);
    }

    pub fn charge(&mut self, lane: Id, time: Duration) {
        self.change(Gate::Cpu, lane, |line| line.clock += time.as_micros() as u64);
        self.tally(lane).busy += time;
    }

    /// How many of its tenant's wait, if the lane's first has done so for longer than `patience`.
    pub fn stuck_with(&self, gate: Gate, lane: Id, patience: Duration) -> usize {
        let first = self.line(gate, lane).waiters.front().filter(|first| first.since.elapsed() > patience);
        first.map_or(0, |_| self.line(gate, self.tenant_of(lane)).waiting)
    }

    /// Those of the lane's whole tenant.
    pub fn seats_of_tenant(&self, gate: Gate, lane: Id) -> usize {
        self.line(gate, self.tenant_of(lane)).seats
    }

    fn line(&self, gate: Gate, id: Id) -> &Line {
        &self[id].lines[gate as usize]
    }

    fn call_next(&mut self, gate: Gate) {
        while let Some(lane) = self.first_in_line(gate).filter(|lane| self.has_room_for_first(gate, *lane)) {
            let waiter = self[lane].lines[gate as usize].waiters.pop_front().expect("the lane is ranked");
            // Its client may have gone.
            let seats = waiter.call.send(()).map_or(0, |()| waiter.seats);
            self.change(gate, lane, |line| (line.seats, line.waiting) = (line.seats + seats, line.waiting - 1));
        }
    }

    fn first_in_line(&self, gate: Gate) -> Option<Id> {
        let first_child = |id: &Id| self.line(gate, *id).children.first().map(|(.., child)| *child);
        std::iter::successors(first_child(&TOP), first_child).last()
    }

    fn has_room_for_first(&self, gate: Gate, lane: Id) -> bool {
        self.line(gate, lane).waiters.front().is_some_and(|first| self.has_room(gate, lane, first.seats))
    }

    fn has_room(&self, gate: Gate, lane: Id, seats: usize) -> bool {
        let Some(excess) = self.line(gate, TOP).seats.checked_sub(self.seats[gate as usize]) else { return true };
        let seated_levels = self.lineage(lane).filter(|id| self.line(gate, *id).seats > 0).count();
        let mut spare = SPARE_SEATS[seated_levels.min(SPARE_SEATS.len() - 1)];
        // A large write can take all spare seats at once, and keeps them until its own tenant has a turn at the
        // processors again. So small writes have theirs beyond its reach.
        if gate == Gate::Store && seats <= MAX_SEATS_OF_SMALL_WRITE {
            spare = SPARE_SEATS[0] + MAX_SEATS_OF_WRITE + spare * MAX_SEATS_OF_SMALL_WRITE;
        }
        self.line(gate, lane).seats == 0 && excess < spare
    }

    /// Changes the lane and all above it, and keeps their ranks.
    fn change(&mut self, gate: Gate, mut id: Id, change: impl Fn(&mut Line)) {
        while id != TOP {
            let parent = self[id].parent;
            let (own, above) = self.all.get2_mut(id, parent).expect("a parent outlives its children");
            let (line, above) = (&mut own.lines[gate as usize], &mut above.lines[gate as usize]);
            let seats = line.seats;
            if line.waiting > 0 {
                above.children.remove(&(seats, line.clock, id));
            } else if seats == 0 {
                line.clock = line.clock.max(above.front);
            }
            change(line);
            if line.seats > seats {
                above.front = above.front.max(line.clock);
            }
            if line.waiting > 0 {
                above.children.insert((line.seats, line.clock, id));
            }
            id = parent;
        }
        change(&mut self[TOP].lines[gate as usize]);
    }
}
