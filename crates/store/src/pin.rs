//! What keeps a cluster awake: recent use, and pins.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Duration;

use parking_lot::Mutex;
use warren_budget::Charge;

/// One stay of a cluster in memory.
#[derive(Debug, Default)]
pub(crate) struct Presence {
    /// Whether the cluster was opened since this was last asked.
    is_used: AtomicBool,
    pins: AtomicUsize,
    /// The memory of its records. An old snapshot may hold them after the cluster has fallen asleep.
    pub charge: Mutex<Option<Charge>>,
}

impl Presence {
    pub fn note_use(&self) {
        // Many threads read one busy cluster, and only a write would move its cache line between them.
        if !self.is_used.load(Relaxed) {
            self.is_used.store(true, Relaxed);
        }
    }

    pub fn take_use(&self) -> bool {
        self.is_used.swap(false, Relaxed)
    }

    pub fn is_pinned(&self) -> bool {
        self.pins.load(SeqCst) > 0
    }
}

/// A cluster does not fall asleep while this lasts.
#[derive(Debug, Default)]
pub struct Pin {
    /// It is `None` for a cluster that does not exist.
    presence: Option<Arc<Presence>>,
    /// The work that it took to load the cluster for this pin.
    pub(crate) cost: Duration,
}

impl Pin {
    /// The caller holds the hub's writer lock, or another pin on the same cluster.
    pub(crate) fn on(presence: Option<&Arc<Presence>>) -> Self {
        if let Some(presence) = presence {
            presence.pins.fetch_add(1, SeqCst);
        }
        Self { presence: presence.cloned(), cost: Duration::ZERO }
    }

    pub(crate) fn has_cluster(&self) -> bool {
        self.presence.is_some()
    }
}

impl Clone for Pin {
    fn clone(&self) -> Self {
        Self::on(self.presence.as_ref())
    }
}

impl Drop for Pin {
    fn drop(&mut self) {
        if let Some(presence) = &self.presence {
            presence.pins.fetch_sub(1, SeqCst);
        }
    }
}

/// The clusters that one piece of work has had to load. It keeps them until it is done, so that it makes progress
/// however soon clusters fall asleep.
#[derive(Debug, Default)]
pub struct Pins(Vec<Pin>);

impl Pins {
    pub fn push(&mut self, pin: Pin) {
        self.0.push(pin);
    }

    /// Returns the work that loading them took, without the waits.
    pub fn time_loading(&self) -> Duration {
        self.0.iter().map(|pin| pin.cost).sum()
    }
}
