//! Prometheus metrics. None has a series for each tenant.

use anyhow::Result;
use prometheus::{
    HistogramVec, IntGauge, Registry, TextEncoder, histogram_opts, register_histogram_vec_with_registry,
    register_int_gauge_with_registry,
};

use crate::health::Health;

pub(crate) struct Metrics {
    registry: Registry,
    pub publications: IntGauge,
    pub leader: IntGauge,
    backlog: IntGauge,
    pub durations: HistogramVec,
    failing: IntGauge,
}

impl Metrics {
    pub fn new() -> Result<Self> {
        let registry = Registry::new();
        let gauge = |name: &str, help: &str| register_int_gauge_with_registry!(name, help, registry);
        let buckets = prometheus::exponential_buckets(0.001, 3.0, 10)?;
        let durations = histogram_opts!("sync_agent_sync_duration_seconds", "Time to sync one object.", buckets);
        #[cfg(target_os = "linux")]
        registry.register(Box::new(prometheus::process_collector::ProcessCollector::for_self()))?;
        Ok(Self {
            publications: gauge("sync_agent_published_resource", "PublishedResources that this agent serves.")?,
            leader: gauge("sync_agent_leader", "1 while this process does the work.")?,
            backlog: gauge("sync_agent_backlog", "Objects that wait or are being synced.")?,
            failing: gauge("sync_agent_failing_checks", "Watches that are not established.")?,
            durations: register_histogram_vec_with_registry!(durations, &["result"], registry)?,
            registry,
        })
    }

    pub fn backlog(&self) -> Backlog {
        Backlog { all: self.backlog.clone(), own: 0 }
    }

    pub fn render(&self, health: &Health) -> String {
        self.failing.set(health.problems(None).len() as i64);
        TextEncoder::new().encode_to_string(&self.registry.gather()).unwrap_or_default()
    }
}

/// One queue's part of the gauge, for as long as it lives.
pub(crate) struct Backlog {
    all: IntGauge,
    own: i64,
}

impl Backlog {
    pub fn set(&mut self, count: usize) {
        self.all.add(count as i64 - std::mem::replace(&mut self.own, count as i64));
    }
}

impl Drop for Backlog {
    fn drop(&mut self) {
        self.set(0);
    }
}
