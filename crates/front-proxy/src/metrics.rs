//! Prometheus metrics, under kcp's names.

use std::time::Duration;

use anyhow::Result;
use http::{Method, StatusCode};
use parking_lot::Mutex;
use prometheus::{
    HistogramVec, IntGaugeVec, Registry, TextEncoder, histogram_opts, opts, register_histogram_vec_with_registry,
    register_int_gauge_vec_with_registry,
};

use crate::index::Index;

const METHODS: [&str; 7] = ["get", "head", "post", "put", "patch", "delete", "options"];

pub(crate) struct Metrics {
    registry: Registry,
    durations: HistogramVec,
    /// Filled anew for each scrape.
    clusters: Mutex<IntGaugeVec>,
}

impl Metrics {
    pub fn new() -> Result<Self> {
        let (registry, buckets) = (Registry::new(), prometheus::exponential_buckets(0.000_5, 2.5, 13)?);
        let durations = histogram_opts!("proxy_request_duration_seconds", "Time until the answer starts.", buckets);
        let durations = register_histogram_vec_with_registry!(durations, &["method", "code"], registry)?;
        let clusters = opts!("kcp_indexed_logicalclusters", "Logical clusters in the index.");
        let clusters = register_int_gauge_vec_with_registry!(clusters, &["shard"], registry)?;
        Ok(Self { registry, durations, clusters: clusters.into() })
    }

    pub fn observe(&self, method: &Method, code: StatusCode, took: Duration) {
        // A client can make methods up.
        let method = METHODS.into_iter().find(|known| known.eq_ignore_ascii_case(method.as_str())).unwrap_or("unknown");
        self.durations.with_label_values(&[method, code.as_str()]).observe(took.as_secs_f64());
    }

    pub fn render(&self, index: &Index) -> String {
        let clusters = self.clusters.lock();
        clusters.reset();
        index.counts().iter().for_each(|(shard, count)| clusters.with_label_values(&[shard]).set(*count as i64));
        // The process's own registry has its resources, its certificates and its log.
        let families = [self.registry.gather(), prometheus::gather()].concat();
        TextEncoder::new().encode_to_string(&families).unwrap_or_default()
    }
}
