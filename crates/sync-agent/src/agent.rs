//! What all parts of the agent share.

use std::sync::Arc;

use tokio::runtime::Handle;
use warren_client::{Api, Credentials};

use crate::flags::Flags;
use crate::health::Health;
use crate::metrics::Metrics;
use crate::sync::Records;

pub(crate) struct Agent {
    pub name: String,
    pub flags: Flags,
    /// Where publications run.
    pub sync_thread: Handle,
    pub service: Api,
    /// For the provider's workspace, and for each shard's virtual workspace.
    pub kcp: Credentials,
    pub health: Arc<Health>,
    pub metrics: Metrics,
    pub records: Records,
}
