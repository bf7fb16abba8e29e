//! The store's series in the process's Prometheus registry.

use std::sync::LazyLock;
use std::time::Instant;

use prometheus::{
    Histogram, HistogramVec, IntCounter, IntCounterVec, IntGauge, register_histogram, register_histogram_vec,
    register_int_counter, register_int_counter_vec, register_int_gauge,
};

const BUCKETS: [f64; 9] = [0.000_25, 0.001, 0.004, 0.016, 0.064, 0.25, 1.0, 4.0, 16.0];
const ONCE: &str = "a valid name, registered once";

pub(crate) static WATCHES: LazyLock<IntGauge> =
    LazyLock::new(|| register_int_gauge!("warren_watches", "Open watches, the server's own among them").expect(ONCE));

pub(crate) async fn etcd<T, E>(operation: &str, call: impl Future<Output = Result<T, E>>) -> Result<T, E> {
    static SERIES: LazyLock<(HistogramVec, IntCounterVec)> = LazyLock::new(|| {
        let labels = &["operation"];
        let durations =
            register_histogram_vec!("etcd_request_duration_seconds", "Calls to etcd", labels, BUCKETS.into());
        let errors = register_int_counter_vec!("etcd_request_errors_total", "Calls to etcd that failed", labels);
        (durations.expect(ONCE), errors.expect(ONCE))
    });
    let started = Instant::now();
    let outcome = call.await;
    SERIES.0.with_label_values(&[operation]).observe(started.elapsed().as_secs_f64());
    SERIES.1.with_label_values(&[operation]).inc_by(outcome.is_err().into());
    outcome
}

pub(crate) fn embedded(started: Instant, succeeded: bool) {
    static SERIES: LazyLock<(Histogram, IntCounter)> = LazyLock::new(|| {
        let durations = register_histogram!("warren_disk_commit_duration_seconds", "Synced commits", BUCKETS.into());
        let errors =
            register_int_counter!("warren_disk_commit_errors_total", "Commits to the embedded store that failed");
        (durations.expect(ONCE), errors.expect(ONCE))
    });
    SERIES.0.observe(started.elapsed().as_secs_f64());
    SERIES.1.inc_by((!succeeded).into());
}

pub(crate) fn etcd_space(size: i64, in_use: i64, quota: u64) {
    static SERIES: LazyLock<[IntGauge; 3]> = LazyLock::new(|| {
        [
            register_int_gauge!("warren_etcd_size_bytes", "The size of etcd's file").expect(ONCE),
            register_int_gauge!("warren_etcd_used_bytes", "How much of etcd's file is in use").expect(ONCE),
            register_int_gauge!("warren_etcd_quota_bytes", "The size that etcd's file may have").expect(ONCE),
        ]
    });
    SERIES.iter().zip([size, in_use, quota as i64]).for_each(|(gauge, bytes)| gauge.set(bytes));
}

/// The stores of one process share these figures.
pub(crate) fn memory(stored: u64, ceiling: u64, replaced: u64) {
    static SERIES: LazyLock<[IntGauge; 3]> = LazyLock::new(|| {
        [
            register_int_gauge!("warren_stored_memory_bytes", "The memory that stored objects take").expect(ONCE),
            register_int_gauge!("warren_max_stored_memory_bytes", "Its ceiling, by memory, disk or etcd").expect(ONCE),
            register_int_gauge!("warren_replaced_memory_bytes", "The memory that replaced objects still take")
                .expect(ONCE),
        ]
    });
    SERIES.iter().zip([stored, ceiling, replaced]).for_each(|(gauge, bytes)| gauge.set(bytes as i64));
}
