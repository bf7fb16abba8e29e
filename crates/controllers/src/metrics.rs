//! The controllers' series in the process's Prometheus registry, under client-go's names where it has any.

use std::sync::LazyLock;

use prometheus::{
    HistogramVec, IntCounterVec, IntGauge, register_histogram_vec, register_int_counter_vec, register_int_gauge,
};

const ONCE: &str = "a valid name, registered once";

pub(crate) static WORK: LazyLock<HistogramVec> = LazyLock::new(|| {
    let buckets = vec![0.000_1, 0.001, 0.01, 0.1, 1.0, 10.0];
    register_histogram_vec!("workqueue_work_duration_seconds", "Time to reconcile one key", &["name"], buckets)
        .expect(ONCE)
});

pub(crate) static RETRIES: LazyLock<IntCounterVec> = LazyLock::new(|| {
    register_int_counter_vec!("workqueue_retries_total", "Reconciles that failed", &["name"]).expect(ONCE)
});

pub(crate) static UNSETTLED: LazyLock<IntGauge> = LazyLock::new(|| {
    let help = "Logical clusters whose checkpoint has yet to be stored";
    register_int_gauge!("warren_controller_unsettled_clusters", help).expect(ONCE)
});
