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

pub(crate) static DAMAGED: LazyLock<IntGauge> = LazyLock::new(|| {
    register_int_gauge!("warren_damaged_clusters", "Logical clusters that were found damaged, and cannot be loaded")
        .expect(ONCE)
});

static LOADS: LazyLock<(IntCounter, Histogram)> = LazyLock::new(|| {
    let loads = register_int_counter!("warren_cluster_loads_total", "Times that a sleeping logical cluster was woken");
    let durations = register_histogram!("warren_cluster_load_duration_seconds", "Time to wake one", BUCKETS.into());
    (loads.expect(ONCE), durations.expect(ONCE))
});

pub(crate) fn loaded(started: Instant) {
    LOADS.0.inc();
    LOADS.1.observe(started.elapsed().as_secs_f64());
}

/// Only a store whose clusters sleep tells this.
pub(crate) fn awake(clusters: usize) {
    static AWAKE: LazyLock<IntGauge> = LazyLock::new(|| {
        // An alert can see a rise only in a series that was there before.
        LazyLock::force(&LOADS);
        LazyLock::force(&DAMAGED);
        register_int_gauge!("warren_awake_clusters", "Logical clusters in memory, but for root and the system's")
            .expect(ONCE)
    });
    AWAKE.set(clusters as i64);
}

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

/// Sums in bytes, which the stores of one process share.
pub(crate) struct Room {
    pub stored: u64,
    pub max_stored: u64,
    pub resident: u64,
    pub max_resident: u64,
    pub awake: u64,
    pub replaced: u64,
}

pub(crate) fn room(Room { stored, max_stored, resident, max_resident, awake, replaced }: Room) {
    static SERIES: LazyLock<[IntGauge; 6]> = LazyLock::new(|| {
        [
            ("warren_stored_size_bytes", "The room that stored objects take, asleep or not"),
            ("warren_max_stored_size_bytes", "Its ceiling, by the disk or etcd"),
            ("warren_resident_memory_bytes", "The memory of the directory, and of the clusters that never sleep"),
            ("warren_max_resident_memory_bytes", "Its ceiling, by --memory-limit"),
            ("warren_awake_memory_bytes", "The memory of the other clusters that are awake"),
            ("warren_replaced_memory_bytes", "The memory that replaced objects still take"),
        ]
        .map(|(name, help)| register_int_gauge!(name, help).expect(ONCE))
    });
    let sums = [stored, max_stored, resident, max_resident, awake, replaced];
    SERIES.iter().zip(sums).for_each(|(gauge, bytes)| gauge.set(bytes.try_into().unwrap_or(i64::MAX)));
}
