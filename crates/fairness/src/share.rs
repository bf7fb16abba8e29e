//! One request's claim on its tenant's share: of the processors, of the store, and of memory for bodies and answers.

use std::cell::Cell;
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::task::Poll;
use std::time::{Duration, Instant};

use bytes::Bytes;
use tokio::sync::oneshot;
use warren_budget::Charge;
use warren_meta::{Result, Status};

use crate::accounts::Id;
use crate::gate::{Gate, MAX_SEATS_OF_SMALL_WRITE, MAX_SEATS_OF_WRITE};
use crate::memory::{Allowance, Held, RESERVE};
use crate::{Lane, Shared};

/// After this much work a thread looks at its sockets, so that new requests get into line.
const SLICE: Duration = Duration::from_millis(1);
/// What HTTP and TLS add to a turn, and to each byte of an answer. That happens elsewhere, so it cannot be measured.
const TURN_COST: Duration = Duration::from_micros(10);
const NANOSECONDS_PER_BYTE: u64 = 1;
/// The store's batch holds as many of these as it holds small writes.
const BYTES_PER_WRITE_SEAT: usize = 12 << 10;
/// A tenant is quiet while its other writes have no more seats than this.
const SEATS_OF_QUIET_TENANT: usize = MAX_SEATS_OF_SMALL_WRITE;

thread_local! {
    /// Since this thread last looked at its sockets.
    static WORKED: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

tokio::task_local! {
    static CURRENT: Share;
}

#[derive(Clone)]
pub struct Share(Arc<Claim>);

struct Claim {
    shared: Arc<Shared>,
    id: Id,
    lane: Lane,
    allowance: Allowance,
    /// Bytes that the present turn has put on the wire.
    sent: AtomicU64,
    written: AtomicU64,
    has_committed: AtomicBool,
}

impl Drop for Claim {
    fn drop(&mut self) {
        let mut accounts = self.shared.accounts.lock();
        let workspace = accounts.workspace_of(self.id);
        accounts.tally(self.id).written_bytes += *self.written.get_mut();
        accounts[self.id].shares -= 1;
        accounts[workspace].watches -= usize::from(self.lane == Lane::Watches);
    }
}

impl Share {
    pub(crate) fn new(shared: Arc<Shared>, id: Id, lane: Lane, allowance: Allowance) -> Self {
        Self(Arc::new(Claim {
            shared,
            id,
            lane,
            allowance,
            sent: 0.into(),
            written: 0.into(),
            has_committed: false.into(),
        }))
    }

    /// Returns the share whose turn this is. The controllers and the routes that take no turns have none.
    pub fn current() -> Option<Self> {
        CURRENT.try_get().ok()
    }

    /// Like [`Share::hold`], on the share whose turn this is.
    pub fn hold_in_turn(bytes: usize) -> Result<Held> {
        Self::current().map_or(Ok(Held::default()), |share| share.hold(bytes))
    }

    /// Gives each stretch of `work` a turn. It has no seat while it waits for a client, a webhook or the store.
    ///
    /// The caller must poll this whenever it is woken, or a seat stays empty.
    pub async fn run<T>(&self, mut work: Pin<&mut impl Future<Output = T>>) -> T {
        loop {
            let mut seat = self.seat(Gate::Cpu, 1).await;
            if WORKED.get() > SLICE {
                // With the seat, so that those who arrive meanwhile find it taken and are ranked.
                tokio::task::yield_now().await;
                WORKED.set(Duration::ZERO);
                seat.since = Instant::now();
            }
            let polled =
                poll_fn(|context| Poll::Ready(CURRENT.sync_scope(self.clone(), || work.as_mut().poll(context)))).await;
            seat.surcharge = TURN_COST + Duration::from_nanos(self.0.sent.swap(0, Relaxed) * NANOSECONDS_PER_BYTE);
            if let Poll::Ready(outcome) = polled {
                return outcome;
            }
            drop(seat);
            until_woken().await;
        }
    }

    /// Starts a write of this weight when it is its turn. `commit` is told whether its tenant is quiet otherwise.
    pub async fn write<F: Future>(&self, bytes: usize, commit: impl FnOnce(bool) -> F) -> F::Output {
        let seat = self.seat(Gate::Store, (1 + bytes / BYTES_PER_WRITE_SEAT).min(MAX_SEATS_OF_WRITE)).await;
        let other_seats = self.0.shared.accounts.lock().seats_of_tenant(Gate::Store, self.0.id) - seat.seats;
        self.0.has_committed.store(true, Relaxed);
        commit(other_seats <= SEATS_OF_QUIET_TENANT).await
    }

    /// Counts work that another thread has done for the request, such as loading a workspace, like time in a seat.
    pub fn charge(&self, time: Duration) {
        self.0.shared.accounts.lock().charge(self.0.id, time);
    }

    /// Notes bytes that the request has stored.
    pub fn note_written(&self, bytes: usize) {
        self.0.written.fetch_add(bytes as u64, Relaxed);
    }

    /// Counts memory that the request keeps while it waits, unless its tenant holds its share already.
    pub fn hold(&self, bytes: usize) -> Result<Held> {
        let Claim { shared, id, allowance, .. } = &*self.0;
        allowance.hold(&shared.memory, bytes).inspect_err(|_| shared.accounts.lock().tally(*id).refusals += 1)
    }

    /// Counts a call to a webhook, unless the tenant has its share of the `most` that the process has files for.
    pub fn count_call(&self, most: u64) -> Result<Charge> {
        let Claim { shared, id, allowance, .. } = &*self.0;
        let account = allowance.account().in_tree(&shared.calls);
        if account.room(most, RESERVE) > 0 {
            return Ok(account.charge(1));
        }
        shared.accounts.lock().tally(*id).refusals += 1;
        Err(Status::too_many_requests(format_args!(
            "this user and workspace have their share of the {most} calls to webhooks that the limit on open files \
             allows at a time"
        )))
    }

    /// Returns the same bytes, charged to the present turn and held until they are on the wire.
    pub fn keep(&self, bytes: Bytes) -> Result<Bytes> {
        self.0.sent.fetch_add(bytes.len() as u64, Relaxed);
        // A client takes a refusal to mean that nothing was written.
        let held = match self.0.has_committed.load(Relaxed) {
            true => self.0.allowance.hold_anyway(bytes.len()),
            false => self.hold(bytes.len())?,
        };
        Ok(held.with(bytes))
    }

    async fn seat(&self, gate: Gate, seats: usize) -> Seat<'_> {
        let called = self.0.shared.accounts.lock().enter(gate, self.0.id, seats);
        let mut seat = Seat { claim: &self.0, gate, seats, called, since: Instant::now(), surcharge: Duration::ZERO };
        if let Some(called) = &mut seat.called {
            called.await.expect("an account with a share stays open");
            (seat.called, seat.since) = (None, Instant::now());
        }
        seat
    }
}

/// The work has registered the task's waker, so the next poll is for its sake.
async fn until_woken() {
    let mut is_woken = false;
    poll_fn(|_| if std::mem::replace(&mut is_woken, true) { Poll::Ready(()) } else { Poll::Pending }).await;
}

struct Seat<'a> {
    claim: &'a Claim,
    gate: Gate,
    seats: usize,
    /// While it is in line.
    called: Option<oneshot::Receiver<()>>,
    since: Instant,
    surcharge: Duration,
}

impl Drop for Seat<'_> {
    fn drop(&mut self) {
        let held = match &mut self.called {
            None => self.since.elapsed() + self.surcharge,
            Some(called) => {
                called.close();
                let Ok(()) = called.try_recv() else { return };
                Duration::ZERO
            }
        };
        if self.gate == Gate::Cpu {
            WORKED.set(WORKED.get() + held);
        }
        self.claim.shared.accounts.lock().leave(self.gate, self.claim.id, self.seats, held);
    }
}
