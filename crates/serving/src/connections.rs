//! Keeps a server's connections within its open files and its memory, at the cost of whoever holds the most.
//!
//! A new connection is always accepted, and others are shed to make room for it. So nobody can lock a probe or a quiet
//! tenant out by being there first.

mod connection;
mod shedding;

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use parking_lot::Mutex;
use prometheus::{IntCounter, IntGauge, register_int_counter, register_int_gauge};
use rustix::process::{Resource, getrlimit};
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

pub use self::connection::{Connection, Owner};
pub(crate) use self::connection::{Exchange, UnsentFrame};
use self::shedding::Candidate;

/// [`Connections::look_over`] is to be called at this interval.
pub(crate) const TICK: Duration = Duration::from_secs(1);
/// The store, the log, and calls to other servers need files too. They get an eighth of the limit, and at least this.
const OTHER_FILES: u64 = 64;
/// However many connections the operator has, this many of those that have not logged in stay, for probes and logins.
const KEPT_FOR_NEWCOMERS: u64 = 16;

const ONCE: &str = "a valid name, registered once";
static OPEN: LazyLock<IntGauge> =
    LazyLock::new(|| register_int_gauge!("warren_connections", "Open connections of clients").expect(ONCE));
static SHED: LazyLock<IntCounter> = LazyLock::new(|| {
    register_int_counter!("warren_connections_shed_total", "Connections that were closed to make room").expect(ONCE)
});

pub(crate) struct Connections {
    open: Mutex<HashMap<u64, Arc<Connection>>>,
    next_id: AtomicU64,
    memory: Arc<Memory>,
}

/// The memory of all connections together.
struct Memory {
    held: AtomicU64,
    max: u64,
    is_exceeded: Notify,
}

impl Connections {
    pub fn new(max_bytes: u64) -> Self {
        LazyLock::force(&SHED);
        Self {
            open: Mutex::default(),
            next_id: 0.into(),
            memory: Arc::new(Memory { held: 0.into(), max: max_bytes, is_exceeded: Notify::new() }),
        }
    }

    /// `leaving` is cancelled when the connection is to finish its requests and close.
    pub fn open(self: &Arc<Self>, address: IpAddr, leaving: CancellationToken) -> Listed {
        let id = self.next_id.fetch_add(1, Relaxed);
        let connection = Arc::new(Connection::new(id, address, Arc::clone(&self.memory), leaving));
        self.open.lock().insert(id, Arc::clone(&connection));
        OPEN.inc();
        Listed { connections: Arc::clone(self), connection }
    }

    /// Resolves when the connections may have come to hold too much memory.
    pub async fn memory_exceeded(&self) {
        self.memory.is_exceeded.notified().await;
    }

    /// Closes connections if there are too many, or they hold too much. Returns whether it closed any.
    pub fn shed_excess(&self) -> bool {
        // Choosing looks at every connection, so it makes room for a good many more.
        let excess = |held: u64, max: u64| held - (max - max / 16);
        let count = self.open.lock().len() as u64;
        let bytes = self.memory.held.load(Relaxed);
        let max_open = max_open();
        if count > max_open {
            self.shed(excess(count, max_open), |_| 1, KEPT_FOR_NEWCOMERS)
        } else if bytes > self.memory.max {
            let kept = KEPT_FOR_NEWCOMERS * connection::IDLE_BYTES;
            self.shed(excess(bytes, self.memory.max), Connection::bytes, kept)
        } else {
            false
        }
    }

    /// Closes some connections, because the process has run out of files for another reason.
    pub fn shed_some(&self) {
        let count = self.open.lock().len() as u64;
        self.shed(count.div_ceil(16), |_| 1, KEPT_FOR_NEWCOMERS);
    }

    fn shed(&self, amount: u64, weight: fn(&Connection) -> u64, kept_for_newcomers: u64) -> bool {
        let all = self.all();
        let candidates = all.iter().filter_map(|connection| Candidate::of(connection, weight(connection)));
        let chosen = shedding::choose(candidates.collect(), amount, kept_for_newcomers);
        for connection in &chosen {
            self.remove(connection);
            connection.close();
        }
        SHED.inc_by(chosen.len() as u64);
        !chosen.is_empty()
    }

    /// Ends the streams whose clients read nothing, and the connections that nobody uses.
    pub fn look_over(&self) {
        for connection in self.all() {
            connection.tick();
        }
    }

    fn all(&self) -> Vec<Arc<Connection>> {
        self.open.lock().values().cloned().collect()
    }

    fn remove(&self, connection: &Connection) {
        if self.open.lock().remove(&connection.id).is_some() {
            OPEN.dec();
            connection.stop_counting();
        }
    }
}

/// The limit is read each time, since an operator may change it with `prlimit` while the server runs.
fn max_open() -> u64 {
    let files = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
    files.saturating_sub((files / 8).max(OTHER_FILES))
}

/// A connection is among the open ones while this value lasts.
pub(crate) struct Listed {
    connections: Arc<Connections>,
    pub connection: Arc<Connection>,
}

impl Drop for Listed {
    fn drop(&mut self) {
        self.connections.remove(&self.connection);
    }
}
