//! The parts that answer a shard's requests.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;
use warren_audit::Auditor;
use warren_fairness::Fairness;
use warren_registry::Registry;

use super::archive::Archives;
use super::costly_callers::CostlyCallers;
use super::metrics::Metrics;
use super::mount::Mounts;
use super::operations::Operations;
use super::shards::ShardServices;
use super::tunnels::Tunnels;
use super::vitals::Vitals;

pub(crate) struct Server {
    pub(super) registry: Arc<Registry>,
    pub(super) shards: ShardServices,
    pub(super) archives: Archives,
    pub(super) metrics: Arc<Metrics>,
    pub(super) operations: Operations,
    pub(super) auditor: Option<Arc<Auditor>>,
    pub(super) mounts: Mounts,
    pub(super) tunnels: Tunnels,
    pub(super) fairness: Fairness,
    pub(super) costly_callers: CostlyCallers,
    pub(super) stopping: CancellationToken,
}

impl Server {
    #[expect(clippy::too_many_arguments, reason = "each is a part of the server")]
    pub fn new(
        registry: Registry,
        shards: ShardServices,
        archives: Archives,
        vitals: Vitals,
        stopping: CancellationToken,
        auditor: Option<Arc<Auditor>>,
        mounts: Mounts,
        tunnels: Tunnels,
        fairness: Fairness,
    ) -> anyhow::Result<Self> {
        let metrics = Arc::new(Metrics::new(&vitals)?);
        let operations = Operations { readiness: vitals.readiness, metrics: Arc::clone(&metrics) };
        Ok(Self {
            registry: Arc::new(registry),
            shards,
            archives,
            metrics,
            operations,
            auditor,
            mounts,
            tunnels,
            fairness,
            costly_callers: CostlyCallers::default(),
            stopping,
        })
    }
}
