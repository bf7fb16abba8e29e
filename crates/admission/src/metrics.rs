//! Kubernetes' metrics of webhooks. They lack its label `name`, since tenants choose any number of names.

use std::sync::LazyLock;
use std::time::Duration;

use prometheus::{HistogramVec, IntCounterVec, register_histogram_vec, register_int_counter_vec};

use crate::change::Operation;

const ONCE: &str = "a valid name, registered once";
const BUCKETS: [f64; 8] = [0.005, 0.025, 0.1, 0.5, 1.0, 2.5, 10.0, 25.0];

static CALLS: LazyLock<IntCounterVec> = LazyLock::new(|| {
    let labels = ["type", "operation", "code", "rejected"];
    register_int_counter_vec!("apiserver_admission_webhook_request_total", "Calls of admission webhooks", &labels)
        .expect(ONCE)
});
static DURATIONS: LazyLock<HistogramVec> = LazyLock::new(|| {
    let name = "apiserver_admission_webhook_admission_duration_seconds";
    let labels = ["type", "operation", "rejected"];
    register_histogram_vec!(name, "The time that an admission webhook takes", &labels, BUCKETS.into()).expect(ONCE)
});
static REJECTIONS: LazyLock<IntCounterVec> = LazyLock::new(|| {
    let name = "apiserver_admission_webhook_rejection_count";
    let labels = ["type", "operation", "error_type", "rejection_code"];
    register_int_counter_vec!(name, "Writes that a webhook, or its failure, has refused", &labels).expect(ONCE)
});
static FAILED_OPEN: LazyLock<IntCounterVec> = LazyLock::new(|| {
    let name = "apiserver_admission_webhook_fail_open_count";
    register_int_counter_vec!(name, "Failures of webhooks that were ignored", &["type"]).expect(ONCE)
});
static CONVERSIONS: LazyLock<IntCounterVec> = LazyLock::new(|| {
    let name = "apiserver_conversion_webhook_request_total";
    register_int_counter_vec!(name, "Calls of conversion webhooks", &["result"]).expect(ONCE)
});
static CONVERSION_DURATIONS: LazyLock<HistogramVec> = LazyLock::new(|| {
    let name = "apiserver_conversion_webhook_duration_seconds";
    register_histogram_vec!(name, "The time that a conversion webhook takes", &["result"], BUCKETS.into()).expect(ONCE)
});

/// How the call of an admission webhook has ended.
#[derive(Clone, Copy)]
pub(crate) enum CallOutcome {
    Allowed,
    /// The webhook has refused the request with this code.
    Denied(u16),
    FailedOpen,
    FailedClosed,
    /// Its patch could not be applied.
    BadPatch,
}

pub(crate) fn observe_admission(is_mutating: bool, operation: Operation, outcome: CallOutcome, took: Duration) {
    let kind = if is_mutating { "admit" } else { "validating" };
    let operation = match operation {
        Operation::Create => "CREATE",
        Operation::Update => "UPDATE",
        Operation::Delete => "DELETE",
        Operation::Connect => "CONNECT",
    };
    let (code, rejection) = match outcome {
        CallOutcome::Allowed => (200, None),
        CallOutcome::Denied(code) => (code, Some("no_error")),
        CallOutcome::FailedOpen => (503, None),
        CallOutcome::FailedClosed => (503, Some("calling_webhook_error")),
        CallOutcome::BadPatch => (0, Some("apiserver_internal_error")),
    };
    let code = code.to_string();
    let rejected = if rejection.is_some() { "true" } else { "false" };
    CALLS.with_label_values(&[kind, operation, &code, rejected]).inc();
    DURATIONS.with_label_values(&[kind, operation, rejected]).observe(took.as_secs_f64());
    if let Some(error_type) = rejection {
        REJECTIONS.with_label_values(&[kind, operation, error_type, &code]).inc();
    }
    if matches!(outcome, CallOutcome::FailedOpen) {
        FAILED_OPEN.with_label_values(&[kind]).inc();
    }
}

pub(crate) fn observe_conversion(has_succeeded: bool, took: Duration) {
    let result = if has_succeeded { "success" } else { "failure" };
    CONVERSIONS.with_label_values(&[result]).inc();
    CONVERSION_DURATIONS.with_label_values(&[result]).observe(took.as_secs_f64());
}
