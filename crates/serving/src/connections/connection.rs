//! One client's connection: whose it is, how much memory it holds, and whether its client still reads.

use std::net::{IpAddr, SocketAddr};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use slab::Slab;
use tokio::task::AbortHandle;
use tokio_util::sync::CancellationToken;
use warren_meta::SmolStr;

use super::Memory;

/// The buffers of TLS and HTTP take this much on a connection that does nothing.
pub(super) const IDLE_BYTES: u64 = 48 << 10;
/// HTTP/2 keeps this much for a stream, with its task.
const STREAM_BYTES: u64 = 2 << 10;
/// Flow control lets a client send this much before any of it is handled.
const MAX_RECEIVED_BYTES: u64 = 1 << 20;
/// A client acknowledges what it reads, with at most about this many bytes for each frame.
const ACKNOWLEDGEMENT_BYTES: u64 = 32;
/// A frame of this size shows that a backend sends faster than the client reads, so its window is about to fill.
const BULK_FRAME_BYTES: u64 = 8 << 10;
/// The times are in ticks. A stream whose client takes nothing for this long is reset.
const STALL_TICKS: u32 = 60;
/// A connection without a request is asked to close after this long, and is closed a little later.
const IDLE_TICKS: u32 = 90;
const CLOSING_TICKS: u32 = 5;

/// Who pays for a connection once its client has logged in.
#[derive(Debug)]
pub enum Owner {
    /// The server's admins, other shards and the front-proxy. Their connections are never shed.
    Operator,
    /// The names of a place among tenants, from the top.
    Tenant(Box<[SmolStr]>),
}

pub struct Connection {
    pub(super) id: u64,
    pub(super) address: IpAddr,
    pub(super) owner: OnceLock<Owner>,
    local_address: OnceLock<SocketAddr>,
    memory: Arc<Memory>,
    leaving: CancellationToken,
    task: OnceLock<AbortHandle>,
    load: Mutex<Load>,
}

#[derive(Default)]
struct Load {
    streams: Slab<Stream>,
    /// The stream that was opened last.
    newest: usize,
    /// The sum of what its streams hold.
    of_streams: u64,
    unsent_frames: usize,
    /// Bytes that have arrived, and may still be buffered as part of a request's head or body.
    received: u64,
    /// Encrypted bytes that the socket has not taken.
    unflushed: u64,
    /// What it has added to the memory of all connections. It is `None` once the connection is closed.
    counted: Option<u64>,
    /// The ticks since a request arrived or the client read something.
    silent_ticks: u32,
}

#[derive(Default)]
struct Stream {
    /// What it holds apart from its frames and its backend's window.
    bytes: u64,
    unsent_frames: usize,
    stalled_ticks: u32,
    /// How much of a proxied answer can pile up in this process while its client does not read.
    read_ahead: u64,
    is_read_ahead_counted: bool,
    /// Whether its answer has been made whole, or given up.
    has_ended: bool,
    /// On HTTP/2, a stream has a task of its own.
    task: Option<AbortHandle>,
}

impl Connection {
    pub(super) fn new(id: u64, address: IpAddr, memory: Arc<Memory>, leaving: CancellationToken) -> Self {
        let load = Mutex::new(Load { counted: Some(0), ..Load::default() });
        let (owner, local_address, task) = Default::default();
        let connection = Self { id, address, owner, local_address, memory, leaving, task, load };
        connection.change(|_| ());
        connection
    }

    /// Says who pays from now on, in place of the client's address. The first login on a connection counts.
    pub fn log_in(&self, owner: impl FnOnce() -> Owner) {
        self.owner.get_or_init(owner);
    }

    pub fn is_logged_in(&self) -> bool {
        self.owner.get().is_some()
    }

    /// Returns where the client has reached this process.
    pub fn local_address(&self) -> Option<SocketAddr> {
        self.local_address.get().copied()
    }

    pub(crate) fn set_local_address(&self, address: SocketAddr) {
        self.local_address.get_or_init(|| address);
    }

    /// Resolves when the connection is to finish its requests and close.
    pub(crate) async fn leaving(&self) {
        self.leaving.cancelled().await;
    }

    pub(crate) fn set_task(&self, task: AbortHandle) {
        self.task.get_or_init(|| task);
    }

    /// Notes the task of the stream that was opened last.
    pub(crate) fn set_stream_task(&self, task: AbortHandle) {
        let load = &mut *self.load.lock();
        if let Some(stream) = load.streams.get_mut(load.newest) {
            stream.task = Some(task);
        }
    }

    pub(crate) fn note_received(&self, bytes: usize) {
        self.change(|load| load.received = (load.received + bytes as u64).min(MAX_RECEIVED_BYTES));
    }

    pub(crate) fn set_unflushed(&self, bytes: usize) {
        self.change(|load| load.unflushed = bytes as u64);
    }

    /// Opens a stream for a request whose head holds this many bytes.
    pub(crate) fn begin(self: &Arc<Self>, head_bytes: u64) -> Exchange {
        let bytes = STREAM_BYTES + head_bytes;
        let stream = self.change(|load| {
            load.newest = load.streams.insert(Stream { bytes, ..Stream::default() });
            load.of_streams += bytes;
            load.received = 0;
            load.silent_ticks = 0;
            load.newest
        });
        Exchange { connection: Arc::clone(self), stream }
    }

    pub(super) fn bytes(&self) -> u64 {
        self.load.lock().counted.unwrap_or(0)
    }

    pub(super) fn close(&self) {
        if let Some(task) = self.task.get() {
            task.abort();
        }
    }

    pub(super) fn stop_counting(&self) {
        let counted = self.load.lock().counted.take();
        self.memory.held.fetch_sub(counted.unwrap_or(0), Relaxed);
    }

    pub(super) fn tick(&self) {
        let mut stalled = Vec::new();
        let (silent_ticks, is_idle, is_stuck) = self.change(|load| {
            load.silent_ticks += 1;
            if load.unsent_frames > 0 {
                stalled = load.age_streams();
            }
            (load.silent_ticks, load.streams.is_empty(), load.unsent_frames > 0)
        });
        for task in stalled {
            task.abort();
        }
        // Resetting a stream frees neither an HTTP/1 answer, nor one that HTTP/2 has queued to its end.
        if (is_stuck && silent_ticks > STALL_TICKS + CLOSING_TICKS)
            || (is_idle && silent_ticks > IDLE_TICKS + CLOSING_TICKS)
        {
            self.close();
        } else if is_idle && silent_ticks > IDLE_TICKS {
            self.leaving.cancel();
        }
    }

    /// Changes the load, and keeps the memory of all connections in step.
    fn change<T>(&self, change: impl FnOnce(&mut Load) -> T) -> T {
        let mut load = self.load.lock();
        let outcome = change(&mut load);
        let now = IDLE_BYTES + load.of_streams + load.received + load.unflushed;
        if let Some(before) = load.counted.filter(|before| *before != now) {
            load.counted = Some(now);
            // A decrease wraps around, and back in the addition.
            let others = self.memory.held.fetch_add(now.wrapping_sub(before), Relaxed) - before;
            if now > before && others + now > self.memory.max && !matches!(self.owner.get(), Some(Owner::Operator)) {
                self.memory.is_exceeded.notify_one();
            }
        }
        outcome
    }
}

impl Load {
    /// Returns the tasks of the streams that have stalled.
    fn age_streams(&mut self) -> Vec<AbortHandle> {
        let mut stalled = Vec::new();
        for (_, stream) in self.streams.iter_mut().filter(|(_, stream)| stream.unsent_frames > 0) {
            stream.stalled_ticks += 1;
            if stream.stalled_ticks > 1 {
                self.of_streams += stream.count_read_ahead();
            }
            if stream.stalled_ticks > STALL_TICKS {
                stalled.extend(stream.task.take());
            }
        }
        stalled
    }

    fn release_if_done(&mut self, at: usize) {
        let stream = &mut self.streams[at];
        if stream.unsent_frames > 0 {
            return;
        }
        if std::mem::take(&mut stream.is_read_ahead_counted) {
            self.of_streams -= stream.read_ahead;
        }
        if stream.has_ended {
            self.of_streams -= self.streams.remove(at).bytes;
            self.silent_ticks = 0;
        }
    }
}

impl Stream {
    /// Returns how much more the stream counts now.
    fn count_read_ahead(&mut self) -> u64 {
        if std::mem::replace(&mut self.is_read_ahead_counted, true) { 0 } else { self.read_ahead }
    }
}

/// One request and its answer, which count on their connection while this value or any of its frames lasts.
pub(crate) struct Exchange {
    pub connection: Arc<Connection>,
    stream: usize,
}

impl Exchange {
    /// Notes that the request has been dropped, and that an answer whose head holds this many bytes has begun.
    pub fn answer(&self, head_bytes: u64, read_ahead: u64) {
        self.connection.change(|load| {
            let stream = &mut load.streams[self.stream];
            load.of_streams -= stream.bytes;
            stream.bytes = STREAM_BYTES + head_bytes;
            stream.read_ahead = read_ahead;
            load.of_streams += stream.bytes;
            load.received = 0;
        });
    }

    /// Counts this many bytes for a frame of the answer.
    pub fn frame(&self, bytes: u64) -> UnsentFrame {
        self.connection.change(|load| {
            let stream = &mut load.streams[self.stream];
            stream.unsent_frames += 1;
            load.unsent_frames += 1;
            load.of_streams += bytes + if bytes >= BULK_FRAME_BYTES { stream.count_read_ahead() } else { 0 };
            // A watch may have had nothing to send for a long time.
            if load.unsent_frames == 1 {
                load.silent_ticks = 0;
            }
        });
        UnsentFrame { connection: Arc::clone(&self.connection), stream: self.stream, bytes }
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        self.connection.change(|load| {
            load.streams[self.stream].has_ended = true;
            load.release_if_done(self.stream);
        });
    }
}

pub(crate) struct UnsentFrame {
    connection: Arc<Connection>,
    stream: usize,
    bytes: u64,
}

impl UnsentFrame {
    /// Notes that a part of the frame has gone out.
    pub fn note_progress(&self) {
        self.connection.load.lock().note_progress(self.stream);
    }
}

impl Load {
    fn note_progress(&mut self, stream: usize) {
        self.streams[stream].stalled_ticks = 0;
        self.silent_ticks = 0;
        self.received = self.received.saturating_sub(ACKNOWLEDGEMENT_BYTES);
    }
}

impl Drop for UnsentFrame {
    fn drop(&mut self) {
        self.connection.change(|load| {
            load.note_progress(self.stream);
            load.streams[self.stream].unsent_frames -= 1;
            load.unsent_frames -= 1;
            load.of_streams -= self.bytes;
            load.release_if_done(self.stream);
        });
    }
}
