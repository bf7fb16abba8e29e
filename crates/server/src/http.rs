//! The server's side of HTTP.

mod archive;
mod audit;
mod cache_server;
mod documents;
mod encode;
mod explain;
mod fair;
mod flat;
mod identity;
mod listener;
mod media;
mod metrics;
mod mount;
mod operations;
mod path;
mod permission;
mod query;
mod reply;
pub mod route;
mod shards;
mod usage;
mod verbs;
mod views;

use std::sync::Arc;

pub(crate) use archive::Archives;
pub(crate) use cache_server::CacheServer;
pub(crate) use listener::{additional_mappings, serve};
pub(crate) use mount::Mounts;
pub(crate) use operations::Vitals;
pub(crate) use shards::ShardServices;
use tokio_util::sync::CancellationToken;
use warren_audit::Auditor;
use warren_catalog::Documents;
use warren_fairness::Fairness;
use warren_registry::Registry;

use self::metrics::Metrics;

type Response = http::Response<axum::body::Body>;

pub(crate) struct Server {
    registry: Arc<Registry>,
    shards: ShardServices,
    archives: Archives,
    documents: Documents,
    metrics: Arc<Metrics>,
    operations: axum::Router,
    auditor: Option<Arc<Auditor>>,
    mounts: Mounts,
    fairness: Fairness,
    stopping: CancellationToken,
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
        fairness: Fairness,
    ) -> anyhow::Result<Self> {
        let metrics = Arc::new(Metrics::new(&vitals)?);
        let operations = operations::router(registry.store.clone(), Arc::clone(&metrics), vitals.leaving);
        Ok(Self {
            registry: Arc::new(registry),
            shards,
            archives,
            documents: Documents::default(),
            metrics,
            operations,
            auditor,
            mounts,
            fairness,
            stopping,
        })
    }
}
