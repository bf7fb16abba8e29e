//! The series of auditing in the process's Prometheus registry. The first two have kube-apiserver's names.

use std::sync::LazyLock;

use prometheus::{IntCounter, IntCounterVec, register_int_counter, register_int_counter_vec};

const ONCE: &str = "a valid name, registered once";

pub(crate) static EVENTS: LazyLock<IntCounter> =
    LazyLock::new(|| register_int_counter!("apiserver_audit_event_total", "Audit events that were made").expect(ONCE));

pub(crate) static LOST: LazyLock<IntCounterVec> = LazyLock::new(|| {
    register_int_counter_vec!("apiserver_audit_error_total", "Audit events that were lost", &["plugin"]).expect(ONCE)
});

pub(crate) static ROTATION_ERRORS: LazyLock<IntCounter> = LazyLock::new(|| {
    let help = "Failures to rotate the audit log, or to compress or delete its backups";
    register_int_counter!("warren_audit_rotation_errors_total", help).expect(ONCE)
});
