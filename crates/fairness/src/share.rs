//! One request's claim on its tenant's share: of the processors, of the store, and of memory for bodies and answers.

use std::cell::Cell;
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Poll;
use std::time::{Duration, Instant};

use bytes::Bytes;
use tokio::sync::oneshot;
use warren_meta::{Result, Status};

use crate::accounts::Id;
use crate::gate::Gate;
use crate::{Lane, Shared};

/// After this much work a thread looks at its sockets, so that new requests get into line.
const SLICE: Duration = Duration::from_millis(1);
/// What HTTP and TLS add to a turn, and to each byte of an answer. That happens elsewhere, so it cannot be measured.
const TURN_COST: Duration = Duration::from_micros(10);
const NANOSECONDS_PER_BYTE: u64 = 1;
/// The store's batch holds as many of these as it holds small writes.
const BYTES_PER_WRITE_SEAT: usize = 12 << 10;
/// Less is not worth counting: a stream's own buffer is larger.
const COUNTED_FROM_BYTES: usize = 16 << 10;
const MAX_HELD_BY_WORKSPACE: usize = 256 << 20;
const MAX_HELD_BY_TENANT: usize = 1 << 30;

thread_local! {
    /// Since this thread last looked at its sockets.
    static WORKED: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

#[derive(Clone)]
pub struct Share(Arc<Claim>);

struct Claim {
    shared: Arc<Shared>,
    id: Id,
    lane: Lane,
    /// Bytes that the present turn has put on the wire.
    sent: AtomicU64,
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.shared.accounts.lock()[self.id].shares -= 1;
    }
}

impl Share {
    pub(crate) fn new(shared: Arc<Shared>, id: Id, lane: Lane) -> Self {
        Self(Arc::new(Claim { shared, id, lane, sent: 0.into() }))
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
            let polled = poll_fn(|context| Poll::Ready(work.as_mut().poll(context))).await;
            seat.surcharge = TURN_COST + Duration::from_nanos(self.0.sent.swap(0, Relaxed) * NANOSECONDS_PER_BYTE);
            if let Poll::Ready(outcome) = polled {
                return outcome;
            }
            drop(seat);
            until_woken().await;
        }
    }

    /// Starts a write of this size when it is its turn. `commit` is told whether it is its tenant's only one.
    pub async fn write<F: Future>(&self, bytes: usize, commit: impl FnOnce(bool) -> F) -> F::Output {
        let seat = self.seat(Gate::Store, 1 + bytes / BYTES_PER_WRITE_SEAT).await;
        let is_alone = self.0.shared.accounts.lock().seats_of_tenant(Gate::Store, self.0.id) == seat.seats;
        commit(is_alone).await
    }

    /// Fails while the workspace's clients leave too much unsent or unread.
    pub fn check_memory(&self) -> Result<()> {
        let Claim { shared, id, lane, .. } = &*self.0;
        if shared.held.load(Relaxed) <= MAX_HELD_BY_WORKSPACE || *lane == Lane::Leases {
            return Ok(());
        }
        let mut accounts = shared.accounts.lock();
        let (whose, limit) = match accounts[accounts.workspace_of(*id)].held {
            own if own > MAX_HELD_BY_WORKSPACE => ("the workspace", MAX_HELD_BY_WORKSPACE),
            1.. if accounts[accounts.tenant_of(*id)].held_in_tree > MAX_HELD_BY_TENANT => {
                ("the workspace's tree", MAX_HELD_BY_TENANT)
            }
            _ => return Ok(()),
        };
        accounts.tally(*id).refusals += 1;
        Err(Status::too_many_requests(format_args!(
            "the clients of {whose} have yet to send or read more than {limit} bytes, which is the limit"
        )))
    }

    /// Counts memory that a client can keep in use.
    pub fn hold(&self, bytes: usize) -> Option<Held> {
        (bytes >= COUNTED_FROM_BYTES).then(|| {
            self.count(bytes as isize);
            Held { share: self.clone(), bytes }
        })
    }

    /// The same bytes, charged to the present turn and held until they are on the wire.
    pub fn keep(&self, bytes: Bytes) -> Bytes {
        self.0.sent.fetch_add(bytes.len() as u64, Relaxed);
        match self.hold(bytes.len()) {
            Some(_held) => Bytes::from_owner(Kept { bytes, _held }),
            None => bytes,
        }
    }

    fn count(&self, bytes: isize) {
        let Claim { shared, id, .. } = &*self.0;
        let mut accounts = shared.accounts.lock();
        let (workspace, tenant) = (accounts.workspace_of(*id), accounts.tenant_of(*id));
        accounts[workspace].held = accounts[workspace].held.strict_add_signed(bytes);
        accounts[tenant].held_in_tree = accounts[tenant].held_in_tree.strict_add_signed(bytes);
        shared.held.store(shared.held.load(Relaxed).strict_add_signed(bytes), Relaxed);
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

pub struct Held {
    share: Share,
    bytes: usize,
}

impl Drop for Held {
    fn drop(&mut self) {
        self.share.count(-(self.bytes as isize));
    }
}

struct Kept {
    bytes: Bytes,
    _held: Held,
}

impl AsRef<[u8]> for Kept {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}
