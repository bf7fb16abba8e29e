//! Who did what: the audit policy, and where its events go. It knows no routes.

mod backups;
mod file;
mod flags;
mod metrics;
mod policy;
mod sink;

use std::sync::Arc;

pub use flags::AuditFlags;
pub use policy::{Asked, Level, Policy, Stage, Treatment};
use serde_json::Value;

use crate::sink::Sink;

pub struct Auditor {
    pub policy: Policy,
    sinks: Vec<Sink>,
}

impl Auditor {
    /// Waits for the sinks that block. False if one that is strict could not keep the event.
    pub async fn record(&self, event: Value) -> bool {
        metrics::EVENTS.inc();
        let (event, mut is_kept) = (Arc::new(event), true);
        for sink in &self.sinks {
            is_kept &= sink.submit(Arc::clone(&event)).await;
        }
        is_kept
    }

    /// Writes out what waits in a batch.
    pub async fn flush(&self) {
        for sink in &self.sinks {
            sink.flush().await;
        }
    }
}
