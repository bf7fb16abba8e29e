//! What probes and metrics report about the rest of the process.

use tokio::sync::watch;
use warren_registry::Epoch;

use super::operations::Readiness;

pub(crate) struct Vitals {
    pub shard: String,
    pub lease: String,
    pub leadership: watch::Receiver<Option<Epoch>>,
    pub backlog: warren_controllers::Backlog,
    pub fairness: warren_fairness::Fairness,
    pub max_stored_bytes: u64,
    pub readiness: Readiness,
}
